"""The verified pool, as training and other apps read it."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Q

from annotation.pool.models import Hypothesis, Origin, Sample, SampleQuerySet, VerifiedBy


@dataclass(frozen=True)
class VerifiedSample:
    id: int
    hypothesis_id: int
    hypothesis: str
    contrast: str
    category: str
    forbidden_words: tuple[str, ...]
    text: str
    holds: bool
    # Nobody voted on it. It may train a model, and must never evaluate one.
    inferred: bool
    is_real_text: bool
    kind: str
    source: str
    # One vote that agreed with a model decided it. Such a verdict must not evaluate a model either.
    is_model_assisted: bool


def get_verified_samples() -> SampleQuerySet:
    """Return the active, labelled samples of the active hypotheses."""
    labelled = Sample.objects.filter_active().annotate_labels()
    return labelled.filter(Q(label__isnull=False), hypothesis__retired_at=None)


def iter_verified_samples() -> Iterator[VerifiedSample]:
    """Yield `get_verified_samples` in id order, as the rows that training reads."""
    hypotheses = {
        hypothesis.pk: (
            hypothesis.text,
            hypothesis.contrast,
            hypothesis.category,
            tuple(hypothesis.forbidden_words),
        )
        for hypothesis in Hypothesis.objects.all()
    }
    fields = ("pk", "hypothesis", "text", "label", "verified_by", "origin", "imported", "kind", "source")
    rows = get_verified_samples().filter(hypothesis__in=hypotheses).order_by("pk").values_list(*fields)
    for pk, hypothesis, text, label, verified_by, origin, imported, kind, source in rows.iterator(5000):
        inferred = verified_by == VerifiedBy.INFERRED
        # An imported text is real unless its file names a person or a model as its origin.
        is_real = origin == Origin.REAL or (imported and origin == Origin.UNKNOWN)
        yield VerifiedSample(
            pk,
            hypothesis,
            *hypotheses[hypothesis],
            text,
            label,
            inferred,
            is_real,
            kind,
            source,
            verified_by == VerifiedBy.VOTE_AND_MODEL,
        )


def count_verdicts_since(since: datetime | None) -> int:
    """Return the number of samples that people decided or a file labelled after `since`, or ever for None."""
    samples = get_verified_samples().exclude(Q(verified_by=VerifiedBy.INFERRED))
    return (samples.filter(Q(decided_at__gt=since) | Q(created_at__gt=since)) if since else samples).count()


def list_positive_texts(hypothesis: Hypothesis, limit: int = 5) -> list[str]:
    samples = get_verified_samples().filter(Q(label=True), hypothesis=hypothesis).order_by("pk")
    return list(samples.values_list("text", flat=True)[:limit])
