"""Runs the whole search with the real embedder and a keyword verifier, so that the truth is known."""

import random
from dataclasses import replace

import numpy as np
import pytest

from inference.describe import engine
from inference.describe.options import Options
from inference.describe.scoring import Scorer
from inference.runtime import Model, get_base_models
from support.endpoints import run_endpoint

TOPICS = {
    "football": ["goalkeeper", "penalty kick", "striker", "offside call"],
    "tennis": ["tennis racket", "Wimbledon final", "backhand", "tiebreak"],
    "baking": ["sourdough loaf", "cake batter", "pastry", "bread oven"],
    "astronomy": ["telescope", "comet", "galaxy", "solar eclipse"],
    "banking": ["mortgage", "overdraft", "savings account", "interest rate"],
    "gardening": ["compost", "rose bush", "seedling", "greenhouse"],
    "music": ["violin", "drum solo", "choir", "piano sonata"],
    "medicine": ["vaccine", "surgeon", "antibiotic", "fever"],
}
KEYWORDS = {f"is about {topic}": keywords for topic, keywords in TOPICS.items()}
KEYWORDS["is about sports"] = KEYWORDS["is about athletics"] = TOPICS["football"] + TOPICS["tennis"]
POOL = tuple(KEYWORDS)
KEYWORDS["is an encyclopedia entry"] = ["example.org", "comet", "compost"]
FRAMES = ["We discussed the {}", "I read about the {}", "Nobody expected that {}", "Look at this {}"]
OPTIONS = Options(proposers=("pool",), pool=POOL)


@pytest.fixture(autouse=True)
def keyword_verifier(monkeypatch):
    def run_verifier(scorer, pairs, packed, progress):
        return np.array(
            [0.95 if any(keyword in text for keyword in KEYWORDS[claim]) else 0.05 for claim, text in pairs]
        )

    monkeypatch.setattr(Scorer, "_run_verifier", run_verifier)


def write_texts(seed, background_count=0, **counts):
    rng = random.Random(seed)
    topics = [topic for topic, count in counts.items() for _ in range(count)]
    topics += rng.choices(["banking", "gardening", "music", "medicine"], k=background_count)
    return [rng.choice(FRAMES).format(rng.choice(TOPICS[topic])) for topic in topics]


def run_describe(a, b, models=None, **changes):
    return engine.describe(a, b, replace(OPTIONS, **changes), models or get_base_models())


def test_several_rare_differences_are_each_found_once():
    a, b = write_texts(0, 1760, baking=120, astronomy=120), write_texts(1, 1940, baking=30, astronomy=30)
    comparison = run_describe(a, b)
    assert {description.text for description in comparison.descriptions} == {
        "is about baking",
        "is about astronomy",
    }
    for description in comparison.descriptions:
        assert description.interval_a[0] <= 0.06 <= description.interval_a[1]
        assert description.interval_b[0] <= 0.015 <= description.interval_b[1]
        assert (description.base_a, description.base_b, description.parent) == (1000, 1000, None)
        assert len(description.held_out) < 200
        assert list(description.overlaps.values()) == [0]
    assert comparison.explained_accuracy > comparison.descriptions[0].accuracy
    assert comparison.detectable_shares[0] < 0.06
    assert run_describe(a, b, margin=0.1).descriptions == []


def test_narrow_difference_stands_under_the_broad_one_and_paraphrases_are_dropped():
    broad, *narrow = run_describe(
        write_texts(0, 40, football=180, tennis=180), write_texts(1, 400)
    ).descriptions
    assert broad.text in ("is about sports", "is about athletics")
    assert sorted(description.text for description in narrow) == ["is about football", "is about tennis"]
    assert all(
        description.parent == broad.text and description.overlaps[broad.text] == 1 for description in narrow
    )
    for description in narrow:
        assert broad.overlaps[description.text] == pytest.approx(description.share_a / broad.share_a)


def test_description_that_echoes_a_surface_feature_is_not_confirmed():
    a, b = write_texts(0, 300), write_texts(1, 300)
    a[:120] = [f"{text} https://example.org/page" for text in a[:120]]
    comparison = run_describe(a, b, proposers=("pool", "exact"), pool=("is an encyclopedia entry",))
    assert comparison.descriptions[0].text == "contains a link"
    (echo,) = [
        description
        for description in comparison.unconfirmed
        if description.text == "is an encyclopedia entry"
    ]
    assert echo.p_value < 0.05
    assert "contains a link" in echo.reason
    assert "contains a link" in engine.check_hypothesis(echo.text, a, b, OPTIONS, get_base_models()).reason


def test_real_difference_survives_a_coinciding_surface_feature():
    a, b = [f"{text} https://example.org/page" for text in write_texts(0, baking=100)], write_texts(1, 100)
    confirmed = {
        description.text for description in run_describe(a, b, proposers=("pool", "exact")).descriptions
    }
    assert {"is about baking", "contains a link"} <= confirmed


def test_random_splits_of_repeated_rows_confirm_nothing():
    runs = [run_describe(write_texts(2 * seed, 1000), write_texts(2 * seed + 1, 1000)) for seed in range(10)]
    assert sum(bool(comparison.descriptions) for comparison in runs) <= 1


def test_capable_model_reads_both_sets_and_keeps_its_order():
    a, b = write_texts(0, football=90, tennis=10), write_texts(1, 100)
    reply = {"descriptions": ["This text is about football.", "is about sports"]}
    with run_endpoint(lambda request: reply) as server:
        models = replace(get_base_models(), proposer=Model("mock", endpoint=server.url))
        comparison = run_describe(a, b, models, proposers=("model",), goal="I care about hobbies")
        prompt = server.chat_requests[0].prompt
    assert comparison.descriptions[0].text == "is about football"
    assert all(expected in prompt for expected in ("Set A:", "Set B:", "I care about hobbies"))
