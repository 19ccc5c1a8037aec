"""Streams the pool as a file with one row for each sample."""

import tempfile
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice

from django.db.models import Exists, F, Func, IntegerField, OuterRef, Q, TextField, Value
from django.db.models.functions import Cast
from django.db.models.lookups import IsNull

from annotation.db.exports import Columns, stream_csv, stream_jsonl
from annotation.pool.import_export.parsing import COLUMNS, SAMPLE_COLUMNS
from annotation.pool.models import Change, Hypothesis, Sample, SampleQuerySet
from annotation.pool.selectors.verified import get_verified_samples
from annotation.pool.services.starter import STARTER_SOURCE

FORMATS = {"jsonl": "application/jsonl", "csv": "text/csv", "parquet": "application/vnd.apache.parquet"}
COLUMN_TYPES = dict.fromkeys(COLUMNS, "string") | {"label": "int64", "retired": "bool"}
CHUNKS_PER_ROW_GROUP = 40

_SAMPLE_EXPRESSIONS: Columns = {name: name for name in SAMPLE_COLUMNS} | {
    "label": Cast("label", IntegerField())
}
_EMPTY_SAMPLE_EXPRESSIONS: Columns = {name: Value("") for name in SAMPLE_COLUMNS} | {
    "text": Cast(Value(None), TextField()),
    "label": Cast(Value(None), IntegerField()),
}


def get_exported_samples(labelled_only: bool) -> SampleQuerySet:
    return get_verified_samples() if labelled_only else Sample.objects.filter_active().annotate_labels()


def export_chunks(file_format: str, *, labelled_only: bool = False) -> Iterator[bytes]:
    """Return the bytes of the export in `file_format`, which is a key of FORMATS."""
    chunks = _stream_text(labelled_only, as_csv=file_format == "csv")
    return _stream_parquet(chunks) if file_format == "parquet" else chunks


def _stream_text(labelled_only: bool, *, as_csv: bool) -> Generator[bytes]:
    # Read first, so that a hypothesis which gets its first sample meanwhile is still in the file.
    trailing_chunks = [] if labelled_only else list(_stream_hypotheses_without_samples(as_csv=as_csv))
    stream_rows = stream_csv if as_csv else stream_jsonl
    yield from stream_rows(
        get_exported_samples(labelled_only), _build_columns("hypothesis__", _SAMPLE_EXPRESSIONS)
    )
    yield from trailing_chunks


def _stream_hypotheses_without_samples(*, as_csv: bool) -> Iterator[bytes]:
    """Omit the unedited starter hypotheses, which every installation has."""
    is_edited = Q(pk__in=Change.objects.values("hypothesis"))
    has_samples = Exists(Sample.objects.filter_active().filter(hypothesis=OuterRef("pk")))
    rows = Hypothesis.objects.filter(is_edited | ~Q(source=STARTER_SOURCE), ~has_samples)
    columns = _build_columns("", _EMPTY_SAMPLE_EXPRESSIONS)
    return stream_csv(rows, columns, header=False) if as_csv else stream_jsonl(rows, columns)


def _build_columns(prefix: str, sample_columns: Columns) -> Columns:
    """`prefix` is the lookup path from a row to its hypothesis."""

    def join_array(field: str) -> Func:
        return Func(F(prefix + field), Value(", "), function="array_to_string", output_field=TextField())

    return {
        "hypothesis": f"{prefix}text",
        **sample_columns,
        "contrast": f"{prefix}contrast",
        "forbidden_words": join_array("forbidden_words"),
        "tags": join_array("tags"),
        "retired": IsNull(F(f"{prefix}retired_at"), False),
        **{f"hypothesis_{field}": prefix + field for field in ("origin", "written_by", "source")},
    }


def _stream_parquet(json_lines: Generator[bytes]) -> Iterator[bytes]:
    import pyarrow
    from pyarrow import json, parquet

    schema = pyarrow.schema(COLUMN_TYPES)
    groups = iter(lambda: b"".join(islice(json_lines, CHUNKS_PER_ROW_GROUP)), b"")

    def write_row_group(group: bytes) -> None:
        read_options = json.ReadOptions(use_threads=False, block_size=len(group))
        parse_options = json.ParseOptions(explicit_schema=schema)
        writer.write_table(json.read_json(pyarrow.BufferReader(group), read_options, parse_options))

    # If the disk is full, closing the generator releases the connection.
    with closing(json_lines), tempfile.TemporaryFile() as file:
        # A thread converts one group while PostgreSQL writes the next.
        with parquet.ParquetWriter(file, schema) as writer, ThreadPoolExecutor(1) as executor:
            list(executor.map(write_row_group, groups, buffersize=2))
        file.seek(0)
        yield from iter(lambda: file.read(1 << 20), b"")
