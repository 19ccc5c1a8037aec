"""The campaigns that accept samples, and the questions of a campaign that can become samples."""

from collections.abc import Iterable

from django.db.models import Count, Exists, OuterRef, QuerySet

from annotation.pool.models import Hypothesis, Sample
from annotation.pool.validation import normalize_hypothesis
from annotation.voting.kinds import Kind
from annotation.voting.models import Campaign, Question
from annotation.voting.selectors.owners import list_owner_fields


def get_open_campaigns() -> QuerySet[Campaign]:
    """Return the campaigns to which a curator may send samples, the default first."""
    statuses = [Campaign.Status.OPEN, Campaign.Status.PAUSED]
    campaigns = Campaign.objects.filter(status__in=statuses, is_adaptive=False, is_private=False)
    return campaigns.order_by("-is_default", "name")


def get_campaign_questions(campaign: Campaign) -> QuerySet[Question]:
    """Return the `holds` questions that were written in `campaign` or imported into it and are not samples.

    A question that a row of another app refers to belongs to that app, which may require its owner's consent.
    """
    if campaign.is_private or campaign.is_adaptive:
        return Question.objects.none()
    questions = filter_addable_questions(campaign.questions.exclude(hold=Question.Hold.WITHDRAWN))
    for field in list_owner_fields():
        questions = questions.exclude(
            Exists(field.model._base_manager.filter(**{field.name: OuterRef("pk")}))
        )
    return questions


def count_topics(questions: QuerySet[Question]) -> dict[str, int]:
    """Return the number of `questions` for each topic, the most frequent first."""
    return dict(questions.values_list("topic").annotate(count=Count("pk")).order_by("-count", "topic"))


def match_topics(topics: Iterable[str]) -> dict[str, int | None]:
    """Map each of `topics` to the id of the active hypothesis with that exact wording, or None."""
    wordings = {topic: normalize_hypothesis(topic) for topic in topics}
    hypotheses = Hypothesis.objects.filter(text__in=wordings.values(), retired_at=None)
    hypothesis_ids = dict(hypotheses.values_list("text", "pk"))
    return {topic: hypothesis_ids.get(wording) for topic, wording in wordings.items()}


def get_campaign_samples(campaign: Campaign) -> QuerySet[Sample]:
    """Return the samples that `add_campaign_verdicts` has added."""
    return Sample.objects.filter(
        question__campaign=campaign,
        source=get_campaign_source(campaign),
        kind=Sample.Kind.REAL,
        imported=False,
    )


def get_campaign_source(campaign: Campaign) -> str:
    return f"campaign:{campaign.pk}"


def filter_addable_questions(questions: QuerySet[Question]) -> QuerySet[Question]:
    """Return the `holds` questions that are not gold, erased, discarded or samples already."""
    addable = questions.filter(kind=Kind.HOLDS, gold_answer="", erased_at=None, samples=None)
    return addable.exclude(hold=Question.Hold.DISCARDED)


def list_topics(questions: QuerySet[Question]) -> list[str]:
    return list(questions.order_by("topic").values_list("topic", flat=True).distinct())
