"""Matches banned words and phrases in generated text."""

import re
from collections import defaultdict
from collections.abc import Collection
from functools import cached_property

# Thai, Japanese and Chinese put no spaces between words.
UNSPACED = "\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff"
# Case folding does not change this class, and would triple its compile time.
LETTER = f"(?-i:[^\\W_{UNSPACED}])"
# Equivalent to LETTER in an ASCII text, and far quicker to compile.
ASCII_LETTER = "(?-i:[A-Za-z0-9])"


def compile_banned_pattern(words: Collection[str], letter: str = LETTER) -> re.Pattern[str] | None:
    """Return a pattern that matches any of the words or phrases, whole and in any casing."""
    # Each occurrence of LETTER takes milliseconds to compile, so words share their boundary assertions.
    alternatives = defaultdict(list)
    for word in sorted({word.strip() for word in words} - {""}):
        before = f"(?<!{letter})" if re.match(LETTER, word[0]) else ""
        after = f"(?!{letter})" if re.match(LETTER, word[-1]) else ""
        alternatives[before, after].append(r"\s+".join(map(re.escape, word.split())))
    groups = [f"{before}(?:{'|'.join(group)}){after}" for (before, after), group in alternatives.items()]
    return re.compile("|".join(groups), re.IGNORECASE) if groups else None


class BannedWordFilter:
    """Checks a text that grows by one token at a time, without rescanning its start."""

    def __init__(self, words: Collection[str]) -> None:
        self._words, self._ascii_pattern = words, compile_banned_pattern(words, ASCII_LETTER)
        # Any amount of whitespace may separate the words of a phrase, so its length has no bound.
        self._has_phrases = any(len(word.split()) > 1 for word in words)
        # The margin covers the replacement characters of an incomplete UTF-8 sequence.
        self._lookback_length = max(map(len, words), default=0) + 4

    def has_match(self, text: str, checked_length: int) -> bool:
        """Return whether `text` has a banned word. Its first `checked_length` characters had none."""
        pattern = self._ascii_pattern if text.isascii() else self._unicode_pattern
        if pattern is None:
            return False
        start = 0 if self._has_phrases else min(checked_length, len(text)) - self._lookback_length
        return pattern.search(text, start) is not None

    @cached_property
    def _unicode_pattern(self) -> re.Pattern[str] | None:
        return compile_banned_pattern(self._words)
