"""Adds, edits, tags and retires hypotheses. Each write creates a `Change` row."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation.accounts.models import User
from annotation.pool.models import Change, Hypothesis, Origin, Sample, VerifiedBy
from annotation.pool.selectors.hypotheses import find_hypothesis, is_frozen
from annotation.pool.services.counters import lock_hypotheses, lock_hypothesis, store_counters
from annotation.pool.services.questions import (
    create_sample_questions,
    restore_sample_questions,
    withdraw_sample_questions,
)
from annotation.pool.validation import clean_contrast, clean_hypothesis, clean_words
from annotation.voting.models import Question
from inference.errors import InputError
from inference.generation.wording import suggest_forbidden_words


@transaction.atomic
def add_hypothesis(
    text: str,
    user: User | None,
    *,
    contrast: str = "",
    forbidden_words: Iterable[str] | None = None,
    tags: Iterable[str] = (),
    origin: str = Origin.PERSON,
    written_by: str = "",
    source: str = "",
    is_case_sensitive: bool = False,
) -> Hypothesis:
    """Create and return a hypothesis. `forbidden_words` defaults to the suggested ones.

    Raises `InputError` if the pool holds `text`, in any letter case unless `is_case_sensitive`.
    """
    text = clean_hypothesis(text)
    if not is_case_sensitive and (existing := find_hypothesis(text)):
        raise _build_duplicate_error(existing)
    if forbidden_words is None:
        forbidden_words = suggest_forbidden_words(text)
    with _reject_duplicate(text):
        hypothesis = Hypothesis.objects.create(
            text=text,
            contrast=clean_contrast(contrast, text),
            forbidden_words=clean_words(forbidden_words, "forbidden words"),
            tags=clean_words(tags, "tags"),
            origin=origin,
            written_by=written_by or (str(user) if user and origin == Origin.PERSON else ""),
            source=source,
        )
    Change.objects.create(hypothesis=hypothesis, user=user, what="added")
    return hypothesis


def get_or_add_hypothesis(
    text: str, user: User | None, *, origin: str = Origin.MODEL, written_by: str = "", source: str = ""
) -> Hypothesis:
    """Return the hypothesis with exactly this wording, letter case included, to attach verdicts on it."""
    return Hypothesis.objects.filter(text=clean_hypothesis(text)).first() or add_hypothesis(
        text, user, origin=origin, written_by=written_by, source=source, is_case_sensitive=True
    )


@transaction.atomic
def edit_hypothesis(
    hypothesis: Hypothesis,
    user: User | None,
    *,
    text: str | None = None,
    contrast: str | None = None,
    forbidden_words: Iterable[str] | None = None,
    tags: Iterable[str] | None = None,
) -> Hypothesis:
    """Return the edited hypothesis, or its replacement.

    Wording that people have judged is frozen, letter case included, so a new `text` retires `hypothesis` and
    creates another. The `text` of a retired hypothesis restores that one as the replacement.
    """
    hypothesis = lock_hypothesis(hypothesis.pk)
    text = hypothesis.text if text is None else clean_hypothesis(text)
    values: dict[str, Any] = {
        "contrast": clean_contrast(hypothesis.contrast if contrast is None else contrast, text)
    }
    if forbidden_words is not None:
        values["forbidden_words"] = clean_words(forbidden_words, "forbidden words")
    if tags is not None:
        values["tags"] = clean_words(tags, "tags")
    if text != hypothesis.text:
        if hypothesis.retired_at:
            raise InputError("Restore this hypothesis before you reword it.")
        existing = find_hypothesis(text)
        if existing and existing.text == text and existing.retired_at:
            return _restore_earlier_wording(hypothesis, existing, user, values)
        if existing and (existing.text == text or text.lower() != hypothesis.text.lower()):
            raise _build_duplicate_error(existing)
        # Withdrawing first takes the campaigns' locks, so that no vote arrives after the check.
        withdraw_sample_questions(hypothesis.samples.all())
        if is_frozen(hypothesis.samples.all()):
            return _replace_hypothesis(hypothesis, user, text, values)
        _update_wording(hypothesis, user, text)
    Change.objects.bulk_create(set_values(hypothesis, user, values))
    hypothesis.save()
    store_counters([hypothesis.pk])
    hypothesis.refresh_from_db()
    return hypothesis


def set_values(hypothesis: Hypothesis, user: User | None, values: Mapping[str, Any]) -> list[Change]:
    """Set the fields that differ and return their history. The caller saves both."""
    changes = []
    for name, value in values.items():
        if (before := getattr(hypothesis, name)) != value:
            setattr(hypothesis, name, value)
            before, after = (item if isinstance(item, str) else ", ".join(item) for item in (before, value))
            what = f"changed the {name.replace('_', ' ')}"
            changes.append(Change(hypothesis=hypothesis, user=user, what=what, before=before, after=after))
    return changes


@transaction.atomic
def change_tags(
    hypotheses: QuerySet[Hypothesis],
    user: User | None,
    *,
    add: Sequence[str] = (),
    remove: Sequence[str] = (),
) -> int:
    """Add and remove tags, and return the number of changed hypotheses."""
    add, remove = clean_words(add, "tags"), clean_words(remove, "tags")
    if not add and not remove:
        raise InputError("Name at least one tag.")
    changes = []
    for hypothesis in lock_hypotheses(hypotheses):
        tags = clean_words([tag for tag in [*hypothesis.tags, *add] if tag not in remove], "tags")
        changes += set_values(hypothesis, user, {"tags": tags})
    Hypothesis.objects.bulk_update([change.hypothesis for change in changes], ["tags"], batch_size=500)
    return len(Change.objects.bulk_create(changes))


@transaction.atomic
def retire_hypotheses(hypotheses: QuerySet[Hypothesis], user: User | None) -> int:
    """Exclude `hypotheses` from voting, training and proposing. Return how many were active."""
    ids = [hypothesis.pk for hypothesis in lock_hypotheses(hypotheses.filter(retired_at=None))]
    Hypothesis.objects.filter(pk__in=ids).update(retired_at=timezone.now(), job=None, retries_remaining=0)
    # A reported question keeps its review hold, or restoring would show it to voters again.
    withdraw_sample_questions(
        Sample.objects.filter(hypothesis__in=ids).exclude(question__hold=Question.Hold.REVIEW)
    )
    return record_change(ids, user, "retired")


@transaction.atomic
def restore_hypotheses(hypotheses: QuerySet[Hypothesis], user: User | None) -> int:
    """Undo `retire_hypotheses`, and return how many were retired."""
    ids = [hypothesis.pk for hypothesis in lock_hypotheses(hypotheses.exclude(retired_at=None))]
    Hypothesis.objects.filter(pk__in=ids).update(retired_at=None)
    restore_sample_questions(Sample.objects.filter_active().filter(hypothesis__in=ids))
    return record_change(ids, user, "restored")


def record_change(hypothesis_ids: Sequence[int], user: User | None, what: str, after: str = "") -> int:
    """Finish a write: add `what` to each hypothesis's history and store its counters. Return their number."""
    Change.objects.bulk_create(
        Change(hypothesis_id=pk, user=user, what=what, after=after) for pk in hypothesis_ids
    )
    store_counters(hypothesis_ids)
    return len(hypothesis_ids)


def _replace_hypothesis(old: Hypothesis, user: User | None, text: str, values: dict[str, Any]) -> Hypothesis:
    values = {"forbidden_words": old.forbidden_words, "tags": old.tags} | values
    new = add_hypothesis(text, user, is_case_sensitive=True, **values)
    new.replaces, new.campaign = old, old.campaign
    new.save()
    retire_hypotheses(Hypothesis.objects.filter(pk=old.pk), user)
    return new


def _restore_earlier_wording(
    current: Hypothesis, earlier: Hypothesis, user: User | None, values: dict[str, Any]
) -> Hypothesis:
    lock_hypothesis(earlier.pk)
    retire_hypotheses(Hypothesis.objects.filter(pk=current.pk), user)
    restore_hypotheses(Hypothesis.objects.filter(pk=earlier.pk), user)
    Hypothesis.objects.filter(pk=earlier.pk).update(replaces=current)
    Hypothesis.objects.filter(pk=current.pk, replaces=earlier).update(replaces=None)
    return edit_hypothesis(earlier, user, **values)


def _update_wording(hypothesis: Hypothesis, user: User | None, text: str) -> None:
    Change.objects.bulk_create(set_values(hypothesis, user, {"text": text}))
    hypothesis.origin, hypothesis.written_by = Origin.PERSON, str(user or "")
    with _reject_duplicate(text):
        hypothesis.save()
    Sample.objects.filter(parent__hypothesis=hypothesis, parent__given_by=VerifiedBy.INFERRED).update(
        parent=None
    )
    hypothesis.samples.filter(given_by=VerifiedBy.INFERRED).delete()
    samples = list(hypothesis.samples.filter_active().select_related("question"))
    for sample in samples:
        sample.verifier_score = None
    create_sample_questions(hypothesis, samples)
    Sample.objects.bulk_update(samples, ["question", "verifier_score"], batch_size=500)


@contextmanager
def _reject_duplicate(text: str) -> Iterator[None]:
    try:
        with transaction.atomic():
            yield
    except IntegrityError:
        raise _build_duplicate_error(Hypothesis.objects.get(text=text)) from None


def _build_duplicate_error(existing: Hypothesis) -> InputError:
    suffix = ", retired. Restore it to use it again" if existing.retired_at else ""
    return InputError(f"The pool already holds “{existing}”{suffix}.")


def rename_writer(name: str, new_name: str, **_: object) -> None:
    """Replace the name of an erased worker in the provenance of hypotheses and samples."""
    for model in (Hypothesis, Sample):
        model.objects.filter(origin=Origin.PERSON, written_by=name).update(written_by=new_name)
