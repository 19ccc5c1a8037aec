"""Pydantic schemas for the fields that are read from Label Studio's responses and export files."""

from datetime import UTC, datetime
from typing import Annotated, Any

from pydantic import AfterValidator, AwareDatetime, BaseModel, BeforeValidator, Field

# The key in a task's `meta` that holds `Task.key`.
META_KEY = "differentia"


def _extract_account_id(value: object) -> object:
    """An account is an id in lists and exports, and an object in a task's detail."""
    return value.get("id") if isinstance(value, dict) else value


Id = Annotated[int, Field(ge=0, lt=2**63)]
Timestamp = Annotated[
    AwareDatetime, Field(gt=datetime(2000, 1, 1, tzinfo=UTC), lt=datetime(3000, 1, 1, tzinfo=UTC))
]
# Clamped, because any account can set a task's overlap to any number.
Overlap = Annotated[int, AfterValidator(lambda overlap: max(0, min(overlap, 1_000_000)))]
AccountId = Annotated[Id | None, BeforeValidator(_extract_account_id)]


class RemoteAnnotation(BaseModel):
    id: Id
    created_at: Timestamp
    updated_at: Timestamp
    completed_by: AccountId
    updated_by: AccountId = None
    was_cancelled: bool = False
    # Label Studio stores any submitted value in these two fields.
    result: Any = None
    lead_time: Any = None

    @property
    def reference(self) -> str:
        """A unique identifier. The id alone can repeat, on another server or after a deletion."""
        return f"{self.id}@{self.created_at.timestamp():.6f}"

    @property
    def seconds(self) -> float | None:
        is_plausible = isinstance(self.lead_time, int | float) and 0 <= self.lead_time <= 86_400
        return float(self.lead_time) if is_plausible else None


class RemoteTask(BaseModel):
    id: Id
    meta: Any = None
    overlap: Overlap = 1
    is_labeled: bool = False
    # Required, so that a listing without this field is not mistaken for a deletion of all annotations.
    annotations: list[RemoteAnnotation]

    @property
    def key(self) -> str:
        """The `Task.key` in its meta, or "" if Differentia did not create the task."""
        key = self.meta.get(META_KEY) if isinstance(self.meta, dict) else None
        return key if isinstance(key, str) and key.isascii() and key.isalnum() else ""

    @property
    def answer_count(self) -> int:
        """The number of annotations that count towards `overlap`: all but skips, valid or not."""
        return sum(not annotation.was_cancelled for annotation in self.annotations)


class TaskPage(BaseModel):
    total: int
    tasks: list[RemoteTask]


class RemoteProject(BaseModel):
    id: Id
    created_at: AwareDatetime
    organization: int
    task_number: int | None = None
    description: str | None = None


class ProjectPage(BaseModel):
    results: list[RemoteProject]


class Organization(BaseModel):
    created_at: AwareDatetime
