import pytest

from annotation.files import AmbiguousInputError, ReadOptions, read_table
from inference.errors import InputError
from support.files import ROWS, SAVED_FILES, TABLE, build_workbook, format_delimited


@pytest.mark.parametrize(
    "name",
    [
        "clean.csv",
        "semicolons.csv",
        "title.csv",
        "joined-in-capitals.csv",
        "padded-title.csv",
        "excel-unicode.txt",
    ],
)
def test_header_is_detected_without_expected_names(name):
    assert list(read_table(SAVED_FILES[name], name).iter_rows()) == ROWS


def test_a_header_of_unusual_names_is_distinguished_from_data():
    body = [(str(n), f"this is message number {n}") for n in range(5)]
    assert read_table(format_delimited([("Nummer", "Inhalt"), *body]).encode(), "a.csv").columns == [
        "Nummer",
        "Inhalt",
    ]
    assert list(read_table(format_delimited(body).encode(), "a.csv").iter_rows()) == body


def test_a_first_row_of_a_rare_class_is_data_and_a_guessed_header_is_noted():
    body = [("ham", f"this is message number {n}") for n in range(20)]
    assert (
        len(read_table(format_delimited([("spam", "you have won a prize"), *body]).encode(), "a.csv")) == 21
    )
    assert (
        "taken for the header"
        in read_table(format_delimited([("spam", "Win"), *body]).encode(), "a.csv").notes[0]
    )


def test_columns_of_a_file_without_a_header_are_selected_by_number():
    table = read_table(format_delimited(ROWS).encode(), "a.csv", expect=["2", 1])
    assert list(zip(table.get_column(1), table.get_column("2"), strict=True)) == ROWS
    with pytest.raises(InputError, match="no header, so give a number from 1 to 2"):
        table.get_column("text")


@pytest.mark.parametrize("header", [None, True])
@pytest.mark.parametrize("index", [0, 1, 2])
@pytest.mark.parametrize("row", [("Thanks", "comment"), ("year", "praise")])
def test_a_row_with_a_common_column_name_is_not_the_header(row, index, header):
    rows = [(f"this is message {n}", ["bug", "idea"][n % 2]) for n in range(20)]
    rows.insert(index, row)
    table = read_table(
        format_delimited([("msg", "kind"), *rows]).encode(), "a.csv", options=ReadOptions(header=header)
    )
    assert (table.columns, list(table.iter_rows())) == (["msg", "kind"], rows)


def test_a_label_that_could_name_a_column_is_data():
    rows = [
        ("the food was really great", "feedback"),
        *((f"this is message {n}", "ab"[n % 2]) for n in range(9)),
    ]
    assert list(read_table(format_delimited(rows).encode(), "a.csv").iter_rows()) == rows


def test_only_sheet_with_the_requested_columns_is_read():
    data = build_workbook(Totals=[("label", "count")] + [("spam", 3)] * 20, Data=TABLE)
    assert list(read_table(data, "a.xlsx", expect=["text"]).iter_rows()) == ROWS


@pytest.mark.parametrize("expect", [[], ["text"]])
def test_several_filled_sheets_require_a_choice(expect):
    data = build_workbook(Old=TABLE + ROWS * 9, New=TABLE)
    with pytest.raises(AmbiguousInputError, match="several filled sheets") as error:
        read_table(data, "a.xlsx", expect=expect)
    assert (error.value.option, error.value.choices) == ("sheet", ["Old", "New"])
    for sheet in ("new", "2"):
        assert list(read_table(data, "a.xlsx", options=ReadOptions(sheet=sheet)).iter_rows()) == ROWS
    with pytest.raises(InputError, match="no sheet 'Other'"):
        read_table(data, "a.xlsx", options=ReadOptions(sheet="Other"))


def test_a_cover_sheet_and_a_wide_title_are_skipped():
    rows = [(f"this is message {n}", "ab"[n % 2]) for n in range(20)]
    title = [("Report", "Tickets"), ("Exported", "2025-03-01")]
    table = read_table(build_workbook(About=title, Data=[*title, ("text", "team"), *rows]), "a.xlsx")
    assert (table.columns, list(table.iter_rows())) == (["text", "team"], rows)


def test_a_title_above_one_column_is_skipped():
    table = read_table(b"Survey of March\nFeedback\nthe parcel came late\nall went very well\n", "a.csv")
    assert (table.columns, len(table)) == (["Feedback"], 2)


def test_a_surveys_questions_are_its_header_and_pairs_of_questions_are_data():
    header = ("What did you think of our service?", "Which team did you talk to?")
    rows = [(f"this is message {n}", "ab"[n % 2]) for n in range(20)]
    assert read_table(format_delimited([header, *rows]).encode(), "a.csv").columns == list(header)
    pairs = [(f"What is number {n}?", f"Which number is {n}?") for n in range(20)]
    assert len(read_table(format_delimited(pairs).encode(), "a.csv")) == 20


@pytest.mark.parametrize(
    ("header", "note_count"),
    [
        (("Customer comment", "Assigned group"), 0),
        (("What went wrong?", "Team"), 1),
        (("Thanks", "praise"), 1),
    ],
)
def test_header_is_noted_only_if_it_may_be_data(header, note_count):
    rows = [(f"this is message {n}", "ab"[n % 2]) for n in range(20)]
    table = read_table(format_delimited([header, *rows]).encode(), "a.csv")
    assert (table.columns, len(table.notes)) == (list(header), note_count)


def test_short_list_of_texts_is_not_a_cover_sheet():
    rows = [[f"this is message {n}"] for n in range(20)]
    with pytest.raises(AmbiguousInputError):
        read_table(build_workbook(Old=rows, New=rows[:5]), "a.xlsx")
