"""The result types of a study. They import nothing slow, so that pages can rebuild them from JSON.

Field names are the keys of the stored and exported JSON.
"""

from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, Self

from inference.describe.results import Comparison, Description
from inference.proportions import compute_wilson_interval

StudyType = Literal["compare", "audit", "shift", "clusters", "score"]
Period = Literal["auto", "year", "quarter", "month", "week", "day"]

REST_GROUP_NAME = "the rest"
MAP_EXCERPT_LENGTH = 160  # characters of a text that its point on the map keeps

type Interval = tuple[float, float]
# A row's group, a tuple if it belongs to several, or "" if it is excluded.
type RowLabel = str | tuple[str, ...]


@dataclass(frozen=True)
class Shortcut:
    """A surface feature that predicts a class. Its shares count all rows; its test uses held-out rows."""

    text: str
    share: float  # the fraction of the class's texts that have the feature
    share_rest: float
    accuracy: float  # the balanced accuracy of predicting the class from the feature
    precision: float  # the fraction of the texts with the feature that are in the class
    base_rate: float  # the fraction of all texts that are in the class
    p_value: float
    against: list[str]  # false positives: example texts of other classes that have the feature
    # Results stored in format version 1 lack the following 95% intervals and denominators.
    interval: Interval | None = None
    interval_rest: Interval | None = None
    interval_precision: Interval | None = None
    base: int | None = None
    base_rest: int | None = None
    base_precision: int | None = None

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        intervals: dict[str, Any] = {
            name: tuple(value) for name, value in stored.items() if "interval" in name and value
        }
        return cls(**stored | intervals)


@dataclass(frozen=True)
class HumanMeasurement:
    """The accuracy of a description according to the verdicts of one check by people."""

    accuracy: float
    interval: Interval
    decided_count: int
    question_count: int


@dataclass(frozen=True)
class PeriodShare:
    """The fraction of a period's sampled texts that fit a description. `texts` is the sample size."""

    period: str
    share: float
    interval: tuple[float, float]
    texts: int


@dataclass(frozen=True)
class MapPoint:
    """A text on the map of clusters. Both coordinates run from 0 to 1."""

    x: float
    y: float
    cluster: str
    text: str


@dataclass(frozen=True)
class GroupResult:
    """The comparison of group `name` with group `against`. Held-out indices are the study's row indices."""

    name: str
    against: str
    comparison: Comparison
    shortcuts: list[Shortcut] = field(default_factory=list)
    trends: dict[str, list[PeriodShare]] = field(default_factory=dict)  # by description
    # By description. The server attaches these when it reads a result, since every vote changes them.
    people: dict[str, list[HumanMeasurement]] = field(default_factory=dict)

    @property
    def descriptions(self) -> list[Description]:
        """The confirmed descriptions."""
        return self.comparison.descriptions

    @property
    def tested(self) -> list[Description]:
        """The confirmed descriptions, followed by the unconfirmed ones."""
        return self.descriptions + self.comparison.unconfirmed

    @property
    def best(self) -> Description | None:
        """The highest-ranked description of this group that the search proposed. It names a cluster."""
        return next((item for item in self.tested if item.source != "user" and item.group == "a"), None)

    def add_description(self, description: Description) -> Self:
        """Return a copy with `description` appended and counted as a test, unless it is present already."""
        if any(item.text == description.text for item in self.tested):
            return self
        confirmed, unconfirmed = list(self.descriptions), list(self.comparison.unconfirmed)
        (confirmed if description.confirmed else unconfirmed).append(description)
        comparison = replace(
            self.comparison, descriptions=confirmed, unconfirmed=unconfirmed, test_count=self.test_count + 1
        )
        return replace(self, comparison=comparison)

    @property
    def test_count(self) -> int:
        """The number of tests. Format version 1 does not store it, so its descriptions are counted."""
        return self.comparison.test_count or len(self.tested)

    def get_group_name(self, description: Description) -> str:
        """Return the name of the group that `description` describes."""
        return self.name if description.group == "a" else self.against

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "against": self.against,
            **self.comparison.to_dict(),
            "shortcuts": list(map(asdict, self.shortcuts)),
            "trends": {text: list(map(asdict, shares)) for text, shares in self.trends.items()},
            "people": {text: list(map(asdict, items)) for text, items in self.people.items()},
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        fields = dict(stored)
        name, against = fields.pop("name"), fields.pop("against")
        shortcuts = list(map(Shortcut.from_dict, fields.pop("shortcuts")))
        fields.pop("people", None)
        for key in ("descriptions", "unconfirmed"):
            fields[key] = list(map(_add_share_intervals, fields[key]))
        trends = {
            text: [PeriodShare(**share | {"interval": tuple(share["interval"])}) for share in shares]
            for text, shares in fields.pop("trends").items()
        }
        return cls(name, against, Comparison.from_dict(fields), shortcuts, trends)


@dataclass(frozen=True)
class StudyResult:
    """The result of a study. `tool` is the study type, and `result[name]` gives one group's result."""

    tool: StudyType
    groups: list[GroupResult]
    notes: list[str] = field(default_factory=list)
    points: list[MapPoint] = field(default_factory=list)
    labels: list[RowLabel] = field(default_factory=list, repr=False)

    def __getitem__(self, name: object) -> GroupResult:
        return {group_result.name: group_result for group_result in self.groups}[str(name)]

    @property
    def changed(self) -> bool:
        """Whether any difference was confirmed."""
        return any(group_result.descriptions for group_result in self.groups)

    @property
    def names(self) -> dict[str, str]:
        """Each group's best description, by group name."""
        return {
            group_result.name: group_result.best.text for group_result in self.groups if group_result.best
        }

    @property
    def models(self) -> dict[str, str]:
        """The name of each model that was used, by role."""
        return {
            role: name
            for group_result in self.groups
            for role, name in group_result.comparison.models.items()
        }

    def to_dict(self) -> dict[str, Any]:
        return {
            "tool": self.tool,
            "changed": self.changed,
            "groups": [group_result.to_dict() for group_result in self.groups],
            "notes": self.notes,
            "points": list(map(asdict, self.points)),
        }

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Self:
        groups = list(map(GroupResult.from_dict, stored["groups"]))
        return cls(stored["tool"], groups, stored["notes"], [MapPoint(**point) for point in stored["points"]])


def _add_share_intervals(stored: dict[str, Any]) -> dict[str, Any]:
    """Complete a description of format version 1, whose shares are plain means over `held_out`."""
    if stored.get("base_a") is not None:
        return stored
    completed = dict(stored)
    for group in "ab":
        if base := sum(row["group"] == group for row in stored["held_out"]):
            interval = compute_wilson_interval(stored[f"share_{group}"], base)
            completed |= {f"base_{group}": base, f"interval_{group}": interval}
    return completed
