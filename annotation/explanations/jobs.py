from dataclasses import replace
from typing import TYPE_CHECKING

from django.db import transaction

from annotation.explanations.models import Batch, Item, Judging, SampleExplanation
from annotation.explanations.selectors import get_contrast_positives, get_job_subject, get_unedited_positives
from annotation.explanations.services.judgings import create_judging_questions
from annotation.explanations.services.samples import MAX_NEAR_MISS_COUNT, store_sample_explanation
from annotation.jobs.context import JobContext
from annotation.jobs.registry import register_job
from annotation.pool.models import Hypothesis
from annotation.pool.services.samples import add_near_misses
from inference.explain.results import Explanation, Method, Options, Outcome
from inference.progress import scale_progress

if TYPE_CHECKING:
    from inference.explain.models import ExplanationModels


def _estimate_explanation_calls(batch_id: int) -> dict[str, int]:
    """Return a lower bound: a capable generator needs one call a statement, and a small one about 20."""
    return {"generator": Item.objects.filter(batch=batch_id, result__isnull=True).count()}


@register_job("explanations.explain", queue="models", estimate_calls=_estimate_explanation_calls)
def explain_batch(context: JobContext, batch_id: int) -> dict[str, int]:
    from inference.explain.engine import explain_statements, iter_batches

    batch, models = get_job_subject(Batch.objects.filter(pk=batch_id)), _load_models(context)
    pending, total = list(batch.items.filter(result__isnull=True)), batch.items.count()
    for _, items, progress in iter_batches(
        pending, scale_progress(context.report_progress, 1 - len(pending) / total, 1)
    ):
        explanations = explain_statements(
            [item.to_statement() for item in items], batch.options, models, progress
        )
        for item, explanation in zip(items, explanations, strict=True):
            item.result = explanation.to_dict()
        Item.objects.bulk_update(items, ["result"])
    return {"statements": total}


@register_job("explanations.judge", queue="models")
def prepare_judging(context: JobContext, judging_id: int) -> dict[str, int]:
    from inference.explain.engine import explain_statements, iter_batches

    row = Judging.objects.filter(pk=judging_id)
    judging, models = get_job_subject(row), _load_models(context)
    options = replace(judging.batch.options, method=Method(judging.other_method))
    explained = list(judging.batch.items.filter(result__outcome=Outcome.EXPLAINED)[: judging.statements])
    done_count = context.checkpoint.get("done", 0)
    for start, items, progress in iter_batches(explained[done_count:], context.report_progress):
        other_results = explain_statements([item.to_statement() for item in items], options, models, progress)
        results = [Explanation.from_dict(item.result or {}) for item in items]
        with transaction.atomic():
            # With this lock, a concurrent deletion of the batch also erases these questions.
            create_judging_questions(
                get_job_subject(row.select_for_update()), list(zip(results, other_results, strict=True))
            )
            context.save_checkpoint({"done": done_count + start + len(items)})
    return {"questions": judging.judgements.count()}


@register_job("explanations.sample", queue="models")
def explain_pool_sample(context: JobContext, sample_id: int) -> dict[str, str]:
    from inference.explain.samples import explain_sample

    sample = get_job_subject(SampleExplanation.objects.filter(sample=sample_id)).sample
    models = _load_models(context)
    positives = list(get_contrast_positives(sample)[: Options.instantiations])
    result = explain_sample(
        sample.hypothesis.text,
        sample.text,
        [positive.text for positive in positives],
        models,
        context.report_progress,
    )
    store_sample_explanation(sample, result, positives)
    return {"outcome": result.outcome}


@register_job("explanations.near_misses", queue="models")
def write_near_misses(context: JobContext, hypothesis_id: int) -> dict[str, int]:
    from inference.explain.samples import generate_near_misses

    if "added" in context.checkpoint:
        return context.checkpoint
    hypothesis, models = get_job_subject(Hypothesis.objects.filter(pk=hypothesis_id)), _load_models(context)
    # In random order, so that positives that yield no edit do not block the others.
    parents = list(get_unedited_positives(hypothesis).order_by("?")[:MAX_NEAR_MISS_COUNT])
    edits = generate_near_misses(
        [(hypothesis.text, parent.text) for parent in parents],
        models,
        context.job.pk,
        context.report_progress,
    )
    with transaction.atomic():
        added = sum(
            len(add_near_misses(parent, [edit], written_by=str(models.generator.model)))
            for parent, edit in zip(parents, edits, strict=True)
            if edit
        )
        context.save_checkpoint({"added": added})
    context.append_log(f"{added} of {len(parents)} positives gave a near miss. These are now in voting.")
    return {"added": added}


def _load_models(context: JobContext) -> ExplanationModels:
    from annotation.registry.selectors import load_active_models
    from inference.explain.models import ExplanationModels

    context.report_progress(0, "Loading the models")
    return ExplanationModels.load_models(load_active_models(), context.report_progress)
