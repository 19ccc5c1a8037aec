"""Adds, edits, discards and deletes samples."""

from collections.abc import Iterable, Sequence

from django.db import transaction
from django.db.models import QuerySet
from django.dispatch import Signal
from django.utils import timezone

from annotation.accounts.models import User
from annotation.pool.models import Hypothesis, Origin, Sample, VerifiedBy
from annotation.pool.services.counters import lock_hypotheses, lock_hypothesis, store_counters
from annotation.pool.services.hypotheses import record_change
from annotation.pool.services.questions import (
    create_sample_questions,
    detach_questions,
    restore_sample_questions,
    withdraw_sample_questions,
)
from annotation.pool.validation import clean_sample, normalize_hypothesis
from annotation.voting.kinds import Kind
from annotation.voting.models import Campaign, Question
from annotation.voting.services.questions import erase_question_texts
from inference.errors import InputError

# Sent with the queryset `samples` before they are deleted, for apps that store text which quotes them.
samples_deleting = Signal()


@transaction.atomic
def add_samples(
    hypothesis: Hypothesis, samples: Iterable[Sample], author: User | None = None
) -> list[Sample]:
    """As `store_samples`, with the lock and the counters. Raises `InputError` if `hypothesis` is retired."""
    added = store_samples(_lock_active_hypothesis(hypothesis.pk), samples, author)
    store_counters([hypothesis.pk])
    return added


def store_samples(
    hypothesis: Hypothesis, samples: Iterable[Sample], author: User | None = None
) -> list[Sample]:
    """Store and return those whose text is new to the locked `hypothesis`. A discarded text is not new.

    Those with no label and no question go to voting.
    """
    known_texts = set(hypothesis.samples.values_list("text", flat=True))
    added = []
    for sample in samples:
        sample.hypothesis, sample.text = hypothesis, clean_sample(sample.text)
        if sample.text not in known_texts:
            known_texts.add(sample.text)
            added.append(sample)
    create_sample_questions(hypothesis, [sample for sample in added if _is_question_needed(sample)], author)
    return Sample.objects.bulk_create(added, batch_size=2000)


@transaction.atomic
def add_written_samples(
    hypothesis: Hypothesis,
    texts: Sequence[str],
    user: User | None,
    *,
    holds: bool,
    vouched: bool = False,
    campaign: Campaign | None = None,
) -> list[Sample]:
    """Add a curator's own samples, and restore those that were discarded. Return both.

    `vouched` counts them as verified by a curator, without a vote. `campaign` becomes the hypothesis's.
    """
    if not (texts := [clean_sample(text) for text in texts]):
        raise InputError("Write at least one sample.")
    hypothesis = _lock_active_hypothesis(hypothesis.pk)
    if campaign:
        hypothesis.campaign = campaign
        hypothesis.save(update_fields=["campaign"])
    intent = {
        "kind": Sample.Kind.POSITIVE if holds else Sample.Kind.CONTRAST,
        "given_label": holds if vouched else None,
        "given_by": VerifiedBy.CURATOR if vouched else "",
    }
    restored = list(hypothesis.samples.filter_discarded().annotate_labels().filter(text__in=texts))
    for sample in restored:
        # A verdict is kept unless the curator vouches for the opposite. Any other label is replaced.
        if sample.label != holds and (vouched or not sample.question) and not sample.has_external_question:
            vars(sample).update(intent)
            detach_questions([sample])
        _mark_active(hypothesis, sample, user)
    written = [
        Sample(text=text, origin=Origin.PERSON, written_by=str(user or ""), **intent) for text in texts
    ]
    if not (added := [*store_samples(hypothesis, written, user), *restored]):
        raise InputError("This hypothesis already has those samples.")
    record_change([hypothesis.pk], user, "wrote samples", after=str(len(added)))
    return added


def add_real_samples(hypothesis: Hypothesis, questions: Iterable[Question], *, source: str) -> list[Sample]:
    """Add and return a sample for each `holds` question from another app. Later verdicts count too."""
    samples = [
        Sample(
            text=question.subject["text"],
            kind=Sample.Kind.REAL,
            origin=Origin.REAL,
            source=source,
            question=question,
        )
        for question in questions
        if question.kind == Kind.HOLDS and not question.erased_at
    ]
    return add_samples(hypothesis, samples)


@transaction.atomic
def add_near_misses(parent: Sample, texts: Iterable[str], *, written_by: str) -> list[Sample]:
    """Send edits of `parent` to voting, unless it is private, or was discarded or deleted meanwhile."""
    hypothesis = lock_hypothesis(parent.hypothesis_id)
    if not hypothesis.samples.filter_active().exclude_private().filter(pk=parent.pk).exists():
        return []
    samples = [
        _derive_sample(parent, text, Sample.Kind.NEAR_MISS, Origin.MODEL, written_by) for text in texts
    ]
    return add_samples(hypothesis, samples)


@transaction.atomic
def edit_sample(sample: Sample, text: str, user: User | None) -> Sample:
    """Discard `sample` and return its replacement: a new one in voting, or a restored one with `text`."""
    hypothesis = lock_hypothesis(sample.hypothesis_id)
    if (text := clean_sample(text)) == sample.text:
        return sample
    if not hypothesis.samples.filter_active().filter(pk=sample.pk).exists():
        edit = hypothesis.samples.filter_active().filter(parent=sample.pk, origin=Origin.PERSON).last()
        change = f"changed this sample to “{edit}”" if edit else "discarded this sample"
        raise InputError(f"Someone has {change} since you opened it. Nothing was saved.")
    if not hypothesis.samples.exclude_private().filter(pk=sample.pk).exists():
        raise InputError(
            "This text is from a data set whose campaign no admin has approved, and an edit would show it "
            "to voters. You can discard it."
        )
    if replacement := hypothesis.samples.filter_discarded().filter(text=text).first():
        _mark_active(_lock_active_hypothesis(hypothesis.pk), replacement, user)
    else:
        kind = Sample.Kind.POSITIVE if sample.kind == Sample.Kind.REAL else sample.kind
        replacement = _derive_sample(sample, text, kind, Origin.PERSON, str(user or ""))
        if not add_samples(hypothesis, [replacement], user):
            raise InputError("This hypothesis already has that sample.")
    _mark_discarded(sample)
    record_change([hypothesis.pk], user, "edited a sample")
    return replacement


@transaction.atomic
def discard_sample(sample: Sample, user: User | None) -> None:
    """Exclude `sample` from voting, training and exports. Its votes and their pay are kept."""
    lock_hypothesis(sample.hypothesis_id)
    if _mark_discarded(sample):
        record_change([sample.hypothesis_id], user, "discarded a sample")


@transaction.atomic
def restore_sample(sample: Sample, user: User | None) -> None:
    """Undo `discard_sample`: its label or its votes count again. A sample in use is left unchanged."""
    hypothesis = _lock_active_hypothesis(sample.hypothesis_id)
    if discarded := hypothesis.samples.filter_discarded().filter(pk=sample.pk).first():
        _mark_active(hypothesis, discarded, user)
        record_change([hypothesis.pk], user, "restored a sample")


@transaction.atomic
def delete_samples(samples: QuerySet[Sample], user: User | None, history_entry: str) -> int:
    """Delete `samples` and their descendants, erase the pool's questions about them, and return how many."""
    hypotheses = lock_hypotheses(Hypothesis.objects.filter(pk__in=samples.values("hypothesis")))
    sample_ids = set(level_ids := list(samples.values_list("pk", flat=True)))
    while level_ids := list(Sample.objects.filter(parent__in=level_ids).values_list("pk", flat=True)):
        sample_ids.update(level_ids)
    deleted = Sample.objects.filter(pk__in=sample_ids)
    samples_deleting.send(Sample, samples=deleted)
    erase_question_texts(deleted.filter_own_questions().values_list("question", flat=True))
    deleted.delete()
    record_change([hypothesis.pk for hypothesis in hypotheses], user, history_entry)
    return len(sample_ids)


@transaction.atomic
def erase_source(source: str) -> int:
    """Delete the samples of the data set `source` and their descendants, and return how many."""
    if not source:
        raise ValueError("Parameter 'source' must not be empty: that would match most samples.")
    samples = Sample.objects.filter(source=source, imported=False)
    question_ids = list(samples.exclude(question=None).values_list("question", flat=True))
    sample_count = delete_samples(samples, None, "lost the samples of a deleted data set")
    erase_question_texts(question_ids)
    return sample_count


def _lock_active_hypothesis(hypothesis_id: int) -> Hypothesis:
    if (hypothesis := lock_hypothesis(hypothesis_id)).retired_at:
        raise InputError(f"“{hypothesis}” is retired. Restore it before you add samples.")
    return hypothesis


def _is_question_needed(sample: Sample) -> bool:
    return sample.given_label is None and sample.question_id is None


def _derive_sample(parent: Sample, text: str, kind: str, origin: str, written_by: str) -> Sample:
    # With the parent's source, the copy is erased with its data set and is never borrowed as a negative.
    return Sample(
        text=text,
        kind=kind,
        origin=origin,
        written_by=written_by,
        source=parent.source,
        imported=parent.imported,
        parent=parent,
    )


def _mark_discarded(sample: Sample) -> bool:
    row = Sample.objects.filter(pk=sample.pk)
    withdraw_sample_questions(row)
    return bool(row.filter(retired_at=None).update(retired_at=timezone.now()))


def _mark_active(hypothesis: Hypothesis, sample: Sample, user: User | None) -> None:
    question = sample.question
    if question and sample.has_external_question:
        if question.hold == Question.Hold.DISCARDED:
            raise InputError(
                f"Question {question.pk} was discarded in the review. Return it to voting there."
            )
    elif _is_question_needed(sample) or (question and not _is_reusable(question, hypothesis)):
        create_sample_questions(hypothesis, [sample], None if question else user)
    sample.retired_at = None
    sample.save()
    restore_sample_questions(Sample.objects.filter(pk=sample.pk))


def _is_reusable(question: Question, hypothesis: Hypothesis) -> bool:
    """Return whether `question` has, or can still get, a verdict on the present wording of `hypothesis`."""
    can_be_decided = bool(question.verdict) or question.campaign.status != Campaign.Status.CLOSED
    has_same_wording = normalize_hypothesis(question.topic) == hypothesis.text
    return question.hold != Question.Hold.DISCARDED and has_same_wording and can_be_decided
