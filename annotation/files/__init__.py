"""The table reader and writer that every command, upload and export uses. They do not import Django."""

from annotation.files.cells import deduplicate_names, format_cell, format_list, normalize_name, normalize_text
from annotation.files.labels import Labels
from annotation.files.options import DEFAULT_OPTIONS, AmbiguousInputError, ReadOptions
from annotation.files.read import read_chunks, read_json, read_table
from annotation.files.source import Readable, Source, get_source_name
from annotation.files.table import ChunkedTable, Table
from annotation.files.values import parse_time
from annotation.files.write import iter_csv_chunks, iter_jsonl_chunks, write_file, write_rows

__all__ = [
    "DEFAULT_OPTIONS",
    "AmbiguousInputError",
    "ChunkedTable",
    "Labels",
    "ReadOptions",
    "Readable",
    "Source",
    "Table",
    "deduplicate_names",
    "format_cell",
    "format_list",
    "get_source_name",
    "iter_csv_chunks",
    "iter_jsonl_chunks",
    "normalize_name",
    "normalize_text",
    "parse_time",
    "read_chunks",
    "read_json",
    "read_table",
    "write_file",
    "write_rows",
]
