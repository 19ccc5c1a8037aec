"""Compares the fast back ends with plain transformers. The torch back end runs on a GPU if there is one."""

import re
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from inference.errors import InputError
from inference.runtime import Chat, Sampling, load_language_model
from inference.runtime.torch_backend import tree_batch, tree_batch_model
from inference.runtime.torch_backend.prefix_tree import OWNERS, POSITION, TOKEN, build_prefix_trees
from support.tiny_models import create_tiny_model

LLAMA3_ROPE = {
    "rope_type": "llama3",
    "rope_theta": 500.0,
    "factor": 8.0,
    "low_freq_factor": 1.0,
    "high_freq_factor": 4.0,
    "original_max_position_embeddings": 16,
}
ARCHITECTURES = {
    "llama": {"rope_parameters": LLAMA3_ROPE},
    "qwen2": {},
    "smollm3": {"no_rope_layer_interval": 2},
    "qwen3": {},
    "mistral": {"sliding_window": None},
}
# More tokens than the int8 back end's prefix cache holds at once.
PAIRS = [(f"Story {i % 9}: " + "and then " * 130, f" came {i} more") for i in range(12)]
# They fill two trees, and one prompt is a prefix of others.
PROMPTS = ["Story", *(f"Story {i % 5}: " + "and then " * i for i in range(18)), Chat("Hello")]
# Random text reaches this stop string after a varying number of tokens.
# A small top_k makes near ties, which rounding may order either way, unlikely.
SAMPLING = Sampling(max_tokens=20, count=2, temperature=1, top_k=4, stop=["w"])


@pytest.fixture
def use_torch(monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_PRECISION", "float32")


@pytest.fixture(scope="module")
def llama(tmp_path_factory):
    return create_tiny_model(tmp_path_factory.mktemp("llama"), "llama")


def get_texts(groups):
    return [completion.text for group in groups for completion in group]


def compute_score_error(model, reference):
    scores, expected = (
        np.concatenate(backend.compute_log_probabilities(PAIRS)) for backend in (model, reference)
    )
    return np.abs(scores - expected).mean()


@pytest.mark.parametrize("model_type", ["llama", "qwen2", "smollm3"])
def test_int8_graph_matches_transformers(model_type, tmp_path, monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_DEVICE", "cpu")
    model = create_tiny_model(tmp_path, model_type, **ARCHITECTURES[model_type])
    fast, reference = (load_language_model(model, plain=plain) for plain in (False, True))
    assert (fast.precision, fast.accelerated) == ("int8", False)
    assert compute_score_error(fast, reference) < 0.08


@pytest.mark.parametrize("model_type", ARCHITECTURES)
def test_tree_batches_match_transformers(model_type, tmp_path, use_torch):
    model = create_tiny_model(tmp_path, model_type, **ARCHITECTURES[model_type])
    fast, reference = (load_language_model(model, plain=plain) for plain in (False, True))
    assert isinstance(fast, tree_batch_model.TreeBatchModel)
    assert compute_score_error(fast, reference) < 1e-4
    for sampling in (SAMPLING, replace(SAMPLING, temperature=0, count=1)):
        texts, expected = (
            get_texts(backend.generate(PROMPTS[:3], sampling)) for backend in (fast, reference)
        )
        assert texts == expected


@pytest.mark.parametrize(
    "limits",
    [
        {},
        {"tree_batch.PREFILL_TOKENS": 22, "prefix_tree.MAX_PROMPT_NODES": 30},
        {"tree_batch_model.STEPS_BETWEEN_COMPACTIONS": {"cpu": 5, "cuda": 5}},
        {"tree_batch_model.get_batch_bytes": lambda device: 1},
    ],
)
def test_batching_does_not_change_completions(limits, llama, use_torch, monkeypatch):
    for name, value in limits.items():
        monkeypatch.setattr(f"inference.runtime.torch_backend.{name}", value)
    fast, reference = (load_language_model(llama, plain=plain) for plain in (False, True))
    fractions = []
    groups = fast.generate(PROMPTS, SAMPLING, progress=lambda fraction, _: fractions.append(fraction))
    expected = reference.generate(PROMPTS, SAMPLING)
    assert get_texts(groups) == get_texts(expected)
    assert {completion.finished for group in groups for completion in group} == {False, True}
    assert [group[0].log_probability for group in groups] == pytest.approx(
        [group[0].log_probability for group in expected], abs=1e-3
    )
    assert fractions == sorted(fractions)
    scores, expected = (backend.score_first_tokens(PROMPTS, ["Yes", "No"]) for backend in (fast, reference))
    assert scores == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("plain", [False, True])
def test_batch_is_halved_when_memory_runs_out(plain, llama, use_torch):
    model = load_language_model(llama, plain=plain)
    greedy = Sampling(max_tokens=4, temperature=0)
    expected_texts, expected_scores = (
        get_texts(model.generate(PROMPTS, greedy)),
        model.compute_log_probabilities(PAIRS),
    )
    max_rows, call_count = 3, 0

    def raise_out_of_memory(module, inputs):
        nonlocal call_count
        call_count += 1
        # The first call succeeds, so that a batch fails with partly generated sequences.
        if call_count > 1 and len(inputs[0]) > max_rows:
            raise torch.OutOfMemoryError

    with model.torch_model.lm_head.register_forward_pre_hook(raise_out_of_memory):
        assert get_texts(model.generate(PROMPTS, greedy)) == expected_texts
        max_rows = 1 if plain else 8
        scores = model.compute_log_probabilities(PAIRS)
        assert np.concatenate(scores) == pytest.approx(np.concatenate(expected_scores), abs=1e-3)
        max_rows = 0
        with pytest.raises(InputError, match="out of memory with a batch size of 1"):
            model.generate(PROMPTS, greedy)


class OperatorRecorder(TorchDispatchMode):
    """Replays operators with their recorded arguments, as a CUDA graph replays kernels."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        # These copy between the host and the device, which CUDA forbids during a capture.
        assert not re.search("local_scalar|aten.item|nonzero|lift_fresh|aten.equal", str(operator))
        output = operator(*arguments, **options or {})
        self.calls.append((operator, arguments, options or {}, output))
        return output

    def replay(self):
        for operator, arguments, options, output in self.calls:
            results = operator(*arguments, **options)
            for target, result in zip(tree_leaves(output), tree_leaves(results), strict=True):
                if target.data_ptr() != result.data_ptr():
                    target.copy_(result)


@pytest.mark.parametrize("model_type", ARCHITECTURES)
def test_decode_step_can_be_replayed_as_a_graph(model_type, tmp_path, use_torch, monkeypatch):
    monkeypatch.setenv("DIFFERENTIA_DEVICE", "cpu")
    model = load_language_model(create_tiny_model(tmp_path, model_type, **ARCHITECTURES[model_type]))
    expected, recorders = get_texts(model.generate(PROMPTS[:3], SAMPLING)), []

    def capture_graph(batch, forward):
        # A capture records kernels without running them, so their writes are undone.
        state = [(tensor, tensor.clone()) for tensor in (batch._cache, batch._nodes)]
        with OperatorRecorder() as recorder:
            output = forward()
        for tensor, saved in state:
            tensor.copy_(saved)
        recorders.append(recorder)
        return lambda: recorder.replay() or output

    monkeypatch.setattr(tree_batch.TreeBatch, "_capture_graph", capture_graph)
    monkeypatch.setattr(tree_batch, "should_capture_graphs", lambda device: True)
    monkeypatch.setitem(tree_batch_model.STEPS_BETWEEN_COMPACTIONS, "cpu", 5)
    assert get_texts(model.generate(PROMPTS[:3], SAMPLING)) == expected
    assert recorders


def test_repetition_penalty_in_generation_config_is_ignored(tmp_path, use_torch):
    model = create_tiny_model(tmp_path, "llama")
    (tmp_path / "generation_config.json").write_text('{"repetition_penalty": 0.1}')
    texts, expected = (
        get_texts(load_language_model(model, plain=plain).generate(PROMPTS[:3], SAMPLING))
        for plain in (True, False)
    )
    assert texts == expected


def test_sliding_window_models_use_padded_batches(tmp_path, use_torch):
    model = load_language_model(create_tiny_model(tmp_path, "mistral", sliding_window=8))
    assert type(model).__name__ == "PaddedModel"


@given(
    st.lists(st.lists(st.integers(1, 2), min_size=1, max_size=6), min_size=1, max_size=9), st.integers(1, 5)
)
def test_each_node_attends_to_exactly_its_prefix(sequences, max_sequences):
    remaining = iter(sequences)
    for tree in build_prefix_trees(sequences, max_sequences):
        nodes = tree.nodes
        for path, sequence in zip(tree.paths, remaining, strict=False):
            for position, node in enumerate(path):
                is_visible = (nodes[OWNERS] & nodes[OWNERS, node] != 0) & (nodes[POSITION] <= position)
                assert nodes[TOKEN, is_visible].tolist() == sequence[: position + 1]
    assert next(remaining, None) is None
