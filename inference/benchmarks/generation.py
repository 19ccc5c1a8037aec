"""Measures the sample generator's yield, diversity and speed, beside a reference transformers loop."""

import random
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean

import numpy as np

from inference.generation.filters import clean_completion, get_rejection_reason, is_near_duplicate
from inference.generation.forbidden_words import has_forbidden_word
from inference.generation.results import GenerationRequest, GenerationResult
from inference.generation.samples import MAX_TOKENS, generate_samples
from inference.generation.scoring import score_satisfaction
from inference.generation.starter import StarterHypothesis, load_starter_examples, load_starter_hypotheses
from inference.progress import Progress
from inference.runtime import ModelSet, get_model_directory, load_embedder, load_language_model, load_verifier

# The prompts and thresholds were tuned on these, so they are never measured.
TUNING_HYPOTHESES = (
    "apologises", "appeals to experts or evidence", "asks for advice", "asks for an opinion",
    "asks for clarification", "blames someone", "congratulates someone", "contains a condition",
    "contains a direct quotation", "contains a list of several items", "contains a mathematical formula",
    "contains a superlative", "contains computer code", "describes a success", "describes an increase",
    "disagrees with someone", "expresses a mixed opinion", "expresses disappointment", "expresses envy",
    "expresses impatience", "expresses loneliness", "expresses pride", "expresses relief",
    "expresses satisfaction", "finds something too expensive", "gives a cause or reason", "gives advice",
    "gives instructions", "imagines something that did not happen", "insults someone", "is a command",
    "is a personal anecdote", "is a question", "is about air travel", "is about an illness",
    "is about banking or payments", "is about biology", "is about cars and driving",
    "is about climate change", "is about computers or software", "is about customer service",
    "is about farming", "is about fashion or clothing", "is about geography", "is about hobbies",
    "is about household chores", "is about journalism and the media", "is about medical treatment",
    "is about outer space", "is about physical appearance", "is about public transport",
    "is about religion", "is about scientific research", "is about sleep", "is about terrorism",
    "is about the economy", "is about video games", "is an error message", "is humorous", "is pessimistic",
    "is poetic", "is sarcastic", "is written in a language other than English", "makes a promise",
    "mentions a time of day", "mentions an amount of money", "praises someone", "recommends something",
    "refuses a request", "reminds someone of something", "repeats a word for emphasis",
    "requests a new feature", "states a personal plan", "uses business jargon", "uses legal language",
    "uses slang", "uses the passive voice", "uses the present tense", "warns of a danger",
)  # fmt: skip


@dataclass(frozen=True)
class Speed:
    completion_count: int
    # Valid, not duplicated, and accepted by the verifier.
    usable_count: int
    seconds: float

    def to_dict(self) -> dict[str, float]:
        return {
            "drawn": self.completion_count,
            "usable": self.usable_count,
            "seconds": self.seconds,
            "usable_a_second": self.usable_count / self.seconds,
        }


def sample_held_out_hypotheses(seed: int) -> list[StarterHypothesis]:
    """Return the starter hypotheses that were not used for tuning, in random order."""
    pool = [entry for entry in load_starter_hypotheses() if entry.text not in TUNING_HYPOTHESES]
    return random.Random(seed).sample(pool, len(pool))


def measure_generation(
    requests: Sequence[GenerationRequest], models: ModelSet, progress: Progress
) -> tuple[list[GenerationResult], Speed]:
    """Return the results of `generate_samples` and its speed, without the time to load the models."""
    load_language_model(models.generator), load_verifier(models.verifier), load_embedder(models.embedder)
    start = time.perf_counter()
    results = generate_samples(requests, models, progress=progress)
    seconds = time.perf_counter() - start
    usable_count = sum(sample.disagreement <= 0.5 for result in results for sample in result.select_samples())
    return results, Speed(sum(result.completion_count for result in results), usable_count, seconds)


def measure_reference_loop(
    requests: Sequence[GenerationRequest], models: ModelSet, progress: Progress
) -> Speed:
    """Return the speed of one `generate` call for each hypothesis. Filtering its samples is not timed."""
    import torch

    from inference.runtime.devices import select_device
    from inference.runtime.torch_backend.pretrained import load_torch_model, load_transformers_tokenizer

    model_directory = get_model_directory(models.generator)
    model = load_torch_model(model_directory, "causal", "float32", select_device())
    tokenizer = load_transformers_tokenizer(model_directory)
    torch.manual_seed(0)
    usable_count, seconds = 0, 0.0
    for index, request in enumerate(requests):
        progress(index / len(requests), "Running the plain loop")
        examples = "".join(
            f"A text that {example.hypothesis}: {example.sample}\n"
            for example in load_starter_examples(request.category)[:3]
        )
        start = time.perf_counter()
        inputs = tokenizer(f"{examples}A text that {request.hypothesis}:", return_tensors="pt").to(
            model.device
        )
        output = model.generate(
            **inputs,
            do_sample=True,
            temperature=0.7,
            top_p=0.9,
            max_new_tokens=MAX_TOKENS,
            num_return_sequences=request.count,
            stop_strings="\n",
            tokenizer=tokenizer,
        )
        texts = tokenizer.batch_decode(output[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)
        seconds += time.perf_counter() - start
        usable_count += _count_usable(
            request, [clean_completion(text.partition("\n")[0]) for text in texts], models
        )
    return Speed(sum(request.count for request in requests), usable_count, seconds)


def compute_quality_metrics(results: Sequence[GenerationResult], models: ModelSet) -> dict[str, object]:
    selected = [(result.request, sample) for result in results for sample in result.select_samples()]
    groups = [[sample.text for sample in result.select_samples()] for result in results]
    groups = [texts for texts in groups if len(texts) > 1]
    lengths = [len(sample.text.split()) for _, sample in selected]
    return {
        "asked": sum(result.request.count for result in results),
        "drawn": sum(result.completion_count for result in results),
        "sent_to_voting": len(selected),
        "doubted_among_them": sum(sample.is_disputed for _, sample in selected),
        "with_a_forbidden_word": sum(
            has_forbidden_word(sample.text, request.forbidden_words) for request, sample in selected
        ),
        "dropped": dict(sum((result.count_rejections() for result in results), Counter[str]())),
        "words_10th_50th_90th_percentile": np.percentile(lengths, [10, 50, 90]).tolist() if lengths else None,
        "distinct_word_pairs": fmean(map(_compute_distinct_bigram_rate, groups)) if groups else None,
        "mean_cosine": fmean(_compute_mean_cosine(texts, models) for texts in groups) if groups else None,
    }


def _count_usable(request: GenerationRequest, texts: list[str], models: ModelSet) -> int:
    valid_texts: list[str] = []
    for text in texts:
        rejection_reason = get_rejection_reason(text, request.hypothesis, request.forbidden_words)
        if not rejection_reason and not is_near_duplicate(text, valid_texts):
            valid_texts.append(text)
    return sum(
        score >= 0.5
        for score in score_satisfaction([(request.hypothesis, text) for text in valid_texts], models)
    )


def _compute_distinct_bigram_rate(texts: list[str]) -> float:
    pairs = [pair for text in texts for pair in pairwise(text.lower().split())]
    return len(set(pairs)) / max(len(pairs), 1)


def _compute_mean_cosine(texts: list[str], models: ModelSet) -> float:
    vectors = load_embedder(models.embedder).embed_texts(texts)
    return float((vectors @ vectors.T)[np.triu_indices(len(texts), 1)].mean())
