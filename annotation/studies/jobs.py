"""The app's jobs. They import the engine in their bodies, because the web process loads this module."""

import json
from array import array
from typing import Any

from annotation.jobs.context import JobContext
from annotation.jobs.registry import register_job, register_periodic_task
from annotation.studies.models import Check, Scoring, Study
from annotation.studies.selectors.model_calls import estimate_scoring_calls, estimate_study_calls
from annotation.studies.selectors.model_sets import get_study_models, resolve_model_set
from annotation.studies.selectors.studies import load_input
from annotation.studies.services import checks
from annotation.studies.services.studies import HYPOTHESIS_JOB, SHARD_JOB
from inference.benchmarks.descriptions.tasks import Task
from inference.describe.options import Options
from inference.progress import scale_progress

# A scoring saves its progress after each batch. These bound the number and the size of the batches.
MAX_SAVE_COUNT, MIN_ROWS_PER_SAVE = 100, 1000


@register_job("studies.run", queue="models", estimate_calls=estimate_study_calls)
def execute_study(context: JobContext, study_id: int) -> dict[str, int]:
    """Compute and store the result of a study, unless it has one or was deleted."""
    from annotation.studies.services import execution

    for study in Study.objects.filter(pk=study_id, result__isnull=True):
        execution.execute_study(context, study)
    return {"study": study_id}


@register_job(SHARD_JOB, queue="models")
def execute_shards(context: JobContext, study_id: int) -> None:
    """Process shards of a study that another job coordinates."""
    from annotation.studies.services import execution

    for study in Study.objects.filter(pk=study_id, result__isnull=True):
        execution.execute_shards(context, study)


@register_job(HYPOTHESIS_JOB, queue="models")
def test_hypothesis(context: JobContext, study_id: int, group: str, hypothesis: str) -> dict[str, int]:
    """Test a user's `hypothesis` about `group`, and add it to the study's result."""
    from annotation.studies.services import execution

    for study in Study.objects.filter(pk=study_id):
        execution.execute_hypothesis_test(context, study, group, hypothesis)
    return {"study": study_id}


@register_job("studies.score", queue="models", estimate_calls=estimate_scoring_calls)
def score_rows(context: JobContext, scoring_id: int) -> dict[str, int]:
    """Score every text of a study by one description, resuming after the stored scores."""
    from inference.describe.engine import score_texts

    scoring = Scoring.objects.get(pk=scoring_id)
    study, scores = scoring.study, array("f", bytes(scoring.scores))
    texts = load_input(study.dataset, study.config).texts
    batch_size = max(MIN_ROWS_PER_SAVE, len(texts) // MAX_SAVE_COUNT)
    for start in range(len(scores), len(texts), batch_size):
        step = scale_progress(
            context.report_progress, start / len(texts), min(1, (start + batch_size) / len(texts))
        )
        scores.extend(
            score_texts(scoring.description, texts[start : start + batch_size], get_study_models(study), step)
        )
        Scoring.objects.filter(pk=scoring_id).update(scores=scores.tobytes())
    return {"scoring": scoring_id}


@register_job("studies.check", queue="models")
def create_check_questions(context: JobContext, check_id: int) -> dict[str, int]:
    """Sample a check's texts and create its questions, unless it has them already."""
    for check in Check.objects.filter(pk=check_id, texts__isnull=True):
        checks.create_check_questions(check, context.report_progress)
    return {"check": check_id}


@register_periodic_task(60)
def notify_finished_checks() -> None:
    """Emit an event for each check that finished recently."""
    checks.notify_finished_checks()


# A benchmark's results are stored as JSON text, since PostgreSQL would reorder the keys of an object.
@register_job("benchmark.descriptions", queue="models")
def describe_benchmark_task(
    context: JobContext, task: dict[str, Any], options: dict[str, Any], models: dict[str, Any], verify: bool
) -> str:
    """Describe one benchmark task, and return its result as JSON text."""
    from inference.benchmarks.descriptions.run import describe_task, get_checkpoint_path

    options = {name: tuple(value) if isinstance(value, list) else value for name, value in options.items()}
    task_arguments = Task(**task), Options(**options), resolve_model_set(models), verify
    result = describe_task(*task_arguments, context.report_progress)
    get_checkpoint_path(*task_arguments).unlink(missing_ok=True)
    return json.dumps(result)


@register_job("benchmark.verifier", queue="models")
def verify_benchmark_task(
    context: JobContext, task: dict[str, Any], models: dict[str, Any], texts: int, seed: int
) -> str:
    """Measure the verifier's accuracy on up to `texts` texts of one task, and return JSON text."""
    from inference.benchmarks.descriptions.run import measure_verifier_accuracy

    return json.dumps(
        measure_verifier_accuracy(
            Task(**task), resolve_model_set(models), texts, seed, context.report_progress
        )
    )
