import pytest

from inference.text import find_words, get_lemma, get_stem, is_negation, join_words, tokenize_words


def test_words_are_normalized_and_unspaced_scripts_are_split():
    words = tokenize_words("Don’t ＳＴＯＰ, 東京!")
    assert words == ("don't", "stop", "東", "京")
    assert join_words(words) == "don't stop 東京"


def test_found_words_keep_their_spelling_and_whole_numbers():
    assert [match[0] for match in find_words("It’s 1,000.5kg,or 2.")] == ["It’s", "1,000.5kg", "or", "2"]


@pytest.mark.parametrize(("word", "expected"), [("won't", True), ("didnt", True), ("knot", False)])
def test_negation_is_recognized_with_or_without_an_apostrophe(word, expected):
    assert is_negation(word) == expected


def test_inflections_share_a_stem():
    assert {get_stem(word) for word in ("bake", "bakes", "baked", "baking")} == {"bak"}


def test_lemma_follows_the_order_of_parts_of_speech():
    assert (get_lemma("leaves"), get_lemma("building", ("NOUN", "VERB"))) == ("leave", "building")
