"""Derives a question's verdict from its votes, or the number of further votes that it needs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from functools import lru_cache
from typing import NamedTuple

from inference.voting.dawid_skene import DawidSkeneModel

DEFAULT_CONFIDENCE = 0.93
DEFAULT_WEIGHTED_VOTE_LIMIT = 12
# Under the weighted rule every tenth question gets at least two votes, as an unbiased sample for alpha.
AGREEMENT_SAMPLE_INTERVAL = 10

type VoteCounts = tuple[int, ...]
"""The number of votes for each choice."""


class Rule(StrEnum):
    """MAJORITY stops once the result is certain, FULL collects every vote, and WEIGHTED uses Dawid-Skene."""

    MAJORITY = "majority"
    WEIGHTED = "weighted"
    FULL = "full"


@dataclass(frozen=True)
class Policy:
    rule: str = Rule.MAJORITY
    vote_limit: int = 3
    confidence: float = DEFAULT_CONFIDENCE
    """The posterior probability at which the weighted rule stops."""
    requires_second_vote: bool = False
    expected_answer: str = ""
    """A model's prediction. While every vote agrees with it, one vote decides."""


class Ballot(NamedTuple):
    worker_id: int
    choice: str


class Outcome(NamedTuple):
    """An empty `verdict` with `votes_needed` of 0 is a tie."""

    verdict: str
    votes_needed: int
    """The minimum number of further votes that could decide. All of them can be requested in parallel."""
    support: float
    """The fraction of the votes for the verdict; under the weighted rule, its posterior probability."""
    model_assisted: bool = False
    """Whether the votes decide only because they agree with `Policy.expected_answer`."""


def decide_question(
    policy: Policy,
    choices: Sequence[str],
    is_ordinal: bool,
    ballots: Sequence[Ballot],
    model: DawidSkeneModel,
) -> Outcome:
    """Apply `policy` to `ballots`, which are in the order cast. Those past the vote limit are ignored."""
    ballots = ballots[: policy.vote_limit]
    if policy.rule == Rule.WEIGHTED:
        outcome = _apply_weighted_rule(policy, choices, ballots, model)
    else:
        outcome = _apply_unweighted_rule(policy, choices, is_ordinal, ballots)
    expected = policy.expected_answer
    if not expected or outcome.verdict == expected or any(ballot.choice != expected for ballot in ballots):
        return outcome
    return Outcome(expected, 0, 1.0, model_assisted=True) if ballots else Outcome("", 1, 0.0)


def collect_votes(
    policy: Policy, choices: Sequence[str], get_vote: Callable[[int], str]
) -> tuple[Outcome, list[Ballot]]:
    """Simulate one nominal question: call `get_vote(vote_index)` until `policy` needs no more votes."""
    ballots: list[Ballot] = []
    while (outcome := decide_question(policy, choices, False, ballots, DawidSkeneModel())).votes_needed:
        ballots.append(Ballot(len(ballots), get_vote(len(ballots))))
    return outcome, ballots


def _apply_unweighted_rule(
    policy: Policy, choices: Sequence[str], is_ordinal: bool, ballots: Sequence[Ballot]
) -> Outcome:
    votes = [ballot.choice for ballot in ballots]
    counts = tuple(votes.count(choice) for choice in choices)
    votes_needed = remaining_count = policy.vote_limit - len(votes)
    if policy.rule != Rule.FULL:
        votes_needed = _count_votes_needed(counts, remaining_count, is_ordinal)
    if votes_needed:
        return Outcome("", votes_needed, 0.0)
    # The remaining votes cannot change the result, so they can be assigned to any choice.
    winner_index = _find_winner(_add_votes(counts, 0, remaining_count), is_ordinal)
    if winner_index is None:
        return Outcome("", 0, 0.0)
    return Outcome(choices[winner_index], 0, counts[winner_index] / len(votes))


def _apply_weighted_rule(
    policy: Policy, choices: Sequence[str], ballots: Sequence[Ballot], model: DawidSkeneModel
) -> Outcome:
    if len(ballots) < min(policy.vote_limit, 2 if policy.requires_second_vote else 1):
        return Outcome("", 1, 0.0)
    (probability, verdict), (second_probability, _), *_ = sorted(
        zip(model.compute_posterior(choices, ballots), choices, strict=True), reverse=True
    )
    # A large class prior alone must not decide: the verdict needs at least one vote.
    is_confident = probability >= policy.confidence and any(ballot.choice == verdict for ballot in ballots)
    if not is_confident and len(ballots) < policy.vote_limit:
        return Outcome("", 1, 0.0)
    return (
        Outcome(verdict, 0, probability) if probability - second_probability > 1e-9 else Outcome("", 0, 0.0)
    )


def _add_votes(counts: VoteCounts, choice_index: int, vote_count: int) -> VoteCounts:
    return (*counts[:choice_index], counts[choice_index] + vote_count, *counts[choice_index + 1 :])


def _compute_doubled_median(counts: VoteCounts) -> int:
    """Return twice the median choice index, which is always an integer."""
    votes = [choice_index for choice_index, count in enumerate(counts) for _ in range(count)]
    return votes[(len(votes) - 1) // 2] + votes[len(votes) // 2]


def _find_winner(counts: VoteCounts, is_ordinal: bool) -> int | None:
    """Return the index of the median of ordinal choices or the mode of nominal ones, or None for a tie."""
    if is_ordinal:
        median, remainder = divmod(_compute_doubled_median(counts), 2)
        return None if remainder else median
    max_count = max(counts)
    return counts.index(max_count) if counts.count(max_count) == 1 else None


def _is_certain(counts: VoteCounts, remaining_count: int, is_ordinal: bool) -> bool:
    """Return whether `remaining_count` further votes cannot change the winner."""
    if not remaining_count:
        return True
    if is_ordinal:
        lower_bound = _compute_doubled_median(_add_votes(counts, 0, remaining_count))
        return lower_bound == _compute_doubled_median(_add_votes(counts, len(counts) - 1, remaining_count))
    max_count, second_count, *_ = sorted(counts, reverse=True)
    return max_count - second_count > remaining_count


@lru_cache(maxsize=4096)
def _count_votes_needed(counts: VoteCounts, remaining_count: int, is_ordinal: bool) -> int:
    """Return the minimum number of further votes after which the winner could be certain."""
    return next(
        vote_count
        for vote_count in range(remaining_count + 1)
        for choice_index in range(len(counts))
        if _is_certain(_add_votes(counts, choice_index, vote_count), remaining_count - vote_count, is_ordinal)
    )
