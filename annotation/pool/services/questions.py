"""Creates, withdraws and restores the voting questions of samples."""

import random
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from annotation.accounts.models import User
from annotation.pool.models import Hypothesis, Sample, SampleQuerySet
from annotation.voting.kinds import Kind
from annotation.voting.models import Campaign
from annotation.voting.services import questions
from annotation.voting.services.campaigns import get_or_create_default_campaign
from inference.generation.results import GeneratedSample


def create_sample_questions(
    hypothesis: Hypothesis, samples: Sequence[Sample], author: User | None = None
) -> None:
    """Give each of `samples` a new question in its hypothesis's campaign. The caller saves the samples."""
    if not samples:
        return
    specs = [
        _build_spec(
            hypothesis,
            sample.text,
            _compute_priority(sample),
            author.pk if author else sample.question.author_id if sample.question else None,
        )
        for sample in samples
    ]
    detach_questions(samples)
    for sample, question in zip(
        samples, questions.create_questions(_resolve_campaign(hypothesis.campaign_id), specs), strict=True
    ):
        sample.question = question


def detach_questions(samples: Sequence[Sample]) -> None:
    """Unlink the withdrawn questions of `samples`. The caller saves the samples."""
    # Erasing a data set finds questions through their samples, so an unlinked question is erased now.
    erasable = [sample for sample in samples if sample.source and not sample.imported]
    if question_ids := [sample.question_id for sample in erasable if sample.question_id]:
        questions.erase_question_texts(question_ids)
    for sample in samples:
        sample.question = None


def create_import_questions(texts: Iterable[tuple[Hypothesis, str]]) -> Iterator[int]:
    """Create a question for each imported hypothesis and text, without an author, and yield its id."""
    for campaign_id, group in groupby(texts, lambda pair: pair[0].campaign_id):
        specs = (_build_spec(hypothesis, text, _sample_base_priority()) for hypothesis, text in group)
        yield from questions.insert_questions(_resolve_campaign(campaign_id), specs)


def _build_spec(
    hypothesis: Hypothesis, text: str, priority: float, author_id: int | None = None
) -> questions.QuestionSpec:
    subject = {"hypothesis": hypothesis.text, "text": text}
    return questions.QuestionSpec(Kind.HOLDS, subject, author_id=author_id, priority=priority)


def _resolve_campaign(campaign_id: int | None) -> Campaign:
    campaigns = Campaign.objects.filter(pk=campaign_id or 0).exclude(status=Campaign.Status.CLOSED)
    return campaigns.first() or get_or_create_default_campaign()


def withdraw_sample_questions(samples: SampleQuerySet) -> None:
    questions.withdraw_questions(_list_own_question_ids(samples))


def restore_sample_questions(samples: SampleQuerySet) -> None:
    questions.restore_questions(_list_own_question_ids(samples))


def _list_own_question_ids(samples: SampleQuerySet) -> list[int]:
    return list(samples.filter_own_questions().values_list("question", flat=True))


def _compute_priority(sample: Sample) -> float:
    """Rank samples that the verifier disputes first, since their verdicts are the most informative.

    The others get a random priority: in order of score, a sequence of positives would reveal the labels.
    """
    if sample.verifier_score is not None:
        scored = GeneratedSample(sample.text, sample.verifier_score, sample.kind == Sample.Kind.POSITIVE)
        if scored.is_disputed:
            return 0.5 + scored.disagreement / 2
    return _sample_base_priority()


def _sample_base_priority() -> float:
    return random.uniform(0, 0.5)
