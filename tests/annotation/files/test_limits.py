import io
import tracemalloc
import zipfile

import pytest
import xlsxwriter

from annotation.files import limits, read_chunks, read_table, source
from inference.errors import InputError
from support.files import SAVED_FILES, format_delimited


def test_a_stray_quote_does_not_split_later_multiline_cells(monkeypatch):
    monkeypatch.setattr("annotation.files.limits.MAX_ROWS", 50)
    letters = "".join(f'{n},"Dear team\nit broke\nagain\ntoday\nKim"\n' for n in range(1, 40))
    assert len(read_table(f'id,text\n0,a 5" disk\n{letters}'.encode(), "a.csv")) == 40


def test_line_breaks_in_texts_do_not_count_towards_the_limit_on_rows(monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 100)
    assert (
        len(read_table(format_delimited([("label", "text"), *[("a", "line\n" * 9)] * 100]).encode(), "a.csv"))
        == 100
    )


def test_a_text_counts_for_every_cell_that_shows_it(monkeypatch):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        book.add_worksheet().write_column(0, 0, ["word " * 6000] * 100)
    monkeypatch.setattr(limits, "MAX_EXPANDED_BYTES", 1_000_000)
    assert sum(member.file_size for member in zipfile.ZipFile(buffer).infolist()) < 1_000_000
    with pytest.raises(InputError, match="unpacks to more than"):
        read_table(buffer, "a.xlsx")


@pytest.mark.parametrize("name", ["clean.csv", "array.json", "lines.jsonl", "book.xlsx", "table.parquet"])
@pytest.mark.parametrize("limit", ["MAX_FILE_BYTES", "MAX_ROWS", "MAX_COLUMNS", "MAX_TEXT_CHARACTERS"])
def test_limits_hold_for_every_format(monkeypatch, name, limit):
    monkeypatch.setattr(limits, limit, 1)
    with pytest.raises(InputError, match="the limit"):
        read_table(SAVED_FILES[name], name, expect=["text"])


@pytest.mark.parametrize("name", ["packed.csv.gz", "packed.zip", "book.xlsx", "table.parquet"])
def test_decompressed_size_is_limited(monkeypatch, name):
    monkeypatch.setattr(limits, "MAX_EXPANDED_BYTES", 50)
    with pytest.raises(InputError, match="unpacks to more than"):
        read_table(SAVED_FILES[name], name)


def test_chunked_reading_takes_constant_memory(monkeypatch, tmp_path):
    monkeypatch.setattr(source, "BLOCK_SIZE", 20_000)
    monkeypatch.setattr(source, "MAX_DETECTION_BYTES", 20_000)

    def measure_peak(rows):
        (path := tmp_path / "a.csv").write_text(
            "id,text\n" + "".join(f'{n},"a\n{n:0200}"\n' for n in range(rows))
        )
        tracemalloc.start()
        try:
            assert sum(map(len, read_chunks(path))) == rows
            return tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    assert measure_peak(40_000) < 1.2 * measure_peak(10_000)
