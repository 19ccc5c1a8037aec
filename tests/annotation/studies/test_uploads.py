import json

import pyarrow
import pytest
from django.core.files.base import ContentFile
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from pyarrow import parquet

from annotation.files import ReadOptions
from annotation.studies import tables
from annotation.studies.column_profiles import suggest_column
from annotation.studies.models import Dataset
from annotation.studies.services.datasets import upload_dataset
from support.files import ROWS, TABLE, build_workbook, format_delimited

pytestmark = pytest.mark.django_db

TEXTS = [f"The app froze {n} times today" for n in range(8)]


def upload_rows(make_user, rows, **options):
    file = SimpleUploadedFile("a.csv", format_delimited(rows).encode())
    return upload_dataset(make_user("analyst"), file, options=ReadOptions(**options))


def test_page_offers_the_sheets_of_a_workbook(client_as):
    client, data = client_as("analyst"), build_workbook(Old=TABLE + ROWS, New=TABLE)
    response = client.post(reverse("studies:upload"), {"file": SimpleUploadedFile("a.xlsx", data)})
    assert '<option value="New">' in response.text
    assert not Dataset.objects.exists()
    client.post(reverse("studies:upload"), {"file": SimpleUploadedFile("a.xlsx", data), "sheet": "New"})
    assert list(tables.load_table(Dataset.objects.get()).iter_rows()) == ROWS


def test_browser_keeps_the_file_while_a_sheet_is_chosen(page_as, tmp_path):
    (tmp_path / "empty.csv").write_text("")
    (tmp_path / "a.xlsx").write_bytes(build_workbook(Old=TABLE + ROWS, New=TABLE))
    page = page_as("analyst")
    page.goto("/datasets/upload/")
    for name, message in (("empty.csv", "Choose the file again"), ("a.xlsx", "several filled sheets")):
        page.get_by_label("File", exact=True).set_input_files(tmp_path / name)
        page.get_by_role("button", name="Upload").click()
        page.get_by_text(message).wait_for()
    assert not page.get_by_text("Choose the file again").count()
    page.get_by_label("Sheet").select_option("New")
    page.get_by_role("button", name="Upload").click()
    page.get_by_role("heading", name="a.xlsx").wait_for()
    assert list(tables.load_table(Dataset.objects.get()).iter_rows()) == ROWS


def test_page_shows_an_invalid_option(client_as):
    data = {"file": SimpleUploadedFile("a.csv", b"text\nhi\n"), "encoding": "klingon"}
    assert "is unknown" in client_as("analyst").post(reverse("studies:upload"), data).text


def test_page_shows_titles_and_preselects_the_rating(client_as):
    header = [
        ("ResponseId", "Duration (in seconds)", "Q1", "Q2"),
        ("Response ID", "Duration (in seconds)", "Would you recommend us?", "What went wrong?"),
    ]
    rows = [(1736812800 + n, 7 * n, n % 3, text) for n, text in enumerate(TEXTS)]
    client, file = client_as("analyst"), SimpleUploadedFile("a.csv", format_delimited(header + rows).encode())
    url = client.post(reverse("studies:upload"), {"file": file}).url
    response = client.get(url, {"tool": "score"})
    assert "What went wrong?" in response.text
    assert [response.context["form"][name].value() for name in ("text", "column")] == ["Q2", "Q1"]
    assert not client.get(url, {"tool": "shift"}).context["form"]["column"].value()


def test_api_takes_read_options(api_as):
    turns = [{"role": "user", "content": "Привет, как дела?"}, {"role": "assistant", "content": "Хорошо"}]
    data = json.dumps([{"messages": turns}], ensure_ascii=False).encode("cp866")
    body = {"file": SimpleUploadedFile("a.json", data), "encoding": "cp866", "roles": "assistant"}
    result = api_as("analyst").post("/api/datasets/", body, format="multipart").json()
    assert [column["name"] for column in result["columns"]] == [
        "messages",
        "messages.user",
        "messages.assistant",
    ]
    assert result["preview"] == [["Хорошо", "Привет, как дела?", "Хорошо"]]


@pytest.mark.parametrize("id_name", ["id", "ticket_id", "Ticket", "#"])
@pytest.mark.parametrize("first_id", [1, 2001, 45_000, 1_736_812_800])
def test_id_column_is_not_preselected(make_user, id_name, first_id):
    rows = [(first_id + n, text, n % 3, 45_000 + 9 * n) for n, text in enumerate(TEXTS)]
    dataset = upload_rows(make_user, [(id_name, "text", "value", "date"), *rows])
    assert [suggest_column(dataset.columns, study_type) for study_type in ("score", "shift")] == [
        "value",
        "date",
    ]


def test_stored_table_keeps_its_options(make_user):
    rows = [("a/b" if n % 2 else "a", "1.234", text) for n, text in enumerate(TEXTS)]
    dataset = upload_rows(make_user, [("tags", "price", "text"), *rows], label_separator="/", decimal="comma")
    table = tables.load_table(dataset)
    assert dataset.columns[0]["values"] == table.get_labels("tags").names == ["a", "b"]
    assert table.get_numbers("price")[0] == 1234


def test_file_without_metadata_gives_its_stored_rows(make_user, monkeypatch):
    dataset = upload_rows(make_user, [("label", "text"), ("a", "b")])
    rows = [("NA", '{"a": 1}'), ("label", "text"), ("", "")]
    labels, texts = zip(*rows, strict=True)
    parquet.write_table(
        pyarrow.table({"0": labels, "1": texts, "position": [2, 5, 9]}),
        buffer := pyarrow.BufferOutputStream(),
    )
    dataset.file.save("earlier.parquet", ContentFile(buffer.getvalue().to_pybytes()))
    monkeypatch.setattr(tables, "CHUNK_ROW_COUNT", 2)
    assert list(tables.load_table(dataset).iter_rows()) == rows
    assert [(chunk.cells, chunk.positions) for chunk in tables.iter_chunks(dataset, "label")] == [
        ([["NA", "label"]], [2, 5]),
        ([[""]], [9]),
    ]
