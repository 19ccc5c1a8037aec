"""The default engine options of each study type."""

from typing import Any

from inference.describe.options import Options
from inference.studies.results import StudyType

_DEFAULTS: dict[StudyType, dict[str, Any]] = {
    "compare": {},
    "score": {},
    # An audit reports surface features as shortcuts. As descriptions they would displace semantic ones.
    "audit": {"top": 3, "proposers": tuple(name for name in Options().proposers if name != "exact")},
    # A shift reports decreases as well as increases.
    "shift": {"top": 3, "both": True},
    "clusters": {"top": 1, "effort": "quick"},
}


def build_study_options(study_type: StudyType, **overrides: Any) -> Options:
    """Return the defaults of `study_type` with `overrides` applied. An override of None is ignored."""
    return Options(
        **_DEFAULTS[study_type] | {name: value for name, value in overrides.items() if value is not None}
    )
