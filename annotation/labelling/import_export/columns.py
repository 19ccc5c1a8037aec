"""The three output columns of each hypothesis. It needs no Django."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from annotation.files import Table, deduplicate_names
from inference.labelling.evidence import UNLABELLED

SUFFIXES = ("label", "probability", "source")
PEOPLE, MODEL = "people", "model"


class LabelledChunk(NamedTuple):
    """Both arrays have one row per hypothesis and one column per row of `table`."""

    table: Table
    probabilities: NDArray[np.floating[Any]]  # NaN for a blank text.
    human_labels: NDArray[np.int8] | None = None


def build_column_names(input_columns: Sequence[str], code_names: Sequence[str]) -> list[str]:
    """Return the input columns, followed by the label, probability and source of each code."""
    return deduplicate_names(
        [*input_columns, *(f"{name}_{suffix}" for name in code_names for suffix in SUFFIXES)]
    )


def build_rows(chunks: Iterable[LabelledChunk]) -> Iterator[tuple[object, ...]]:
    """Yield each input row, followed by its output cells."""
    for table, probabilities, human_labels in chunks:
        yield from zip(*table.cells, *build_columns(probabilities, human_labels), strict=True)


def build_columns(
    probabilities: NDArray[np.floating[Any]], human_labels: NDArray[np.int8] | None = None
) -> list[list[Any]]:
    """Return the cells of each output column. A human label has the probability 1 or 0."""
    if human_labels is None:
        human_labels = np.full(probabilities.shape, UNLABELLED, np.int8)
    columns: list[list[Any]] = []
    for model_values, labels in zip(probabilities.astype(float), human_labels, strict=True):
        is_human = labels != UNLABELLED
        values = np.where(is_human, labels, model_values)
        is_yes = values >= 0.5
        # Rounding must not carry a probability across the threshold.
        rounded = np.where(is_yes, values, np.minimum(values, 0.4999)).round(4)
        for cells in (np.where(is_yes, "yes", "no"), rounded, np.where(is_human, PEOPLE, MODEL)):
            objects = cells.astype(object)
            objects[np.isnan(values)] = None
            columns.append(objects.tolist())
    return columns
