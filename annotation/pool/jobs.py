"""The pool's background work. Model code is imported inside each job, to keep it out of the web process."""

from datetime import timedelta

from django.utils import timezone

from annotation.jobs.context import JobContext
from annotation.jobs.registry import register_job, register_periodic_task
from annotation.pool.models import Idea, Upload
from annotation.pool.selectors.hypotheses import list_brainstorm_examples
from annotation.pool.services.counters import refresh_stale_counters
from annotation.pool.services.generation import retry_generation
from annotation.pool.services.uploads import IMPORT_JOB, delete_upload, process_upload
from annotation.registry.selectors import load_active_models


def _estimate_generation_calls(total: int, sample_count: int = 0) -> dict[str, int]:
    from inference.generation.samples import estimate_model_calls

    return estimate_model_calls(sample_count)


@register_job("pool.generate", queue="models", estimate_calls=_estimate_generation_calls)
def generate_samples(context: JobContext, total: int, sample_count: int = 0) -> dict[str, int]:
    """`total` is the number of hypotheses. `sample_count` serves only the estimate of endpoint requests."""
    from annotation.pool.sample_generation import run_generation_job

    return run_generation_job(context, total)


@register_job("pool.near_duplicates")
def find_near_duplicates(context: JobContext, text: str) -> dict[str, object]:
    from annotation.pool.selectors.similarity import NEAR_DUPLICATE_SIMILARITY, find_nearest_hypotheses

    (neighbours,) = find_nearest_hypotheses([text], load_active_models(), context.report_progress)
    near_duplicates = [
        {"text": other, "similarity": round(similarity, 2)}
        for other, similarity in neighbours
        if similarity >= NEAR_DUPLICATE_SIMILARITY
    ]
    return {"near_duplicates": near_duplicates}


@register_job("pool.contrasts", queue="models")
def find_contrasts(context: JobContext, text: str) -> dict[str, object]:
    from inference.generation.suggestions import suggest_contrasts

    return {"contrasts": suggest_contrasts(text, load_active_models(), context.report_progress)}


@register_job("pool.brainstorm", queue="models", estimate_calls=lambda count, tag: {"generator": 2 * count})
def brainstorm_ideas(context: JobContext, count: int, tag: str) -> dict[str, object]:
    from annotation.pool.selectors.similarity import (
        DUPLICATE_SIMILARITY,
        NEAR_DUPLICATE_SIMILARITY,
        find_nearest_hypotheses,
    )
    from inference.generation.suggestions import suggest_hypotheses
    from inference.runtime import resolve_revision

    models = load_active_models()
    previous_texts = set(Idea.objects.values_list("text", flat=True))
    # About half of the completions are truncated or duplicate the pool.
    texts = [
        text
        for text in suggest_hypotheses(
            list_brainstorm_examples(tag), 2 * count, models, context.job.pk, context.report_progress
        )
        if text not in previous_texts
    ]
    generator_name = str(resolve_revision(models.generator))
    ideas = []
    for text, neighbours in zip(texts, find_nearest_hypotheses(texts, models), strict=True):
        other, similarity = neighbours[0]
        if similarity < DUPLICATE_SIMILARITY:
            ideas.append(
                Idea(
                    text=text,
                    written_by=generator_name,
                    closest=other if similarity >= NEAR_DUPLICATE_SIMILARITY else "",
                )
            )
    Idea.objects.bulk_create(ideas[:count], ignore_conflicts=True)
    return {"ideas": [idea.text for idea in ideas[:count]]}


@register_job(IMPORT_JOB)
def import_upload(context: JobContext, upload_id: int, preview: bool) -> dict[str, object]:
    return process_upload(context, upload_id, preview=preview)


@register_periodic_task(10)
def refresh_counters_and_retry() -> None:
    refresh_stale_counters()
    retry_generation()


@register_periodic_task(3600)
def delete_expired_uploads() -> None:
    for upload in Upload.objects.filter(created_at__lt=timezone.now() - timedelta(days=1)):
        delete_upload(upload)
