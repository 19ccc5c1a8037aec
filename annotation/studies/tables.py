"""Join two uploads into one table, store a table in Parquet, and load it again."""

import json
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from itertools import islice
from typing import Any

from django.core.files import File
from django.core.files.storage import default_storage

from annotation.files import ChunkedTable, ReadOptions, Table, deduplicate_names, format_list, normalize_name
from annotation.files.table import MIN_PROSE_WORDS, get_mean_word_count
from annotation.studies.models import Dataset
from inference.errors import InputError

PREVIEW_ROW_COUNT, PREVIEW_CELL_LENGTH = 6, 200
CHUNK_ROW_COUNT = 5_000
METADATA_KEY = b"differentia"  # Absent from the files of earlier versions.


def join_tables(first: ChunkedTable, second: ChunkedTable) -> ChunkedTable:
    """Return both tables' rows, with a first column that names each row's file."""
    has_same_name = normalize_name(first.name) == normalize_name(second.name)
    file_names = ["first", "second"] if has_same_name else [first.name, second.name]
    left, right = first.sample_rows(), second.sample_rows()
    right.columns = list(right.columns)
    with suppress(InputError):
        right.columns[right.get_column_index(right.detect_text_column())] = left.detect_text_column()
    _check_text_column(left, right)
    _check_text_column(right, left)
    if not (shared_columns := [name for name in left.columns if right.find_column(name)]):
        raise InputError(
            f"{first.name} and {second.name} have no column in common. Name the texts' column alike."
        )
    notes = first.notes + second.notes
    if omitted_columns := [
        name
        for name in (*left.columns, *right.columns)
        if not (left.find_column(name) and right.find_column(name))
    ]:
        notes.append(f"Left out, since only one of the files has them: {format_list(omitted_columns)}.")
    *names, file_column = deduplicate_names(
        [*(["text"] if shared_columns == ["1"] else shared_columns), "file"]
    )
    empty_table = replace(
        left, name=f"{first.name} and {second.name}", columns=[file_column, *names], notes=notes
    )
    empty_table.suggests_decimal_comma |= right.suggests_decimal_comma

    def iterate_chunks() -> Iterator[Table]:
        for file_name, table, sample in zip(file_names, (first, second), (left, right), strict=True):
            for chunk in table:
                cells = [chunk.cells[sample.get_column_index(column)] for column in shared_columns]
                yield replace(
                    empty_table, cells=[[file_name] * len(chunk), *cells], positions=chunk.positions
                )

    return ChunkedTable(iterate_chunks())


def build_preview(table: ChunkedTable) -> list[list[str]]:
    """Return the first rows of `table`, with truncated cells."""
    rows = (row for chunk in table for row in chunk.iter_rows())
    return [[cell[:PREVIEW_CELL_LENGTH] for cell in row] for row in islice(rows, PREVIEW_ROW_COUNT)]


def store_table(table: ChunkedTable) -> str:
    """Store `table` as Parquet, so that a study can read single columns, and return the file's name."""
    import pyarrow
    from pyarrow import parquet

    first_chunk = table.get_first_chunk()
    metadata = {"options": asdict(first_chunk.options), "decimal_comma": first_chunk.suggests_decimal_comma}
    fields = [(str(index), pyarrow.large_string()) for index in range(len(table.columns))]
    schema = pyarrow.schema([*fields, ("position", pyarrow.int64())], {METADATA_KEY: json.dumps(metadata)})
    with tempfile.TemporaryFile() as file:
        with parquet.ParquetWriter(file, schema) as writer:
            for chunk in table:
                writer.write_table(pyarrow.table([*chunk.cells, list(chunk.positions)], schema=schema))
        return default_storage.save(f"datasets/{uuid.uuid4().hex}.parquet", File(file))


def load_table(dataset: Dataset, *columns: str) -> Table:
    """Return the named columns, or all of them. The rows are as they were stored, in the same order."""
    with _open_parquet(dataset, columns) as (parquet_file, field_names, empty_table):
        return _convert_batch(parquet_file.read(columns=field_names, use_threads=False), empty_table)


def iter_chunks(dataset: Dataset, *columns: str) -> Iterator[Table]:
    """Yield the rows that `load_table` returns, in constant memory."""
    with _open_parquet(dataset, columns) as (parquet_file, field_names, empty_table):
        for batch in parquet_file.iter_batches(CHUNK_ROW_COUNT, columns=field_names, use_threads=False):
            yield _convert_batch(batch, empty_table)


def resolve_column_name(dataset: Dataset, column: str) -> str:
    """Return the name of the column that a user gave by name, title or number."""
    empty_table = _build_empty_table(dataset, dataset.columns)
    return empty_table.columns[empty_table.get_column_index(column)]


@contextmanager
def _open_parquet(dataset: Dataset, columns: tuple[str, ...]) -> Iterator[tuple[Any, list[str], Table]]:
    from pyarrow import parquet

    profiles = {
        str(index): profile
        for index, profile in enumerate(dataset.columns)
        if not columns or profile["name"] in columns
    }
    with default_storage.open(str(dataset.file.name)) as file:
        parquet_file = parquet.ParquetFile(file, buffer_size=1 << 16, pre_buffer=False)
        metadata = json.loads((parquet_file.schema_arrow.metadata or {}).get(METADATA_KEY, "{}"))
        empty_table = _build_empty_table(dataset, list(profiles.values()))
        empty_table.options = ReadOptions.from_mapping(metadata.get("options", {}))
        empty_table.suggests_decimal_comma = metadata.get("decimal_comma", False)
        yield parquet_file, [*profiles, "position"], empty_table


def _build_empty_table(dataset: Dataset, profiles: list[dict[str, Any]]) -> Table:
    names = [profile["name"] for profile in profiles]
    titles = {profile["name"]: profile["title"] for profile in profiles if "title" in profile}
    return Table(dataset.name, names, [], [], dataset.unit, notes=list(dataset.notes), titles=titles)


def _convert_batch(batch: Any, empty_table: Table) -> Table:
    *cells, positions = (column.to_pylist() for column in batch.columns)
    return replace(empty_table, cells=cells, positions=positions)


def _check_text_column(table: Table, other_table: Table) -> None:
    """Refuse a join that would drop both tables' texts and keep another column."""
    try:
        name = table.detect_text_column()
    except InputError:
        return
    unshared = (
        cells
        for column, cells in zip(other_table.columns, other_table.cells, strict=True)
        if not table.find_column(column)
    )
    if not other_table.find_column(name) and any(
        get_mean_word_count(cells) >= MIN_PROSE_WORDS for cells in unshared
    ):
        raise InputError(f"{other_table.name} has no column {name!r}. Name the texts' column alike.")
