import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from inference.errors import InputError
from inference.runtime import (
    Model,
    VerifierSettings,
    get_base_models,
    get_model_directory,
    load_embedder,
    load_verifier,
)
from inference.runtime.int8.graph import quantize_weight

SPORT, MONEY = "The striker scored twice in the football final.", "The bank raised its interest rate."
PAIRS = [("is about sports", SPORT), ("is about sports", MONEY), ("is about finance", f"{MONEY} " * 25)]


@pytest.fixture
def verifier():
    return load_verifier(get_base_models().verifier)


def test_int8_logits_match_float32(verifier):
    reference = load_verifier(get_base_models().verifier, plain=True)
    assert verifier.compute_logits(PAIRS) == pytest.approx(reference.compute_logits(PAIRS), abs=0.4)
    assert (verifier.score(PAIRS) > 0.5).tolist() == [True, False, True]
    assert verifier.identity != reference.identity


def test_logits_do_not_depend_on_batch(verifier):
    pairs = [*PAIRS[:2], ("is short", ""), PAIRS[0]]
    single_logits = [verifier.compute_logits([pair])[0] for pair in pairs]
    assert verifier.compute_logits(pairs) == pytest.approx(single_logits, abs=0.15)
    assert verifier.score([]).shape == (0,)


def test_last_window_of_long_text_is_scored(verifier):
    prefix = "Mix the flour with the butter and bake it. " * 200
    without_ending, with_ending = verifier.score(
        [("is about sports", prefix + end) for end in ("", f"{SPORT} " * 20)]
    )
    assert without_ending < 0.5 < with_ending


@given(st.integers(0, 4000))
def test_windows_cover_text_up_to_four_window_lengths(length):
    text = "".join(chr(0x4E00 + index) for index in range(length))
    assert set("".join(VerifierSettings().split_windows(text))) == set(text)


def test_calibration_is_loaded_from_model_directory(verifier, tmp_path):
    for path in get_model_directory(get_base_models().verifier).iterdir():
        (tmp_path / path.name).symlink_to(path)
    VerifierSettings(scale=0.5, bias=-1).save(tmp_path)
    tuned = load_verifier(Model(str(tmp_path)))
    assert tuned.backend.precision == verifier.backend.precision
    assert tuned.score(PAIRS) == pytest.approx(1 / (1 + np.exp(1 - 0.5 * verifier.compute_logits(PAIRS))))


def test_language_model_scores_and_compares_texts(verifier):
    for model in (get_base_models().pairwise, get_base_models().generator):
        model_verifier = load_verifier(model)
        assert len(set(model_verifier.score(PAIRS[:2]))) == 2
        forward, backward = model_verifier.compare_texts(
            [("is about sports", SPORT, MONEY), ("is about sports", MONEY, SPORT)]
        )
        assert forward != backward
        assert forward + backward == pytest.approx(1, abs=0.01)
    with pytest.raises(InputError, match="one text at a time"):
        verifier.compare_texts([("is about sports", SPORT, MONEY)])


def test_int8_embeddings_match_float32_and_rank_by_similarity():
    texts = [SPORT, "She won the cup with two goals.", MONEY, "", "long " * 5000]
    fast, reference = (
        load_embedder(get_base_models().embedder, plain=plain).embed_texts(texts) for plain in (False, True)
    )
    assert (fast * reference).sum(axis=1) == pytest.approx(1, abs=0.005)
    assert fast[0] @ fast[1] > fast[0] @ fast[2] + 0.2


@given(arrays(np.float32, (3, 8), elements=st.floats(-100, 100, width=32)))
def test_adjacent_quantized_weights_cannot_overflow_int16(weight):
    quantized, scale = quantize_weight(weight)
    assert np.abs(quantized[:, 0::2].astype(int) + quantized[:, 1::2]).max() * 255 < 2**15
    assert (np.abs(quantized * scale[:, None] - weight) <= 0.501 * scale[:, None]).all()
