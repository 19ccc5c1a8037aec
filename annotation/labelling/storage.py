"""Reads and writes a project's texts and arrays. All are in PostgreSQL, so backups and erasure cover them."""

import io
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from django.db.models import Count, Q
from numpy.typing import NDArray

from annotation.labelling.models import Code, Project
from annotation.voting.models import Question
from inference.labelling.evidence import UNLABELLED, Evidence, Labels, Observation

SHARD_SIZE = 1000


def encode_array(array: NDArray[Any]) -> bytes:
    """Return `array` in the .npy format, compressed with zlib."""
    np.save(buffer := io.BytesIO(), array, allow_pickle=False)
    return zlib.compress(buffer.getvalue(), level=1)


def decode_array(data: bytes | memoryview | None) -> NDArray[Any]:
    assert data is not None, "The array has not been stored yet."
    array: NDArray[Any] = np.load(io.BytesIO(zlib.decompress(data)), allow_pickle=False)
    return array


def iter_texts(project: Project) -> Iterator[str]:
    """Yield the distinct texts in the order of their indices."""
    for index in range(-(-project.text_count // SHARD_SIZE)):
        yield from project.shards.values_list("texts", flat=True).get(index=index)


def get_texts(project: Project, text_indices: Iterable[int]) -> dict[int, str]:
    """Return the texts at `text_indices`, by index."""
    indices_by_shard = defaultdict(list)
    for text_index in text_indices:
        indices_by_shard[text_index // SHARD_SIZE].append(text_index)
    shards = project.shards.filter(index__in=indices_by_shard).values_list("index", "texts")
    return {
        text_index: texts[text_index % SHARD_SIZE]
        for shard_index, texts in shards.iterator(chunk_size=10)
        for text_index in indices_by_shard[shard_index]
    }


def get_row_counts(project: Project) -> NDArray[np.int64]:
    """Return how many rows of the data set hold each text."""
    text_indices = decode_array(project.text_indices)
    return np.bincount(text_indices[text_indices >= 0])


def get_logits(code: Code) -> NDArray[np.float32]:
    return decode_array(code.logits).astype(np.float32)


def get_manual_labels(code: Code) -> Labels:
    if code.manual_labels is None:
        return np.full(code.project.text_count, UNLABELLED, np.int8)
    return decode_array(code.manual_labels)


def load_evidence(code: Code) -> Evidence:
    """Read the votes and verdicts from the questions, which are their only store."""
    is_counted = Q(question__votes__retracted_at=None, question__votes__excluded=False)
    rows = code.items.annotate(
        yes_count=Count("question__votes", filter=is_counted & Q(question__votes__choice="yes")),
        no_count=Count("question__votes", filter=is_counted & Q(question__votes__choice="no")),
    ).order_by("pk")
    # In a private campaign, nobody else can answer what the owner skipped.
    skipped = code.items.filter(question__campaign__is_private=True, question__skips__isnull=False)
    skipped_indices = set(skipped.values_list("text_index", flat=True))
    observations, manual_labels = [], get_manual_labels(code)
    question_fields = [f"question__{name}" for name in ("status", "hold", "verdict", "ruling")]
    item_fields = ["text_index", "is_audit", "is_escalated", "probability", "yes_count", "no_count"]
    for row in rows.values_list(*item_fields, *question_fields, named=True):
        verdict = row.question__verdict == "yes" if row.question__verdict else None
        if row.question__ruling and verdict is not None:
            manual_labels[row.text_index] = verdict
        is_valid = row.question__hold != Question.Hold.DISCARDED
        observations.append(
            Observation(
                row.text_index,
                row.is_audit,
                row.probability,
                yes_count=row.yes_count if is_valid else 0,
                no_count=row.no_count if is_valid else 0,
                verdict=verdict,
                is_open=row.question__status == Question.Status.OPEN
                and row.text_index not in skipped_indices,
                is_escalated=row.is_escalated,
            )
        )
    return Evidence(observations, manual_labels)
