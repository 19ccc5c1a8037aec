"""The few-shot prompts for samples. Each names another form and subject, so that the samples vary."""

import random
import re
from collections.abc import Sequence

from inference.generation.starter import load_starter_examples
from inference.runtime import Chat

SYSTEM_PROMPT = "You write realistic example texts. Reply with the text alone."
PERSONAL_FORMS = (
    "a short text message",
    "a social media post",
    "a line of conversation",
    "a comment on a forum",
    "two sentences from an email",
    "a short sentence",
    "one long sentence",
)
ALL_FORMS = (
    *PERSONAL_FORMS,
    "a sentence from an article",
    "a sentence from a story",
    "a sentence from a diary",
)
FORMS = {
    "surface": ALL_FORMS,
    "grammar": ALL_FORMS,
    "topic": ALL_FORMS,
    # A hypothesis about style sets the register itself.
    "style": ("a short text", "a short sentence", "one sentence", "two short sentences"),
    # An article or a story tends to report an intent or a feeling instead of expressing it.
    "intent": PERSONAL_FORMS,
    "stance": PERSONAL_FORMS,
    "emotion": PERSONAL_FORMS,
}
SUBJECTS = (
    "work", "family", "food", "travel", "school", "money", "health", "sport", "music", "films", "weather",
    "shopping", "a pet", "neighbours", "a phone", "a car", "the city", "a garden", "a holiday", "a book",
    "a cafe", "the council", "science", "a friend", "a house", "a train", "a game", "clothes", "a party",
    "a company", "the news", "a doctor", "a computer", "the sea", "history", "a delivery",
)  # fmt: skip
SPECIFIES_LENGTH = re.compile(r"\b(short|long|brief|sentences?|words|fragment|headline|query)\b")


def build_few_shot_prompts(
    hypothesis: str,
    category: str,
    count: int,
    rng: random.Random,
    examples: Sequence[str] = (),
    *,
    is_conditioned: bool = True,
) -> list[Chat]:
    """Return few-shot prompts in which `examples` of this hypothesis follow the general ones."""
    briefs = sample_briefs(hypothesis, category, count, rng, is_conditioned=is_conditioned)
    return [_build_prompt(hypothesis, category, brief, examples) for brief in briefs]


def sample_briefs(
    hypothesis: str, category: str, count: int, rng: random.Random, *, is_conditioned: bool = True
) -> list[str]:
    """Return `count` combinations of a form and a subject, such as "a short sentence about work"."""
    forms = (
        ("a text",) if SPECIFIES_LENGTH.search(hypothesis) else FORMS[category if is_conditioned else "style"]
    )
    subjects = SUBJECTS if is_conditioned and category != "topic" else ("",)
    pairs = zip(_sample_evenly(forms, count, rng), _sample_evenly(subjects, count, rng), strict=True)
    return [_format_brief(form, subject) for form, subject in pairs]


def build_training_prompt(hypothesis: str, category: str, text: str) -> Chat:
    """Return the prompt to which `text`, an accepted sample, is the target reply in fine-tuning."""
    word_count = len(text.split())
    form = "a short text" if word_count < 10 else "a text" if word_count < 22 else "a long text"
    return _build_prompt(hypothesis, category, form)


def _build_prompt(hypothesis: str, category: str, brief: str, examples: Sequence[str] = ()) -> Chat:
    turns = [
        (_format_request(example.hypothesis, _format_brief(example.form, example.subject)), example.sample)
        for example in load_starter_examples(category)
    ]
    turns += [(_format_request(hypothesis, "a text"), text) for text in examples]
    return Chat(_format_request(hypothesis, brief), SYSTEM_PROMPT, turns)


def _format_brief(form: str, subject: str) -> str:
    return f"{form} about {subject}" if subject else form


def _format_request(hypothesis: str, brief: str) -> str:
    return f"Write {brief} that clearly {hypothesis}."


def _sample_evenly(choices: tuple[str, ...], count: int, rng: random.Random) -> list[str]:
    """Sample without replacement, and start again when `choices` is exhausted."""
    round_count = -(-count // len(choices))
    return [choice for _ in range(round_count) for choice in rng.sample(choices, len(choices))][:count]
