import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.explain.instantiations import filter_candidates
from inference.explain.reasons import is_restatement
from inference.explain.results import Statement
from inference.explain.word_diff import extract_words, find_conflict_words, mark_changes, mark_words

ELEPHANT = Statement("John put an elephant into the fridge.")


def get_marked_texts(spans):
    return [span.text for span in spans if span.is_marked]


def test_the_conflict_is_what_most_instantiations_changed():
    instantiations = [
        "John put a turkey into the fridge.",
        "John put milk in the fridge.",
        "Ann saw an elephant.",
    ]
    assert find_conflict_words(ELEPHANT.text, instantiations) == ["elephant"]
    assert find_conflict_words(ELEPHANT.text, []) == []


def test_neighbouring_changes_are_marked_as_one():
    assert get_marked_texts(mark_changes("John put a cold turkey into the fridge!", ELEPHANT.text)) == [
        "a cold turkey"
    ]
    assert get_marked_texts(mark_words("An ELEPHANT, again", ["elephant"])) == ["ELEPHANT"]


@given(st.text(), st.text())
def test_marking_keeps_every_character(text, other):
    for spans in (mark_changes(text, other), mark_words(text, extract_words(other))):
        assert "".join(span.text for span in spans) == text


def test_duplicate_negated_and_unrelated_candidates_are_filtered():
    candidates = [
        "john puts the elephant in a fridge",
        "John didn't put a whale into the fridge.",
        "John put a turkey into the fridge.",
        "John put the turkey in the fridge!",
        "Water is wet.",
        "",
    ]
    assert filter_candidates(ELEPHANT, candidates) == ["John put a turkey into the fridge."]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("You cannot put elephants in a fridge.", True),
        ("It is impossible for John to put an elephant into the fridge", True),
        ("", True),
        ("An elephant is bigger than a fridge.", False),
    ],
)
def test_restatement_has_no_new_content_word(text, expected):
    assert is_restatement(ELEPHANT, text) == expected


def test_decimal_number_is_one_conflict_word():
    assert find_conflict_words("A week has 7.5 days.", ["A week has 7 days."]) == ["7.5"]
