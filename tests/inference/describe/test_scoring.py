from dataclasses import replace

import pytest

from inference.describe.scoring import Scorer
from inference.runtime import Model, get_base_models
from support.texts import COOKING, SPORTS


@pytest.fixture
def score_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("inference.runtime.cache.get_cache_directory", lambda: tmp_path)
    return tmp_path / "scores.sqlite"


def count_passes(hypothesis, models=None):
    scorer = Scorer(models or get_base_models())
    scorer.score_texts([hypothesis], [SPORTS[0], SPORTS[0], COOKING[0]])
    return scorer.pass_count


def test_a_text_is_scored_once_for_each_hypothesis_and_model(score_cache):
    assert [
        count_passes("is about sports"),
        count_passes("is about sports"),
        count_passes("is about food"),
    ] == [2, 0, 2]
    assert (
        count_passes("is about sports", replace(get_base_models(), verifier=get_base_models().pairwise)) == 2
    )
    assert b"striker" not in score_cache.read_bytes()


def test_a_damaged_cache_costs_only_time(score_cache):
    score_cache.write_bytes(b"no database" * 100)
    assert count_passes("is about sports") == 2


def test_an_exact_claim_needs_no_model():
    assert (
        count_passes(
            'contains the word "striker"', replace(get_base_models(), verifier=Model("/no/such/model"))
        )
        == 0
    )


def test_a_long_text_is_judged_on_more_than_its_opening():
    filler = " ".join(COOKING * 3)
    with_it, without = Scorer(get_base_models()).score_texts(
        ["mentions sports"], [f"{filler} {' '.join(SPORTS[::8])}", filler]
    )[0]
    assert without < 0.5 < with_it


def test_odd_texts_get_a_score():
    texts = ["", " " * 999, "\x00", "half an emoji \ud83d", "x" * 5000, "天" * 900]
    scorer = Scorer(get_base_models())
    assert all(0 <= score <= 1 for score in scorer.score_texts(["is about sports"], texts)[0])
    assert scorer.embed_texts(texts).shape[0] == len(texts)
