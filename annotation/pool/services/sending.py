"""Moves undecided samples to another campaign."""

from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet

from annotation.accounts.models import User
from annotation.db.bulk import update_rows
from annotation.pool.models import Hypothesis, Sample
from annotation.pool.services.counters import lock_hypotheses
from annotation.pool.services.hypotheses import record_change
from annotation.pool.services.questions import create_sample_questions, withdraw_sample_questions
from annotation.voting.models import Campaign, Question, Vote


@transaction.atomic
def send_to_campaign(
    hypotheses: QuerySet[Hypothesis], campaign: Campaign, user: User | None
) -> tuple[int, int]:
    """Make `campaign` vote on the open and future samples of the active `hypotheses`.

    A sample that has votes in an open campaign is left to be decided there. Returns the number of hypotheses
    that changed, and the number of samples that moved.
    """
    active = lock_hypotheses(hypotheses.filter(retired_at=None))
    has_votes = Exists(Vote.objects.filter_counted().filter(question=OuterRef("question")))
    movable = (
        Sample.objects.filter_active()
        .filter_own_questions()
        .filter(hypothesis__in=active, question__status=Question.Status.OPEN)
        .exclude(question__campaign=campaign)
        .exclude(has_votes & Q(question__campaign__status=Campaign.Status.OPEN))
    )
    samples_by_hypothesis: dict[int, list[Sample]] = {hypothesis.pk: [] for hypothesis in active}
    for sample in (samples := list(movable.select_related("question").order_by("pk"))):
        samples_by_hypothesis[sample.hypothesis_id].append(sample)
    withdraw_sample_questions(Sample.objects.filter(pk__in=[sample.pk for sample in samples]))
    changed_ids = []
    for hypothesis in active:
        if samples_by_hypothesis[hypothesis.pk] or hypothesis.campaign_id != campaign.pk:
            hypothesis.campaign = campaign
            create_sample_questions(hypothesis, samples_by_hypothesis[hypothesis.pk])
            changed_ids.append(hypothesis.pk)
    update_rows(samples, ["question_id"])
    Hypothesis.objects.filter(pk__in=changed_ids).update(campaign=campaign)
    return record_change(changed_ids, user, "sent to a campaign", after=campaign.name), len(samples)
