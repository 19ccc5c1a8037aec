import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.describe.groups import get_duplicate_key, split_by_score, split_groups
from inference.describe.options import Options
from inference.describe.rows import select_rows
from inference.errors import InputError

numbers = st.lists(st.integers(0, 30), min_size=4).filter(lambda values: len(set(values)) >= 4)


@given(numbers, numbers, st.integers(0, 9))
def test_deduplicated_copies_stay_in_one_half(in_a, in_b, seed):
    texts_a, texts_b = [f"text {n}" for n in in_a], [f"Text  {n}" for n in in_b]
    a, b, _ = split_groups(texts_a, texts_b, seed=seed, deduplicate=True)
    searched = set(map(get_duplicate_key, a.discovery + b.discovery))
    assert searched.isdisjoint(map(get_duplicate_key, a.held_out + b.held_out))
    assert len(a.discovery + a.held_out) == len(set(in_a))
    assert [texts_b[row] for row in b.held_out_rows] == b.held_out
    assert min(map(len, (a.discovery, a.held_out, b.discovery, b.held_out))) > 0


@given(numbers, numbers, st.integers(0, 9))
def test_every_row_is_kept_and_units_stay_in_one_half(units_a, units_b, seed):
    a, b, _ = split_groups(["x"] * len(units_a), ["x"] * len(units_b), seed=seed, units=(units_a, units_b))
    assert sorted(a.discovery_rows + a.held_out_rows) == list(range(len(units_a)))
    searched = {units_a[row] for row in a.discovery_rows} | {units_b[row] for row in b.discovery_rows}
    assert searched.isdisjoint(
        [units_a[row] for row in a.held_out_rows] + [units_b[row] for row in b.held_out_rows]
    )


def test_pairs_are_aligned():
    ids = list("abcdefgh")
    a, b, _ = split_groups(ids, ids[::-1], seed=0, units=(ids, ids[::-1]))
    assert a.is_paired
    assert a.held_out == b.held_out
    assert split_groups(ids, ["", *ids[1:]], seed=0, units=(ids, ids))[0].is_paired


def test_emoji_distinguish_texts():
    assert get_duplicate_key("I love it 😀") != get_duplicate_key("I love it 😡")


def test_omitted_rows_are_noted():
    a, _, notes = split_groups([*"abcd", "", " ", "A"], list("wxyz"), seed=0, deduplicate=True)
    assert (len(a.discovery), len(a.held_out)) == (2, 2)
    for expected in ("blank texts were left out (2)", "counted once (1 left out)", "only 4"):
        assert any(expected in note for note in notes)


@pytest.mark.parametrize(("length", "expected_count"), [(10, 5000), (100, 1000), (10_000, 120)])
def test_the_character_budget_bounds_the_rows(length, expected_count):
    a, b, _ = split_groups(["x" * length] * 5000, ["y" * length] * 5000, seed=0)
    assert len(select_rows(a, b, "held_out", 100_000).texts) == expected_count


@pytest.mark.parametrize(
    ("group", "message"),
    [
        ([], "Group A has no texts"),
        (["", " "], "Group A has no texts"),
        (["same"] * 3, "too few texts: 3"),
        ([*"abcd", 7], "item 5 is not a text"),
        ("abcdefgh", "not one text"),
        ([*"abcd", "x" * 2_000_000], "text 5 has 2,000,000 characters"),
    ],
)
def test_a_group_that_cannot_be_compared_is_refused(group, message):
    with pytest.raises(InputError, match=message):
        split_groups(group, list("wxyz"), seed=0)


@pytest.mark.parametrize(
    ("scores", "high", "low"),
    [
        ([1, 2, 3, 4, 5, 6, 7, 8], "gh", "ab"),
        ([0, 0, 0, 0, 0, 0, 0, 9], "h", "abcdefg"),
        ([1, 5, 5, 5, 5, 5, 5, 5], "bcdefgh", "a"),
    ],
)
def test_scores_are_split_into_tails_without_parting_ties(scores, high, low):
    assert split_by_score(list("abcdefgh"), scores) == (list(high), list(low))


@pytest.mark.parametrize("scores", [[1, 1], [1], [1, float("nan")], [1, "2"], [1, 10**400]])
def test_scores_that_cannot_be_split_are_refused(scores):
    with pytest.raises(InputError):
        split_by_score(["a", "b"], scores)


@pytest.mark.parametrize(
    "wrong",
    [
        {"top": 0},
        {"seed": -1},
        {"effort": "all"},
        {"margin": float("nan")},
        {"hypotheses": (" ",)},
        {"goal": 3},
        {"goal": "\0"},
    ],
)
def test_wrong_options_are_refused(wrong):
    with pytest.raises(InputError):
        Options(**wrong)
