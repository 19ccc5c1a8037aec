"""The thresholds at which a worker is paused, and the schedule of gold questions for a new worker."""

from collections.abc import Sequence

# Accurate workers make one or two errors, and a gold answer can itself be wrong.
MIN_GOLD_ERRORS_TO_PAUSE = 3
MIN_GOLD_ACCURACY = 0.7
SPEED_WINDOW_SIZE = 10
MIN_FAST_ANSWERS_TO_PAUSE = 7
MIN_SKIPS_TO_PAUSE = 25
# A third of the first 15 screens are gold, so a worker who is always wrong is paused by the 13th.
PROBATION_LENGTH = 15
SCREENS_PER_PROBATION_GOLD = 3


def get_probation_length(questions_per_person: int | None) -> int:
    """Return the number of initial screens of which a third are gold: all, if the limit is under 15."""
    return min(PROBATION_LENGTH, questions_per_person or PROBATION_LENGTH)


def compute_gold_probability(
    gold_share: float, probation_length: int, screen_index: int, gold_count: int
) -> float:
    """Return the probability that the screen at `screen_index` is gold, after `gold_count` gold ones.

    This is selection sampling: the quota is always met, at uniformly random positions.
    """
    missing_count = probation_length // SCREENS_PER_PROBATION_GOLD - gold_count
    return max(gold_share, missing_count / (probation_length - screen_index))


def is_failing_gold(gold_results: Sequence[bool], min_accuracy: float) -> bool:
    """Return whether a worker should be paused. `gold_results` has True for each correct gold answer."""
    has_enough_errors = gold_results.count(False) >= MIN_GOLD_ERRORS_TO_PAUSE
    return has_enough_errors and sum(gold_results) < min_accuracy * len(gold_results)


def is_too_fast(recent_seconds: Sequence[float], min_seconds: float) -> bool:
    """Return whether a worker should be paused, from the times of their last SPEED_WINDOW_SIZE answers."""
    return sum(seconds < min_seconds for seconds in recent_seconds) >= MIN_FAST_ANSWERS_TO_PAUSE
