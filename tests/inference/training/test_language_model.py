from statistics import fmean

import pytest
import transformers

from inference.describe.prompts import build_contrast_prompt
from inference.progress import ignore_progress
from inference.runtime import Model, get_model_directory, load_language_model
from inference.runtime.torch_backend.pretrained import load_transformers_tokenizer
from inference.training import generator, pairwise, proposer
from inference.training.examples import Example, load_general_tasks
from inference.training.pipeline import train_candidate
from support.training import VERIFIER, create_topic_examples, create_workspace, read_result


@pytest.fixture(autouse=True)
def small_general_set(monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_PRECISION", "float32")
    for role in (proposer, generator, pairwise):
        monkeypatch.setattr(role, "load_general_tasks", lambda: load_general_tasks()[:2])


def train_and_check_loss(directory, role, model, examples, steps, **overrides):
    workspace = create_workspace(directory, role, model, examples, steps, **overrides)
    train_candidate(workspace, ignore_progress)
    result = read_result(workspace)
    assert fmean(result.losses[-2:]) < 0.8 * fmean(result.losses[:2])
    assert all(0 <= metric.active <= 1 and 0 <= metric.candidate <= 1 for metric in result.metrics)
    assert result.metrics[-1].key == "general"
    return workspace, result


def test_the_proposer_learns_to_continue_the_prompt_of_a_comparison(tmp_path, shallow_language_model):
    workspace, _ = train_and_check_loss(
        tmp_path,
        "proposer",
        shallow_language_model,
        create_topic_examples(),
        8,
        learning_rate=5e-3,
        batch_size=2,
    )
    text_pair = (
        build_contrast_prompt(["My cow is gone", "We bought a cow"], ["My pen is gone"]),
        " is about a cow.",
    )
    before, after = (
        sum(load_language_model(Model(str(directory))).compute_log_probabilities([text_pair])[0])
        for directory in (shallow_language_model, workspace.candidate)
    )
    assert after > before + 1


def test_the_generator_learns_accepted_samples_and_no_real_text(
    tmp_path, shallow_language_model, monkeypatch
):
    training_texts, training_prompt = [], generator.build_training_prompt
    monkeypatch.setattr(
        generator,
        "build_training_prompt",
        lambda *row: training_texts.append(row[2]) or training_prompt(*row),
    )
    monkeypatch.setattr("inference.generation.samples.MAX_TOKENS", 8)
    real_examples = [Example("is about a dog", f"private {n}", True, real=True) for n in range(10)]
    train_and_check_loss(
        tmp_path,
        "generator",
        shallow_language_model,
        create_topic_examples()[:50] + real_examples,
        8,
        learning_rate=5e-3,
        batch_size=2,
    )
    assert training_texts and not any("private" in text for text in training_texts)


def test_the_pairwise_verifier_is_fully_tuned_and_interpolated_with_its_base(tmp_path):
    tokenizer = load_transformers_tokenizer(get_model_directory(Model(VERIFIER)))
    config = transformers.T5Config(
        vocab_size=len(tokenizer), d_model=16, d_ff=32, d_kv=8, num_layers=1, decoder_start_token_id=0
    )
    transformers.set_seed(0)
    transformers.T5ForConditionalGeneration(config).save_pretrained(tmp_path / "t5")
    tokenizer.save_pretrained(tmp_path / "t5")
    _, result = train_and_check_loss(
        tmp_path, "pairwise", tmp_path / "t5", create_topic_examples(), 12, learning_rate=0.1, batch_size=4
    )
    assert result.interpolation_weight == 0.5
