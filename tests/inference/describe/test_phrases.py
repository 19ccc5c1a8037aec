import pytest

from inference.describe.phrases import extract_predicates


@pytest.mark.parametrize(
    ("written", "finished", "expected"),
    [
        (" is about  sports", True, ["is about sports"]),
        (
            "is about an earthquake in Chile",
            True,
            ["is about an earthquake in Chile", "is about an earthquake"],
        ),
        ("is a review of a film that is descr", False, ["is a review of a film", "is a review"]),
        ("is about pets such as cats and", False, ["is about pets"]),
        ('is about "gardening"', True, ["is about gardening"]),
        ("expresses a sense of hope", True, ["expresses hope"]),
        ("is about a situation involving theft", True, ["is about theft"]),
        ("is about work-related issues", True, ["is about work"]),
        ("is about a glowing hotel review", True, ["is a glowing hotel review"]),
        ("describes a comment made by some", False, []),
        ("describes an angry, rude", False, []),
        ("is about farms, which are", False, ["is about farms"]),
        ("is about the biology of ani", False, []),
        ("is about moving goods from one place to", False, ["is about moving goods"]),
        (
            "is about moving goods from here to another",
            True,
            ["is about moving goods from here to another", "is about moving goods"],
        ),
        ("is about rent or bills", True, ["is about rent or bills", "is about rent"]),
        ("is about a legal or moral duty", True, ["is about a legal or moral duty"]),
        ("is about an economic and social", False, []),
        ("describes an accident or event in a", False, ["describes an accident"]),
        ("expresses a weather report", True, ["is a weather report"]),
        ("expresses a low opinion", True, ["expresses a low opinion"]),
        ("is about the rise and fall of an", False, []),
        ("is about the", True, []),
        ("asks about the U", True, []),
        ("contains words", True, []),
        ("criticizes or questions the state", True, []),
        ("in the list is a question", True, []),
        ('uses the word "ter', True, []),
        ("is <b>bold</b>", True, []),
    ],
)
def test_only_whole_phrases_are_kept(written, finished, expected):
    assert extract_predicates(written, finished) == expected
