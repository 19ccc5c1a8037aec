from annotation.jobs.context import JobContext
from annotation.jobs.registry import register_job, register_periodic_task
from annotation.registry.selectors import load_active_models
from annotation.registry.services import FETCH_JOB, prune_versions

register_periodic_task(3600)(prune_versions)


@register_job(FETCH_JOB, queue="models")
def fetch_active_models(context: JobContext) -> None:
    """Download a promoted version from remote storage before a comparison has to wait for it."""
    load_active_models()
