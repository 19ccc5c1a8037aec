"""Selects each region's name by successive halving: each round scores fewer candidates on more texts."""

from collections.abc import Mapping, Sequence
from itertools import islice

import numpy as np

from inference.describe.confirmation import SelectedCandidate
from inference.describe.phrases import is_about_form
from inference.describe.proposers import Search, collect_candidates, generate_names
from inference.describe.regions import BROAD_ACCURACY, Region
from inference.describe.results import HOLDS
from inference.metrics import compute_classification_accuracy
from inference.progress import Progress, ignore_progress, scale_progress
from inference.text import tokenize_words

# These are on the objective's scale, on which 0.5 is chance and 1 a perfect separation.
WORD_PENALTY, FREE_WORD_COUNT = 0.006, 3
NARROW_WORD_PENALTY, NARROW_FREE_WORD_COUNT = 0.012, 5
POOL_PENALTY, NARROW_POOL_PENALTY = 0.03, 0.08
GOAL_WEIGHT = 0.3
PRIOR_WEIGHT = 1.0  # of the embedder's effect size, divided by the number of texts scored
MIN_CLAUSE_GAIN = 0.05
MIN_OBJECTIVE, MIN_DOMINANT_OBJECTIVE = 0.6, 0.55
SUFFICIENT_OBJECTIVE = 0.86

# Two texts that score below this are a tie.
SCORE_FLOOR = 0.25

PRESCREEN_SIZE = 3  # texts of each side
PRESCREEN_FRACTION = 0.2  # of the first round's candidates
CANDIDATES_WITHOUT_MODEL = 6


def select_region_names(
    search: Search, regions: Sequence[Region], progress: Progress
) -> tuple[list[SelectedCandidate], int]:
    """Return the best name of each region, without repeats, and the number of candidates tried."""
    options = search.options
    if options.top == 1 and options.effort == "quick" and not options.goal.strip():
        # The language model takes most of the time, and cannot improve on a nearly perfect name.
        sources = collect_candidates(search, regions[0], [], CANDIDATES_WITHOUT_MODEL)
        objectives = run_successive_halving(search, regions[0], list(sources), ignore_progress)
        for name in islice(objectives, 1):
            if objectives[name] >= SUFFICIENT_OBJECTIVE:
                return [SelectedCandidate(name, sources[name], region=regions[0])], len(sources)
    model_names: list[list[str]] = [[] for _ in regions]
    if "model" in options.proposers:
        model_names = generate_names(search, regions, scale_progress(progress, 0, 0.5))
    selected: dict[str, SelectedCandidate] = {}
    is_weak = regions[0].is_dominant and search.features.classifier_accuracy < BROAD_ACCURACY
    weak_dominant, candidate_count = regions[0] if is_weak else None, 0
    for index, (region, names) in enumerate(zip(regions, model_names, strict=True)):
        step = scale_progress(progress, 0.5 + index / len(regions) / 2, 0.5 + (index + 1) / len(regions) / 2)
        count = _get_rounds(search, region)[0][0]
        prescreened = _filter_pool(search, region, round(PRESCREEN_FRACTION * count))
        sources = prescreened | collect_candidates(search, region, names, count - len(prescreened))
        candidate_count += len(sources)
        objectives = run_successive_halving(search, region, list(sources), step)
        name = next(iter(objectives), "")
        if objectives.get(name, 0) < (MIN_DOMINANT_OBJECTIVE if region.is_dominant else MIN_OBJECTIVE):
            continue
        # Without a broad difference, a name's test has more power in a narrow region.
        if name not in selected or selected[name].region is weak_dominant:
            selected[name] = SelectedCandidate(name, sources[name], region=region)
    return list(selected.values()), candidate_count


def run_successive_halving(
    search: Search, region: Region, candidates: Sequence[str], progress: Progress
) -> dict[str, float]:
    """Return the objectives of the last round's candidates, best first. That round reads pairs in full."""
    rounds = _get_rounds(search, region)
    objectives = dict.fromkeys(candidates, 0.0)
    for index, (candidate_count, text_count) in enumerate(rounds):
        progress(index / len(rounds), "Choosing names")
        names = list(objectives)[:candidate_count]
        objectives = score_names(search, region, names, text_count, packed=index < len(rounds) - 1)
        objectives = _remove_redundant_clauses(objectives)
    return objectives


def score_names(
    search: Search, region: Region, names: Sequence[str], text_count: int, *, packed: bool
) -> dict[str, float]:
    """Return how well each name separates the region's positives from its negatives, best first.

    A name that holds for no positive is left out.
    """
    scorer, rows = search.scorer, search.features.rows
    # A narrow name's false positive rate decides its test, so a full reading takes more negatives.
    negative_count = text_count if packed or region.is_dominant else 2 * text_count
    positives, negatives = (
        [scorer.extract_excerpt(text, region.direction) for text in rows.get_texts(side)]
        for side in (region.positives[:text_count], region.negatives[:negative_count])
    )
    inside = scorer.score_texts(names, positives, packed=packed)
    is_viable = (inside >= HOLDS).any(axis=1)
    if not is_viable.any():
        return {}
    names, inside = [name for name, viable in zip(names, is_viable, strict=True) if viable], inside[is_viable]
    outside = scorer.score_texts(names, negatives, packed=packed)
    pairs = zip(np.maximum(inside, SCORE_FLOOR), np.maximum(outside, SCORE_FLOOR), strict=True)
    accuracies = np.array([compute_classification_accuracy(*pair) for pair in pairs])
    vectors = scorer.embed_phrases(names)
    # A narrow region is small, so a name that also holds outside it mostly holds outside it.
    false_positive_weight = 1 if region.is_dominant else 2
    objectives = (
        (accuracies + (1 + inside.mean(axis=1) - false_positive_weight * outside.mean(axis=1)) / 2) / 2
        + PRIOR_WEIGHT * np.tanh(search.compute_effect_sizes(region, vectors) / 2) / text_count
        + GOAL_WEIGHT * search.compute_goal_similarity(vectors)
        - np.array([_compute_penalty(search, region, name) for name in names])
    )
    return {names[index]: float(objectives[index]) for index in np.argsort(-objectives, kind="stable")}


def _compute_penalty(search: Search, region: Region, name: str) -> float:
    """A pool entry was written for no texts in particular, so it often fits a region for the wrong reason."""
    if not region.is_dominant:
        excess_word_count = max(0, len(tokenize_words(name)) - NARROW_FREE_WORD_COUNT)
        return NARROW_WORD_PENALTY * excess_word_count + NARROW_POOL_PENALTY * (name in search.pool)
    is_catch_all = name in search.pool and not name.startswith("is about")
    return WORD_PENALTY * max(len(tokenize_words(name)), FREE_WORD_COUNT) + POOL_PENALTY * is_catch_all


def _remove_redundant_clauses(objectives: Mapping[str, float]) -> dict[str, float]:
    """Drop a name that extends another without separating better: the verifier ignores the extension."""
    return {
        name: objective
        for name, objective in objectives.items()
        if not any(
            name.startswith(f"{core} ") and objective < core_objective + MIN_CLAUSE_GAIN
            for core, core_objective in objectives.items()
        )
    }


def _filter_pool(search: Search, region: Region, count: int) -> dict[str, str]:
    """Let the verifier pick from the pool what the embedder cannot rank: intents, feelings, kinds of text."""
    if not region.is_dominant:
        return {}
    pool = (
        name
        for name in search.rank_pool(region)
        if not name.startswith("is about") and not is_about_form(name)
    )
    names = list(islice(pool, search.options.budget.prescreen_count))
    objectives = score_names(search, region, names, PRESCREEN_SIZE, packed=True)
    return dict.fromkeys(islice((name for name in objectives if search.is_distinct(name, ())), count), "pool")


def _get_rounds(search: Search, region: Region) -> tuple[tuple[int, int], ...]:
    budget = search.options.budget
    return budget.dominant_rounds if region.is_dominant else budget.region_rounds
