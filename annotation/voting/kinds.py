"""The kinds of question, and how each is presented on every channel."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum


class Kind(StrEnum):
    HOLDS = "holds"
    PAIR = "pair"
    SIMILARITY = "similarity"
    PREFERENCE = "preference"
    RATING = "rating"


@dataclass(frozen=True)
class QuestionTemplate:
    prompt: str
    fields: dict[str, str]
    """The label of each text in the subject. The first is the topic, by which agreement is reported."""
    choices: dict[str, str]
    is_ordinal: bool
    guide: str
    """An example for voters, shown if the question has no guideline."""


KINDS: dict[str, QuestionTemplate] = {
    Kind.HOLDS: QuestionTemplate(
        prompt="Does the text fit the description?",
        fields={"hypothesis": "Description", "text": "Text"},
        choices={"yes": "Yes", "no": "No"},
        is_ordinal=False,
        guide="Judge only what the text says. For “is about sports”, “The keeper saved a late penalty” is "
        "a yes, and “I ran out of milk” is a no.",
    ),
    Kind.PAIR: QuestionTemplate(
        prompt="Which text fits the description better?",
        fields={"hypothesis": "Description", "first": "First text", "second": "Second text"},
        choices={"first": "The first", "tie": "No difference", "second": "The second"},
        is_ordinal=True,
        guide="For “is polite”, “Could you close the door?” fits better than “Door. Now.” If both fit "
        "as well, or as badly, there is no difference.",
    ),
    Kind.SIMILARITY: QuestionTemplate(
        prompt="How close is the description to the reference?",
        fields={"reference": "Reference", "description": "Description"},
        choices={
            "A": "Mostly the same meaning",
            "B": "Close but different",
            "C": "Correlated, but another meaning",
            "D": "Unrelated",
        },
        is_ordinal=True,
        guide="Beside “is about cooking”, “is about preparing food” means the same, “is about baking” is "
        "close, “mentions a kitchen” is correlated, and “is a question” is unrelated.",
    ),
    Kind.PREFERENCE: QuestionTemplate(
        prompt="Which explanation is better?",
        fields={
            "criterion": "Judge by",
            "statement": "Statement",
            "first": "First explanation",
            "second": "Second explanation",
        },
        choices={"first": "The first", "tie": "No difference", "second": "The second"},
        is_ordinal=True,
        guide="For “She drank a glass of sand”, “Sand is not a liquid” is better than “She cannot drink "
        "a glass of sand”, which only repeats the statement.",
    ),
    Kind.RATING: QuestionTemplate(
        prompt="How do you rate the text?",
        fields={"criterion": "Judge by", "statement": "Statement", "text": "Text to rate"},
        choices={"1": "Poor", "2": "Fair", "3": "Good"},
        is_ordinal=True,
        guide="Rate the text on the one point that is named. Judged by grammar, “Cats can fly” is good, "
        "though it is false.",
    ),
}


@dataclass(frozen=True)
class LabelledText:
    label: str
    text: str


@dataclass(frozen=True)
class Option:
    value: str
    label: str
    key: str
    """The keyboard shortcut."""


@dataclass(frozen=True)
class Presentation:
    prompt: str
    guide: str
    parts: list[LabelledText]
    options: list[Option]


def build_presentation(kind: str, subject: Mapping[str, str], choices: Sequence[str]) -> Presentation:
    """Return the parts of a question that a voter may see. It never includes answers or votes."""
    template = KINDS[kind]
    return Presentation(
        prompt=template.prompt,
        guide=template.guide,
        parts=[
            LabelledText(label, subject[field])
            for field, label in template.fields.items()
            if subject.get(field)
        ],
        options=[
            Option(value, get_choice_label(kind, value), {"yes": "y", "no": "n"}.get(value, str(number)))
            for number, value in enumerate(choices, start=1)
        ],
    )


def get_choice_label(kind: str, value: str) -> str:
    """Return the display label of a choice. A custom choice is its own label, capitalized."""
    return KINDS[kind].choices.get(value, value.capitalize())
