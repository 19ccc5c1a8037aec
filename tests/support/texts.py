"""Small groups of texts, written by a model for these tests."""

from itertools import product

TIME_PHRASES = [
    "on Monday.",
    "this morning.",
    "last week.",
    "in the end.",
    "again.",
    "at noon.",
    "today.",
    "at last.",
]


def _combine_phrases(*parts):
    return [" ".join(phrases) for phrases in product(*parts)]


SPORTS = _combine_phrases(
    ["The striker scored twice", "Our goalkeeper saved a penalty", "The tennis champion won the final",
     "The sprinter broke the record", "Their coach praised the team", "The referee stopped the match"],
    TIME_PHRASES,
)  # fmt: skip
COOKING = _combine_phrases(
    ["The chef roasted a chicken", "Our baker kneaded the dough", "The cook stirred the onion soup",
     "The waiter served hot pasta", "Their mother baked an apple pie", "The caterer grilled some fish"],
    TIME_PHRASES,
)  # fmt: skip
