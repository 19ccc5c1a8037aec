"""Finds hypotheses with similar embeddings. It loads a model, so only jobs and commands call it."""

from collections.abc import Sequence

import numpy as np

from annotation.pool.models import Hypothesis
from inference.progress import Progress, ignore_progress
from inference.runtime import ModelSet, load_embedder

NEAR_DUPLICATE_SIMILARITY = 0.7
DUPLICATE_SIMILARITY = 0.9


def find_nearest_hypotheses(
    texts: Sequence[str], models: ModelSet, progress: Progress = ignore_progress
) -> list[list[tuple[str, float]]]:
    """Return, for each text, the five nearest hypotheses with their cosine similarity, retired ones too."""
    embedder = load_embedder(models.embedder)
    pool = list(Hypothesis.objects.order_by("pk").values_list("text", flat=True))
    if not pool:
        return [[] for _ in texts]
    matrix = embedder.embed_cached(pool, progress)
    return [
        [(pool[i], float(row[i])) for i in np.argsort(-row)[:5]]
        for row in embedder.embed_texts(texts) @ matrix.T
    ]
