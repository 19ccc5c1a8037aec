"""Reads of retraining runs, schedules and training data."""

from collections.abc import Iterable
from datetime import datetime

from django.db.models import QuerySet

from annotation.db.advisory_locks import is_advisory_lock_held
from annotation.jobs.models import Job, get_job_lock_name
from annotation.pool.selectors.verified import VerifiedSample, get_verified_samples, iter_verified_samples
from annotation.registry.models import ModelRole, ModelVersion
from annotation.training.models import FeedbackTask, Schedule, SplitAssignment
from inference.errors import InputError
from inference.runtime import Model, get_base_models
from inference.training.examples import Example, Split, Task
from inference.training.naming_holdout import split_real_hypotheses
from inference.training.snapshot import Snapshot, create_snapshot

RETRAIN_JOB = "training.retrain"


def get_runs() -> QuerySet[Job]:
    return Job.objects.filter(kind=RETRAIN_JOB)


def get_run_key(role: str) -> str:
    """Return the job key that allows one unfinished run per role."""
    return f"retrain {role}"


def find_abandoned_run(role: str) -> Job | None:
    """Return the unfinished run of `role` if no process holds its lock, as after a crash."""
    job = Job.objects.filter_unfinished().filter(key=get_run_key(role)).first()
    return job if job and not is_advisory_lock_held(get_job_lock_name(job.pk)) else None


def resolve_base_model(role: str, name: str) -> Model:
    """Return the model `name`, or the configured one if it is blank. Raise InputError for an endpoint."""
    model: Model = Model.parse(name) if name.strip() else getattr(get_base_models(), role)
    if model.endpoint:
        raise InputError(f"The {role} runs behind an endpoint, which cannot be tuned. Name a base model.")
    return model


def list_schedules() -> list[Schedule]:
    """Return one schedule per role. A role without a row gets an unsaved, disabled one."""
    saved_schedules = Schedule.objects.in_bulk()
    return [saved_schedules.get(role) or Schedule(role=role) for role in ModelRole.values]


def find_schedule(role: str) -> Schedule | None:
    """Return the schedule of `role`, which may be unsaved, or None for an unknown role."""
    return next((schedule for schedule in list_schedules() if schedule.role == role), None)


def list_versions_trained_on(source: str) -> list[str]:
    """Return the names of the unpruned versions whose snapshots held texts of `source`."""
    versions = ModelVersion.objects.filter(sources__contains=[source], pruned_at=None)
    return [str(version) for version in versions]


def count_feedback_tasks(since: datetime | None) -> int:
    return (FeedbackTask.objects.filter(created_at__gt=since) if since else FeedbackTask.objects).count()


def list_feedback_tasks(role: str) -> list[FeedbackTask]:
    """Return the feedback that `role` learns from. Only the proposer has any."""
    return list(FeedbackTask.objects.order_by("pk")) if role == ModelRole.PROPOSER else []


def build_preview_snapshot(max_sample_count: int, role: str = ModelRole.VERIFIER) -> Snapshot | None:
    """Return the snapshot that a run would get now, or None if the pool exceeds `max_sample_count`."""
    if get_verified_samples()[max_sample_count:].exists():
        return None
    snapshot = build_snapshot(iter_verified_samples(), list_feedback_tasks(role))
    return apply_role_holdout(snapshot, role)


def build_snapshot(samples: Iterable[VerifiedSample], feedback: Iterable[FeedbackTask]) -> Snapshot:
    """Return a snapshot of `samples` and `feedback` that respects the stored split assignments."""
    assignments = SplitAssignment.objects.values_list("hypothesis", "split")
    previous_splits = {hypothesis: Split(split) for hypothesis, split in assignments}
    tasks = (Task(row.hypothesis, row.positives, row.negatives) for row in feedback)
    return create_snapshot(build_examples(samples), previous_splits).attach_feedback(tasks)


def apply_role_holdout(snapshot: Snapshot, role: str) -> Snapshot:
    """Return `snapshot` with the additional test hypotheses of `role`, which bind no other role."""
    return split_real_hypotheses(snapshot) if role == ModelRole.PROPOSER else snapshot


def build_examples(samples: Iterable[VerifiedSample]) -> list[Example]:
    """Convert `samples`. A model-assisted verdict counts as `inferred`, so no model is tested on it."""
    return [
        Example(
            row.hypothesis,
            row.text,
            row.holds,
            row.is_real_text,
            row.inferred or row.is_model_assisted,
            row.contrast,
            row.category,
        )
        for row in samples
    ]
