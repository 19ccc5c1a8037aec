"""Adds verdicts on questions from outside the pool as real-text samples, and removes them again."""

from collections import defaultdict

from django.db import transaction
from django.db.models import QuerySet

from annotation.accounts.models import User
from annotation.pool.models import Hypothesis, Origin, Sample
from annotation.pool.selectors.campaigns import (
    filter_addable_questions,
    get_campaign_questions,
    get_campaign_samples,
    get_campaign_source,
    list_topics,
    match_topics,
)
from annotation.pool.services.counters import lock_hypotheses
from annotation.pool.services.hypotheses import get_or_add_hypothesis, record_change
from annotation.pool.services.samples import delete_samples, store_samples
from annotation.pool.validation import MAX_SAMPLE_LENGTH
from annotation.voting.models import Campaign, Question


@transaction.atomic
def set_pool_consent(
    questions: QuerySet[Question], *, source: str, has_consent: bool, user: User | None
) -> int:
    """Add `questions` to the pool, or remove them without `has_consent`. Return the number of samples.

    A missing hypothesis is created. Removal includes derived samples, and leaves `questions` and their votes
    unchanged. Do not call it under a campaign's lock: hypotheses are locked first.
    """
    if not has_consent:
        samples = Sample.objects.filter(question__in=questions, source=source, imported=False)
        return delete_samples(samples, user, "lost samples whose owner withdrew them")
    questions = filter_addable_questions(questions)
    hypothesis_ids = {
        topic: get_or_add_hypothesis(topic, user, origin=Origin.PERSON, source=source).pk
        for topic in list_topics(questions)
    }
    return _add_questions(questions, hypothesis_ids, source, user)


@transaction.atomic
def add_campaign_verdicts(campaign: Campaign, user: User | None) -> int:
    """Add those of `get_campaign_questions` whose hypothesis is in the pool. Return the number of samples."""
    questions = get_campaign_questions(campaign)
    hypothesis_ids = {topic: pk for topic, pk in match_topics(list_topics(questions)).items() if pk}
    return _add_questions(questions, hypothesis_ids, get_campaign_source(campaign), user)


def remove_campaign_verdicts(campaign: Campaign, user: User | None) -> int:
    """Undo `add_campaign_verdicts`. Return the number of deleted samples."""
    return delete_samples(get_campaign_samples(campaign), user, "lost the samples of a campaign")


def _add_questions(
    questions: QuerySet[Question], hypothesis_ids: dict[str, int], source: str, user: User | None
) -> int:
    hypotheses = lock_hypotheses(Hypothesis.objects.filter(pk__in=hypothesis_ids.values()))
    samples: dict[int, list[Sample]] = defaultdict(list)
    # Of two questions about one text, the one with a verdict becomes the sample.
    rows = questions.filter(topic__in=hypothesis_ids).order_by("decided_at", "pk")
    for question_id, topic, subject in rows.values_list("pk", "topic", "subject").iterator():
        if 0 < len(text := subject["text"].strip()) <= MAX_SAMPLE_LENGTH:
            samples[hypothesis_ids[topic]].append(
                Sample(
                    text=text,
                    kind=Sample.Kind.REAL,
                    origin=Origin.REAL,
                    source=source,
                    question_id=question_id,
                )
            )
    sample_count = 0
    for hypothesis in hypotheses:
        if added := store_samples(hypothesis, samples[hypothesis.pk]):
            record_change([hypothesis.pk], user, "got real texts", after=f"{len(added):,} from {source}")
            sample_count += len(added)
    return sample_count
