import io
import json

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from pyarrow import parquet

from annotation.files import read_table
from annotation.labelling import selectors
from annotation.labelling.import_export.codebook import CodeSpec, parse_typed_codes, read_codebook
from annotation.labelling.import_export.writers import encode_rows
from annotation.labelling.models import Project
from annotation.labelling.services.codes import finish_codes
from annotation.labelling.services.labels import correct_label, import_labels
from annotation.labelling.services.projects import create_project
from annotation.labelling.storage import load_evidence
from annotation.voting.models import Campaign, Guideline
from inference.errors import InputError
from support.labelling import (
    TEXTS,
    encode_csv,
    read_csv_response,
    run_steps,
    submit_answers_until_finished,
    submit_open_answers,
)
from support.texts import COOKING, SPORTS

CODES = CodeSpec("is about sports", "sports"), CodeSpec("is about cooking", "cooking")
COLUMNS = ["id", "text", "sports_label", "sports_probability", "sports_source"]


def import_rows(project, rows):
    return import_labels(project, project.owner, SimpleUploadedFile("labels.csv", encode_csv(rows)))


def get_labels(project, name):
    labels = load_evidence(project.codes.get(name=name)).labels
    return {TEXTS[index]: bool(label) for index, label in enumerate(labels) if label >= 0}


def test_every_format_keeps_the_columns_and_row_order(make_project, owner, api_as):
    texts = ['=HYPERLINK("x")', "", "Zwölf Läufer,\nein Ziel 🏃", *TEXTS[::8], SPORTS[0]]
    project, api = make_project(texts=texts), api_as(owner)
    submit_open_answers(project, [owner])

    contents, tables = {}, {}
    for name in ("csv", "tsv", "xlsx", "jsonl", "parquet"):
        response = api.get(f"/api/labelling-projects/{project.pk}/export/?format={name}")
        contents[name] = b"".join(response.streaming_content)
        tables[name] = read_table(contents[name], f"labels.{name}")

    for table in tables.values():
        assert table.columns == COLUMNS
        assert table.get_column("text") == texts
        assert table.get_numbers("sports_probability") == tables["csv"].get_numbers("sports_probability")
        assert set(table.get_column("sports_source")) == {"people", "model", ""}
    assert openpyxl.load_workbook(io.BytesIO(contents["xlsx"])).active["B2"].data_type == "s"
    assert parquet.read_schema(io.BytesIO(contents["parquet"])).field("sports_probability").type == "double"
    assert json.loads(contents["jsonl"].splitlines()[1])["sports_label"] is None
    assert api.get(f"/api/labelling-projects/{project.pk}/export/?format=pdf").status_code == 400


def test_xlsx_refuses_a_cell_that_it_would_truncate():
    with pytest.raises(InputError, match=r"Row 1 has a cell of 40,000 characters"):
        encode_rows("xlsx", ["text"], [["a" * 40_000]], 0)


def test_labels_are_imported_from_each_layout(make_project):
    project = make_project(*CODES)

    wide = [("text", "Sports", "is about cooking"), (SPORTS[0], "TRUE", "0"), (COOKING[0], "", "yes")]
    long = [("text", "hypothesis", "label"), (SPORTS[1], "is about sports", "yes")]
    multi_label = [("text", "labels"), (COOKING[1], "cooking"), (SPORTS[2], "")]

    assert [import_rows(project, rows) for rows in (wide, long, multi_label, wide)] == [3, 1, 2, 0]
    assert get_labels(project, "sports") == {SPORTS[0]: True, SPORTS[1]: True, COOKING[1]: False}
    assert get_labels(project, "cooking") == {SPORTS[0]: False, COOKING[0]: True, COOKING[1]: True}
    run_steps(project)
    assert project.codes.get(name="sports").versions.get().label_count == 3


def test_a_bad_label_file_names_the_row_and_imports_nothing(project):
    valid_rows = [("text", "sports"), (SPORTS[0], "yes")]
    cases = {
        r"line 3: column 'sports' has 'maybe'": [*valid_rows, (SPORTS[1], "maybe")],
        r"line 3: the text 'A new text here' is not in": [*valid_rows, ("A new text here", "no")],
        r"line 3: “sports” contradicts labels.csv, line 2": [*valid_rows, (SPORTS[0], "no")],
        r"line 3: 'golf' is not in the codebook": [
            ("text", "label"),
            (SPORTS[0], "sports"),
            (SPORTS[1], "golf"),
        ],
        r"has no column of labels": [("text", "stars"), (SPORTS[0], "5")],
        r"no column 'sports_probability'": [
            ("text", "sports_label", "sports_source"),
            (SPORTS[0], "yes", "model"),
        ],
    }
    for message, rows in cases.items():
        with pytest.raises(InputError, match=message):
            import_rows(project, rows)
    assert get_labels(project, "sports") == {}


def test_a_corrected_download_imports_only_its_edits(project, owner, client_as):
    submit_answers_until_finished(project, [owner])
    url, client = f"/labelling/{project.pk}/export/", client_as(owner)
    rows = read_csv_response(client.get(url))
    assert import_rows(project, [COLUMNS, *(row.values() for row in rows)]) == 0

    model_row = next(row for row in rows if (row["sports_source"], row["sports_label"]) == ("model", "no"))
    human_row, stale_row = [
        row for row in rows if (row["sports_source"], row["sports_label"]) == ("people", "yes")
    ][:2]
    model_row["sports_label"], human_row["sports_label"] = "yes", "no"
    correct_label(project.codes.get(), owner, TEXTS.index(stale_row["text"]), False)
    assert import_rows(project, [COLUMNS, *(row.values() for row in rows)]) == 2

    run_steps(project)
    labels = {
        row["text"]: (row["sports_label"], row["sports_source"]) for row in read_csv_response(client.get(url))
    }
    assert labels[model_row["text"]] == ("yes", "people")
    assert labels[human_row["text"]] == labels[stale_row["text"]] == ("no", "people")
    submit_answers_until_finished(project, [owner])
    assert selectors.get_current_quality(project.codes.get())["is_current"]


def test_an_import_does_not_restart_training_that_the_owner_ended(make_project, owner):
    project = make_project(target_f1=1)
    finish_codes(project)
    run_steps(project)
    submit_answers_until_finished(project, [owner])
    training_items = project.codes.get().items.filter(is_audit=False)
    training_count = training_items.count()

    import_rows(project, [("text", "sports"), *((text, "yes") for text in COOKING)])
    run_steps(project)
    submit_answers_until_finished(project, [owner])

    assert training_items.count() == training_count
    assert selectors.get_code_status(project.codes.get()) == "owner"


def test_typed_hypotheses_may_have_a_name():
    codes = parse_typed_codes("refund: asks for a refund\n\nis about Health: insurance")

    assert [(code.name, code.hypothesis, code.location) for code in codes] == [
        ("refund", "asks for a refund", "Line 1"),
        ("", "is about Health: insurance", "Line 3"),
    ]


def test_a_codebook_of_plain_lines_keeps_its_first_line():
    codes = read_codebook(SimpleUploadedFile("codes.txt", b"is rude\nasks for a refund, politely\n"))

    assert [code.hypothesis for code in codes] == ["is rude", "asks for a refund, politely"]


def test_a_codebook_survives_its_download(make_dataset, owner, api_as):
    code = CodeSpec("is about sports", "sports", "Any sport.", ["We won,\tat last.", "=Goal"], ["Lunch"])
    project = create_project(make_dataset(), owner, [code])

    content = b"".join(api_as(owner).get(f"/api/labelling-projects/{project.pk}/codebook/").streaming_content)

    (restored_code,) = read_codebook(SimpleUploadedFile("codebook.csv", content))
    assert vars(restored_code) | {"location": ""} == vars(code)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (("b", "", ""), "line 3: The hypothesis is empty"),
        (("b", "Is Rude", ""), "line 3: The hypothesis “Is Rude” is already in the codebook"),
        (("A", "is polite", ""), "line 3: The name “A” is already in the codebook"),
        (("b", "is polite", "x" * 6000), "line 3: The definition has 6,000 characters"),
    ],
)
def test_a_bad_codebook_names_the_row_and_creates_nothing(make_dataset, owner, api_as, row, message):
    rows = [("name", "hypothesis", "definition"), ("a", "is rude", ""), row]
    data = {"dataset": make_dataset().pk, "codebook": SimpleUploadedFile("codes.csv", encode_csv(rows))}

    response = api_as(owner).post("/api/labelling-projects/", data, format="multipart")

    assert (response.status_code, message in response.json()["detail"]) == (400, True), response.json()
    assert not (Project.objects.exists() or Guideline.objects.exists() or Campaign.objects.exists())
