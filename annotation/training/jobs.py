from typing import Any

from annotation.jobs.context import JobContext
from annotation.jobs.registry import register_job, register_periodic_task
from annotation.training.selectors import RETRAIN_JOB
from annotation.training.services.execution import execute_run
from annotation.training.services.run_files import delete_abandoned_files
from annotation.training.services.schedules import start_due_runs
from inference.training.config import get_hyperparameters

register_periodic_task(60)(start_due_runs)
register_periodic_task(3600)(delete_abandoned_files)


@register_job(RETRAIN_JOB, queue="training", is_retained=True)
def run_retraining_job(
    context: JobContext,
    role: str,
    base: str,
    steps: int | None,
    seed: int,
    promote: bool,
    all_layers: bool = False,
) -> dict[str, Any]:
    """The parameter names are the keys of the stored `Job.arguments`."""
    hyperparameters = get_hyperparameters(role, steps, seed, all_layers=all_layers)
    return execute_run(context, role, base, hyperparameters, promote=promote)
