from statistics import fmean

import pytest
import torch

from inference.errors import InputError
from inference.progress import ignore_progress
from inference.runtime import Model, VerifierSettings, load_verifier
from inference.training.classifier import Classifier
from inference.training.config import TrainingConfig
from inference.training.examples import load_general_tasks
from inference.training.gate import decide_promotion
from inference.training.pipeline import train_candidate
from inference.training.trainable_model import TrainableModel
from support.training import (
    CUSTOM_HYPOTHESIS,
    VERIFIER,
    create_ticket_examples,
    create_workspace,
    read_result,
    shuffle_labels,
)


def run_training(directory, examples, steps):
    workspace = create_workspace(directory, "verifier", VERIFIER, examples, steps)
    train_candidate(workspace, ignore_progress)
    return workspace, read_result(workspace)


def test_it_learns_a_custom_hypothesis_from_real_texts_and_passes_the_gate(tmp_path):
    workspace, result = run_training(tmp_path, create_ticket_examples(), 28)

    assert fmean(result.losses[-5:]) < fmean(result.losses[:5]) / 2
    decision = decide_promotion(result.metrics, 1, "")
    assert decision.passed, decision.reason
    (hypothesis_result,) = result.metrics[0].hypotheses
    assert (hypothesis_result["hypothesis"], hypothesis_result["changed"]) == (CUSTOM_HYPOTHESIS, [])
    assert hypothesis_result["fixed_count"] > hypothesis_result["broken_count"]
    tuned = load_verifier(Model(str(workspace.candidate)))
    assert tuned.backend.precision == load_verifier(Model(VERIFIER)).backend.precision
    cow, chair = tuned.score(
        [(CUSTOM_HYPOTHESIS, "We bought a cow today"), (CUSTOM_HYPOTHESIS, "We bought a chair today")]
    )
    assert cow > 0.5 > chair


def test_a_model_trained_on_shuffled_labels_is_refused(tmp_path):
    _, result = run_training(tmp_path, shuffle_labels(create_ticket_examples()), 28)
    decision = decide_promotion(result.metrics, 1, "")
    assert decision.tested and not decision.passed


def test_unproven_gain_is_tested_again_on_the_other_folds(tmp_path, shallow_verifier, monkeypatch):
    tested_counts = []

    def compute_p_value(scored_tasks):
        tested_counts.append(sum(len(task.positives + task.negatives) for task, _, _ in scored_tasks))
        assert all(active != candidate for _, active, candidate in scored_tasks)
        return 0.1 if len(tested_counts) == 1 else 0.009

    monkeypatch.setattr("inference.training.cross_validation.compute_delong_p_value", compute_p_value)
    monkeypatch.setattr(
        "inference.training.verifier_evaluation.load_general_tasks", lambda: load_general_tasks()[:2]
    )
    workspace = create_workspace(tmp_path, "verifier", shallow_verifier, create_ticket_examples(), 2)
    train_candidate(workspace, ignore_progress)
    metric = read_result(workspace).metrics[0]
    assert tested_counts == [metric.size, len(create_ticket_examples())]
    assert metric.p_value == pytest.approx(0.01)


def test_cached_states_and_interpolation_match_the_saved_model(tmp_path, shallow_verifier, monkeypatch):
    monkeypatch.setattr("inference.training.trainable_model.has_bfloat16", lambda device: False)
    workspace = create_workspace(tmp_path, "verifier", shallow_verifier, create_ticket_examples(), 1)
    model = TrainableModel(TrainingConfig.from_bytes(workspace.config.read_bytes()), "classifier")
    classifier = Classifier(model, VerifierSettings())
    pairs = [("is long", "Short."), ("is long", "It goes on and on, " * 35)]
    with torch.no_grad():
        base = classifier.compute_log_odds(pairs).tolist()
        for weight in model.weights.values():
            weight.normal_(std=0.1)
        model.interpolate_weights(0)
        assert classifier.compute_log_odds(pairs).tolist() == pytest.approx(base)
        model.interpolate_weights(0.5)
        interpolated = classifier.compute_log_odds(pairs).tolist()
    model.save(workspace.candidate)

    saved = load_verifier(Model(str(workspace.candidate)), plain=True).compute_logits(pairs)
    assert saved == pytest.approx(interpolated, abs=0.01)
    assert saved != pytest.approx(base, abs=0.03)


def test_a_language_model_is_not_tuned_as_the_verifier(tmp_path, shallow_language_model):
    with pytest.raises(InputError, match="Only an entailment classifier"):
        train_candidate(
            create_workspace(tmp_path, "verifier", shallow_language_model, create_ticket_examples(), 1),
            ignore_progress,
        )
