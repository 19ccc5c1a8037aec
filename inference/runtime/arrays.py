"""Array types, and operations on token sequences that all back ends use."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float32]


def to_floats(tensor: Any) -> Floats:
    """Copy a torch tensor to the host as float32."""
    return np.asarray(tensor.detach().float().cpu())


def batch_by_length(lengths: Sequence[int], max_tokens: int) -> Iterator[list[int]]:
    """Yield indices in order of length, in batches of at most `max_tokens` after padding, or of one row."""
    batch: list[int] = []
    for index in sorted(range(len(lengths)), key=lengths.__getitem__):
        if batch and (len(batch) + 1) * lengths[index] > max_tokens:
            yield batch
            batch = []
        batch.append(index)
    if batch:
        yield batch


def pad_rows(rows: Sequence[Sequence[int] | NDArray[np.int64]], padding_value: int) -> NDArray[np.int64]:
    """Return `rows` as a matrix, with shorter rows padded on the right."""
    matrix = np.full((len(rows), max(map(len, rows))), padding_value, dtype=np.int64)
    for padded_row, row in zip(matrix, rows, strict=True):
        padded_row[: len(row)] = row
    return matrix


def get_common_prefix_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((index for index, (left, right) in pairs if left != right), min(len(first), len(second)))
