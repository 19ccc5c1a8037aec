"""Expands forbidden words to all their inflections, and finds them in a text."""

import re
from collections.abc import Iterable
from functools import lru_cache

import lemminflect


def expand_inflections(words: Iterable[str]) -> tuple[str, ...]:
    """Return every inflection of `words`, in lower case. A phrase is inflected at its last word."""
    forms = set()
    for phrase in words:
        head, space, last = phrase.lower().rpartition(" ")
        forms |= {head + space + form for form in _get_inflections(last)}
    return tuple(sorted(forms))


def has_forbidden_word(text: str, words: tuple[str, ...]) -> bool:
    """Return whether `text` contains any inflection of `words`, in any letter case."""
    return bool(words) and _compile_pattern(words).search(text) is not None


@lru_cache(maxsize=1024)
def _compile_pattern(words: tuple[str, ...]) -> re.Pattern[str]:
    # Only letters continue a word, so that "#school", "school's" and "school_2" all count.
    alternatives = "|".join(map(re.escape, expand_inflections(words)))
    return re.compile(rf"(?<![^\W\d_])(?:{alternatives})(?![^\W\d_])", re.IGNORECASE)


@lru_cache(maxsize=4096)
def _get_inflections(word: str) -> frozenset[str]:
    lemmas = {lemma for tag_lemmas in lemminflect.getAllLemmas(word).values() for lemma in tag_lemmas}
    if lemmas:
        tables = [lemminflect.getAllInflections(lemma) for lemma in lemmas]
    else:
        # Words that the dictionary lacks, such as "emojis", follow the regular rules.
        lemmas = {word, *lemminflect.getAllLemmasOOV(word, "NOUN").get("NOUN", ())}
        tables = [
            lemminflect.getAllInflectionsOOV(lemma, tag) for lemma in lemmas for tag in ("NOUN", "VERB")
        ]
    return frozenset(
        {word, *lemmas, *(form for table in tables for forms in table.values() for form in forms)}
    )
