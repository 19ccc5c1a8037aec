"""Text normalization: invalid characters, word and sentence tokenization, stems, lemmas and negations."""

import unicodedata
from collections.abc import Iterable
from functools import lru_cache

import regex

from inference.errors import InputError

VERB_NEGATIONS = (
    "not", "never", "cannot", "can't", "don't", "doesn't", "didn't", "isn't", "aren't", "wasn't",
)  # fmt: skip
# Contractions are listed as typed without the apostrophe. With it, the suffix "n't" identifies them.
NEGATION_WORDS = frozenset(
    {"no", "none", "nothing", "nobody", "nowhere", "neither", "nor", "wont"}
    | {word.replace("'", "") for word in VERB_NEGATIONS}
)

_INVALID_CHARACTER = regex.compile("[\0\ud800-\udfff]")
# These scripts have no spaces between words, so each of their characters is one token.
_UNSPACED_SCRIPTS = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_LETTER = rf"[^\W{_UNSPACED_SCRIPTS}]"
_WORD = regex.compile(rf"[{_UNSPACED_SCRIPTS}]|{_LETTER}+(?:['’]{_LETTER}+)*")
_NUMBER_OR_WORD = regex.compile(rf"\d+(?:[.,]\d+)+{_LETTER}*|{_WORD.pattern}")
_SYMBOL = regex.compile(r"[^\w ]")
_EMOJI = regex.compile(r"\p{Extended_Pictographic}")
_SPACE_IN_UNSPACED_SCRIPT = regex.compile(rf"(?<=[{_UNSPACED_SCRIPTS}]) (?=[{_UNSPACED_SCRIPTS}])")
_SENTENCE_BOUNDARY = regex.compile(r"""(?<=[.!?]["')”]?)\s+|(?<=[。！？])|\n""")
_SUBJECT = regex.compile(r"(?i)^\s*(?:it|(?:the|this|each|every|a) (?:text|message|sentence|post|review))\s+")
_INFLECTIONAL_SUFFIX = regex.compile(r"(?<=\w\w\w)(?:'s|ing|ed|es|e|s)$")


def sanitize_text(text: str, name: str) -> str:
    """Return user input with each lone surrogate (a truncated emoji) replaced by U+FFFD.

    NUL indicates binary data or a wrong encoding, so it raises an InputError that starts with `name`.
    """
    if "\0" in text:
        raise InputError(f"{name} contains a NUL character, which is not valid in a text.")
    return replace_invalid_characters(text)


def replace_invalid_characters(text: str) -> str:
    """Replace NUL and lone surrogates by U+FFFD, in text that cannot be rejected, such as a log message."""
    try:
        text.encode()  # Much faster than a search.
    except UnicodeEncodeError:
        return _INVALID_CHARACTER.sub("\ufffd", text)
    return text.replace("\0", "\ufffd")


def normalize_characters(text: str) -> str:
    """Return `text` in NFKC and lower case, with ASCII apostrophes."""
    return unicodedata.normalize("NFKC", text).lower().replace("’", "'")


# Every exact rule tokenizes the same few thousand texts.
@lru_cache(maxsize=8192)
def tokenize_words(text: str) -> tuple[str, ...]:
    """Return the normalized words of `text`, for counting and matching."""
    return tuple(_WORD.findall(normalize_characters(text)))


def find_words(text: str) -> list[regex.Match[str]]:
    """Return a match for each word as written, for highlighting and editing. "1,000.5" is one word."""
    return list(_NUMBER_OR_WORD.finditer(text))


def join_words(words: Iterable[str]) -> str:
    """Join `words` with spaces, except between characters of a script that uses none."""
    return _SPACE_IN_UNSPACED_SCRIPT.sub("", " ".join(words))


def split_sentences(text: str) -> list[str]:
    return [sentence.strip() for sentence in _SENTENCE_BOUNDARY.split(text) if sentence.strip()]


def find_symbols(text: str) -> list[str]:
    """Return the characters that are neither letters, digits nor spaces: punctuation, signs and emoji."""
    return _SYMBOL.findall(text)


def find_emoji(text: str) -> list[str]:
    return [] if text.isascii() else _EMOJI.findall(text)


def strip_subject(hypothesis: str) -> str:
    """Return the predicate of `hypothesis`: "The text is rude" gives "is rude"."""
    return _SUBJECT.sub("", hypothesis)


def is_negation(word: str) -> bool:
    """Return whether the normalized English `word` is a negation."""
    return word in NEGATION_WORDS or word.endswith("n't")


def get_stem(word: str) -> str:
    """Strip one English inflectional suffix, so that "drinks" and "drinking" compare equal."""
    return _INFLECTIONAL_SUFFIX.sub("", word)


@lru_cache(maxsize=65_536)
def get_lemma(word: str, parts_of_speech: tuple[str, ...] = ("VERB", "NOUN")) -> str:
    """Return the lemma of the English `word` for the first of `parts_of_speech` that it has, else `word`."""
    import lemminflect  # Slow to import, and every process imports this module.

    lemmas = lemminflect.getAllLemmas(word)
    return str(next((lemmas[tag][0] for tag in parts_of_speech if tag in lemmas), word))
