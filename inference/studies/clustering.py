"""Cluster texts by k-means on their embeddings, and project a sample of them onto a map with t-SNE."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from inference.describe.groups import MIN_TEXTS, check_texts
from inference.errors import InputError
from inference.progress import Progress, scale_progress
from inference.runtime import ModelSet, load_embedder
from inference.studies.grouping import MAX_GROUPS, RowGrouping, unpack_label, validate_group_count
from inference.studies.results import MAP_EXCERPT_LENGTH, MapPoint

type Vectors = NDArray[np.float32]

FIT_SAMPLE_SIZE = 20_000  # Texts beyond this sample are assigned to the nearest fitted centroid.
MAX_MAP_POINTS = 1200
CANDIDATE_CLUSTER_COUNTS = (2, 3, 4, 5, 6, 8, 10, 12)
MIN_TEXTS_PER_CLUSTER = 25


def validate_cluster_count(texts: Sequence[str], k: int | None) -> None:
    """Raise InputError if `k` is out of range, or `texts` has too few distinct texts for `k` clusters."""
    if k is not None and (not isinstance(k, int | np.integer) or not 2 <= k <= MAX_GROUPS):
        raise InputError(f"The number of clusters must be a whole number from 2 to {MAX_GROUPS}, not {k!r}.")
    required_count, distinct_count = (k or 2) * MIN_TEXTS, len(set(filter(None, texts)))
    if distinct_count < required_count:
        raise InputError(
            f"{k or 2} clusters need at least {required_count} different texts, not {distinct_count}."
        )


def group_by_cluster(
    texts: Sequence[str], k: int | None, seed: int, models: ModelSet, progress: Progress
) -> RowGrouping:
    """Assign `texts` to `k` clusters, which are numbered from 1 by descending size.

    If `k` is None, the silhouette score selects it. Raises InputError if there are too few texts.
    """
    from sklearn.cluster import KMeans

    check_texts(texts, "The texts")
    validate_cluster_count(texts, k)
    distinct_texts = list(dict.fromkeys(filter(None, texts)))
    distinct_texts = [distinct_texts[i] for i in np.random.default_rng(seed).permutation(len(distinct_texts))]
    embedder = load_embedder(models.embedder, progress=scale_progress(progress, 0, 0))

    def embed_batch(start: int) -> Vectors:
        batch = distinct_texts[start : start + FIT_SAMPLE_SIZE]
        step = scale_progress(
            progress, 0.9 * start / len(distinct_texts), 0.9 * (start + len(batch)) / len(distinct_texts)
        )
        return embedder.embed_texts(batch, step)

    vectors = embed_batch(0)
    kmeans = KMeans(k or _choose_cluster_count(vectors, seed), n_init=3, random_state=seed).fit(vectors)
    assignments = kmeans.labels_.tolist()
    for start in range(FIT_SAMPLE_SIZE, len(distinct_texts), FIT_SAMPLE_SIZE):
        assignments += kmeans.predict(embed_batch(start)).tolist()
    cluster_names = {
        cluster: str(rank) for rank, (cluster, _) in enumerate(Counter(assignments).most_common(), 1)
    }
    cluster_by_text = {
        text: cluster_names[cluster] for text, cluster in zip(distinct_texts, assignments, strict=True)
    }

    progress(0.9, "Drawing the map")
    labels = [cluster_by_text.get(text, "") for text in texts]
    notes = [f"Rows without a text were left out ({labels.count(''):,})."] if "" in labels else []
    map_texts = distinct_texts[:MAX_MAP_POINTS]
    points = _compute_map_points(
        vectors[:MAX_MAP_POINTS], map_texts, [cluster_by_text[text] for text in map_texts], seed
    )
    vectors_by_text = (
        dict(zip(distinct_texts, vectors, strict=True)) if len(distinct_texts) <= FIT_SAMPLE_SIZE else {}
    )
    validate_group_count(labels, "cluster")
    return RowGrouping("clusters", labels, notes=notes, points=points, vectors=vectors_by_text)


def add_map(
    texts: Sequence[str], grouping: RowGrouping, seed: int, models: ModelSet, progress: Progress
) -> RowGrouping:
    """Return `grouping` with map points for user-supplied clusters. A point takes its first label."""
    rows = np.random.default_rng(seed).permutation(np.flatnonzero(list(map(bool, grouping.labels))))[
        :MAX_MAP_POINTS
    ]
    map_texts = [texts[row] for row in rows.tolist()]
    vectors = load_embedder(models.embedder, progress=scale_progress(progress, 0, 0)).embed_texts(
        map_texts, progress
    )
    clusters = [unpack_label(grouping.labels[row])[0] for row in rows.tolist()]
    return replace(grouping, points=_compute_map_points(vectors, map_texts, clusters, seed))


def _choose_cluster_count(vectors: Vectors, seed: int) -> int:
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    sample = vectors[:2000]

    def compute_silhouette(k: int) -> float:
        labels = KMeans(k, n_init=2, random_state=seed).fit_predict(sample)
        return float(silhouette_score(sample, labels, metric="cosine")) if len(set(labels)) > 1 else -1.0

    return max(
        (k for k in CANDIDATE_CLUSTER_COUNTS if k * MIN_TEXTS_PER_CLUSTER <= len(sample)),
        key=compute_silhouette,
        default=2,
    )


def _compute_map_points(vectors: Vectors, texts: list[str], clusters: list[str], seed: int) -> list[MapPoint]:
    from sklearn.manifold import TSNE
    from sklearn.preprocessing import minmax_scale

    # t-SNE crashes on points that all coincide.
    if len(np.unique(vectors, axis=0)) < 3:
        return []
    perplexity = min(30, max(1, len(texts) / 4))
    coordinates = TSNE(perplexity=perplexity, max_iter=400, angle=0.8, random_state=seed).fit_transform(
        vectors
    )
    return [
        MapPoint(round(x, 4), round(y, 4), cluster, text[:MAP_EXCERPT_LENGTH])
        for (x, y), cluster, text in zip(minmax_scale(coordinates).tolist(), clusters, texts, strict=True)
    ]
