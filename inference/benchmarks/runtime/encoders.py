"""The verifier against a batched transformers loop, and the embedder against sentence-transformers."""

from collections.abc import Callable
from itertools import batched

import numpy as np
import torch
from sentence_transformers import SentenceTransformer
from torch.nn.attention import sdpa_kernel

from inference.benchmarks.runtime.inputs import create_texts
from inference.benchmarks.runtime.measurement import (
    Measurement,
    find_best_batch_size,
    get_baseline_precision,
    measure_warm_call,
)
from inference.errors import InputError
from inference.generation.starter import load_starter_hypotheses
from inference.runtime import Model, get_model_directory, load_embedder, load_verifier
from inference.runtime.arrays import Floats, to_floats
from inference.runtime.embedder import MAX_TEXT_TOKENS, get_prompt
from inference.runtime.torch_backend.attention import ATTENTION_BACKENDS
from inference.runtime.torch_backend.pretrained import load_torch_model, load_transformers_tokenizer
from inference.runtime.verifier_backends import MAX_PAIR_TOKENS, EntailmentBackend, get_entailment_label

HYPOTHESES_PER_TEXT = 40
CPU_BATCH_SIZES = (8, 32)
GPU_BATCH_SIZES = (128, 512, 2048)


def measure_verifier(model: Model, device: str, text_count: int) -> list[Measurement]:
    verifier = load_verifier(model)
    if not isinstance(verifier.backend, EntailmentBackend):
        raise InputError(f"The verifier benchmark needs a local entailment classifier, which {model} is not.")
    hypotheses = [hypothesis.text for hypothesis in load_starter_hypotheses()[::4]][:HYPOTHESES_PER_TEXT]
    texts = sorted(create_texts(text_count), key=len)
    pairs = [(hypothesis, text) for text in texts for hypothesis in hypotheses]
    directory, precision = get_model_directory(model), get_baseline_precision(verifier.backend.precision)
    torch_model, tokenizer = (
        load_torch_model(directory, "classifier", precision, device),
        load_transformers_tokenizer(directory),
    )
    label = get_entailment_label(torch_model.config.id2label)

    def score_baseline(batch_size: int) -> Floats:
        outputs = []
        for batch in batched(pairs, batch_size):
            inputs = tokenizer(
                [(text, verifier.settings.format_claim(hypothesis)) for hypothesis, text in batch],
                padding=True,
                truncation=True,
                max_length=MAX_PAIR_TOKENS,
                return_tensors="pt",
            )
            outputs.append(torch_model(**inputs.to(device)).logits)
        return to_floats(torch.cat(outputs).double().softmax(1)[:, label].logit())

    expected, batch_size, baseline_rate = _measure_baseline(score_baseline, device)
    baseline = f"transformers sorted by length, {precision}, batch size {batch_size}"

    def measure_mode(workload: str, *, packed: bool) -> Measurement:
        log_odds, seconds = measure_warm_call(lambda: verifier.compute_logits(pairs, packed=packed), device)
        details = {"log_odds_correlation": float(np.corrcoef(log_odds, expected)[0, 1])}
        if not packed:
            details["mean_log_odds_error"] = float(np.abs(log_odds - expected).mean())
        return Measurement(workload, len(pairs) / seconds, baseline, baseline_rate, details)

    return [
        measure_mode("verifier pairs, packed", packed=True),
        measure_mode("verifier pairs, unpacked", packed=False),
    ]


def measure_embedder(model: Model, device: str, text_count: int) -> list[Measurement]:
    embedder, texts = load_embedder(model), create_texts(text_count)
    directory, precision = get_model_directory(model), get_baseline_precision(embedder.precision)
    reference = SentenceTransformer(str(directory), device=device, model_kwargs={"dtype": precision})
    reference.max_seq_length = MAX_TEXT_TOKENS

    def embed_baseline(batch_size: int) -> Floats:
        vectors = reference.encode(
            texts, prompt=get_prompt(directory), batch_size=batch_size, convert_to_tensor=True
        )
        return to_floats(torch.nn.functional.normalize(vectors.float()))

    expected, batch_size, baseline_rate = _measure_baseline(embed_baseline, device)
    vectors, seconds = measure_warm_call(lambda: embedder.embed_texts(texts), device)
    baseline = f"sentence-transformers, {precision}, batch size {batch_size}"
    details = {"min_cosine": float((vectors * expected).sum(axis=1).min())}
    return [Measurement("embeddings", len(texts) / seconds, baseline, baseline_rate, details)]


def _measure_baseline(run: Callable[[int], Floats], device: str) -> tuple[Floats, int, float]:
    """Return the output of `run` at its fastest batch size, that size, and the rows per second."""
    outputs = {}

    def measure_rate(batch_size: int) -> float:
        with sdpa_kernel(ATTENTION_BACKENDS):
            outputs[batch_size], seconds = measure_warm_call(lambda: run(batch_size), device)
        return len(outputs[batch_size]) / seconds

    batch_size, rate = find_best_batch_size(
        measure_rate, CPU_BATCH_SIZES if device == "cpu" else GPU_BATCH_SIZES
    )
    return outputs[batch_size], batch_size, rate
