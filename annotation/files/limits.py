"""The size limits of an input file."""

from inference.errors import InputError

MAX_FILE_BYTES = 1_000_000_000
MAX_EXPANDED_BYTES = 2_000_000_000
MAX_ROWS = 10_000_000
MAX_COLUMNS = 5_000
MAX_CELLS = 100_000_000
MAX_TEXT_CHARACTERS = 1_000_000


def check_shape(name: str, row_count: int, column_count: int) -> None:
    """Raise InputError if the table `name` exceeds the limit on rows, columns or cells."""
    counts = {"rows": row_count, "columns": column_count, "cells": row_count * column_count}
    for (unit, count), limit in zip(counts.items(), (MAX_ROWS, MAX_COLUMNS, MAX_CELLS), strict=True):
        if count > limit:
            raise InputError(f"{name} has more than {limit:,} {unit}, which is the limit. Use a part of it.")


def check_expansion(name: str, size: int) -> None:
    """Raise InputError if `size`, the decompressed size of the file `name`, exceeds the limit."""
    if size > MAX_EXPANDED_BYTES:
        raise InputError(f"{name} unpacks to more than the limit of {MAX_EXPANDED_BYTES // 10**6:,} MB.")
