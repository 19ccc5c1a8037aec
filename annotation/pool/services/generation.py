"""Starts, stops and retries sample generation. `sample_generation.py` implements the job."""

from collections.abc import Sequence
from itertools import batched
from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse

from annotation.accounts.models import Role, User
from annotation.jobs.models import Job
from annotation.jobs.services import start_job
from annotation.pool.models import Hypothesis
from annotation.pool.selectors.counters import MIN_SAMPLES_PER_LABEL, Status
from annotation.pool.services.counters import lock_hypotheses
from annotation.pool.services.hypotheses import add_hypothesis, record_change
from annotation.pool.validation import DEFAULT_SAMPLE_COUNT, MAX_SAMPLE_COUNT
from annotation.voting.models import Campaign
from inference.errors import InputError

MAX_RETRY_COUNT = 2
# A large request becomes several jobs, which several workers can share.
HYPOTHESES_PER_JOB = 24


@transaction.atomic
def start_generation(
    hypotheses: QuerySet[Hypothesis],
    user: User | None,
    count: int = DEFAULT_SAMPLE_COUNT,
    campaign: Campaign | None = None,
) -> list[Job]:
    """Queue `count` more positives and negatives for each active, idle hypothesis, and return the jobs.

    Raises `InputError` if `count` is out of range or no hypothesis qualifies.
    """
    if not 1 <= count <= MAX_SAMPLE_COUNT:
        raise InputError(f"The number of samples must be from 1 to {MAX_SAMPLE_COUNT}.")
    candidates = lock_hypotheses(hypotheses.filter(retired_at=None))
    unfinished_job_ids = set(Job.objects.filter_unfinished().values_list("pk", flat=True))
    if not (idle := [hypothesis for hypothesis in candidates if hypothesis.job_id not in unfinished_job_ids]):
        raise InputError("There is nothing to generate: those hypotheses are retired or already generating.")
    for hypothesis in idle:
        hypothesis.target_positive_count = hypothesis.target_negative_count = count
        # A request for fewer than the minimum gets no automatic retries.
        hypothesis.retries_remaining = MAX_RETRY_COUNT if count >= MIN_SAMPLES_PER_LABEL else 0
        hypothesis.campaign = campaign or hypothesis.campaign
    return _enqueue_jobs(idle, user, "asked for samples")


@transaction.atomic
def add_and_generate(
    text: str, user: User, count: int, campaign: Campaign | None, **fields: Any
) -> Hypothesis:
    """Call `add_hypothesis` with `fields`, then `start_generation`, and return the hypothesis."""
    hypotheses = Hypothesis.objects.filter(pk=add_hypothesis(text, user, **fields).pk)
    start_generation(hypotheses, user, count, campaign)
    return hypotheses.get()


@transaction.atomic
def stop_generation(hypotheses: QuerySet[Hypothesis], user: User | None) -> int:
    """Detach `hypotheses` from their jobs, and return how many had one."""
    ids = [hypothesis.pk for hypothesis in lock_hypotheses(hypotheses.exclude(job=None))]
    Hypothesis.objects.filter(pk__in=ids).update(job=None, retries_remaining=0)
    return record_change(ids, user, "stopped generation")


@transaction.atomic
def retry_generation() -> list[Job]:
    """Queue more samples where voting left too few, unless the last job was cancelled or failed."""
    hypotheses_to_retry = lock_hypotheses(
        Hypothesis.objects.filter(status=Status.SHORT, retries_remaining__gt=0, job=None)
    )
    for hypothesis in hypotheses_to_retry:
        # Twice the shortfall, since the samples of these hypotheses are often rejected.
        hypothesis.target_positive_count = 2 * max(MIN_SAMPLES_PER_LABEL - hypothesis.positives, 0)
        hypothesis.target_negative_count = 2 * max(MIN_SAMPLES_PER_LABEL - hypothesis.negatives, 0)
        hypothesis.retries_remaining -= 1
    return _enqueue_jobs(hypotheses_to_retry, None, "topped up") if hypotheses_to_retry else []


def _enqueue_jobs(hypotheses: Sequence[Hypothesis], user: User | None, description: str) -> list[Job]:
    # Hypotheses of one category share their few-shot examples, which a batch reads only once.
    ordered = sorted(hypotheses, key=lambda hypothesis: hypothesis.category)
    jobs = []
    for batch in batched(ordered, HYPOTHESES_PER_JOB):
        is_single = len(batch) == 1
        job = start_job(
            "pool.generate",
            {
                "total": len(batch),
                "sample_count": sum(
                    hypothesis.target_positive_count + hypothesis.target_negative_count
                    for hypothesis in batch
                ),
            },
            title=f"Generate samples for {f'“{batch[0]}”' if is_single else f'{len(batch)} hypotheses'}",
            owner=user,
            visible_to_role=Role.CURATOR,
            url=batch[0].get_absolute_url() if is_single else reverse("pool:list"),
        )
        for hypothesis in batch:
            hypothesis.job = job
        jobs.append(job)
    fields = ["job", "target_positive_count", "target_negative_count", "retries_remaining", "campaign"]
    Hypothesis.objects.bulk_update(ordered, fields, batch_size=500)
    record_change([hypothesis.pk for hypothesis in ordered], user, description)
    return jobs
