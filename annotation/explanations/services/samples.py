"""Explanations of pool samples, and near misses."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse

from annotation.accounts.models import Role, User
from annotation.explanations.models import SampleExplanation
from annotation.explanations.selectors import get_job_subject, get_unedited_positives
from annotation.jobs.models import Job
from annotation.jobs.services import start_job
from annotation.pool.models import Hypothesis, Sample
from annotation.pool.services.counters import lock_hypothesis
from inference.errors import InputError
from inference.explain.results import Explanation

MAX_NEAR_MISS_COUNT = 5


@transaction.atomic
def start_sample_explanation(sample: Sample, user: User | None) -> SampleExplanation:
    """Start the job that explains `sample`, and return the row that it fills in."""
    explanation, _ = SampleExplanation.objects.get_or_create(sample=sample)
    explanation.job = start_job(
        "explanations.sample",
        {"sample_id": sample.pk},
        title="Explain a sample",
        owner=user,
        visible_to_role=Role.CURATOR,
        url=reverse("explanations:sample", args=[sample.pk]),
        key=f"explain sample {sample.pk}",
    )
    explanation.save(update_fields=["job"])
    return explanation


@transaction.atomic
def store_sample_explanation(sample: Sample, result: Explanation, positives: Sequence[Sample]) -> None:
    """Store `result`. Raises `InputError` if `sample` or one of `positives` was deleted meanwhile."""
    # Deleting samples takes this lock too, so a reason cannot outlive a text that it may quote.
    lock_hypothesis(sample.hypothesis_id)
    if Sample.objects.filter(pk__in=[positive.pk for positive in positives]).count() < len(positives):
        raise InputError("A positive that the sample was contrasted with has been deleted. Ask again.")
    rows = SampleExplanation.objects.filter(sample=sample)
    rows.update(
        outcome=result.outcome,
        explanation=result.explanation,
        plausibility=result.plausibility,
        written_by=result.models["generator"],
    )
    get_job_subject(rows).positives.set(positives)


def start_near_misses(hypothesis: Hypothesis, user: User | None) -> Job:
    """Start the job that edits positives of `hypothesis`. Raises `InputError` if none can be edited."""
    if not get_unedited_positives(hypothesis).exists():
        raise InputError(
            "A near miss is an edit of a verified positive that voters may see, and none is left without one."
        )
    return start_job(
        "explanations.near_misses",
        {"hypothesis_id": hypothesis.pk},
        title=f"Write near misses for “{hypothesis}”",
        owner=user,
        visible_to_role=Role.CURATOR,
        url=hypothesis.get_absolute_url(),
        key=f"near misses {hypothesis.pk}",
    )


def delete_quoting_explanations(samples: QuerySet[Sample], **_: object) -> None:
    """Delete the explanations that were written with any of `samples` in the prompt."""
    SampleExplanation.objects.filter(positives__in=samples).delete()
