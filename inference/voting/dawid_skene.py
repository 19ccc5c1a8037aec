"""The Dawid-Skene model of a crowd, which the weighted rule uses. `dawid_skene_fit` estimates it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

type ConfusionMatrix = list[list[float]]
"""Element [i][j] is the probability of a vote for choice j when choice i is true."""

# The accuracy assumed of a crowd before its first fit.
PRIOR_ACCURACY = 0.75


@dataclass(frozen=True)
class DawidSkeneModel:
    """JSON-serializable parameters. Each list of choices has its own, under its `get_scale_key`."""

    class_priors: Mapping[str, list[float]] = field(default_factory=dict)
    crowd_confusions: Mapping[str, ConfusionMatrix] = field(default_factory=dict)
    """Used for workers who are not in `worker_confusions`."""
    worker_confusions: Mapping[int, Mapping[str, ConfusionMatrix]] = field(default_factory=dict)

    @classmethod
    def from_json(
        cls, crowd_json: Mapping[str, Any], worker_confusions: Mapping[int, Mapping[str, ConfusionMatrix]]
    ) -> Self:
        """Build a model from the output of `to_crowd_json` and the matrices of the workers of interest."""
        return cls(crowd_json["shares"], crowd_json["crowd"], worker_confusions)

    def to_crowd_json(self) -> dict[str, Any]:
        """Return the parameters that belong to no single worker, under their stored keys."""
        return {"shares": self.class_priors, "crowd": self.crowd_confusions}

    def compute_posterior(self, choices: Sequence[str], ballots: Sequence[tuple[int, str]]) -> list[float]:
        """Return the probability that each of `choices` is true, given (worker id, choice) `ballots`."""
        scale_key = get_scale_key(choices)
        weights = self.class_priors.get(scale_key) or [1.0] * len(choices)
        crowd_confusion = self.crowd_confusions.get(scale_key) or build_prior_confusion(len(choices))
        for worker_id, choice in ballots:
            confusion = self.worker_confusions.get(worker_id, {}).get(scale_key, crowd_confusion)
            column = choices.index(choice)
            weights = [weight * row[column] for weight, row in zip(weights, confusion, strict=True)]
        total = sum(weights)
        return [weight / total for weight in weights]


def get_scale_key(choices: Sequence[str]) -> str:
    """Return the string that identifies a list of choices in the model's mappings."""
    return "\n".join(choices)


def build_prior_confusion(choice_count: int) -> ConfusionMatrix:
    """Return the matrix with PRIOR_ACCURACY on its diagonal and uniform errors."""
    error_rate = (1 - PRIOR_ACCURACY) / (choice_count - 1)
    indices = range(choice_count)
    return [[PRIOR_ACCURACY if column == row else error_rate for column in indices] for row in indices]
