"""Word-level comparison of sentences: content words, similarity, conflicts and highlighted spans."""

from collections import Counter
from collections.abc import Collection, Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from inference.text import find_words, get_stem, is_negation, normalize_characters

# Function words, and the words that only call something false.
_STOP_WORD_TEXT = """
    a an the this that these those some any all i me my we us our you your he him his she her it its they
    them their is are was were be been being am do does did has have had can could will would shall should
    may might must to of in on at by for with from into as and or but so because if than then there very
    really just also usually normally generally typically able unable possible impossible true false
    statement sentence sense people person someone anyone one thing something
"""
STOP_WORDS = frozenset(_STOP_WORD_TEXT.split())


class Span(NamedTuple):
    text: str
    is_marked: bool


def extract_words(text: str) -> list[str]:
    return [normalize_characters(match[0]) for match in find_words(text)]


def extract_content_words(text: str) -> list[str]:
    return [
        word
        for word in extract_words(text)
        if word.removesuffix("'s") not in STOP_WORDS and not is_negation(word)
    ]


def extract_stems(text: str) -> list[str]:
    return [get_stem(word) for word in extract_content_words(text)]


def has_added_negation(original: str, changed: str) -> bool:
    """Return whether `changed` has more negations than `original`, or prefixes a word with "un"."""
    before, after = extract_words(original), extract_words(changed)
    opposites = {f"un{word}" for word in before}.difference(before)
    return sum(map(is_negation, after)) > sum(map(is_negation, before)) or not opposites.isdisjoint(after)


def compute_similarity(first: str, second: str) -> float:
    """Return the fraction of words, from 0 to 1, that two sentences have in common and in order."""
    return SequenceMatcher(None, extract_words(first), extract_words(second), autojunk=False).ratio()


def _find_changed_positions(text: str, other: str) -> set[int]:
    """Return the positions of the words of `text` that `other` deleted, replaced or moved."""
    stems, other_stems = ([get_stem(word) for word in extract_words(sentence)] for sentence in (text, other))
    blocks = SequenceMatcher(None, stems, other_stems, autojunk=False).get_matching_blocks()
    return set(range(len(stems))) - {block.a + i for block in blocks for i in range(block.size)}


def find_conflict_words(statement: str, instantiations: Sequence[str]) -> list[str]:
    """Return the words of `statement` that `instantiations` changed most. Smaller edits weigh more."""
    words, content = extract_words(statement), set(extract_content_words(statement))
    votes: Counter[str] = Counter()
    for instantiation in instantiations:
        changed = {words[position] for position in _find_changed_positions(statement, instantiation)}
        changed = changed & content or changed
        votes.update(dict.fromkeys(changed, 60 // max(len(changed), 1)))
    max_votes = max(votes.values(), default=0)
    return [word for word in dict.fromkeys(words) if votes[word] > 0.6 * max_votes]


def mark_words(text: str, words: Collection[str]) -> list[Span]:
    """Split `text` into spans, and mark those that consist of the normalized `words`."""
    return _split_spans(
        text, {position for position, word in enumerate(extract_words(text)) if word in words}
    )


def mark_changes(text: str, original: str) -> list[Span]:
    """Split `text` into spans, and mark those that differ from `original`."""
    return _split_spans(text, _find_changed_positions(text, original))


def format_sentence(text: str) -> str:
    """Return `text` in the case and punctuation of the demonstrations, which a small model needs."""
    text = text.strip()
    text = text.capitalize() if text.isupper() else text[:1].upper() + text[1:]
    return f"{text}." if text[-1:].isalnum() else text


def _split_spans(text: str, positions: Collection[int]) -> list[Span]:
    spans: list[Span] = []
    end = 0
    for position, match in enumerate(find_words(text)):
        if position in positions:
            if position - 1 in positions:
                spans[-1] = Span(spans[-1].text + text[end : match.end()], True)
            else:
                spans += [Span(text[end : match.start()], False), Span(match[0], True)]
            end = match.end()
    return [span for span in [*spans, Span(text[end:], False)] if span.text]
