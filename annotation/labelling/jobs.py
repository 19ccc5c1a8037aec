"""Jobs and periodic tasks. They import `worker` lazily, since the web process loads this module too."""

import sys
import time
from datetime import timedelta
from typing import Any

from celery import shared_task
from django.db.models import Q
from django.utils import timezone

from annotation.db.advisory_locks import hold_advisory_lock
from annotation.jobs.context import JobCancelled, JobContext
from annotation.jobs.models import Job
from annotation.jobs.registry import register_job, register_periodic_task
from annotation.labelling.import_export.columns import SUFFIXES, build_columns
from annotation.labelling.models import Code, LabelRun, Project
from annotation.labelling.selectors import copy_classifiers, get_changed_codes
from annotation.labelling.services import runs
from annotation.labelling.services.step_requests import STEP_TASK, request_step
from inference.progress import ignore_progress

# A finished project is still checked for this long, for a lost message about a late vote.
FINISHED_CHECK_PERIOD = timedelta(hours=1)
PREDICT_JOB_LIFETIME = timedelta(minutes=5)
WORKER_POLL_SECONDS = 2
# For the estimate of requests to an endpoint.
EMBEDDING_BATCH_SIZE, VERIFIED_TEXT_COUNT = 64, 200


def _estimate_preparation_calls(project_id: int) -> dict[str, int]:
    row_counts = Project.objects.filter(pk=project_id, embedder__isnull=True).values_list(
        "dataset__rows", flat=True
    )
    code_count = Code.objects.filter(project=project_id, prior=None).count()
    return {"embedder": sum(row_counts) // EMBEDDING_BATCH_SIZE, "verifier": code_count * VERIFIED_TEXT_COUNT}


def _estimate_run_calls(run_id: int) -> dict[str, int]:
    row_counts = LabelRun.objects.filter(pk=run_id).values_list("dataset__rows", flat=True)
    return {"embedder": sum(row_counts) // EMBEDDING_BATCH_SIZE}


@register_job("labelling.prepare", queue="models", estimate_calls=_estimate_preparation_calls)
def run_preparation(context: JobContext, project_id: int) -> dict[str, int]:
    from annotation.labelling.worker.preparation import prepare_project

    with hold_advisory_lock(f"labelling preparation {project_id}"):
        for project in Project.objects.filter(pk=project_id):
            prepare_project(project, context.report_progress)
    return {"project": project_id}


@register_job("labelling.apply", queue="models", estimate_calls=_estimate_run_calls)
def apply_classifiers(context: JobContext, run_id: int) -> dict[str, int]:
    for label_run in LabelRun.objects.filter(pk=run_id):
        while not runs.process_shards(label_run, context.report_progress):
            context.report_progress(
                label_run.shards.count() / runs.count_shards(label_run), "Waiting for other workers"
            )
            time.sleep(WORKER_POLL_SECONDS)
    return {"run": run_id}


@register_job("labelling.apply_shards", queue="models")
def apply_to_shards(context: JobContext, run_id: int) -> None:
    """Process shards of a run on an additional worker, while the run's main job is unfinished."""
    active_runs = LabelRun.objects.filter(
        pk=run_id, job__in=Job.objects.filter_unfinished(), job__cancel_requested=False
    )

    def report_progress(fraction: float, message: str) -> None:
        if not active_runs.exists():
            raise JobCancelled
        context.report_progress(fraction, message)

    for label_run in active_runs:
        runs.process_shards(label_run, report_progress)


@register_job("labelling.predict")
def predict_labels(context: JobContext, project_id: int, texts: list[str]) -> dict[str, Any]:
    project = Project.objects.get(pk=project_id)
    classifiers = copy_classifiers(project)
    columns = build_columns(runs.load_predictor(project, classifiers)(texts, ignore_progress))
    return {
        "classifiers": [
            {"name": row.name, "hypothesis": row.hypothesis, "version": row.version} for row in classifiers
        ],
        "predictions": [
            {
                classifier.name: {"label": label, "probability": probability}
                for classifier, label, probability in zip(
                    classifiers, row[:: len(SUFFIXES)], row[1 :: len(SUFFIXES)], strict=True
                )
            }
            for row in zip(*columns, strict=True)
        ],
    }


@shared_task(name=STEP_TASK)
def run_learning_steps(campaign_id: int) -> None:
    from annotation.labelling.worker.learning import advance_project

    for project in Project.objects.filter(campaign=campaign_id):
        advance_project(project)


@register_periodic_task(5)
def request_missed_steps() -> None:
    """Request a step after first votes, skips and lost messages, none of which triggers one."""
    is_active = Q(finished_at=None) | Q(finished_at__gt=timezone.now() - FINISHED_CHECK_PERIOD)
    codes = Code.objects.filter(Q(project__in=Project.objects.filter(is_active)) | Q(watermark=""))
    projects = Project.objects.filter(codes__in=list(get_changed_codes(codes)))
    for campaign_id in set(projects.values_list("campaign", flat=True)):
        request_step(campaign_id)


@register_periodic_task(60)
def release_unused_data() -> None:
    """Delete the texts of abandoned predictions, and free this worker's cached features."""
    Job.objects.filter(
        kind="labelling.predict", created_at__lt=timezone.now() - PREDICT_JOB_LIFETIME
    ).delete()
    # Importing the cache would load SciPy into a worker that has never needed it.
    if cache := sys.modules.get("annotation.labelling.worker.corpus_cache"):
        cache.evict_idle_corpora()
