"""The goal and the planner state of one hypothesis. The web process imports this, so it must load fast."""

from dataclasses import dataclass
from enum import StrEnum

DEFAULT_TARGET_F1, DEFAULT_TRAINING_BUDGET = 0.8, 500
MIN_CHECKPOINT_INTERVAL = 70
MIN_RESERVE = 4
ESCALATION_VOTES = 2


class StopReason(StrEnum):
    TARGET_MET = "target_met"
    FLAT = "flat"
    BUDGET = "budget"
    NO_POSITIVES = "no_positives"
    EXHAUSTED = "exhausted"
    OWNER = "owner"
    EXACT_RULE = "exact_rule"


@dataclass(frozen=True)
class Goal:
    target_f1: float
    training_budget: int  # In votes.
    votes_per_question: int
    can_escalate: bool = True  # Whether there are voters for ESCALATION_VOTES more votes on a question.
    reserve: int = MIN_RESERVE  # The next batch is due when fewer questions than this lack a first vote.


@dataclass(frozen=True)
class PlannerState:
    """The field names are the keys of the stored `Code.state`."""

    next_checkpoint: int = MIN_CHECKPOINT_INTERVAL  # In training labels.
    audit_size: int = 0  # Positive while the classifier is frozen for an audit.
    pending_stop_reason: str = ""  # Why asking will stop after the next audit.
    stop_reason: str = ""

    @property
    def is_training(self) -> bool:
        return not self.audit_size and not self.stop_reason
