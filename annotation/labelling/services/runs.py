"""Applies a project's classifiers to other texts: a data set, a file or a request."""

import time
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import TYPE_CHECKING, Any

from django.db import transaction
from django.utils import timezone

from annotation.accounts.models import User
from annotation.db.advisory_locks import try_advisory_lock
from annotation.jobs.models import Job, Status
from annotation.jobs.services import start_job
from annotation.labelling.models import LabelRun, Project, RunClassifier
from annotation.labelling.selectors import copy_classifiers, require_classifiers, resolve_text_column
from annotation.labelling.services.lifecycle import lock_project
from annotation.labelling.storage import encode_array
from annotation.studies import tables
from annotation.studies.models import Dataset
from annotation.studies.permissions import require_reader
from inference.errors import InputError
from inference.progress import Progress, ignore_progress, scale_progress

if TYPE_CHECKING:
    from inference.labelling.prediction import Predictor

RUN_SHARD_SIZE = 2000
MAX_SHARD_JOBS = 7
MAX_PREDICT_TEXTS = 100
PREDICT_TIMEOUT_SECONDS, PREDICT_POLL_SECONDS = 25, 0.05


class PredictionTimeoutError(Exception):
    """No worker finished the prediction job in time."""


def load_predictor(
    project: Project, classifiers: Sequence[RunClassifier], progress: Progress = ignore_progress
) -> Predictor:
    """Load the embedder, and return a Predictor for `classifiers`. Not for use in the web process."""
    from inference.labelling.classifier import deserialize_classifiers
    from inference.labelling.prediction import build_classifier_predictor, load_matching_embedder

    return build_classifier_predictor(
        [row.hypothesis for row in classifiers],
        [deserialize_classifiers(row.weights)[0] if row.weights else None for row in classifiers],
        load_matching_embedder(project.embedder or {}, progress),
    )


@transaction.atomic
def start_run(project: Project, user: User, dataset: Dataset, text_column: str = "") -> LabelRun:
    """Copy the project's classifiers, and queue the jobs that apply them to `dataset`."""
    require_reader(dataset, user)
    classifiers = copy_classifiers(lock_project(project.pk))
    run = project.runs.create(dataset=dataset, text_column=resolve_text_column(dataset, text_column))
    for classifier in classifiers:
        classifier.run = run
    RunClassifier.objects.bulk_create(classifiers)
    options: dict[str, Any] = {
        "arguments": {"run_id": run.pk},
        "owner": user,
        "url": project.get_absolute_url(),
    }
    run.job = start_job("labelling.apply", title=f"Label “{dataset.name}”", **options)
    run.save(update_fields=["job"])
    for _ in range(min(count_shards(run) - 1, MAX_SHARD_JOBS)):
        start_job("labelling.apply_shards", title=f"Help to label “{dataset.name}”", **options)
    return run


def count_shards(run: LabelRun) -> int:
    return -(-run.dataset.rows // RUN_SHARD_SIZE)


def process_shards(run: LabelRun, progress: Progress) -> bool:
    """Compute each missing shard that no other worker holds. Return whether the run is complete."""
    shard_count, predictor = count_shards(run), None
    if run.shards.count() < shard_count:
        for index, texts in enumerate(batched(_iter_run_texts(run), RUN_SHARD_SIZE)):
            with try_advisory_lock(f"labelling run {run.pk} shard {index}") as is_acquired:
                if not is_acquired or run.shards.filter(index=index).exists():
                    continue
                done_count = run.shards.count()
                step = scale_progress(progress, done_count / shard_count, (done_count + 1) / shard_count)
                step(0, "Reading texts")
                predictor = predictor or load_predictor(run.project, list(run.classifiers.defer(None)), step)
                run.shards.create(index=index, probabilities=encode_array(predictor(texts, step)))
    if run.shards.count() < shard_count:
        return False
    LabelRun.objects.filter(pk=run.pk, finished_at=None).update(finished_at=timezone.now())
    return True


def predict_on_worker(project: Project, user: User, texts: Sequence[str]) -> dict[str, Any]:
    """Label `texts` on a worker of the short queue, and return the job's result.

    Raise PredictionTimeoutError after PREDICT_TIMEOUT_SECONDS. Call it outside a transaction.
    """
    require_classifiers(project)
    arguments = {"project_id": project.pk, "texts": list(texts)}
    job = Job.objects.filter(
        pk=start_job("labelling.predict", arguments, title="Predict labels", owner=user).pk
    )
    deadline = time.monotonic() + PREDICT_TIMEOUT_SECONDS
    try:
        while job.filter_unfinished().exists() and time.monotonic() < deadline:
            time.sleep(PREDICT_POLL_SECONDS)
        for status, result, error in job.values_list("status", "result", "error"):
            if status == Status.DONE:
                return dict(result or {})
            if error:
                raise InputError(error)
        raise PredictionTimeoutError
    finally:
        job.delete()  # Its arguments hold the texts.


def _iter_run_texts(run: LabelRun) -> Iterator[str]:
    for chunk in tables.iter_chunks(run.dataset, run.text_column):
        yield from chunk.get_texts(run.text_column)
