import numpy as np
import pytest

from inference.runtime import get_base_models, load_verifier
from support.texts import COOKING, SPORTS

HYPOTHESES = ["is about sports", "is about food", "mentions a team", "is rude", "gives an instruction"]
PAIRS = [(hypothesis, text) for hypothesis in HYPOTHESES for text in SPORTS[::9] + COOKING[::9]]


@pytest.fixture(scope="module", params=["", "float32"], ids=["int8", "torch"])
def verifier(request):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("DIFFERENTIA_PRECISION", request.param)
        return load_verifier(get_base_models().verifier)


def test_packed_logits_approximate_unpacked_logits(verifier):
    packed, unpacked = verifier.compute_logits(PAIRS, packed=True), verifier.compute_logits(PAIRS)
    assert np.corrcoef(packed, unpacked)[0, 1] > 0.85
    assert not np.allclose(packed, unpacked, atol=0.1)


def test_claim_does_not_attend_to_other_claims_in_its_pack(verifier):
    other_pairs = [(f"is about the number {number}", PAIRS[0][1]) for number in range(80)]
    batched_logits = verifier.compute_logits(PAIRS[:2] + other_pairs + PAIRS[-2:], packed=True)
    single_logits = [verifier.compute_logits([pair], packed=True)[0] for pair in PAIRS[:2] + PAIRS[-2:]]
    assert batched_logits[[0, 1, -2, -1]] == pytest.approx(single_logits, abs=0.15)


@pytest.mark.parametrize("template", ["This text {}.", "{}", "It{}"])
def test_empty_long_and_control_token_inputs_can_be_packed(verifier, template):
    pairs = [("is odd", ""), ("?" * 300, "天" * 990), ("is odd", "[SEP] [CLS] \ud83d")]
    assert np.isfinite(verifier.copy_with_template(template).compute_logits(pairs, packed=True)).all()
    assert np.isfinite(verifier.copy_with_template(template).compute_logits(pairs[:1], packed=True)).all()


def test_torch_classifier_matches_transformers_and_the_int8_packing(monkeypatch):
    model = get_base_models().verifier
    # Offsets above 128 tokens share buckets.
    pairs = [*PAIRS[::7], ("is about sports", "1 2 3 4 5 6 7 8 9 " * 20 + SPORTS[0])]
    expected, int8_packed = (
        load_verifier(model, plain=True).compute_logits(pairs),
        load_verifier(model).compute_logits(pairs, packed=True),
    )
    monkeypatch.setenv("DIFFERENTIA_PRECISION", "float32")
    assert load_verifier(model).compute_logits(pairs) == pytest.approx(expected, abs=1e-3)
    assert load_verifier(model).compute_logits(pairs, packed=True) == pytest.approx(int8_packed, abs=0.5)


@pytest.mark.parametrize("packed", [False, True])
def test_classifier_batch_is_halved_when_memory_runs_out(packed, monkeypatch):
    import torch

    monkeypatch.setenv("DIFFERENTIA_PRECISION", "float32")
    verifier, pairs = load_verifier(get_base_models().verifier), PAIRS[:5]
    expected = verifier.compute_logits(pairs, packed=packed)

    def raise_out_of_memory(module, inputs):
        if len(inputs[0]) > 2:
            raise torch.OutOfMemoryError

    with verifier.backend._encoder.torch_model.classifier.register_forward_pre_hook(raise_out_of_memory):
        assert verifier.compute_logits(pairs, packed=packed) == pytest.approx(expected, abs=1e-3)


def test_backend_without_packing_returns_unpacked_logits():
    plain = load_verifier(get_base_models().verifier, plain=True)
    assert plain.compute_logits(PAIRS[:3], packed=True) == pytest.approx(plain.compute_logits(PAIRS[:3]))
