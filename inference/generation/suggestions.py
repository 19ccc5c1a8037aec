"""Generates suggestions for curators: new hypotheses, and contrasts for a hypothesis."""

import random
import re
from collections.abc import Iterable, Sequence

from inference.generation.starter import load_starter_hypotheses
from inference.generation.structured import Hypotheses, build_brainstorming_prompts, build_contrasts_prompt
from inference.generation.wording import normalize_wording, remove_comparatives
from inference.progress import Progress, ignore_progress, scale_progress
from inference.runtime import (
    Chat,
    ModelSet,
    Sampling,
    generate_structured,
    get_capabilities,
    load_embedder,
    load_language_model,
    load_verifier,
)

FEW_SHOT_COUNT = 5
CONTRAST_COUNT = 3
STOP_STRINGS = (".", ",", "\n")
PREDICATE = re.compile(r"[a-z]+s( [^\W\d_][\w'’-]*){1,8}")


def suggest_hypotheses(
    pool: Sequence[str], count: int, models: ModelSet, seed: int, progress: Progress = ignore_progress
) -> list[str]:
    """Return about `count` hypotheses like those in `pool`. Some may duplicate it."""
    structured_prompts = build_brainstorming_prompts(pool, count, random.Random(seed))
    if hypotheses := _generate_with_capable_model(structured_prompts, models, seed, progress):
        return hypotheses
    rng = random.Random(seed)
    prompts = [
        "Different properties that a text can have:\n"
        + "".join(f"- The text {example}.\n" for example in rng.sample(pool, min(FEW_SHOT_COUNT, len(pool))))
        + "- The text"
        for _ in range(-(-count // 3))
    ]
    sampling = Sampling(max_tokens=14, count=3, temperature=1.0, stop=STOP_STRINGS, seed=seed)
    return _complete_predicates(prompts, sampling, models, progress)


def suggest_contrasts(hypothesis: str, models: ModelSet, progress: Progress = ignore_progress) -> list[str]:
    """Return up to three opposites of `hypothesis`, the best first."""
    known = [
        entry.contrast for entry in load_starter_hypotheses() if entry.text == hypothesis and entry.contrast
    ]
    suggested = _generate_with_capable_model([build_contrasts_prompt(hypothesis)], models, 0, progress)
    contrasts = dict.fromkeys(known + (suggested or _complete_contrasts(hypothesis, models, progress)))
    return [contrast for contrast in contrasts if contrast != hypothesis][:CONTRAST_COUNT]


def _generate_with_capable_model(
    prompts: list[Chat], models: ModelSet, seed: int, progress: Progress
) -> list[str]:
    """Return an empty list if the generator is a small model or gives no valid reply."""
    generator = load_language_model(models.generator, progress=scale_progress(progress, 0, 0))
    if not get_capabilities(models.generator, "generator").is_capable:
        return []
    replies = generate_structured(
        generator, prompts, Hypotheses, temperature=1.0, seed=seed, progress=progress
    )
    return _select_predicates(text for reply in replies if reply for text in reply.properties)


def _complete_contrasts(hypothesis: str, models: ModelSet, progress: Progress) -> list[str]:
    """Prompt a small model with the most similar pairs of the starter pool."""
    pairs = [entry for entry in load_starter_hypotheses() if entry.contrast]
    vectors = load_embedder(models.embedder).embed_texts([hypothesis, *(pair.text for pair in pairs)])
    nearest_pairs = [pairs[index] for index in (vectors[1:] @ vectors[0]).argsort()[-8:]]
    examples = "".join(
        f"One text {pair.text}. The opposite text {pair.contrast}.\n" for pair in nearest_pairs
    )
    prompt = f"{examples}One text {hypothesis}. The opposite text"
    candidates = _complete_predicates(
        [prompt], Sampling(max_tokens=14, count=6, stop=STOP_STRINGS), models, progress
    )
    # The model often paraphrases instead, and a claim that implies the hypothesis is no contrast.
    scores = load_verifier(models.verifier).score([(hypothesis, f"This text {text}.") for text in candidates])
    return [text for text, score in zip(candidates, scores, strict=True) if score < 0.5]


def _complete_predicates(
    prompts: list[str], sampling: Sampling, models: ModelSet, progress: Progress
) -> list[str]:
    groups = load_language_model(models.generator).generate(prompts, sampling, progress=progress)
    completions = [completion for group in groups for completion in group if completion.finished]
    completions.sort(key=lambda completion: -completion.log_probability)
    return _select_predicates(completion.text for completion in completions)


def _select_predicates(texts: Iterable[str]) -> list[str]:
    normalized = (remove_comparatives(normalize_wording(text)) for text in texts)
    return list(dict.fromkeys(text for text in normalized if PREDICATE.fullmatch(text)))
