import pytest

from inference.generation.filters import clean_completion, get_rejection_reason, is_near_duplicate


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The striker scored twice before half time.", None),
        ("", "broken"),
        ("Here is an example text about goals", "broken"),
        ("Dear [Name], the match is off.", "broken"),
        ("The things that you need are:", "broken"),
        ('He said "never again.', "broken"),
        ("we won the cup and we won the cup and we won the cup", "broken"),
        ("My story is about ball games.", "echoes the hypothesis"),
        ("I follow all SPORTS.", "forbidden word"),
    ],
)
def test_rejection_reason_is_returned(text, expected):
    assert get_rejection_reason(text, "is about ball games", ("sport",)) == expected


def test_truncated_completion_keeps_only_its_whole_sentences():
    assert clean_completion(' "We lost. Then Dr. Okafor said that', finished=False) == "We lost."
    assert clean_completion("We lost because of the", finished=False) == ""
    assert clean_completion(' "We  lost" ') == "We lost"


def test_similar_word_sets_are_near_duplicates():
    assert is_near_duplicate("The cat sat on the old mat!", ["A dog barked.", "the cat sat on the mat"])
    assert not is_near_duplicate("The cat ran up a tree.", ["the cat sat on the mat"])
