"""The verifier's gate, with scripted scores in place of both models."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from inference.progress import ignore_progress
from inference.runtime import Model, get_base_models
from inference.training import verifier_evaluation
from inference.training.config import TrainingConfig, get_hyperparameters
from inference.training.examples import Example, Split, load_general_tasks
from inference.training.gate import decide_promotion
from inference.training.snapshot import create_snapshot

ACTIVE, CANDIDATE = Model("active"), Model("candidate")
GENERAL_LABELS = {
    (task.hypothesis, text): holds
    for task in load_general_tasks()
    for text, holds in zip(task.texts, task.labels, strict=True)
}


@pytest.fixture
def run_gate(monkeypatch):
    """Return a function that decides on a candidate whose scores are `score_example(example)`.

    The active model is wrong on every fifth example. Both are right on the general set, except that the
    candidate misses `general_error_count` positives without a change in their rank.
    """

    def decide_on_candidate(examples, score_example, general_error_count=0):
        scores = {
            model: {pair: 0.1 + 0.8 * holds for pair, holds in GENERAL_LABELS.items()}
            for model in (ACTIVE, CANDIDATE)
        }
        for pair in [pair for pair, holds in GENERAL_LABELS.items() if holds][:general_error_count]:
            scores[CANDIDATE][pair] = 0.4
        for index, row in enumerate(examples):
            scores[ACTIVE][row.hypothesis, row.text] = 0.1 + 0.8 * (row.holds != (index % 5 == 0))
            scores[CANDIDATE][row.hypothesis, row.text] = score_example(row)

        def load_verifier(model):
            return SimpleNamespace(score=lambda pairs, _: np.array([scores[model][pair] for pair in pairs]))

        monkeypatch.setattr(verifier_evaluation, "load_verifier", load_verifier)
        snapshot = create_snapshot(examples, {row.hypothesis: Split.TEST for row in examples if not row.real})
        models = replace(get_base_models(), verifier=ACTIVE)
        config = TrainingConfig("verifier", Model("base"), models, get_hyperparameters("verifier"))
        metrics = verifier_evaluation.evaluate_verifier(config, snapshot, CANDIDATE, ignore_progress)
        assert metrics[0].candidate == 1 and metrics[0].p_value < 0.01
        return decide_promotion(metrics, 1, "")

    return decide_on_candidate


def create_examples(is_real):
    hypotheses = ["is about t0"] * 20 if is_real else [f"is about t{index}" for index in range(20)]
    return [
        Example(hypothesis, f"text {group} x {index}", index % 2 == 0, is_real)
        for group, hypothesis in enumerate(hypotheses)
        for index in range(10)
    ]


@pytest.mark.parametrize(("is_real", "label"), [(True, "held-out real texts"), (False, "unseen hypotheses")])
@pytest.mark.parametrize("offset", [0.1, 0.6])
def test_a_perfect_ranking_with_more_wrong_verdicts_is_refused(run_gate, is_real, label, offset):
    examples = create_examples(is_real)
    assert run_gate(examples, lambda row: 0.4 + 0.2 * row.holds).passed
    decision = run_gate(examples, lambda row: offset + 0.2 * row.holds)
    assert not decision.passed
    assert f"right verdicts on {label} went from" in decision.reason


def test_wrong_verdicts_on_a_hypothesis_without_positives_count(run_gate):
    negatives = [
        Example(f"is about u{group}", f"negative {group} x {index}", False, real=True)
        for group in range(10)
        for index in range(20)
    ]
    decision = run_gate(
        create_examples(True) + negatives, lambda row: 0.1 + 0.8 * (row.holds or "negative" in row.text)
    )
    assert not decision.passed and "right verdicts on all test texts" in decision.reason


def test_errors_within_the_general_margin_must_not_outnumber_the_corrected_verdicts(run_gate):
    examples = create_examples(True)[:170]
    assert run_gate(examples, lambda row: 0.1 + 0.8 * row.holds, general_error_count=2).passed
    decision = run_gate(examples, lambda row: 0.1 + 0.8 * row.holds, general_error_count=17)
    assert not decision.passed and "right verdicts on all test texts" in decision.reason
