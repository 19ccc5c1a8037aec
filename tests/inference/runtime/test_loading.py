import gc
import shutil
import weakref

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer

from inference.errors import InputError
from inference.runtime import (
    Chat,
    Model,
    Sampling,
    get_base_models,
    get_capabilities,
    get_model_directory,
    load_embedder,
    load_language_model,
    load_verifier,
    unload_models,
)
from inference.runtime.torch_backend.pretrained import load_torch_model
from support.tiny_models import TEXT_CONFIG, create_tiny_model, save_random_model

VISION_CONFIG = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
LAYER_TYPES = {"layer_types": ["sliding_attention", "full_attention"], "sliding_window": 8}
MULTIMODAL_CONFIGS = {
    "gemma3": {"text_config": TEXT_CONFIG | LAYER_TYPES, "vision_config": VISION_CONFIG},
    "gemma4": {
        "text_config": TEXT_CONFIG
        | LAYER_TYPES
        | {"vocab_size_per_layer_input": 49152, "hidden_size_per_layer_input": 8}
    },
    "mistral3": {"text_config": TEXT_CONFIG, "vision_config": VISION_CONFIG},
    "qwen3_5": {
        "text_config": TEXT_CONFIG | {"layer_types": ["linear_attention", "full_attention"]},
        "vision_config": {"depth": 1, "hidden_size": 16, "intermediate_size": 16, "num_heads": 2},
    },
}
TEXTS = ["The striker scored twice.", "Rates rose", "", "long " * 400]


@pytest.fixture
def use_torch(monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_PRECISION", "float32")


@pytest.mark.parametrize("model_type", MULTIMODAL_CONFIGS)
def test_multimodal_checkpoint_generates_and_scores_text(model_type, tmp_path, use_torch):
    config = transformers.AutoConfig.for_model(model_type, **MULTIMODAL_CONFIGS[model_type])
    model = save_random_model(tmp_path, config, transformers.AutoModelForImageTextToText)
    language_model = load_language_model(model)
    prompts, greedy = [Chat("Hello"), "A few words"], Sampling(max_tokens=3, temperature=0)
    sequences = [group[0] for group in language_model.generate_sequences(prompts, greedy)]

    reference = transformers.AutoModelForImageTextToText.from_pretrained(tmp_path, dtype="float32")
    for sequence in sequences:
        inputs = torch.tensor([sequence.prompt + sequence.tokens[:-1]])
        assert reference(input_ids=inputs).logits[0, -3:].argmax(1).tolist() == sequence.tokens
    pairs = [("is short", "Hi"), ("is short", "A much longer text")]
    verifier = load_verifier(model)
    assert verifier.compute_logits(pairs) == pytest.approx(
        [verifier.compute_logits([pair])[0] for pair in pairs], abs=1e-3
    )


def test_roles_share_one_instance_until_it_is_unloaded(tmp_path, use_torch):
    model = create_tiny_model(tmp_path, "llama")
    language_model = load_language_model(model)
    assert load_verifier(model).backend._language_model is language_model
    assert load_language_model(model, auxiliary=True) is language_model
    torch_model = weakref.ref(language_model.torch_model)
    del language_model
    gc.collect()
    assert torch_model() is not None
    unload_models()
    assert torch_model() is None


def test_capabilities_report_a_short_local_context(tmp_path):
    model = create_tiny_model(tmp_path, "llama", max_position_embeddings=4096)
    assert get_capabilities(model, "proposer").context_tokens == 4096


def save_embedder(directory, source, pooling, *, dense=False, **options):
    transformer = Transformer(str(source), max_seq_length=256)
    dimension = transformer.get_embedding_dimension()
    modules = [transformer, Pooling(dimension, pooling), *([Dense(dimension, 24)] if dense else [])]
    embedder = SentenceTransformer(modules=modules, device="cpu", **options)
    embedder.save(str(directory), create_model_card=False)
    return embedder


@pytest.mark.parametrize(
    ("pooling", "options", "prompt"),
    [
        ("mean", {}, ""),
        ("cls", {}, ""),
        ("lasttoken", {}, ""),
        ("mean", {"dense": True}, ""),
        ("mean", {"prompts": {"topic": "topic: "}, "default_prompt_name": "topic"}, "topic: "),
        ("mean", {"prompts": {"query": "query: ", "document": "passage: "}}, "passage: "),
    ],
)
def test_embeddings_match_sentence_transformers(pooling, options, prompt, tmp_path, use_torch):
    reference = save_embedder(tmp_path, get_model_directory(get_base_models().embedder), pooling, **options)
    expected = reference.encode(TEXTS, prompt=prompt, normalize_embeddings=True)
    embedder = load_embedder(Model(str(tmp_path)))
    np.testing.assert_allclose(embedder.embed_texts(TEXTS), expected, atol=1e-4)
    np.testing.assert_allclose(embedder.embed_cached(TEXTS[:2]), expected[:2], atol=1e-4)
    assert embedder.embed_cached([]).shape == (0, expected.shape[1])


def test_no_kernels_are_loaded_from_the_hub(tmp_path, monkeypatch):
    requested_values = []
    monkeypatch.setattr(
        transformers.PreTrainedModel, "set_use_kernels", lambda _, value, *__: requested_values.append(value)
    )
    create_tiny_model(tmp_path, "qwen3")
    load_torch_model(tmp_path, "causal", "float32")
    assert requested_values == [False]


def test_embedder_can_be_built_on_a_language_model(tmp_path, use_torch):
    create_tiny_model(tmp_path / "source", "qwen3")
    reference = save_embedder(tmp_path / "embedder", tmp_path / "source", "lasttoken")
    # Published embedders of this kind keep the language model's architecture name.
    shutil.copy(tmp_path / "source" / "config.json", tmp_path / "embedder")
    expected = reference.encode(TEXTS[:2], normalize_embeddings=True)
    np.testing.assert_allclose(
        load_embedder(Model(str(tmp_path / "embedder"))).embed_texts(TEXTS[:2]), expected, atol=1e-4
    )


def test_pickled_dense_layer_is_refused(tmp_path):
    save_embedder(tmp_path, get_model_directory(get_base_models().embedder), "mean", dense=True)
    (tmp_path / "2_Dense" / "model.safetensors").rename(tmp_path / "2_Dense" / "pytorch_model.bin")
    with pytest.raises(InputError, match="Pickled"):
        load_embedder(Model(str(tmp_path)))
