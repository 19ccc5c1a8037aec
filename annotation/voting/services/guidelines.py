"""Creates, revises and erases the versioned guidelines that voters see beside a question."""

from collections.abc import Iterable, Sequence

from django.db import transaction

from annotation.accounts.models import User
from annotation.voting.models import Guideline, GuidelineVersion, Question
from inference.errors import InputError
from inference.text import sanitize_text

MAX_DEFINITION_LENGTH = 5000

MAX_EXAMPLE_COUNT = 20

MAX_EXAMPLE_LENGTH = 2000


def validate_guideline(definition: str, yes_examples: Sequence[str], no_examples: Sequence[str]) -> None:
    """Raise InputError if the content exceeds a limit or contains a NUL byte."""
    if len(definition) > MAX_DEFINITION_LENGTH:
        raise InputError(
            f"The definition has {len(definition):,} characters; the limit is {MAX_DEFINITION_LENGTH:,}."
        )
    for answer, examples in (("yes", yes_examples), ("no", no_examples)):
        if len(examples) > MAX_EXAMPLE_COUNT:
            raise InputError(
                f"There are {len(examples):,} “{answer}” examples; the limit is {MAX_EXAMPLE_COUNT}."
            )
        if (length := max(map(len, examples), default=0)) > MAX_EXAMPLE_LENGTH:
            raise InputError(
                f"A “{answer}” example has {length:,} characters; the limit is {MAX_EXAMPLE_LENGTH:,}."
            )
    for text in (definition, *yes_examples, *no_examples):
        _clean_text(text)


def _clean_text(text: str) -> str:
    return sanitize_text(text, "The guideline").strip()


@transaction.atomic
def create_guideline(
    definition: str = "",
    yes_examples: Sequence[str] = (),
    no_examples: Sequence[str] = (),
    *,
    author: User | None = None,
) -> Guideline:
    """Create a guideline with its first version."""
    guideline = Guideline.objects.create()
    revise_guideline(guideline, definition, yes_examples, no_examples, author=author)
    return guideline


@transaction.atomic
def revise_guideline(
    guideline: Guideline,
    definition: str,
    yes_examples: Sequence[str],
    no_examples: Sequence[str],
    *,
    author: User | None = None,
) -> GuidelineVersion:
    """Add a version and return it, or return the current version if the content is unchanged."""
    validate_guideline(definition, yes_examples, no_examples)
    content = {
        "definition": _clean_text(definition),
        "yes_examples": [_clean_text(example) for example in yes_examples if example.strip()],
        "no_examples": [_clean_text(example) for example in no_examples if example.strip()],
    }
    Guideline.objects.select_for_update(no_key=True).get(pk=guideline.pk)
    current = guideline.versions.order_by("number").last()
    if current and all(getattr(current, name) == value for name, value in content.items()):
        return current
    return guideline.versions.create(
        number=current.number + 1 if current else 1, created_by=author, **content
    )


def erase_guidelines(guideline_ids: Iterable[int]) -> None:
    """Blank every version, since examples may quote a data set. Votes keep their version numbers."""
    versions = GuidelineVersion.objects.filter(guideline__in=list(guideline_ids))
    versions.update(definition="", yes_examples=[], no_examples=[])


def copy_guideline_from_topic(gold_question: Question) -> None:
    """Give `gold_question` the guideline of its topic, if any, so that it looks like the other questions."""
    questions = Question.objects.filter(
        campaign=gold_question.campaign_id, topic=gold_question.topic
    ).exclude(guideline=None)
    gold_question.guideline_id = questions.values_list("guideline", flat=True).first()
    gold_question.save(update_fields=["guideline"])
