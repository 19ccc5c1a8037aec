"""Runs the planner on texts with known labels, with simulated voters."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from inference.labelling.corpus import Corpus
from inference.labelling.evidence import UNLABELLED, Evidence, Observation, merge_labels
from inference.labelling.learner import Prior, fit_classifier
from inference.labelling.planning import Planner, compute_f1
from inference.labelling.quality import Quality
from inference.labelling.selection import get_expected_answer
from inference.labelling.state import ESCALATION_VOTES, Goal, PlannerState

# Takes the true answer, the expected answer ("yes", "no" or ""), the vote limit and the votes so far.
# Returns the verdict and all votes.
type CollectVotes = Callable[[bool, str, int, Sequence[bool]], tuple[bool, Sequence[bool]]]


class CurvePoint(NamedTuple):
    vote_count: int
    f1: float


@dataclass(frozen=True)
class SimulationResult:
    curve: list[CurvePoint]  # Training votes, and the F1 on all texts without the audit's verdicts.
    audit_vote_count: int
    stop_reason: str
    quality: Quality
    true_metrics: dict[str, float]  # Of the output labels, under the names of the fields of `quality`.

    def is_covered(self, metric: str) -> bool:
        estimate = getattr(self.quality, metric)
        return estimate is None or bool(
            estimate.low - 1e-9 <= self.true_metrics[metric] <= estimate.high + 1e-9
        )


def simulate_labelling(
    corpus: Corpus, prior: Prior, truth: NDArray[np.bool_], goal: Goal, collect_votes: CollectVotes
) -> SimulationResult:
    """Plan, vote and refit until the planner stops. Return the learning curve and the last audit."""
    observations: list[Observation] = []
    queue: deque[int] = deque()  # Positions of the open questions in `observations`.
    manual_labels = np.full(len(corpus), UNLABELLED, np.int8)
    state, curve, quality, checkpoint_labels = PlannerState(), [], None, None
    while not state.stop_reason:
        evidence = Evidence(tuple(observations), manual_labels)
        if state.is_training:
            logits = fit_classifier(corpus, prior, evidence.training_labels).compute_logits(corpus.features)
            f1 = compute_f1(merge_labels(evidence.training_labels, logits), truth)
            curve.append(CurvePoint(evidence.count_votes(is_audit=False), f1))
        plan = Planner(corpus, goal, logits, evidence, checkpoint_labels).plan_step(state)
        state, quality = plan.state, plan.quality or quality
        if plan.quality and not state.audit_size:
            checkpoint_labels = merge_labels(evidence.labels, logits)
        for is_audit, indices in ((False, plan.training_indices), (True, plan.audit_indices)):
            for index in indices:
                queue.append(len(observations))
                observations.append(Observation(index, is_audit, float(expit(logits[index])), is_open=True))
        for position, observation in enumerate(observations if plan.escalated_indices else ()):
            if observation.text_index in plan.escalated_indices:
                queue.append(position)
                observations[position] = observation._replace(verdict=None, is_open=True, is_escalated=True)
        # As on the server, the next batch is chosen while the last questions of this one are still open.
        answer_count = len(queue) - goal.reserve + 1 if len(queue) >= goal.reserve else len(queue)
        for position in [queue.popleft() for _ in range(0 if state.stop_reason else answer_count)]:
            observations[position] = _simulate_votes(observations[position], truth, goal, collect_votes)

    assert quality is not None, "Every stop follows an audit."
    labels = merge_labels(evidence.labels, logits)
    hit_count = int((labels & truth).sum())
    true_metrics = {
        "precision": hit_count / max(int(labels.sum()), 1),
        "recall": hit_count / int(truth.sum()) if truth.any() else 1.0,
        "f1": compute_f1(labels, truth) if truth.any() or labels.any() else 1.0,
        "prevalence": float(truth.mean()),
    }
    return SimulationResult(
        curve, evidence.count_votes(is_audit=True), state.stop_reason, quality, true_metrics
    )


def _simulate_votes(
    observation: Observation, truth: NDArray[np.bool_], goal: Goal, collect_votes: CollectVotes
) -> Observation:
    expected_answer = "" if observation.is_audit else get_expected_answer(observation.probability)
    vote_limit = goal.votes_per_question + ESCALATION_VOTES * observation.is_escalated
    earlier_votes = [True] * observation.yes_count + [False] * observation.no_count
    verdict, votes = collect_votes(
        bool(truth[observation.text_index]), expected_answer, vote_limit, earlier_votes
    )
    return observation._replace(
        yes_count=votes.count(True), no_count=votes.count(False), verdict=verdict, is_open=False
    )
