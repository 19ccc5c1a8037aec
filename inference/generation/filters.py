"""Rule-based filters that reject a generated sample before it is voted on. None needs a model."""

import re
from collections.abc import Iterable

from inference.generation.forbidden_words import has_forbidden_word
from inference.text import tokenize_words

# Comments on the task, labels copied from the prompt, and placeholders.
META_TEXT = re.compile(
    r"^(sure|certainly|of course)[,!.] here"
    r"|^here('s| is| are) (an?|the|some) (\w+ )?(example|text|sentence|sample)"
    r"|\b(this|the) (text|sentence|sample|hypothesis) (is|uses|contains|expresses|mentions|that)\b"
    r"|\bas an ai\b|^(text|form|subject|example)\s*:|\[[^\]]*(name|insert|date|your)[^\]]*\]|<\|",
    re.IGNORECASE,
)
NEAR_DUPLICATE_JACCARD = 0.7


def clean_completion(completion: str, *, finished: bool = True) -> str:
    """Return `completion` without enclosing quotes. If it is not `finished`, keep only whole sentences."""
    text = " ".join(completion.split())
    if quoted := re.fullmatch(r'["“]([^"“”]*)["”]' + ("" if finished else "?"), text):
        text = quoted[1].strip()
    if finished:
        return text
    sentences = re.match(r".*\b(?!(?:Mr|Mrs|Ms|Dr|St)\.)\w\w+[.!?](?= [A-Z]|$)", text)
    return sentences[0] if sentences else ""


def get_rejection_reason(text: str, hypothesis: str, forbidden_words: tuple[str, ...]) -> str | None:
    """Return why `text` is not a valid sample of `hypothesis`, or None if it is."""
    words = tokenize_words(text)
    if len(words) < 2 or not text.isprintable() or "\ufffd" in text or text[-1] in ",:;-(":
        return "broken"
    if text.count('"') % 2 or META_TEXT.search(text) or _has_repetition(words):
        return "broken"
    if len(hypothesis.split()) > 2 and hypothesis.casefold() in text.casefold():
        return "echoes the hypothesis"
    if has_forbidden_word(text, forbidden_words):
        return "forbidden word"
    return None


def is_near_duplicate(text: str, others: Iterable[str]) -> bool:
    """Return whether the word set of `text` has a high Jaccard similarity to that of any of `others`."""
    words = set(tokenize_words(text))
    return any(
        len(words & other_words) >= NEAR_DUPLICATE_JACCARD * len(words | other_words)
        for other_words in (set(tokenize_words(other)) for other in others)
    )


def _has_repetition(words: tuple[str, ...]) -> bool:
    four_grams = list(zip(words, words[1:], words[2:], words[3:], strict=False))
    return len(four_grams) - len(set(four_grams)) >= 2
