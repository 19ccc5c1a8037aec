"""Generates, scores and filters the samples of many hypotheses in one batch."""

import math
import random
from collections import Counter
from collections.abc import Sequence
from itertools import batched

import numpy as np

from inference.describe.exact import parse_rule
from inference.generation.filters import clean_completion, get_rejection_reason, is_near_duplicate
from inference.generation.forbidden_words import expand_inflections
from inference.generation.prompts import build_few_shot_prompts, sample_briefs
from inference.generation.results import GeneratedSample, GenerationRequest, GenerationResult
from inference.generation.scoring import score_satisfaction
from inference.generation.structured import SAMPLES_PER_REQUEST, Samples, build_samples_prompt
from inference.progress import Progress, ignore_progress, scale_progress
from inference.runtime import (
    Chat,
    Completion,
    LanguageModel,
    ModelSet,
    Sampling,
    current_models,
    generate_structured,
    get_capabilities,
    load_embedder,
    load_language_model,
)

MAX_TOKENS = 48
MAX_ATTEMPTS = 3
MAX_COSINE_SIMILARITY = 0.9
# Reading a prompt costs as much as generating a sample, so each prompt gets two completions.
SAMPLES_PER_PROMPT = 2


def generate_samples(
    requests: Sequence[GenerationRequest],
    models: ModelSet,
    seed: int = 0,
    progress: Progress = ignore_progress,
) -> list[GenerationResult]:
    """Return a result for each request, after up to MAX_ATTEMPTS rounds of generation and filtering."""
    if not requests:
        return []
    generator = load_language_model(models.generator, progress=scale_progress(progress, 0, 0))
    is_capable = get_capabilities(models.generator, "generator").is_capable
    results = [GenerationResult(request, uses_structured_prompts=is_capable) for request in requests]
    contrasts = {
        request.hypothesis: request.contrasts[0] for request in requests if len(request.contrasts) == 1
    }
    rng = random.Random(seed)
    for attempt in range(MAX_ATTEMPTS):
        incomplete = [result for result in results if result.count_missing()]
        if not incomplete:
            break
        # Each attempt has about 0.3 of the previous one's work.
        attempt_progress = scale_progress(progress, 1 - 0.3**attempt, 1 - 0.3 ** (attempt + 1))
        completions = _generate_structured_samples(
            incomplete, contrasts, generator, rng, scale_progress(attempt_progress, 0, 0.9)
        )
        completions += _generate_few_shot_samples(
            incomplete, generator, rng, scale_progress(attempt_progress, 0, 0.9)
        )
        _add_samples(completions, incomplete, models, scale_progress(attempt_progress, 0.9, 1))
        for result in incomplete if attempt == 0 else ():
            result.disable_conditioning_on_low_yield()
    return results


def estimate_model_calls(sample_count: int) -> dict[str, int]:
    """Return the calls by role for `sample_count` samples and the current generator, with retries."""
    generator = current_models().generator
    is_structured = generator.endpoint and get_capabilities(generator, "generator").is_capable
    request_count = math.ceil(sample_count / SAMPLES_PER_REQUEST) if is_structured else sample_count
    return {"generator": 2 * request_count, "verifier": 2 * sample_count, "embedder": -(-sample_count // 10)}


def _generate_structured_samples(
    results: list[GenerationResult],
    contrasts: dict[str, str],
    generator: LanguageModel,
    rng: random.Random,
    progress: Progress,
) -> list[tuple[GenerationResult, Completion]]:
    """Return a capable model's samples. A result with no valid reply switches to few-shot prompts."""
    results = [result for result in results if result.uses_structured_prompts]
    if not results:
        return []
    prompts = [
        (result, prompt)
        for result in results
        for prompt in _build_structured_prompts(result, contrasts.get(result.request.hypothesis, ""), rng)
    ]
    replies = generate_structured(
        generator,
        [prompt for _, prompt in prompts],
        Samples,
        max_tokens=100 * SAMPLES_PER_REQUEST,
        temperature=0.9,
        seed=rng.getrandbits(32),
        progress=progress,
    )
    completions = [
        (result, Completion(text, finished=True, log_probability=0))
        for (result, _), reply in zip(prompts, replies, strict=True)
        for text in (reply.texts if reply else ())
    ]
    for result in results:
        result.uses_structured_prompts = bool(result.valid_samples) or any(
            owner is result for owner, _ in completions
        )
    return completions


def _build_structured_prompts(result: GenerationResult, contrast: str, rng: random.Random) -> list[Chat]:
    request = result.request
    # Fallback contrasts only help a small model, which cannot write to a negation.
    required, excluded = (contrast, request.hypothesis) if request.contrasts else (request.hypothesis, "")
    briefs = sample_briefs(request.hypothesis, request.category, result.count_missing(), rng)
    return [
        build_samples_prompt(
            batch,
            required=required,
            excluded=excluded,
            opposite="" if request.contrasts else contrast,
            forbidden_words=request.forbidden_words,
            examples=request.examples,
            # Not `request.existing`, which can hold texts of a data set.
            previous_texts=[sample.text for sample in result.valid_samples[-SAMPLES_PER_REQUEST:]],
        )
        for batch in batched(briefs, SAMPLES_PER_REQUEST)
    ]


def _generate_few_shot_samples(
    results: list[GenerationResult], generator: LanguageModel, rng: random.Random, progress: Progress
) -> list[tuple[GenerationResult, Completion]]:
    prompts = [
        (result, prompt)
        for result in results
        if not result.uses_structured_prompts
        for prompt in _build_few_shot_prompts(result, rng)
    ]
    groups = generator.generate(
        [prompt for _, prompt in prompts],
        Sampling(
            MAX_TOKENS, SAMPLES_PER_PROMPT, temperature=0.7, top_p=0.9, stop=("\n",), seed=rng.getrandbits(32)
        ),
        banned_words=[expand_inflections(result.request.forbidden_words) for result, _ in prompts],
        progress=progress,
    )
    return [
        (result, completion)
        for (result, _), group in zip(prompts, groups, strict=True)
        for completion in group
    ]


def _add_samples(
    completions: list[tuple[GenerationResult, Completion]],
    results: list[GenerationResult],
    models: ModelSet,
    progress: Progress,
) -> None:
    """Score the valid completions, and add those that are not near-duplicates to their results."""
    candidates = [
        (result, text)
        for result, completion in completions
        if (text := _validate_completion(result, completion))
    ]
    scores = score_satisfaction(
        [(result.request.hypothesis, text) for result, text in candidates], models, progress
    )
    texts = sorted(
        {text for _, text in candidates} | {text for result in results for text in result.get_texts()}
    )
    vectors = dict(zip(texts, load_embedder(models.embedder).embed_texts(texts), strict=True))
    for (result, text), score in zip(candidates, scores, strict=True):
        others = result.get_texts()
        if is_near_duplicate(text, others) or any(
            np.dot(vectors[text], vectors[other]) > MAX_COSINE_SIMILARITY for other in others
        ):
            result.rejection_counts["near-duplicate"] += 1
        else:
            result.valid_samples.append(
                GeneratedSample(text, score, is_positive=not result.request.contrasts)
            )


def _build_few_shot_prompts(result: GenerationResult, rng: random.Random) -> list[Chat]:
    request, missing = result.request, result.count_missing()
    # After the first attempt, the number of prompts follows this hypothesis's acceptance rate.
    acceptance_rate = (request.count - missing) / result.completion_count if result.completion_count else 1
    prompt_count = math.ceil(missing / max(acceptance_rate, 0.5) / SAMPLES_PER_PROMPT)
    claims = Counter(rng.choices(request.contrasts or (request.hypothesis,), k=prompt_count))
    return [
        prompt
        for claim, count in claims.items()
        for prompt in build_few_shot_prompts(
            claim,
            request.category,
            count,
            rng,
            result.select_examples(),
            is_conditioned=result.is_conditioned,
        )
    ]


def _validate_completion(result: GenerationResult, completion: Completion) -> str | None:
    result.completion_count += 1
    text = clean_completion(completion.text, finished=completion.finished)
    if rejection_reason := get_rejection_reason(
        text, result.request.hypothesis, result.request.forbidden_words
    ):
        result.rejection_counts[rejection_reason] += 1
        return None
    # An exact rule replaces the verifier, and a sample that fails it needs no vote.
    if (rule := parse_rule(result.request.hypothesis)) and rule(text) == bool(result.request.contrasts):
        result.rejection_counts["fails the exact rule"] += 1
        return None
    return text
