from itertools import product
from statistics import median

from hypothesis import given
from hypothesis import strategies as st

from inference.voting.dawid_skene import DawidSkeneModel
from inference.voting.decision import Ballot, Policy, decide_question


def get_outcome(rule, vote_limit, choices, is_ordinal, votes):
    ballots = [Ballot(worker_id, choice) for worker_id, choice in enumerate(votes)]
    return decide_question(Policy(rule, vote_limit), choices, is_ordinal, ballots, DawidSkeneModel())


@st.composite
def generate_cases(draw):
    """Draw (choices, is_ordinal, votes)."""
    choices = draw(st.sampled_from(["ab", "abc", "abcd"]))
    return choices, draw(st.booleans()), draw(st.lists(st.sampled_from(choices), min_size=1, max_size=6))


@given(generate_cases())
def test_early_stopping_never_changes_the_verdict(case):
    choices, is_ordinal, votes = case
    full_outcome = get_outcome("full", len(votes), choices, is_ordinal, votes)
    for vote_count in range(len(votes) + 1):
        early_outcome = get_outcome("majority", len(votes), choices, is_ordinal, votes[:vote_count])
        assert early_outcome.votes_needed or early_outcome.verdict == full_outcome.verdict


@given(generate_cases())
def test_votes_needed_is_the_minimum_that_can_decide(case):
    choices, is_ordinal, votes = case
    vote_limit, votes = len(votes), votes[: len(votes) // 2]
    votes_needed = get_outcome("majority", vote_limit, choices, is_ordinal, votes).votes_needed

    def can_decide(extra_count):
        return any(
            not get_outcome("majority", vote_limit, choices, is_ordinal, [*votes, *extra_votes]).votes_needed
            for extra_votes in product(choices, repeat=extra_count)
        )

    assert can_decide(votes_needed) and not can_decide(votes_needed - 1)


@given(st.lists(st.sampled_from("abcd"), min_size=1, max_size=9))
def test_an_ordinal_verdict_is_the_median_or_a_tie_between_two_choices(votes):
    median_index = median(map("abcd".index, votes))
    expected = "abcd"[int(median_index)] if median_index == int(median_index) else ""
    assert get_outcome("full", len(votes), "abcd", True, votes).verdict == expected


@given(generate_cases(), st.sampled_from(["majority", "weighted", "full"]), st.randoms())
def test_vote_order_and_surplus_votes_do_not_change_the_outcome(case, rule, rng):
    choices, is_ordinal, votes = case
    shuffled_with_surplus = [*rng.sample(votes, len(votes)), *choices]
    expected = get_outcome(rule, len(votes), choices, is_ordinal, votes)
    assert get_outcome(rule, len(votes), choices, is_ordinal, shuffled_with_surplus)[:2] == expected[:2]


def test_the_weighted_rule_needs_votes_until_it_reaches_the_confidence():
    assert get_outcome("weighted", 9, "ab", False, "aba")[:2] == ("", 1)
    assert get_outcome("weighted", 9, "ab", False, "abaaa")[:2] == ("a", 0)
