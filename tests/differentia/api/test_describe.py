import html

import numpy as np
import pandas as pd
import pytest

from differentia import describe
from inference.errors import InputError
from inference.studies import defaults
from support.texts import COOKING, SPORTS


def test_pandas_columns_with_missing_values():
    table = pd.DataFrame({"text": [*SPORTS, None, *COOKING], "sport": [True] * 49 + [False] * 48})
    result = describe(table.text[table.sport], table.text[~table.sport], effort="quick", top=1)
    assert set(result.descriptions[0].examples) <= set(SPORTS)
    assert "were left out (1). The first is at Group A, item 49." in result.notes[0]
    assert html.escape(result.descriptions[0].text[:8]) in result._repr_html_()


@pytest.mark.parametrize(
    "invalid_texts", ["one text", pd.DataFrame({"text": SPORTS}), {"a": "b"}, 5, [1, 2, 3, 4]]
)
def test_a_value_that_is_not_a_text_column_is_refused(invalid_texts):
    with pytest.raises(InputError, match="Group A"):
        describe(invalid_texts, COOKING)


def test_one_group_needs_scores():
    with pytest.raises(InputError, match="second group"):
        describe(SPORTS)


@pytest.fixture
def exact_rules_only(monkeypatch):
    for study_type in ("compare", "score"):
        monkeypatch.setitem(defaults._DEFAULTS, study_type, {"proposers": ("exact",)})


def test_pairs_and_units_share_a_split_and_each_group_has_its_own_indices(exact_rules_only):
    answers = [f"**{text}**" for text in SPORTS]
    paired = describe(answers, SPORTS, pair=True)
    assert paired.descriptions[0].share_a == 1
    assert paired.held_out_rows["a"] == paired.held_out_rows["b"]
    authors = pd.Series(range(48)) // 6
    held_out_rows = describe(answers, SPORTS, unit=(authors, authors + 100)).held_out_rows["b"]
    assert sorted(authors[held_out_rows].value_counts()) == [6] * 4


@pytest.mark.parametrize(("high", "low"), [(True, False), (1.234, 1e-07), (np.float32(2.5), -1e22)])
def test_scores_of_any_numeric_type_divide_the_texts(exact_rules_only, high, low):
    result = describe([*SPORTS, "unrated", *COOKING], scores=[high] * 48 + [float("nan")] + [low] * 48)
    assert (result.size_a, result.size_b) == (48, 48)
    assert max(result.held_out_rows["a"]) < 48 < min(result.held_out_rows["b"])


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"pair": True}, InputError, "equal length"),
        ({"unit": range(48)}, InputError, "two columns of ids"),
        ({"unit": (range(48), range(48))}, InputError, "Group B: there are 10 texts but 48"),
        ({"topp": 1}, TypeError, "topp"),
    ],
)
def test_a_bad_option_is_named(options, error, message):
    with pytest.raises(error, match=message):
        describe(SPORTS, COOKING[:10], **options)
