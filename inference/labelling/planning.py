"""Decides, for one hypothesis, what to ask next and when to stop. The server and the benchmark share it.

Training questions are asked in batches. At each checkpoint the classifier is frozen and audited. The audit
then grows, training goes on, or asking stops.
"""

from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from inference.labelling.audit import build_strata, select_audit_texts
from inference.labelling.corpus import Corpus
from inference.labelling.evidence import UNLABELLED, Evidence, merge_labels
from inference.labelling.features import Floats
from inference.labelling.quality import Quality, estimate_quality, has_positives
from inference.labelling.selection import select_training_texts
from inference.labelling.state import MIN_CHECKPOINT_INTERVAL, Goal, PlannerState, StopReason

BATCH_SIZE = 8
MAX_OPEN_RESERVES = 10  # At most this many times `Goal.reserve` questions are open.
# Training labels between two checkpoints: this fraction of those so far, up to this maximum.
CHECKPOINT_GROWTH, MAX_CHECKPOINT_INTERVAL = 0.5, 200
# The search for a first positive ends after this many questions, or this fraction of the budget.
MAX_SEARCH_QUESTIONS, MAX_SEARCH_FRACTION = 100, 0.6
# The curve is flat when the labels of two successive checkpoints agree with this F1.
MIN_FLAT_AGREEMENT = 0.97
FIRST_AUDIT_SIZE, FINAL_AUDIT_SIZE, MAX_AUDIT_SIZE = 48, 192, 384
MAX_FINAL_INTERVAL_WIDTH = 0.15


@dataclass(frozen=True)
class Plan:
    state: PlannerState
    training_indices: list[int] = field(default_factory=list)
    audit_indices: list[int] = field(default_factory=list)
    escalated_indices: list[int] = field(default_factory=list)  # Audit questions that get more votes.
    quality: Quality | None = None  # Set when an audit was completed.


@dataclass(frozen=True)
class Planner:
    """Plans one step. `checkpoint_labels` are the output labels after the previous audit, if any."""

    corpus: Corpus
    goal: Goal
    logits: Floats
    evidence: Evidence
    checkpoint_labels: NDArray[np.bool_] | None = None

    def plan_step(self, state: PlannerState) -> Plan:
        """Return the state that follows `state`, and the questions to create or escalate."""
        if state.stop_reason:
            return Plan(state)
        return self._plan_audit(state) if state.audit_size else self._plan_training(state)

    def _plan_training(self, state: PlannerState) -> Plan:
        reason = state.pending_stop_reason or self._get_resource_stop_reason()
        is_due = self._count_training_labels() >= state.next_checkpoint
        if not reason and (is_due or self._is_search_over()):
            if has_positives(self.evidence):
                reason = StopReason.FLAT if is_due and self._is_flat() else ""
            else:
                is_due, reason = False, StopReason.NO_POSITIVES if self._is_search_over() else ""
        if reason or is_due:
            return self._plan_audit(replace(state, audit_size=FIRST_AUDIT_SIZE, pending_stop_reason=reason))
        return Plan(state, self._select_batch())

    def _plan_audit(self, state: PlannerState) -> Plan:
        strata = build_strata(self.corpus, self.logits, self.evidence)
        if missing := select_audit_texts(strata, self.evidence, state.audit_size):
            return Plan(state, audit_indices=missing)
        if escalated := self._select_escalations():
            return Plan(state, escalated_indices=escalated)
        if any(observation.is_open and observation.is_audit for observation in self.evidence.observations):
            # Queue training questions while the last audit questions are open.
            return Plan(state, [] if state.pending_stop_reason else self._select_batch())

        quality = estimate_quality(self.corpus, self.logits, self.evidence, strata)
        reason, f1, target = state.pending_stop_reason, quality.f1, self.goal.target_f1
        if reason != StopReason.OWNER and not has_positives(self.evidence):
            return Plan(
                PlannerState(state.next_checkpoint, stop_reason=StopReason.NO_POSITIVES), quality=quality
            )
        if f1.low >= target:
            return Plan(
                PlannerState(state.next_checkpoint, stop_reason=StopReason.TARGET_MET), quality=quality
            )
        reason = "" if reason == StopReason.NO_POSITIVES else reason
        # Doubling the sample reduces the distance to the lower bound by about a third.
        is_promising = f1.low + (f1.value - f1.low) * 0.75 >= target
        is_imprecise = bool(reason) and f1.high - f1.low > MAX_FINAL_INTERVAL_WIDTH
        max_size = MAX_AUDIT_SIZE if is_promising else FINAL_AUDIT_SIZE if is_imprecise else 0
        if state.audit_size < max_size:
            larger = replace(state, audit_size=2 * state.audit_size, pending_stop_reason=reason)
            plan = self._plan_audit(larger)
            return replace(plan, quality=plan.quality or quality)
        label_count = self._count_training_labels()
        interval = np.clip(label_count * CHECKPOINT_GROWTH, MIN_CHECKPOINT_INTERVAL, MAX_CHECKPOINT_INTERVAL)
        return Plan(PlannerState(label_count + int(interval), stop_reason=reason), quality=quality)

    def _select_batch(self) -> list[int]:
        if not should_create_questions(self.evidence, self.goal):
            return []
        count = min(max(BATCH_SIZE, self.goal.reserve), self._count_affordable_questions())
        return select_training_texts(self.corpus, self.logits, self.evidence.is_available, count)

    def _select_escalations(self) -> list[int]:
        """Return the audit verdicts that contradict the classifier and may be voter errors.

        For a rare label, false yes verdicts on the many negatives would outnumber the missed positives.
        """
        return [
            observation.text_index
            for observation in self.evidence.observations
            if self.goal.can_escalate
            and observation.is_audit
            and not observation.is_escalated
            and observation.verdict == (self.logits[observation.text_index] < 0)
            and self.evidence.manual_labels[observation.text_index] == UNLABELLED
        ]

    def _count_training_labels(self) -> int:
        return int((self.evidence.training_labels != UNLABELLED).sum())

    def _count_affordable_questions(self) -> int:
        """An open question reserves all the votes that it could take."""
        vote_limit = self.goal.votes_per_question
        committed = sum(
            max(observation.vote_count, vote_limit * observation.is_open)
            for observation in self.evidence.observations
            if not observation.is_audit
        )
        return (self.goal.training_budget - committed) // vote_limit

    def _get_resource_stop_reason(self) -> str:
        if any(observation.is_open for observation in self.evidence.observations):
            return ""
        if not self.evidence.is_available.any():
            return StopReason.EXHAUSTED
        return StopReason.BUDGET if self._count_affordable_questions() < 1 else ""

    def _is_search_over(self) -> bool:
        verdict_count = sum(observation.verdict is not None for observation in self.evidence.observations)
        max_votes = MAX_SEARCH_FRACTION * self.goal.training_budget
        return verdict_count >= MAX_SEARCH_QUESTIONS or self.evidence.count_votes(is_audit=False) >= max_votes

    def _is_flat(self) -> bool:
        if self.checkpoint_labels is None:
            return False
        labels = merge_labels(self.evidence.labels, self.logits)
        return compute_f1(labels, self.checkpoint_labels) >= MIN_FLAT_AGREEMENT


def should_create_questions(evidence: Evidence, goal: Goal) -> bool:
    """Return whether few enough questions lack a first vote that the next batch is due."""
    vote_counts = [observation.vote_count for observation in evidence.observations if observation.is_open]
    return vote_counts.count(0) < goal.reserve and len(vote_counts) < MAX_OPEN_RESERVES * goal.reserve


def compute_f1(predicted: NDArray[np.bool_], expected: NDArray[np.bool_]) -> float:
    return 2 * int((predicted & expected).sum()) / max(int(predicted.sum() + expected.sum()), 1)
