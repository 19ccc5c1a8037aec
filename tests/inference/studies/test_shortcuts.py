import random

import pytest

from inference.describe.options import Options
from inference.studies.grouping import RowGrouping
from inference.studies.shortcuts import find_shortcuts


def find_in_groups(class_texts, other_texts, units=None, **options):
    grouping = RowGrouping("audit", ["class"] * len(class_texts) + ["other"] * len(other_texts), units=units)
    return {
        item.text: item
        for item in find_shortcuts(class_texts + other_texts, grouping, "class", Options(**options))
    }


def make_texts(seed, count, link_rate=0.0):
    rng = random.Random(seed)
    words = [a + b + c for a in "bdfgk" for b in "aeiu" for c in "lmprz"]
    return [
        " ".join(rng.sample(words, 6) + ["www.example.org"] * (rng.random() < link_rate))
        for _ in range(count)
    ]


def test_a_planted_feature_is_flagged_with_its_shares_of_all_rows():
    groups = make_texts(1, 600, 0.6), make_texts(2, 2400, 0.05)
    class_count, other_count = (sum("www." in text for text in texts) for texts in groups)
    link = find_in_groups(*groups)["contains a link"]
    assert (link.share, link.base, link.share_rest, link.base_rest) == (
        class_count / 600,
        600,
        other_count / 2400,
        2400,
    )
    assert link.accuracy == pytest.approx((1 + link.share - link.share_rest) / 2)
    assert link.precision == class_count / (class_count + other_count)
    assert link.interval[0] < 0.6 < link.interval[1]
    assert ["www." in text for text in link.against] == [True] * 3


def test_a_rare_but_predictive_feature_is_flagged():
    assert "contains a link" in find_in_groups(make_texts(1, 1000, 0.07), make_texts(2, 1000))


@pytest.mark.parametrize("seed", range(3))
def test_random_labels_have_no_shortcuts(seed):
    assert find_in_groups(make_texts(seed, 150, 0.3), make_texts(seed + 9, 150, 0.3), seed=seed) == {}


def test_the_habit_of_a_few_authors_is_no_shortcut_with_units():
    # Each author wrote 30 texts, and four of the class's ten authors always add a link.
    groups = make_texts(1, 120, 1) + make_texts(2, 180), make_texts(3, 300)
    assert "contains a link" in find_in_groups(*groups)
    assert find_in_groups(*groups, units=[row // 30 for row in range(600)]) == {}


def test_copies_of_one_text_are_no_shortcut_with_deduplicate():
    groups = make_texts(1, 1, 1) * 100 + make_texts(2, 200), make_texts(3, 300)
    assert find_in_groups(*groups, deduplicate=True) == {}
    groups = groups[0] + make_texts(4, 100, 1), groups[1]
    assert find_in_groups(*groups, deduplicate=True)["contains a link"].share == 101 / 301
