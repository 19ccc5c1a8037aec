import json

import pytest

from annotation.files import ReadOptions, read_table
from support.files import build_archive, build_workbook, format_delimited

ANSWERS = [(f"2025-02-0{n + 1} 10:00:00", str(n), f"The app froze {n} times today") for n in range(8)]
NAMES, TITLES = ("StartDate", "Q1", "Q2"), ("Start Date", "Rate the app", "What could be better?")
IMPORT_IDS = [json.dumps({"ImportId": name}) for name in NAMES]
QUALTRICS = [NAMES, TITLES, IMPORT_IDS, *ANSWERS]
QUALTRICS_FILES = {
    "a.csv": format_delimited(QUALTRICS).encode("utf-8-sig"),
    "a.tsv": format_delimited(QUALTRICS, delimiter="\t").encode("utf-16"),
    "a.zip": build_archive({"a.tsv": format_delimited(QUALTRICS, delimiter="\t").encode("utf-16")}),
    "two-rows.xlsx": build_workbook(Sheet0=[NAMES, TITLES, *ANSWERS]),
}


@pytest.mark.parametrize("expect", [[], ["Q2"], ["What could be better?"]])
@pytest.mark.parametrize("name", QUALTRICS_FILES)
def test_qualtrics_header_rows(name, expect):
    table = read_table(QUALTRICS_FILES[name], name, expect=expect)
    assert (table.columns, list(table.iter_rows())) == (list(NAMES), ANSWERS)
    assert tuple(map(table.get_title, NAMES)) == TITLES
    assert table.get_column_index("what could be better?") == 2
    assert "the header has" in table.notes[0]


@pytest.mark.parametrize(
    "save", [lambda rows: format_delimited(rows).encode(), lambda rows: build_workbook(Sheet=rows)]
)
def test_surveymonkey_header_rows(save):
    header = [
        ("Respondent ID", "Your plan?", "What do you use?", "", "Any remarks?"),
        ("", "Response", "Web", "Phone", "Open-Ended Response"),
    ]
    rows = [(str(n), "Free", "Web", "", "It is rather slow") for n in range(4)]
    table = read_table(save(header + rows), "a.csv")
    assert list(table.iter_rows()) == rows
    assert list(map(table.get_title, table.columns)) == [
        "Respondent ID",
        "Your plan?",
        "What do you use? - Web",
        "What do you use? - Phone",
        "Any remarks?",
    ]


def test_short_qualtrics_workbook_with_renamed_questions():
    data = build_workbook(Sheet0=[("StartDate", "stars", "why"), TITLES, *ANSWERS[:2]])
    assert list(read_table(data, "a.xlsx").iter_rows()) == ANSWERS[:2]


def test_header_rows_option_overrides_detection():
    data = format_delimited([("a", "b"), ("Team", "Remark"), ("x", "y")]).encode()
    for row_count in (0, 1, 2):
        table = read_table(data, "a.csv", options=ReadOptions(header_rows=row_count))
        assert (len(table), table.notes) == (3 - row_count, [])
    assert table.titles == {"a": "Team", "b": "Remark"}
    assert len(read_table(QUALTRICS_FILES["a.csv"], "a.csv", options=ReadOptions(header_rows=1))) == 10


@pytest.mark.parametrize(
    "first_row", [("NA", "NA", "Why is it so slow?"), ("", "", "Response"), ("", "refused", "No")]
)
def test_incomplete_first_answer_is_data(first_row):
    table = read_table(format_delimited([("date", "score", "text"), first_row, *ANSWERS]).encode(), "a.csv")
    assert len(table) == 9


def test_first_answer_under_question_ids_may_be_a_question():
    rows = [("Q1", "Q2"), ("rare", "Why is it so slow?"), *(("bug", text) for *_, text in ANSWERS)]
    assert len(read_table(format_delimited(rows).encode(), "a.csv")) == 9


@pytest.mark.parametrize("label", ["review", "comment", "category", "rare"])
@pytest.mark.parametrize("text", ["The soup was cold and late", "Cold"])
def test_possible_data_row_is_never_dropped_silently(label, text):
    rows = [(label, text), *(("praise", f"Lovely staff on visit {n}") for n in range(20))]
    table = read_table(format_delimited(rows).encode(), "a.csv")
    assert len(table) == 21 or "taken for the header" in table.notes[0]


@pytest.mark.parametrize(
    ("header", "row"),
    [
        ([("respondent_id", "Note", "Warum?"), ("", "Antwort", "Offene Antwort")], ("{}", "4", "Es ist {}")),
        ([("Q1", "Q2"), ("Which team?", "Tell us more")], ("sales", "It froze {} times")),
        ([("Q2",), ("Tell us more",), (IMPORT_IDS[2],)], ("It froze {} times",)),
    ],
)
def test_translated_or_trimmed_survey_header(header, row):
    rows = [tuple(cell.format(n) for cell in row) for n in range(8)]
    assert list(read_table(format_delimited(header + rows).encode(), "a.csv").iter_rows()) == rows
