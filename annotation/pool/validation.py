"""Validates and normalizes input. Each `clean_` function raises `InputError` for an invalid value."""

import unicodedata
from collections.abc import Callable, Iterable

from django.utils.text import Truncator

from inference.errors import InputError
from inference.generation.wording import normalize_wording
from inference.text import sanitize_text

MAX_HYPOTHESIS_LENGTH = 300
MAX_SAMPLE_LENGTH = 20_000
MAX_WORD_LENGTH = 50
MAX_WORD_COUNT = 100
DEFAULT_SAMPLE_COUNT = 15
MAX_SAMPLE_COUNT = 100


def normalize_hypothesis(text: str) -> str:
    """Return the wording as the pool stores it, without validating it."""
    return normalize_wording(unicodedata.normalize("NFC", text))


def clean_hypothesis(text: str, name: str = "The hypothesis") -> str:
    text = normalize_hypothesis(_clean_text(text, name, MAX_HYPOTHESIS_LENGTH))
    if not any(character.isalpha() for character in text):
        raise InputError(f'{name} needs some words, such as "is about sports".')
    return text


def clean_contrast(contrast: str, hypothesis: str) -> str:
    contrast = clean_hypothesis(contrast, "The contrast") if contrast.strip() else ""
    if contrast.lower() == hypothesis.lower():
        raise InputError("The contrast must differ from the hypothesis.")
    return contrast


def clean_sample(text: str) -> str:
    if not (text := _clean_text(text, "A sample", MAX_SAMPLE_LENGTH)):
        raise InputError("A sample cannot be empty.")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def clean_words(words: Iterable[str], name: str) -> list[str]:
    """Return distinct lower-case tags or forbidden words. An item of `words` may be comma-separated."""
    parts = (" ".join(part.lower().split()) for word in words for part in word.split(","))
    cleaned = list(
        dict.fromkeys(_clean_text(part, f"One of the {name}", MAX_WORD_LENGTH) for part in parts if part)
    )
    if len(cleaned) > MAX_WORD_COUNT:
        raise InputError(f"There are {len(cleaned)} {name}, and the limit is {MAX_WORD_COUNT}.")
    return cleaned


def parse_lines[Item](text: str, parse_line: Callable[[str], Item]) -> list[Item]:
    """Return `parse_line` of each non-blank line of `text`. Its `InputError` is made to name the line."""
    items = []
    for line_number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            try:
                items.append(parse_line(line))
            except InputError as error:
                excerpt = Truncator(line.strip()).chars(40)
                raise InputError(f"Line {line_number:,} (“{excerpt}”): {error}") from error
    return items


def _clean_text(text: str, name: str, limit: int) -> str:
    # macOS and Windows compose accents differently, and a repeated import must match the stored texts.
    text = unicodedata.normalize("NFC", text.strip())
    if len(text) > limit:
        raise InputError(f"{name} has {len(text):,} characters, and the limit is {limit:,}.")
    return sanitize_text(text, name)
