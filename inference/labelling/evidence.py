"""The votes, verdicts and manual labels of one hypothesis."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

type Labels = NDArray[np.int8]  # For each text: 1, 0 or UNLABELLED.

UNLABELLED = -1


class Observation(NamedTuple):
    """A question about one text, with its votes so far."""

    text_index: int
    is_audit: bool
    probability: float  # The classifier's, when the question was asked.
    yes_count: int = 0
    no_count: int = 0
    verdict: bool | None = None
    is_open: bool = False
    is_escalated: bool = False  # Whether its vote limit was raised.

    @property
    def vote_count(self) -> int:
        return self.yes_count + self.no_count


@dataclass(frozen=True)
class Evidence:
    observations: Sequence[Observation]
    manual_labels: Labels  # Imported labels, corrections and rulings. They override votes.

    @cached_property
    def labels(self) -> Labels:
        labels = self.manual_labels.copy()
        for observation in self.observations:
            if observation.verdict is not None and labels[observation.text_index] == UNLABELLED:
                labels[observation.text_index] = observation.verdict
        return labels

    @cached_property
    def is_audited(self) -> NDArray[np.bool_]:
        mask = np.zeros(len(self.manual_labels), bool)
        mask[[observation.text_index for observation in self.observations if observation.is_audit]] = True
        return mask

    @cached_property
    def is_available(self) -> NDArray[np.bool_]:
        """Whether each text has neither a question nor a manual label."""
        mask: NDArray[np.bool_] = self.manual_labels == UNLABELLED
        mask[[observation.text_index for observation in self.observations]] = False
        return mask

    @cached_property
    def training_labels(self) -> Labels:
        """The labels without those of the audit sample."""
        return np.where(self.is_audited, np.int8(UNLABELLED), self.labels)

    def count_votes(self, *, is_audit: bool) -> int:
        return sum(
            observation.vote_count for observation in self.observations if observation.is_audit == is_audit
        )


def merge_labels(labels: Labels, logits: NDArray[np.floating]) -> NDArray[np.bool_]:
    """Return the output label of each text: the human label if there is one, else the classifier's."""
    return np.where(labels == UNLABELLED, logits >= 0, labels == 1)
