"""Queues a retraining run, which is a job."""

from django.urls import reverse

from annotation.accounts.models import User
from annotation.jobs.models import Job
from annotation.jobs.services import start_job
from annotation.registry.models import ModelRole
from annotation.training.selectors import RETRAIN_JOB, build_preview_snapshot, get_run_key, resolve_base_model
from inference.errors import InputError
from inference.runtime import Model
from inference.training.readiness import describe_missing_data

MAX_STEP_COUNT = 1_000_000
MAX_SEED = 2**31 - 1
# The job checks a larger pool.
MAX_PRECHECKED_SAMPLES = 10_000


def start_retraining(
    role: str,
    user: User | None = None,
    *,
    base: str = "",
    steps: int | None = None,
    seed: int = 0,
    promote: bool = True,
    all_layers: bool = False,
) -> Job:
    """Queue a run and return its job. With `promote`, a version that passes the gate becomes active.

    Raise InputError for an invalid argument, too little data, or an unfinished run of `role`.
    """
    if role not in ModelRole.values:
        raise InputError(f"There is no model called {role!r}. Choose from {', '.join(ModelRole.values)}.")
    if not 0 <= seed <= MAX_SEED or not 1 <= (1 if steps is None else steps) <= MAX_STEP_COUNT:
        raise InputError(
            f"The seed must be from 0 to {MAX_SEED:,}, and the steps from 1 to {MAX_STEP_COUNT:,}."
        )
    if Job.objects.filter_unfinished().filter(key=get_run_key(role)).exists():
        raise InputError(f"The {role} is being retrained already. Wait for that run, or cancel it.")
    resolve_base_model(role, base)
    snapshot = build_preview_snapshot(MAX_PRECHECKED_SAMPLES, role)
    if snapshot and (message := describe_missing_data(role, snapshot)):
        raise InputError(message)
    return start_job(
        RETRAIN_JOB,
        {
            "role": role,
            "base": _resolve_path(base),
            "steps": steps,
            "seed": seed,
            "promote": promote,
            "all_layers": all_layers,
        },
        title=f"Retrain the {ModelRole(role).label.lower()}",
        owner=user,
        url=reverse("training:home"),
        key=get_run_key(role),
    )


def _resolve_path(base: str) -> str:
    """Return `base` with a relative path made absolute, since a worker has another working directory."""
    model = Model.parse(base)
    return model.name if base.strip() and not model.revision else base.strip()
