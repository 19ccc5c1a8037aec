"""Encodes labelled rows in each output format, in constant memory. It needs no Django."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import batched, chain
from typing import IO

from annotation.files import iter_csv_chunks, iter_jsonl_chunks
from inference.errors import InputError

type Rows = Iterable[Sequence[object]]

CONTENT_TYPES = {
    "csv": "text/csv; charset=utf-8",
    "tsv": "text/tab-separated-values; charset=utf-8",
    "xlsx": "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet",
    "jsonl": "application/jsonl; charset=utf-8",
    "parquet": "application/vnd.apache.parquet",
}
MAX_XLSX_ROWS, MAX_XLSX_CELL_LENGTH = 1_048_575, 32_767
BATCH_SIZE = 10_000
BLOCK_SIZE = 1 << 20


def check_format(file_format: str, row_count: int = 0) -> None:
    """Raise InputError if `file_format` is unknown or cannot hold `row_count` rows."""
    if file_format not in CONTENT_TYPES:
        raise InputError(f"The format must be one of {', '.join(CONTENT_TYPES)}, not {file_format!r}.")
    if file_format == "xlsx" and row_count > MAX_XLSX_ROWS:
        raise InputError(
            f"XLSX holds {MAX_XLSX_ROWS:,} rows, and there are {row_count:,}. Use CSV or Parquet."
        )


def encode_rows(file_format: str, columns: Sequence[str], rows: Rows, code_count: int) -> Iterator[bytes]:
    """Return the bytes of the file. `columns` ends with three for each of `code_count` codes.

    XLSX and Parquet are written in full before this returns, so their errors precede the first byte.
    """
    if file_format == "jsonl":
        return iter_jsonl_chunks(columns, rows)
    if file_format in ("csv", "tsv"):
        return iter_csv_chunks(columns, rows, "\t" if file_format == "tsv" else ",")
    file = tempfile.TemporaryFile()  # noqa: SIM115
    try:
        if file_format == "xlsx":
            _write_xlsx(file, columns, rows)
        else:
            _write_parquet(file, columns, rows, code_count)
    except BaseException:
        file.close()
        raise
    return _read_blocks(file)


def _read_blocks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        file.seek(0)
        yield from iter(partial(file.read, BLOCK_SIZE), b"")


def _write_parquet(file: IO[bytes], columns: Sequence[str], rows: Rows, code_count: int) -> None:
    import pyarrow
    from pyarrow import parquet

    string = pyarrow.string()
    types = [string] * (len(columns) - 3 * code_count) + [string, pyarrow.float64(), string] * code_count
    schema = pyarrow.schema(zip(columns, types, strict=True))
    with parquet.ParquetWriter(file, schema) as writer:
        for batch in batched(rows, BATCH_SIZE):
            writer.write_table(pyarrow.table(list(map(list, zip(*batch, strict=True))), schema=schema))


def _write_xlsx(file: IO[bytes], columns: Sequence[str], rows: Rows) -> None:
    from xlsxwriter import Workbook

    # The worksheet's temporary file holds texts, so it must be deleted even if writing fails.
    with tempfile.TemporaryDirectory() as directory:
        workbook = Workbook(file, {"constant_memory": True, "tmpdir": directory, "use_zip64": True})
        sheet = workbook.add_worksheet("Labels")
        sheet.freeze_panes(1, 0)
        for row_index, row in enumerate(chain([columns], rows)):
            for column_index, cell in enumerate(row):
                if isinstance(cell, float):
                    sheet.write_number(row_index, column_index, cell)
                elif isinstance(cell, str) and len(cell) > MAX_XLSX_CELL_LENGTH:
                    raise InputError(
                        f"Row {row_index:,} has a cell of {len(cell):,} characters, and XLSX holds "
                        f"{MAX_XLSX_CELL_LENGTH:,}. Use CSV or Parquet."
                    )
                elif cell:
                    sheet.write_string(row_index, column_index, cell)
        workbook.close()
