"""Replays recorded crowd votes through the voting rules, in the order in which a campaign would get them."""

import heapq
import random
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from statistics import fmean

from inference.errors import InputError
from inference.progress import Progress, ignore_progress
from inference.voting.dawid_skene import DawidSkeneModel
from inference.voting.dawid_skene_fit import QuestionVotes, fit_dawid_skene, is_refit_due
from inference.voting.decision import (
    AGREEMENT_SAMPLE_INTERVAL,
    DEFAULT_WEIGHTED_VOTE_LIMIT,
    Ballot,
    Outcome,
    Policy,
    Rule,
    decide_question,
)
from inference.voting.quality_checks import MIN_GOLD_ACCURACY, is_failing_gold

POLICIES = {
    "majority_of_three": Policy(Rule.FULL, 3),
    "majority": Policy(Rule.MAJORITY, 3),
    "weighted": Policy(Rule.WEIGHTED, DEFAULT_WEIGHTED_VOTE_LIMIT),
}
# The fraction of the items with a true label that the weighted rule gets as gold questions.
GOLD_FRACTION = 0.01


@dataclass(frozen=True)
class CrowdDataset:
    choices: list[str]
    ballots: dict[str, list[Ballot]]
    """The recorded votes, by item."""
    true_labels: dict[str, str]


@dataclass(frozen=True)
class ReplayResult:
    verdicts: dict[str, str]
    """By item, without the gold items. An unresolved item has ""."""
    used_ballots: dict[str, list[Ballot]]
    exhausted_count: int
    """The number of items that needed more votes than the data set has."""


def build_crowd_dataset(
    votes: Iterable[tuple[str, str, str]], truths: Iterable[tuple[str, str]]
) -> CrowdDataset:
    """Build a data set from (item, worker, label) and (item, label) rows.

    Only a worker's first vote on an item is used. Raise InputError if the rows cannot be scored.
    """
    worker_ids: dict[str, int] = {}
    first_votes: dict[str, dict[int, str]] = defaultdict(dict)
    for item, worker, label in votes:
        first_votes[item].setdefault(worker_ids.setdefault(worker, len(worker_ids)), label.casefold())
    true_labels = {item: label.casefold() for item, label in truths if item in first_votes}
    choices = {label for labels in first_votes.values() for label in labels.values()}
    if not 2 <= len(choices) <= 100:
        raise InputError(f"label.csv has {len(choices):,} distinct labels; it must have from 2 to 100.")
    if choices.isdisjoint(true_labels.values()):
        raise InputError("truth.csv has no item and label in common with label.csv.")
    ballots = {item: [Ballot(*vote) for vote in labels.items()] for item, labels in first_votes.items()}
    return CrowdDataset(sorted({*choices, *true_labels.values()}), ballots, true_labels)


def replay_votes(dataset: CrowdDataset, policy: Policy, seed: int) -> ReplayResult:
    """Simulate a campaign under `policy`. `seed` determines the order of the items and of their votes."""
    rng = random.Random(seed)
    items = rng.sample(list(dataset.ballots), len(dataset.ballots))
    shuffled_ballots = [rng.sample(dataset.ballots[item], len(dataset.ballots[item])) for item in items]
    labelled_indices = [index for index, item in enumerate(items) if item in dataset.true_labels]
    gold_count = int(GOLD_FRACTION * len(labelled_indices)) if policy.rule == Rule.WEIGHTED else 0
    gold_answers = {index: dataset.true_labels[items[index]] for index in labelled_indices[:gold_count]}

    campaign = _SimulatedCampaign(policy, dataset.choices, shuffled_ballots, gold_answers)
    campaign.collect_votes()
    non_gold_indices = [index for index in range(len(items)) if index not in gold_answers]
    return ReplayResult(
        verdicts={items[index]: campaign.get_final_verdict(index) for index in non_gold_indices},
        used_ballots=dict(zip(items, campaign.used_ballots, strict=True)),
        exhausted_count=sum(campaign.get_outcome(index).votes_needed > 0 for index in non_gold_indices),
    )


class _SimulatedCampaign:
    """Consumes each question's recorded ballots in order. It sees no true label except `gold_answers`."""

    def __init__(
        self, policy: Policy, choices: list[str], ballots: list[list[Ballot]], gold_answers: Mapping[int, str]
    ) -> None:
        self.policy, self.agreement_policy = policy, replace(policy, requires_second_vote=True)
        self.choices, self.gold_answers = choices, gold_answers
        self.remaining_ballots = list(map(iter, ballots))
        self.used_ballots: list[list[Ballot]] = [[] for _ in ballots]
        self.model = DawidSkeneModel()
        self.paused_worker_ids: set[int] = set()
        self.vote_count = self.fitted_vote_count = 0

    def collect_votes(self) -> None:
        self._collect_gold_votes()
        queue = [index for index in range(len(self.used_ballots)) if index not in self.gold_answers]
        visited_indices: list[int] = []
        while queue:
            index = heapq.heappop(queue)
            while self.get_outcome(index).votes_needed and self._consume_ballot(index):
                pass
            visited_indices.append(index)
            if self.policy.rule == Rule.WEIGHTED and is_refit_due(self.vote_count, self.fitted_vote_count):
                self._fit_model()
                # A new fit can reopen any question, and reopened questions are first in the queue.
                queue, visited_indices = sorted(visited_indices + queue), []

    def get_outcome(self, index: int) -> Outcome:
        policy = self.agreement_policy if index % AGREEMENT_SAMPLE_INTERVAL == 0 else self.policy
        return decide_question(policy, self.choices, False, self.used_ballots[index], self.model)

    def get_final_verdict(self, index: int) -> str:
        """Return the verdict at closing, when only the weighted rule decides an open question."""
        policy, ballots = self.policy, self.used_ballots[index]
        if policy.rule == Rule.WEIGHTED and ballots:
            policy = replace(policy, vote_limit=len(ballots))
        return decide_question(policy, self.choices, False, ballots, self.model).verdict

    def _consume_ballot(self, index: int) -> Ballot | None:
        for ballot in self.remaining_ballots[index]:
            if ballot.worker_id not in self.paused_worker_ids:
                self.used_ballots[index].append(ballot)
                self.vote_count += 1
                return ballot
        return None

    def _collect_gold_votes(self) -> None:
        gold_results: dict[int, list[bool]] = defaultdict(list)
        for index, gold_answer in self.gold_answers.items():
            while ballot := self._consume_ballot(index):
                gold_results[ballot.worker_id].append(ballot.choice == gold_answer)
                if is_failing_gold(gold_results[ballot.worker_id], MIN_GOLD_ACCURACY):
                    self.paused_worker_ids.add(ballot.worker_id)

    def _fit_model(self) -> None:
        fit = fit_dawid_skene(
            QuestionVotes(self.choices, ballots, self.gold_answers.get(index, ""))
            for index, ballots in enumerate(self.used_ballots)
        )
        self.model, self.fitted_vote_count = fit.model, self.vote_count
        self.paused_worker_ids |= fit.low_skill_worker_ids


def score_replay(dataset: CrowdDataset, result: ReplayResult) -> dict[str, float]:
    """Return accuracy and cost. An unresolved item is an error; gold items cost votes but add no verdict."""
    verdicts, true_labels = result.verdicts, dataset.true_labels
    verdict_count = sum(map(bool, verdicts.values()))
    return {
        "accuracy": fmean(verdicts[item] == true_labels[item] for item in verdicts if item in true_labels),
        "votes_per_verdict": sum(map(len, result.used_ballots.values())) / max(verdict_count, 1),
        "unresolved": 1 - verdict_count / len(verdicts),
        "ran_out_of_votes": result.exhausted_count / len(verdicts),
    }


def compute_mean_scores(runs: list[dict[str, float]]) -> dict[str, float]:
    """Return each metric's mean over `runs`."""
    return {metric: fmean(scores[metric] for scores in runs) for metric in runs[0]}


def compare_rules(
    dataset: CrowdDataset, seed_count: int, progress: Progress = ignore_progress
) -> dict[str, dict[str, float]]:
    """Return the scores of each of POLICIES, averaged over `seed_count` replays."""
    runs: dict[str, list[dict[str, float]]] = defaultdict(list)
    for seed in range(seed_count):
        progress(seed / seed_count, f"Replay {seed + 1} of {seed_count}")
        for name, policy in POLICIES.items():
            runs[name].append(score_replay(dataset, replay_votes(dataset, policy, seed)))
    return {name: compute_mean_scores(scores) for name, scores in runs.items()}
