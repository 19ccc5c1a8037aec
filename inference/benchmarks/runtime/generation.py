"""Sample generation against transformers' batched `generate`."""

import random
import re
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch.nn.attention import sdpa_kernel

from inference.benchmarks.runtime.measurement import (
    Measurement,
    find_best_batch_size,
    get_baseline_precision,
    measure_warm_call,
)
from inference.errors import InputError
from inference.generation.prompts import build_few_shot_prompts
from inference.generation.starter import load_starter_hypotheses
from inference.runtime import Chat, Model, Sampling, get_model_directory, load_language_model
from inference.runtime.local_model import LocalModel
from inference.runtime.torch_backend.attention import ATTENTION_BACKENDS
from inference.runtime.torch_backend.pretrained import load_torch_model, load_transformers_tokenizer

# The settings with which samples are generated for the pool.
SAMPLING = Sampling(max_tokens=48, count=2, temperature=0.7, top_p=0.9, stop=("\n",))
PROMPTS_PER_HYPOTHESIS = 8
AGREEMENT_PROMPT_COUNT = 8


def measure_generation(model: Model, device: str, sequence_count: int) -> list[Measurement]:
    generator = load_language_model(model)
    if not isinstance(generator, LocalModel) or generator.is_seq2seq or not generator.tokenizer.chat_template:
        raise InputError(f"The generation benchmark needs a local causal chat model, which {model} is not.")
    prompts, banned_words = create_prompts(max(sequence_count // SAMPLING.count, 1))

    def generate_samples() -> object:
        # A job compiles its banned words once, so a repeated call must not find them in the cache.
        re.purge()
        return generator.generate(prompts, SAMPLING, banned_words=banned_words)

    generator.generate(prompts[:1], replace(SAMPLING, max_tokens=1))
    _, seconds = measure_warm_call(generate_samples, device)
    details = {"sequence_count": float(len(prompts) * SAMPLING.count)}
    if device.startswith("cuda"):
        details["host_ms_per_token"] = _measure_host_time(generator, generate_samples)

    directory, precision = get_model_directory(model), get_baseline_precision(generator.precision)
    torch_model, tokenizer = (
        load_torch_model(directory, "causal", precision, device),
        load_transformers_tokenizer(directory),
    )
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    # Token ids stop a row sooner than `stop_strings` does, and banned words are left out.
    end_tokens = [*generator.end_tokens, *generator.tokenizer.encode("\n")[-1:]]

    def measure_baseline_rate(batch_size: int) -> float:
        batch = prompts[: max(batch_size // SAMPLING.count, 1)]
        _, seconds = measure_warm_call(
            lambda: _generate_baseline(torch_model, tokenizer, batch, end_tokens), device
        )
        return len(batch) * SAMPLING.count / seconds

    sizes = sorted({max(sequence_count // divisor, 1) for divisor in (8, 4, 2, 1)})
    batch_size, baseline_rate = find_best_batch_size(measure_baseline_rate, sizes)
    details |= _compare_greedy_output(
        generator, torch_model, prompts[::PROMPTS_PER_HYPOTHESIS][:AGREEMENT_PROMPT_COUNT]
    )
    baseline = f"transformers generate, {precision}, batch size {batch_size}"
    rate = len(prompts) * SAMPLING.count / seconds
    return [Measurement("generated samples", rate, baseline, baseline_rate, details)]


def create_prompts(count: int) -> tuple[list[Chat], list[tuple[str, ...]]]:
    rng = random.Random(0)
    hypotheses = rng.sample(load_starter_hypotheses(), len(load_starter_hypotheses()))
    prompts: list[Chat] = []
    banned_words = []
    while len(prompts) < count:
        hypothesis = hypotheses[len(prompts) // PROMPTS_PER_HYPOTHESIS % len(hypotheses)]
        prompts += build_few_shot_prompts(hypothesis.text, hypothesis.category, PROMPTS_PER_HYPOTHESIS, rng)
        banned_words += [hypothesis.forbidden_words] * PROMPTS_PER_HYPOTHESIS
    return prompts[:count], banned_words[:count]


def _generate_baseline(
    torch_model: Any, tokenizer: Any, prompts: Sequence[Chat], end_tokens: list[int]
) -> object:
    inputs = tokenizer.apply_chat_template(
        [prompt.to_messages() for prompt in prompts],
        add_generation_prompt=True,
        enable_thinking=False,
        padding=True,
        tokenizer_kwargs={"padding_side": "left"},
        return_tensors="pt",
    ).to(torch_model.device)
    with sdpa_kernel(ATTENTION_BACKENDS):
        output = torch_model.generate(
            **inputs,
            do_sample=True,
            use_cache=True,
            max_new_tokens=SAMPLING.max_tokens,
            num_return_sequences=SAMPLING.count,
            temperature=SAMPLING.temperature,
            top_p=SAMPLING.top_p,
            top_k=SAMPLING.top_k,
            eos_token_id=end_tokens,
            pad_token_id=tokenizer.pad_token_id,
        )
    return tokenizer.batch_decode(output[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)


def _measure_host_time(generator: Any, generate: Callable[[], object]) -> float:
    """Return the milliseconds per generated token in which the host was not waiting for a forward pass."""
    token_count, waiting_seconds = 0, 0.0

    def wait_for_logits(module: Any, inputs: Any, logits: torch.Tensor) -> None:
        nonlocal token_count, waiting_seconds
        start = time.perf_counter()
        torch.cuda.synchronize(logits.device)
        waiting_seconds += time.perf_counter() - start
        token_count += len(logits)

    with generator.torch_model.get_output_embeddings().register_forward_hook(wait_for_logits):
        start = time.perf_counter()
        generate()
        return 1000 * (time.perf_counter() - start - waiting_seconds) / token_count


def _compare_greedy_output(
    generator: LocalModel, torch_model: Any, prompts: Sequence[Chat]
) -> dict[str, float]:
    """Score the generator's greedy tokens with plain transformers.

    Texts are not compared, because one near tie changes all later tokens. A token's regret is how far its
    log-probability is below that of the plain model's own choice.
    """
    regrets, errors = [], []
    for (sequence,) in generator.generate_sequences(prompts, Sampling(SAMPLING.max_tokens, temperature=0)):
        inputs = torch.tensor([sequence.prompt + sequence.tokens[:-1]], device=torch_model.device)
        with sdpa_kernel(ATTENTION_BACKENDS):
            scores = torch_model(inputs).logits[0, len(sequence.prompt) - 1 :].float().log_softmax(1)
        token_scores = scores[range(len(scores)), sequence.tokens]
        regrets += (scores.amax(1) - token_scores).tolist()
        errors.append(abs(token_scores.mean().item() - sequence.to_completion().log_probability))
    return {
        "greedy_token_agreement": float(np.mean(np.array(regrets) == 0)),
        "max_greedy_regret": max(regrets),
        "max_log_probability_error": max(errors),
    }
