import datetime
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.files import ReadOptions, read_chunks, read_json, read_table, source
from inference.errors import InputError
from support.files import ROWS, SAVED_FILES, build_archive, build_parquet, build_workbook


@pytest.mark.parametrize("name", SAVED_FILES)
def test_every_way_to_save_a_table_reads_the_same(name):
    table = read_table(SAVED_FILES[name], name, expect=["label", "text"])
    assert list(zip(table.get_column("label"), table.get_column("text"), strict=True)) == ROWS


def test_omissions_and_assumptions_are_noted():
    assert "row 1: left out as a title" in read_table(SAVED_FILES["padded-title.csv"], "a.csv").notes[0]
    assert "repeats the header" in read_table(SAVED_FILES["joined.csv"], "a.csv").notes[0]
    assert "not 'Notes'" in read_table(SAVED_FILES["book.xlsx"], "a.xlsx", expect=["text"]).notes[0]
    assert "read as Windows-1252" in read_table(SAVED_FILES["cp1252.csv"], "a.csv").notes[0]


@pytest.mark.parametrize(
    "values",
    [{"encoding": "zlib"}, {"header_rows": 11}, {"header": False, "header_rows": 2}, {"decimal": "x"}],
)
def test_invalid_option_is_named(values):
    with pytest.raises(InputError, match=next(iter(values))):
        ReadOptions(**values)


def test_lone_surrogate_is_replaced():
    data = b'{"text": "cut \\ud83d", "\\ud83d": {"a": "\\udc00"}}\n{"text": "whole \\ud83d\\ude00"}\n'
    table = read_table(data, "a.jsonl")
    assert (table.columns, table.cells) == (
        ["text", "\ufffd.a"],
        [["cut \ufffd", "whole 😀"], ["\ufffd", ""]],
    )
    assert read_json(b'["\\ud83d", "\\\\u0000"]') == ["\ufffd", "\\u0000"]
    with pytest.raises(InputError, match="NUL"):
        read_json(b'["\\u0000"]')


def test_typed_cells_are_formatted_as_in_csv():
    data = build_workbook(Data=[["date", "score", "text"], [datetime.datetime(2024, 3, 1), 4.0, "fine"]])
    assert list(read_table(data, "a.xlsx").iter_rows()) == [("2024-03-01", "4", "fine")]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", b" \n", "a.csv is empty"),
        ("a.csv", b"label,text\n", "no rows under its header"),
        ("a.csv", b'label,text\nham,"a\nb"\nham,c\nham,one,two\n', "row 4: 3 cells"),
        ("a.csv", b"label,text\nham,a\0b\n", "line 2 contains a NUL"),
        ("a.jsonl", b'{"text": "a"}\n{"text": \n', "line 2, column 10: not valid JSON"),
        ("a.jsonl", b'{"text": "a"}\n{"text": "b', "seems to be cut off"),
        ("a.jsonl", b'{"text": "a"}\n"b"\n', "line 2: its type differs"),
        ("a.json", b"[" * 100_000, "nesting too deep"),
        ("a.xlsx", SAVED_FILES["book.xlsx"][:900], "damaged"),
        ("a.parquet", SAVED_FILES["table.parquet"][:-9], "damaged"),
        ("a.parquet", build_parquet([{"text": "a\0"}]), "row 1 contains a NUL"),
        ("a.csv.gz", SAVED_FILES["packed.csv.gz"][:-9], "damaged"),
        ("a.pdf", b"%PDF-1.7", "a PDF file"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_is_refused_with_its_location_and_cause(name, data, message):
    with pytest.raises(InputError, match=message):
        read_table(data, name)


def test_a_missing_file_or_a_directory_is_named(tmp_path):
    for path in (tmp_path / "missing.csv", tmp_path):
        with pytest.raises(InputError, match=f"{path.name} cannot be read"):
            read_table(path)


def test_archive_needs_one_table_or_a_choice():
    with pytest.raises(InputError, match="archive without a table"):
        read_table(build_archive({"a.png": ""}), "a.zip")
    data = build_archive({"a.csv": "text\nhi\n", "b.xlsx": SAVED_FILES["book.xlsx"]})
    with pytest.raises(InputError, match="several files"):
        read_table(data, "a.zip")
    assert list(read_table(data, "a.zip", options=ReadOptions(sheet="b.xlsx")).iter_rows()) == ROWS


def test_json_documents_share_the_decoding():
    assert read_json('{"a": ["é", "\\ud83d\\ude00"]}'.encode("utf-16")) == {"a": ["é", "😀"]}


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.text("ab1 ,;\t\"\n[]{}:\\'=", max_size=40), st.sampled_from(["a.csv", "a.txt", "a.json"]))
def test_any_text_gives_a_rectangular_table_or_an_input_error(content, name):
    try:
        table = read_table(content.encode(), name)
    except InputError as error:
        assert name in str(error)
    else:
        assert {len(cells) for cells in table.cells} == {len(table)}


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(
    st.lists(
        st.sampled_from(["a,b", '"a,""b""", c ', ",", "", 'a,"b" c', 'a,"b', 'c",d', "a,b,c", "a", "a,'=1"])
    )
)
def test_block_size_changes_no_result(lines):
    data = ("label,text\n" + "ham,some text\n" * 250 + "\n".join(lines)).encode()

    def get_result():
        try:
            table = read_table(data, "a.csv")
        except InputError as error:
            return str(error)
        return table.cells, list(table.positions), table.notes

    expected = get_result()
    with mock.patch.object(source, "BLOCK_SIZE", 9):
        assert get_result() == expected


@pytest.mark.parametrize("name", SAVED_FILES)
def test_every_format_reads_the_same_in_small_blocks(monkeypatch, name):
    expected = read_table(SAVED_FILES[name], name, expect=["label", "text"])
    monkeypatch.setattr(source, "BLOCK_SIZE", 7)
    assert read_chunks(SAVED_FILES[name], name, expect=["label", "text"]).to_table() == expected


def test_columns_and_decimal_mark_of_a_late_chunk_apply_to_all_chunks(monkeypatch):
    monkeypatch.setattr(source, "BLOCK_SIZE", 7)
    lines = read_chunks(b'{"text": "a"}\n{"Text": "b", "label": 1}\n{"text": "c", "Text": "d"}\n', "a.jsonl")
    assert lines.columns == ["text", "label", "Text"]
    assert [list(chunk.iter_rows()) for chunk in lines] == [
        [("a", "", "")],
        [("b", "1", "")],
        [("c", "", "d")],
    ]

    data = "id;seconds;;\n" + "1;1.234;;\n" * 300 + "2;2,5;;café\n"
    file = read_chunks(data.encode("cp1252"), "a.csv", options=ReadOptions(encoding="cp1252"))
    assert (file.columns, file.to_table().get_column(3)[-1]) == (["id", "seconds", "3"], "café")
    assert file.build_number_parser("seconds")(["1.234", "2,5"]) == [1234, 2.5]
