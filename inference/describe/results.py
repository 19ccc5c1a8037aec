"""The result types of a comparison. Field names are stored JSON keys. No model library is imported here."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal, Self

Group = Literal["a", "b"]

# Scores are calibrated, so a hypothesis holds for a text from this score up.
HOLDS = 0.5
_INTERVAL_FIELDS = ("interval", "interval_a", "interval_b")


@dataclass(frozen=True)
class Scored:
    """A held-out row that the verifier scored, identified by its index in its group's input list."""

    group: Group
    index: int
    score: float
    weight: float = 1.0  # inverse of the row's inclusion probability in the stratified sample


@dataclass(frozen=True)
class Description:
    """A hypothesis with its figures, all measured on held-out texts."""

    text: str
    group: Group  # the group that it describes
    accuracy: float  # CA: the chance that a text of that group fits it better than a text of the other
    interval: tuple[float, float]  # 95%, for the accuracy
    p_value: float  # corrected for every test of the comparison
    share_a: float
    share_b: float
    confirmed: bool
    source: str  # the proposer that it came from
    exact: bool  # computed in code, not judged by the verifier
    examples: list[str]  # texts of its group for which it holds
    counter_examples: list[str]  # texts of the other group for which it holds too
    misses: list[str]  # texts of its group for which it does not hold
    held_out: list[Scored]
    reason: str = ""  # why it is not confirmed
    # Results stored in format version 1 lack the following fields.
    parent: str | None = None  # `text` of the broader confirmed description that contains this one
    interval_a: tuple[float, float] | None = None  # 95% interval of `share_a`
    interval_b: tuple[float, float] | None = None
    base_a: int | None = None  # rows that `share_a` is computed from: all if `exact`, else the held-out ones
    base_b: int | None = None
    # For each other confirmed description, the fraction of this one's rows for which that one holds too.
    overlaps: dict[str, float] = field(default_factory=dict)

    def to_dict(self) -> dict[str, Any]:
        intervals = {name: list(value) for name in _INTERVAL_FIELDS if (value := getattr(self, name))}
        return asdict(self) | intervals

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        fields = dict(stored)
        fields |= {name: tuple(stored[name]) for name in _INTERVAL_FIELDS if stored.get(name)}
        fields["held_out"] = [Scored(**row) for row in stored["held_out"]]
        return cls(**fields)


@dataclass(frozen=True)
class Comparison:
    descriptions: list[Description]  # confirmed, best first; those of A come before those of B
    unconfirmed: list[Description]
    size_a: int
    size_b: int
    classifier_accuracy: float | None  # the CA of a classifier: how much there is to explain
    margin: float
    models: dict[str, str]
    notes: list[str] = field(default_factory=list)  # what the reader should know about the input
    # The index of every held-out row, in random order. A judged description is scored on a sample of them.
    held_out_rows: dict[str, list[int]] = field(default_factory=dict)
    candidates: int = 0
    verifier_passes: int = 0
    seconds: float = 0.0
    # Results stored in format version 1 lack the following fields.
    explained_accuracy: float | None = None  # CA of the confirmed descriptions together, on held-out rows
    # The smallest pair of shares, larger first, that this run had 80% power to confirm.
    detectable_shares: list[float] | None = None
    test_count: int = 0  # hypotheses that the p-values are corrected for

    def to_dict(self) -> dict[str, Any]:
        lists = {"descriptions": self.descriptions, "unconfirmed": self.unconfirmed}
        return vars(self) | {
            name: [description.to_dict() for description in entries] for name, entries in lists.items()
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        fields = dict(stored)
        for name in ("descriptions", "unconfirmed"):
            fields[name] = [Description.from_dict(description) for description in stored[name]]
        return cls(**fields)
