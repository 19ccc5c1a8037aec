from django.db.models import Q, QuerySet, Value
from django.db.models.functions import Lower

from annotation.pool.models import Hypothesis, Sample, VerifiedBy
from annotation.pool.validation import clean_hypothesis


def is_frozen(samples: QuerySet[Sample]) -> bool:
    """Return whether any of `samples` has a vote or label, which freezes the wording of its hypothesis."""
    judged = Q(given_label__isnull=False) & ~Q(given_by=VerifiedBy.INFERRED) | Q(question__ruling__gt="")
    return samples.filter(judged | Q(question__votes__isnull=False) | Q(kind=Sample.Kind.REAL)).exists()


def find_hypothesis(text: str) -> Hypothesis | None:
    """Return the hypothesis with this wording, or else one that differs in letter case, active ones first."""
    text = clean_hypothesis(text)
    matches = Hypothesis.objects.alias(lowercase=Lower("text")).filter(lowercase=Lower(Value(text)))
    return min(matches, key=lambda match: (match.text != text, bool(match.retired_at)), default=None)


def list_brainstorm_examples(tag: str) -> list[str]:
    """Return the wordings of the active hypotheses, only of those with `tag` if it is not empty."""
    hypotheses = Hypothesis.objects.filter(retired_at=None, tags__contains=[tag] if tag else [])
    return list(hypotheses.values_list("text", flat=True))
