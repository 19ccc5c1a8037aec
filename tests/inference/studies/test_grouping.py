import random
from collections import Counter
from datetime import date, timedelta

import pytest

from inference.errors import InputError
from inference.studies.grouping import group_by_class, group_by_label, group_by_score
from inference.studies.periods import group_by_time


def test_one_group_is_compared_with_the_rest_or_with_another():
    texts, groups = ["p", "q", "r", "", "s"], ["x", "y", "z", "x", ""]
    grouping = group_by_label(texts, groups, "x", None)
    assert grouping.labels == ["x", "the rest", "the rest", "", ""]
    assert "left out (2)" in grouping.notes[0]
    assert group_by_label(texts, groups, "x", "z").labels == ["x", "", "z", "", ""]


def test_a_row_belongs_to_each_of_its_labels():
    groups = ["x", ("x", "y"), "y", ("y", "z"), ""]
    assert group_by_label(["text"] * 5, groups, "x", None).get_group_rows("x") == ([0, 1], [2, 3])
    assert group_by_label(["text"] * 5, groups, "x", "y").get_group_rows("x") == ([0, 1], [1, 2, 3])
    assert group_by_class("audit", ["text"] * 5, groups, "label").get_group_rows("y") == ([1, 2, 3], [0])


def test_only_the_highest_and_lowest_scores_are_grouped():
    grouping = group_by_score(["text"] * 18, [17, *range(1, 17), None])
    assert grouping.pair == ("high (13 or more)", "low (5 or less)")
    assert "".join(label[:1] or "-" for label in grouping.labels) == "hlllll-------hhhh-"


def test_the_groups_of_few_scores_are_large_enough_to_compare():
    assert group_by_score(["text"] * 12, range(1, 13)).pair == ("high (9 or more)", "low (4 or less)")


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["x"] * 300, "At least two"), (list(map(str, range(300))), "right column"), ([""] * 300, "No row has")],
)
def test_a_column_that_holds_no_classes_is_refused(labels, message):
    with pytest.raises(InputError, match=message):
        group_by_class("audit", ["text"] * 300, labels, "label")


def generate_dated_texts(change_date):
    rng = random.Random(0)
    days = [date(2024, 1, 1) + timedelta(rng.randrange(366)) for _ in range(2000)]
    words = [f"word{n}" for n in range(200)]
    new_words = [["flood", "river"] if day >= change_date and rng.random() < 0.4 else [] for day in days]
    return [" ".join(rng.sample(words, 6) + extra) for extra in new_words], days


def test_the_change_point_is_detected():
    texts, days = generate_dated_texts(date(2024, 10, 1))
    grouping = group_by_time(texts, days, "auto", None, seed=0)
    assert grouping.pair == ("2024-10 to 2024-12", "2024-01 to 2024-09")
    # The texts that chose the split must not also confirm it.
    assert Counter(grouping.labels)[""] == 400
    assert "" not in grouping.periods


def test_a_given_date_splits_within_a_period_and_excludes_no_rows():
    texts, days = generate_dated_texts(date(2024, 10, 1))
    grouping = group_by_time(texts, days, "quarter", date(2024, 2, 15), seed=0)
    assert [label == "since 2024-02-15" for label in grouping.labels] == [
        day >= date(2024, 2, 15) for day in days
    ]
    assert sorted(set(grouping.periods)) == ["2024-Q1", "2024-Q2", "2024-Q3", "2024-Q4"]


def test_two_dates_in_different_years_give_yearly_periods():
    grouping = group_by_time(["text"] * 400, [date(2019, 1, 1), date(2020, 1, 1)] * 200, "auto", None, seed=0)
    assert grouping.pair == ("2020", "2019")
    assert "" not in grouping.labels


@pytest.mark.parametrize(
    ("period", "since", "message"),
    [
        ("day", None, "Use a longer period"),
        ("year", None, "at least two"),
        ("auto", date(2030, 1, 1), "divide"),
    ],
)
def test_periods_that_cannot_be_compared_are_refused(period, since, message):
    with pytest.raises(InputError, match=message):
        group_by_time(*generate_dated_texts(date(2024, 6, 1)), period, since, seed=0)
