import pytest
import torch

from inference.progress import ignore_progress
from inference.runtime import VerifierSettings
from inference.training.classifier import Classifier
from inference.training.config import TrainingConfig
from inference.training.trainable_model import TrainableModel
from support.training import create_ticket_examples, create_workspace


def test_states_cached_in_large_batches_give_the_same_log_odds(tmp_path, shallow_verifier, monkeypatch):
    monkeypatch.setattr("inference.training.trainable_model.has_bfloat16", lambda device: False)
    workspace = create_workspace(tmp_path, "verifier", shallow_verifier, create_ticket_examples(), 1)
    model = TrainableModel(TrainingConfig.from_bytes(workspace.config.read_bytes()), "classifier")
    classifier = Classifier(model, VerifierSettings())
    pairs = [("is long", "It goes on. " * count) for count in (9, 1, 4, 2, 20)]
    with torch.no_grad():
        expected = [classifier.compute_log_odds([pair]).item() for pair in pairs]
    classifier, batch_sizes = Classifier(model, VerifierSettings()), []

    def simulate_small_memory(module, inputs):
        if len(inputs[0]) > 3:
            raise torch.OutOfMemoryError
        batch_sizes.append(len(inputs[0]))

    with model.module.base_model.encoder.layer[0].register_forward_pre_hook(simulate_small_memory):
        classifier.cache_frozen_states(pairs)
        assert batch_sizes == [2, 3]
        assert classifier.predict(pairs, ignore_progress) == pytest.approx(expected, abs=1e-3)
        assert batch_sizes == [2, 3]
