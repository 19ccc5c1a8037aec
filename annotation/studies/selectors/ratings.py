"""Aggregate the verdicts of a rating round."""

from collections import defaultdict
from dataclasses import dataclass

from annotation.files.write import Rows
from annotation.studies.models import RatingRound

RATING_COLUMNS = ("task", "system", "rank", "description", "reference")


@dataclass(frozen=True)
class SystemRating:
    """One system's totals. The `top_*` fields count tasks, as the table of Zhong et al. does."""

    system: str
    tasks: int
    outputs: int
    rated: int
    top_5_a: int
    top_5_a_or_b: int
    top_1_a: int


def compute_system_ratings(rating_round: RatingRound) -> list[SystemRating]:
    """Return the totals of each system, in the order of the uploaded table."""
    outputs = defaultdict(list)
    rows = rating_round.outputs.order_by("pk").values_list("system", "task", "rank", "question__verdict")
    for system, task, rank, verdict in rows:
        outputs[system].append((task, rank, verdict))

    def count_tasks(system: str, ratings: tuple[str, ...], max_rank: int) -> int:
        return len(
            {task for task, rank, verdict in outputs[system] if rank <= max_rank and verdict in ratings}
        )

    return [
        SystemRating(
            system,
            tasks=len({task for task, _, _ in system_outputs}),
            outputs=len(system_outputs),
            rated=sum(1 for _, _, verdict in system_outputs if verdict),
            top_5_a=count_tasks(system, ("A",), 5),
            top_5_a_or_b=count_tasks(system, ("A", "B"), 5),
            top_1_a=count_tasks(system, ("A",), 1),
        )
        for system, system_outputs in outputs.items()
    ]


def list_rated_rows(rating_round: RatingRound) -> tuple[list[str], Rows]:
    """Return the columns and rows of the uploaded table, with each output's rating."""
    rows = rating_round.outputs.order_by("pk").values_list(
        "task", "system", "rank", "question__subject", "question__verdict"
    )
    return [*RATING_COLUMNS, "rating"], [
        (task, system, rank, subject.get("description"), subject.get("reference"), verdict)
        for task, system, rank, subject, verdict in rows
    ]
