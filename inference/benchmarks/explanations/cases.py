from dataclasses import dataclass

from inference.explain.results import MAX_INSTANTIATION_COUNT, Statement

RETRIEVAL_ROWS = ("random", "bm25", "embedding")
HINT_COUNT_ROWS = tuple(f"in-context-{count}" for count in range(1, MAX_INSTANTIATION_COUNT + 1))
ROWS = (
    "repeat",
    *RETRIEVAL_ROWS,
    "no-hint",
    "correct",
    "top-1",
    "cgmh",
    "in-context",
    "ranked",
    *HINT_COUNT_ROWS,
)


@dataclass(frozen=True)
class Case:
    statement: Statement
    # The data set's true counterpart of a false statement.
    correct: str
    references: tuple[str, ...]
