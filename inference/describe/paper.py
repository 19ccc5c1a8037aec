"""The search of Zhong et al. (2022): sample candidates from both groups, and rank them on pairs of texts."""

from dataclasses import dataclass

import numpy as np

from inference.describe.confirmation import SelectedCandidate
from inference.describe.options import EffortName
from inference.describe.prompts import build_paper_prompt
from inference.describe.proposers import Search
from inference.progress import Progress, scale_progress
from inference.runtime import Sampling, load_verifier

CONFIDENCE_FRACTIONS = (0.05, 0.2, 1.0)
TEXTS_PER_PROMPT = 5


@dataclass(frozen=True)
class PaperConfig:
    prompt_count: int = 10  # for each confidence fraction, with two completions each
    pair_count: int = 400


def get_paper_config(effort: EffortName) -> PaperConfig:
    return PaperConfig(prompt_count=1, pair_count=10) if effort == "quick" else PaperConfig()


def select_paper_candidates(search: Search, progress: Progress) -> tuple[list[SelectedCandidate], int]:
    config = get_paper_config(search.options.effort)
    candidates = propose_candidates(search, config.prompt_count, scale_progress(progress, 0, 0.1))
    accuracies = compute_pairwise_accuracies(
        search, candidates, config.pair_count, scale_progress(progress, 0.1, 1)
    )
    ranked = sorted(accuracies, key=lambda hypothesis: -accuracies[hypothesis])
    return [SelectedCandidate(hypothesis, "model") for hypothesis in ranked[: search.options.top]], len(
        candidates
    )


def propose_candidates(search: Search, prompt_count: int, progress: Progress) -> list[str]:
    """Return the completions of `prompt_count` prompts for each confidence fraction."""
    rng = np.random.default_rng(search.options.seed)
    in_target, probabilities = search.features.rows.in_target, search.features.target_probabilities
    order = np.argsort(-probabilities, kind="stable")
    a, b = (
        search.features.rows.get_texts(rows)
        for rows in (order[in_target[order]], order[~in_target[order]][::-1])
    )
    requests = [
        build_paper_prompt(_sample_prompt_texts(a, fraction, rng), _sample_prompt_texts(b, fraction, rng))
        for fraction in CONFIDENCE_FRACTIONS
        for _ in range(prompt_count)
    ]
    sampling = Sampling(
        count=2,
        temperature=0.7,
        stop=(",", ".", "\n"),
        banned_words=("group", "groups"),
        seed=search.options.seed,
    )
    replies = search.scorer.load_proposer(progress).generate(requests, sampling, progress=progress)
    return [reply.text.strip() for completions in replies for reply in completions if reply.text.strip()]


def compute_pairwise_accuracies(
    search: Search, candidates: list[str], pair_count: int, progress: Progress
) -> dict[str, float]:
    """Return the mean score of each candidate on `pair_count` random pairs of one text of each group."""
    verifier = load_verifier(
        search.scorer.models.pairwise, plain=search.scorer.use_reference_backend, progress=progress
    )
    search.scorer.used_models["pairwise"] = str(verifier.model)
    rng = np.random.default_rng(search.options.seed)
    rows = search.features.rows
    a, b = (rows.get_texts(np.flatnonzero(mask)) for mask in (rows.in_target, ~rows.in_target))
    text_pairs = [(a[rng.integers(len(a))], b[rng.integers(len(b))]) for _ in range(pair_count)]
    hypotheses = list(dict.fromkeys(candidates))
    triples = [(hypothesis, *pair) for hypothesis in hypotheses for pair in text_pairs]
    search.scorer.pass_count += 2 * len(triples)
    means = (
        verifier.compare_texts(triples, progress).reshape(-1, pair_count).mean(axis=1)
        if triples
        else np.empty(0)
    )
    return dict(zip(hypotheses, map(float, means), strict=True))


def _sample_prompt_texts(texts: list[str], fraction: float, rng: np.random.Generator) -> list[str]:
    """Draw a prompt's texts from the first `fraction` of `texts`, which are sorted by confidence."""
    count = min(len(texts), max(TEXTS_PER_PROMPT, round(fraction * len(texts))))
    return [texts[index] for index in rng.permutation(count)[:TEXTS_PER_PROMPT]]
