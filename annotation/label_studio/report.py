from collections import Counter
from dataclasses import dataclass, field

from annotation.label_studio.models import Outcome

COUNT_LABELS = {
    "projects_created": "Projects created",
    "sent": "Questions sent",
    "unconfirmed": "Questions not yet confirmed (sent again shortly if they do not arrive)",
    "refused": "Questions that Label Studio refused",
    "vote": "Votes recorded",
    "edits": "Votes changed",
    **{outcome.value: str(outcome.label) for outcome in Outcome if outcome != Outcome.VOTE},
    "retracted": "Votes retracted",
    "held": "Deletions waiting for an admin",
    "requeued": "Tasks put back in the queue",
    "closed": "Tasks no longer offered",
    "outdated": "Tasks taken back for a newer guideline",
    "erased": "Tasks erased",
    "tasks_lost": "Tasks found deleted there",
    "duplicates": "Duplicate tasks removed",
    "known": "Annotations that were known already",
    "other_tasks": "Tasks that Differentia did not send",
}


@dataclass
class SyncReport:
    """The counts and project errors of a sync or an import. The keys of `counts` are part of the API."""

    counts: Counter[str] = field(default_factory=Counter)
    problems: list[str] = field(default_factory=list)
    request_count: int = 0

    def add_count(self, key: str, count: int = 1) -> None:
        self.counts[str(key)] += count

    def format_lines(self) -> list[str]:
        lines = [f"{label}: {self.counts[key]:,}" for key, label in COUNT_LABELS.items() if self.counts[key]]
        return lines or ["Nothing changed."]

    def to_dict(self) -> dict[str, object]:
        counts = {key: self.counts[key] for key in COUNT_LABELS}
        return {"counts": counts, "problems": self.problems, "requests": self.request_count}
