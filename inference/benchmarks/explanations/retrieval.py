"""The paper's baselines: hints retrieved from a corpus of true statements."""

from collections.abc import Sequence

import numpy as np
from rank_bm25 import BM25Okapi

from inference.benchmarks.explanations.cases import Case
from inference.explain.word_diff import extract_words
from inference.runtime import Model, load_embedder


def retrieve_hints(
    method: str, cases: Sequence[Case], corpus: Sequence[str], embedder: Model, count: int, seed: int
) -> list[list[str]]:
    """Return `count` texts of `corpus` for each case, by `method`: "random", "bm25" or "embedding"."""
    queries = [case.statement.text for case in cases]
    if method == "random":
        rng = np.random.default_rng(seed % 2**64)
        scores = (rng.random(len(corpus)) for _ in queries)
    elif method == "bm25":
        index = BM25Okapi([extract_words(text) for text in corpus])
        scores = (index.get_scores(extract_words(query)) for query in queries)
    else:
        embed = load_embedder(embedder).embed_texts
        vectors = embed(corpus)
        scores = (vectors @ query for query in embed(queries))
    # A case's correct statement is excluded, since the row "correct" measures it.
    return [
        [corpus[i] for i in np.argsort(-row)[: count + 1].tolist() if corpus[i] != case.correct][:count]
        for case, row in zip(cases, scores, strict=True)
    ]
