"""The generation job. A hypothesis refers to the job until its samples are stored, so the job can resume."""

import random
from collections import Counter
from collections.abc import Sequence

from django.db import transaction
from django.db.models import Q, QuerySet
from django.db.models.functions import Length
from django.db.models.lookups import LessThanOrEqual

from annotation.jobs.context import JobContext
from annotation.pool.models import Hypothesis, Origin, Sample, VerifiedBy
from annotation.pool.selectors.verified import get_verified_samples, list_positive_texts
from annotation.pool.services.counters import lock_hypothesis
from annotation.pool.services.samples import add_samples
from annotation.registry.selectors import load_active_models
from inference.generation.negatives import (
    filter_borrowed_negatives,
    sample_fallback_contrasts,
    select_unrelated,
)
from inference.generation.results import GenerationRequest, GenerationResult
from inference.generation.samples import generate_samples
from inference.generation.wording import suggest_forbidden_words
from inference.progress import scale_progress
from inference.runtime import ModelSet, resolve_revision

# The work that is lost when a worker dies: about two minutes on two cores.
HYPOTHESES_PER_BATCH = 4
MAX_REUSED_TEXT_LENGTH = 200


def run_generation_job(context: JobContext, total: int) -> dict[str, int]:
    """Generate the samples of the job's pending hypotheses, of `total`, and return the sample counts."""
    models = load_active_models()
    pending = Hypothesis.objects.filter(job=context.job).order_by("tags", "pk")
    while batch := list(pending[:HYPOTHESES_PER_BATCH]):
        done_count = total - pending.count()
        progress = scale_progress(
            context.report_progress, done_count / total, (done_count + len(batch)) / total
        )
        progress(0, "Loading the models")
        seed = context.job.pk * 1000 + done_count
        borrowable = {hypothesis.pk: _sample_borrowable(hypothesis, models) for hypothesis in batch}
        requests = [
            request
            for hypothesis in batch
            for request in _build_requests(hypothesis, bool(borrowable[hypothesis.pk]), models, seed)
        ]
        results = generate_samples(requests, models, seed, progress)
        generator_name = str(resolve_revision(models.generator))
        for hypothesis in batch:
            hypothesis_results = [
                result for result in results if result.request.hypothesis == hypothesis.text
            ]
            samples = _build_generated_samples(hypothesis_results, generator_name)
            samples += _build_borrowed_samples(hypothesis, borrowable[hypothesis.pk], samples, models)
            _store_results(context, hypothesis, samples, hypothesis_results)
    return {"samples": 0, "inferred": 0, "dropped": 0} | context.checkpoint


def _build_requests(
    hypothesis: Hypothesis, can_borrow: bool, models: ModelSet, seed: int
) -> list[GenerationRequest]:
    text, category, forbidden = hypothesis.text, hypothesis.category, tuple(hypothesis.forbidden_words)
    existing = tuple(hypothesis.samples.order_by("-pk").values_list("text", flat=True)[:300])
    examples = (
        _get_reusable_positives().filter(hypothesis=hypothesis).order_by("?").values_list("text", flat=True)
    )
    requests = [
        GenerationRequest(
            text, hypothesis.target_positive_count, category, forbidden, (), existing, tuple(examples[:3])
        )
    ]
    if hypothesis.target_negative_count and not can_borrow:
        contrasts = (
            (hypothesis.contrast,)
            if hypothesis.contrast
            else sample_fallback_contrasts(text, category, models, seed)
        )
        # Negatives may not name the contrast either, or its words alone would reveal the label.
        forbidden += tuple(suggest_forbidden_words(hypothesis.contrast)) if forbidden else ()
        requests.append(
            GenerationRequest(
                text, hypothesis.target_negative_count, category, forbidden, contrasts, existing
            )
        )
    return requests


def _build_generated_samples(results: Sequence[GenerationResult], generator_name: str) -> list[Sample]:
    samples = [
        Sample(
            text=scored.text,
            kind=Sample.Kind.POSITIVE if scored.is_positive else Sample.Kind.CONTRAST,
            origin=Origin.MODEL,
            written_by=generator_name,
            verifier_score=scored.score,
        )
        for result in results
        for scored in result.select_samples()
    ]
    # Label Studio may show questions in id order, which must not reveal the labels.
    random.shuffle(samples)
    return samples


def _get_reusable_positives() -> QuerySet[Sample]:
    # A data set's texts are never reused: its owner consented to one hypothesis, and may erase it.
    shareable = (Q(source="") | Q(imported=True)) & ~Q(origin=Origin.REAL)
    # A text far longer than the generated ones could be classified by its length alone.
    return get_verified_samples().filter(
        Q(label=True), shareable, LessThanOrEqual(Length("text"), MAX_REUSED_TEXT_LENGTH)
    )


def _sample_borrowable(hypothesis: Hypothesis, models: ModelSet) -> list[Sample]:
    """Return one verified positive each of unrelated hypotheses, or none if too few or it has a contrast."""
    target_count = hypothesis.target_negative_count
    if hypothesis.contrast or not target_count:
        return []
    others = Hypothesis.objects.filter(positives__gt=0, retired_at=None).exclude(pk=hypothesis.pk)
    texts = select_unrelated(
        hypothesis.text, list(others.order_by("?").values_list("text", flat=True)[:300]), models
    )
    positives = _get_reusable_positives().filter(hypothesis__text__in=texts[: 3 * target_count])
    unseen = positives.exclude(text__in=hypothesis.samples.values("text"))
    candidates = list(unseen.order_by("hypothesis", "?").distinct("hypothesis"))
    random.shuffle(candidates)
    return candidates[: 2 * target_count] if len(candidates) >= target_count else []


def _build_borrowed_samples(
    hypothesis: Hypothesis, borrowable: Sequence[Sample], generated: Sequence[Sample], models: ModelSet
) -> list[Sample]:
    if not borrowable:
        return []
    originals = {sample.text: sample for sample in borrowable}
    positives = [sample.text for sample in generated] or list_positive_texts(hypothesis)
    negatives = filter_borrowed_negatives(
        hypothesis.text, list(originals), positives, hypothesis.target_negative_count, models
    )
    return [
        Sample(
            text=scored.text,
            kind=Sample.Kind.CONTRAST,
            origin=originals[scored.text].origin,
            written_by=originals[scored.text].written_by,
            parent=originals[scored.text],
            verifier_score=scored.score,
            given_label=False if inferred else None,
            given_by=VerifiedBy.INFERRED if inferred else "",
        )
        for inferred, group in ((False, negatives.to_vote), (True, negatives.inferred))
        for scored in group
    ]


@transaction.atomic
def _store_results(
    context: JobContext, requested: Hypothesis, samples: Sequence[Sample], results: Sequence[GenerationResult]
) -> None:
    hypothesis = lock_hypothesis(requested.pk)
    prompt_fields = ("text", "contrast", "forbidden_words")
    # If it was stopped or retired meanwhile, it gets nothing. If it was edited, it stays pending.
    if hypothesis.job_id != context.job.pk or any(
        getattr(hypothesis, name) != getattr(requested, name) for name in prompt_fields
    ):
        return
    hypothesis.job, hypothesis.rounds = None, hypothesis.rounds + 1
    hypothesis.save(update_fields=["job", "rounds"])
    added = add_samples(hypothesis, samples)
    rejection_counts = sum((result.count_rejections() for result in results), Counter[str]())
    totals = Counter(context.checkpoint)
    totals.update(
        samples=len(added),
        inferred=sum(bool(sample.given_by) for sample in added),
        dropped=rejection_counts.total(),
    )
    context.save_checkpoint(dict(totals))
    reasons = ", ".join(f"{count} {reason}" for reason, count in rejection_counts.most_common()) or "none"
    context.append_log(f"“{hypothesis}”: {len(added)} samples. Dropped: {reasons}.")
