"""The verifier's training loop against a plain one, with the same adapter, batches and optimizer."""

import random
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory

import torch

from inference.benchmarks.runtime.inputs import create_texts
from inference.benchmarks.runtime.measurement import Measurement, measure_call
from inference.generation.starter import load_starter_hypotheses
from inference.progress import ignore_progress
from inference.runtime import Model, VerifierSettings, get_base_models
from inference.runtime.verifier_backends import get_entailment_label
from inference.training.classifier import MAX_TRAINING_TOKENS, Classifier
from inference.training.config import TrainingConfig, get_hyperparameters
from inference.training.trainable_model import TrainableModel
from inference.training.verifier import LabelledPair, train_classifier

type Steps = Sequence[Sequence[LabelledPair]]


def measure_training(model: Model, device: str, step_count: int) -> list[Measurement]:
    config = TrainingConfig(
        "verifier",
        model,
        replace(get_base_models(), verifier=model),
        get_hyperparameters("verifier", step_count),
    )
    rng = random.Random(0)
    # No example repeats, so the cache of frozen states saves nothing here.
    examples = [
        ((rng.choice(load_starter_hypotheses()).text, text), rng.random() < 0.5)
        for text in sorted(create_texts(step_count * config.hyperparameters.batch_size), key=len)
    ]
    steps = rng.sample(list(batched(examples, config.hyperparameters.batch_size)), step_count)
    if device != "cpu":
        _measure_baseline_loop(config, steps[:8])
    rate, baseline_rate = (
        len(examples) / measure(config, steps) for measure in (_measure_training_loop, _measure_baseline_loop)
    )
    baseline = f"plain LoRA loop, batch size {config.hyperparameters.batch_size}"
    return [Measurement("verifier training examples", rate, baseline, baseline_rate)]


def _measure_training_loop(config: TrainingConfig, steps: Steps) -> float:
    trainable_model = TrainableModel(config, "classifier")
    classifier = Classifier(trainable_model, VerifierSettings())
    with TemporaryDirectory() as directory:
        checkpoint_path = Path(directory) / "checkpoint.safetensors"
        return measure_call(
            lambda: train_classifier(
                trainable_model, classifier, steps, config.hyperparameters, checkpoint_path, ignore_progress
            )
        )[1]


def _measure_baseline_loop(config: TrainingConfig, steps: Steps) -> float:
    trainable_model = TrainableModel(config, "classifier")
    weights = list(trainable_model.weights.values())
    optimizer = torch.optim.AdamW(weights, config.hyperparameters.learning_rate, weight_decay=0, fused=True)
    positive_label = get_entailment_label(trainable_model.module.config.id2label)

    def run_step(batch: Sequence[LabelledPair]) -> float:
        inputs = trainable_model.tokenizer(
            [(text, VerifierSettings().format_claim(hypothesis)) for (hypothesis, text), _ in batch],
            padding=True,
            truncation=True,
            max_length=MAX_TRAINING_TOKENS,
            return_tensors="pt",
        ).to(trainable_model.device)
        labels = [positive_label if holds else int(positive_label == 0) for _, holds in batch]
        with trainable_model.enable_autocast():
            loss = trainable_model.module(
                **inputs, labels=torch.tensor(labels, device=trainable_model.device)
            ).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return float(loss.item())

    return measure_call(lambda: [run_step(batch) for batch in steps])[1]
