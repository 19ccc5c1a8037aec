import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from annotation.files import read_table
from annotation.studies import tables
from annotation.studies.services.datasets import upload_dataset
from inference.errors import InputError

pytestmark = pytest.mark.django_db


def test_two_files_in_many_chunks_are_stored_and_profiled_as_one_table(make_user, monkeypatch):
    monkeypatch.setattr("annotation.files.source.BLOCK_SIZE", 2000)
    rows = [(["Spam", "ham", "spam", "spam"][n % 4], f"this is message {n}") for n in range(1200)]
    rows.append(("late", "a group that only the last part has"))
    first_content = "label,text\n" + "".join(f"{label},{text}\n" for label, text in rows)
    files = (
        SimpleUploadedFile("a.csv", first_content.encode()),
        SimpleUploadedFile("b.csv", b"review,Label\nhi,ham\n"),
    )

    dataset = upload_dataset(make_user("analyst"), *files)

    assert [(column["name"], column["kind"], column["values"]) for column in dataset.columns] == [
        ("file", "other", ["a.csv", "b.csv"]),
        ("label", "other", ["spam", "ham", "late"]),
        ("text", "text", []),
    ]
    assert list(tables.load_table(dataset).iter_rows()) == [
        *(("a.csv", *row) for row in rows),
        ("b.csv", "ham", "hi"),
    ]
    assert (dataset.rows, dataset.preview[1]) == (1202, ["a.csv", *rows[1]])


def test_a_join_that_would_drop_the_text_columns_is_refused(make_user):
    row = b"1,the parcel came late,thanks for writing to us\n"
    files = [
        SimpleUploadedFile(f"{name}.csv", f"id,{name},reply\n".encode() + row) for name in ("review", "view")
    ]
    with pytest.raises(InputError, match=r"view\.csv has no column 'review'"):
        upload_dataset(make_user("analyst"), *files)


def test_a_column_that_only_one_file_has_is_omitted(make_user):
    header, row = "id,question,answer", "1,where is my parcel,it is on its way"
    files = [
        SimpleUploadedFile("a.csv", f"{header}\n{row}\n".encode()),
        SimpleUploadedFile("b.csv", f"{header},comment\n{row},a very quick reply\n".encode()),
    ]
    assert tables.load_table(upload_dataset(make_user("analyst"), *files)).columns == [
        "file",
        *header.split(","),
    ]


def test_reading_an_upload_leaves_it_open_to_be_stored(make_user):
    with upload_dataset(make_user("analyst"), SimpleUploadedFile("a.txt", b"Hello\n")).file.open() as file:
        uploads = [SimpleUploadedFile("a.parquet", file.read()), SimpleUploadedFile("a.txt", b"Hello\n")]
    for upload in uploads:
        assert read_table(upload).get_column(1) == ["Hello"]
        assert not upload.closed
