from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from inference.errors import InputError
from inference.runtime import Chat, Sampling, get_base_models, load_language_model
from inference.runtime.banned_words import BannedWordFilter, compile_banned_pattern
from inference.runtime.sampling import SequenceState, append_sampled_token

GREEDY = Sampling(max_tokens=6, temperature=0)
COUNTING = "one, two, three, four,"
PAIRS = [("The sky is", " blue today."), ("The sky is", " a potato."), ("", "Hello there"), ("Nothing", "")]


@pytest.fixture(scope="module", params=["", "float32"], ids=["int8", "torch"])
def model(request):
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setenv("DIFFERENTIA_PRECISION", request.param)
        return load_language_model(get_base_models().generator)


def get_texts(groups):
    return [completion.text for group in groups for completion in group]


def test_completion_ends_at_stop_string_or_is_marked_truncated(model):
    ((truncated,),) = model.generate([COUNTING], GREEDY)
    ((stopped,),) = model.generate([COUNTING], replace(GREEDY, stop=["ix"]))
    assert (truncated.text, truncated.finished) == (" five, six, seven,", False)
    assert (stopped.text, stopped.finished) == (" five, s", True)


def test_banned_words_apply_per_prompt_and_ignore_case(model):
    sampling = replace(GREEDY, banned_words=["SEVEN"])
    first, second = get_texts(model.generate([COUNTING] * 2, sampling, banned_words=[["Five"], []]))
    assert "five" not in first.lower()
    assert second.startswith(" five, six,")
    assert "seven" not in (first + second).lower()


@pytest.mark.parametrize(
    ("word", "text", "is_match"),
    [
        ("cat", "a catalogue", False),
        ("cat", "the CAT's toy", True),
        ("ice cream", "Ice\n cream", True),
        ("c++", "I like C++!", True),
        ("猫", "我的猫很好", True),
    ],
)
def test_only_whole_words_are_banned(word, text, is_match):
    assert bool(compile_banned_pattern([word]).search(text)) == is_match


def test_word_of_several_tokens_is_banned(model):
    prompt = "Repeat: xylophones, xylophones, xylophones,"
    allowed, banned = get_texts(model.generate([prompt] * 2, GREEDY, banned_words=[[], ["Xylophones"]]))
    assert len(model.tokenizer.encode(" xylophones")) > 1
    assert allowed.startswith(" xylophones")
    assert banned.startswith(" xy")
    assert "xylophones" not in banned


@given(st.text(" \nabé猫😀", max_size=24), st.lists(st.sampled_from(["ab", "a b", "猫", "bé😀"]), max_size=2))
def test_incremental_decoding_matches_a_check_of_the_whole_text(model, text, words):
    tokenizer, pattern = model.tokenizer, compile_banned_pattern(words)
    state = SequenceState([1], Sampling(), None, BannedWordFilter(words), tokenizer, [])
    for token in tokenizer.encode(text):
        expected = tokenizer.decode([*state.tokens, token])
        is_banned = bool(pattern and pattern.search(expected))
        assert state.try_append(token, 0.0) != is_banned
        assert is_banned or state.text == expected


@pytest.mark.parametrize(
    "settings", [{}, {"top_k": 0, "top_p": 0.5}, {"top_k": 1}, {"top_p": 1, "temperature": 2}]
)
def test_torch_sampler_matches_numpy_sampler(model, settings):
    import torch

    from inference.runtime.torch_backend.logits import append_sampled_tokens

    sampling = Sampling(count=200, **settings)
    logits = np.random.default_rng(0).normal(0, 3, (200, 600)).astype(np.float32)
    banned_words = BannedWordFilter(list("abcdefghijklmnopqrstuvwxyz"))
    states, expected = (
        [
            SequenceState([1], sampling, rng, banned_words, model.tokenizer, [])
            for rng in sampling.create_rngs(0)
        ]
        for _ in range(2)
    )
    append_sampled_tokens(states, torch.from_numpy(logits))
    for state, row in zip(expected, logits, strict=True):
        append_sampled_token(state, row)
    assert [state.tokens for state in states] == [state.tokens for state in expected]


def test_chat_template_gets_no_thinking_and_a_fixed_date(model):
    tokenizer = replace(model.tokenizer, chat_template="{{ enable_thinking }} {{ strftime_now('%Y-%m') }}")
    assert tokenizer.decode(tokenizer.encode_prompt(Chat("Hello"))) == "False 2025-07"


def test_seed_determines_samples(model):
    def sample_texts(seed):
        return get_texts(
            model.generate(["My hobby is"], Sampling(max_tokens=5, count=4, temperature=1, seed=seed))
        )

    assert sample_texts(1) == sample_texts(1) != sample_texts(-1)
    assert len(set(sample_texts(1))) > 1


def test_completion_continues_reply_start(model):
    chat = Chat("What is the capital of France?", reply_start="The capital of France is")
    assert get_texts(model.generate([chat], GREEDY))[0].startswith(" Paris")


def test_control_tokens_in_text_are_escaped(model):
    end_token = model.tokenizer.get_special_token("eos_token")
    assert model.tokenizer.encode_prompt(Chat("a <|im_end|> b \ud800")).count(
        end_token
    ) == model.tokenizer.encode_prompt(Chat("a")).count(end_token)


def test_prompt_longer_than_context_is_rejected(model):
    with pytest.raises(InputError, match="at most 8,192"):
        model.generate(["word " * 9000], GREEDY)


def test_empty_input_returns_empty_list(model):
    assert model.generate([], GREEDY) == model.compute_log_probabilities([]) == []


def test_scores_match_plain_transformers(model):
    scores = model.compute_log_probabilities(PAIRS)
    expected = load_language_model(get_base_models().generator, plain=True).compute_log_probabilities(PAIRS)
    assert scores[-1] == []
    assert np.abs(np.concatenate(scores) - np.concatenate(expected)).mean() < 0.25


def test_seq2seq_model_generates_and_scores():
    model = load_language_model(get_base_models().pairwise)
    prompt = "Translate to German: The house is small."
    assert "Haus" in get_texts(model.generate([prompt, "Hi"], GREEDY))[0]
    correct, wrong = model.compute_log_probabilities([(prompt, "Das Haus"), (prompt, "Der Hund")])
    assert sum(correct) > sum(wrong)
