"""An LRU cache of the corpora of recently active projects, in a worker's memory."""

import threading
import time

from annotation.labelling.models import Project
from annotation.labelling.storage import SHARD_SIZE, get_row_counts
from inference.labelling.corpus import Corpus
from inference.labelling.features import Features, concatenate_features

MAX_CACHED_TEXTS = 1_000_000
IDLE_TIMEOUT_SECONDS = 600

_lock = threading.Lock()
# By project id and creation time, least recently used first. Each value has the time of its last use.
_corpora: dict[tuple[int, object], tuple[Corpus, float]] = {}


def get_corpus(project: Project) -> Corpus:
    """Return the project's corpus. All of its shards must have features."""
    key = project.pk, project.created_at
    with _lock:
        if key in _corpora:
            corpus, _ = _corpora.pop(key)
        else:
            _evict_corpora(MAX_CACHED_TEXTS - project.text_count)
            corpus = load_corpus(project)
        _corpora[key] = corpus, time.monotonic()
    return corpus


def load_corpus(project: Project) -> Corpus:
    """Read the project's corpus from the database, bypassing the cache."""
    shards = (
        Features.from_bytes(bytes(project.shards.values_list("features", flat=True).get(index=index) or b""))
        for index in range(-(-project.text_count // SHARD_SIZE))
    )
    return Corpus(concatenate_features(shards, project.text_count), get_row_counts(project), seed=project.pk)


def evict_idle_corpora() -> None:
    with _lock:
        _evict_corpora(MAX_CACHED_TEXTS)


def _evict_corpora(max_text_count: int) -> None:
    for key, (_, used_at) in list(_corpora.items()):
        text_count = sum(len(corpus) for corpus, _ in _corpora.values())
        if text_count > max_text_count or time.monotonic() - used_at > IDLE_TIMEOUT_SECONDS:
            del _corpora[key]
