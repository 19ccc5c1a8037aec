"""The inputs and results of an explanation. Nothing here loads a model."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any

from inference.errors import InputError
from inference.text import sanitize_text

MAX_SENTENCE_LENGTH = 500
MAX_INSTANTIATION_COUNT = 10
MAX_DEMONSTRATION_COUNT = 32


class Method(StrEnum):
    # Finds instantiations in context, and uses them only to choose among explanations written without them.
    RANKED = "ranked"
    IN_CONTEXT = "in-context"
    CGMH = "cgmh"
    NO_HINT = "no-hint"

    @classmethod
    def parse(cls, name: str) -> Method:
        """Return the method with this `name`, or raise `InputError`."""
        if name not in list(cls):
            raise InputError(f"Parameter 'method' must be one of {', '.join(cls)}, not {name!r}.")
        return cls(name)


class Outcome(StrEnum):
    EXPLAINED = "explained"
    NO_CONFLICT = "no_conflict"
    NOT_SUPPORTED = "not_supported"
    NO_REASON = "no_reason"


LOW_CONFIDENCE_OUTCOMES = (Outcome.NO_CONFLICT, Outcome.NOT_SUPPORTED)
FALLBACK_MESSAGES = {
    Outcome.NO_CONFLICT: "No conflict found.",
    Outcome.NOT_SUPPORTED: "No support found: the statement does not seem to hold.",
    Outcome.NO_REASON: "No reason found that does more than restate the statement.",
}


def format_confidence_warning(outcome: str, plausibility: float | None) -> str:
    """Return the warning to show beside a reason with this `outcome`, or "" if it needs none."""
    if outcome not in LOW_CONFIDENCE_OUTCOMES or plausibility is None:
        return ""
    assessment = "may hold" if outcome == Outcome.NO_CONFLICT else "may not hold"
    return f"The statement {assessment} (plausibility {plausibility:.0%}), so this reason may be invented."


def clean_sentence(text: object, name: str) -> str:
    """Return `text` with normalized whitespace. Raises `InputError`, which calls it `name`, if invalid."""
    if not isinstance(text, str):
        raise InputError(f"The {name} must be text, not {type(text).__name__}.")
    if len(text) > 20 * MAX_SENTENCE_LENGTH or len(text := " ".join(text.split())) > MAX_SENTENCE_LENGTH:
        raise InputError(
            f"The {name} is longer than {MAX_SENTENCE_LENGTH} characters. Give one or two sentences."
        )
    text = sanitize_text(text, f"The {name}")
    if not any(character.isalnum() for character in text):
        raise InputError(f"The {name} has no words.")
    return text


@dataclass(frozen=True)
class Statement:
    text: str
    premise: str = ""
    # Whether to explain why it is true.
    true: bool = False

    @classmethod
    def parse(cls, text: object, premise: object = "", true: bool = False) -> Statement:
        """Return a statement from user input, or raise `InputError`."""
        has_premise = premise.strip() if isinstance(premise, str) else premise is not None
        return cls(
            clean_sentence(text, "statement"), clean_sentence(premise, "premise") if has_premise else "", true
        )

    @property
    def kind(self) -> str:
        return ("true" if self.true else "false") + ("_with_premise" if self.premise else "")


def parse_statements(texts: Sequence[object], premises: Sequence[object], true: bool) -> list[Statement]:
    """Return a statement for each text and premise. An `InputError` names the index of an invalid one."""
    statements = []
    for index, (text, premise) in enumerate(zip(texts, premises, strict=True)):
        try:
            statements.append(Statement.parse(text, premise, true))
        except InputError as error:
            if len(texts) == 1:
                raise
            raise InputError(f"Statement at index {index}: {error}") from error
    return statements


@dataclass(frozen=True)
class Demonstration:
    statement: str
    instantiations: Sequence[str]
    explanation: str = ""
    premise: str = ""

    @classmethod
    def parse(
        cls, statement: object, correct: object, explanation: object = "", premise: object = ""
    ) -> Demonstration:
        """Return a demonstration from user input, or raise `InputError`."""
        parsed = Statement.parse(statement, premise)
        reason = clean_sentence(explanation, "explanation") if explanation else ""
        return cls(parsed.text, [clean_sentence(correct, "correct statement")], reason, parsed.premise)


@dataclass(frozen=True)
class Options:
    method: Method = Method.RANKED
    instantiations: int = 5
    seed: int = 0
    # These replace the built-in ones.
    demonstrations: Sequence[Demonstration] = ()

    def __post_init__(self) -> None:
        if (
            not isinstance(self.instantiations, int)
            or not 1 <= self.instantiations <= MAX_INSTANTIATION_COUNT
        ):
            raise InputError(
                f"Parameter 'instantiations' must be an integer from 1 to {MAX_INSTANTIATION_COUNT}, "
                f"not {self.instantiations!r}."
            )
        if not isinstance(self.seed, int):
            raise InputError(f"Parameter 'seed' must be an integer, not {self.seed!r}.")
        if (count := len(self.demonstrations)) > MAX_DEMONSTRATION_COUNT:
            raise InputError(f"There are {count} demonstrations, and the limit is {MAX_DEMONSTRATION_COUNT}.")


@dataclass(frozen=True)
class Explanation:
    statement: str
    premise: str
    true: bool
    outcome: Outcome
    # The best reason, whatever the outcome. If there is none, the outcome's entry in FALLBACK_MESSAGES.
    explanation: str
    instantiations: list[str]
    # The words of the statement that its instantiations most often changed.
    conflict: list[str]
    method: Method
    models: dict[str, str]
    # The probability that the statement holds. None in a result that an earlier version stored.
    plausibility: float | None = None

    @property
    def has_reason(self) -> bool:
        return self.explanation != FALLBACK_MESSAGES.get(self.outcome)

    @property
    def confidence_warning(self) -> str:
        """The warning to show beside the reason, or "" if it needs none or there is no reason."""
        return format_confidence_warning(self.outcome, self.plausibility) if self.has_reason else ""

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, value: Mapping[str, Any]) -> Explanation:
        return cls(**{**value, "outcome": Outcome(value["outcome"]), "method": Method(value["method"])})
