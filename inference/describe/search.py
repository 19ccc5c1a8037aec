"""From the discovery rows to the hypotheses that get a test. No held-out row is read here."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from inference.describe.capable import select_names_with_capable_model
from inference.describe.confirmation import SelectedCandidate
from inference.describe.exact import parse_rule
from inference.describe.features import DiscoveryFeatures, compute_discovery_features
from inference.describe.groups import GroupSplit
from inference.describe.naming import select_region_names
from inference.describe.options import Options, SearchBudget
from inference.describe.paper import select_paper_candidates
from inference.describe.proposers import Search
from inference.describe.regions import DOMINANT_ACCURACY, Region, find_regions
from inference.describe.results import Group
from inference.describe.rows import select_rows
from inference.describe.scoring import Scorer
from inference.describe.surface import select_exact_hypotheses
from inference.progress import Progress, scale_progress
from inference.runtime import get_capabilities

EMBEDDING_BATCH_SIZE = 64
USUAL_TEXT_CHARACTERS = 100


@dataclass(frozen=True)
class SearchResult:
    selected: list[SelectedCandidate]
    candidate_count: int
    features: DiscoveryFeatures | None  # None if only exact rules were proposed


def select_candidates(
    a: GroupSplit,
    b: GroupSplit,
    options: Options,
    budget: SearchBudget,
    scorer: Scorer,
    reserved_names: Collection[str],
    progress: Progress,
) -> SearchResult:
    counted_rows, features = select_rows(a, b, "discovery", budget.counted_characters // 2), None
    if _has_judged_proposer(options):
        rows = select_rows(a, b, "discovery", budget.embedded_characters // 2)
        features = compute_discovery_features(rows, scorer, scale_progress(progress, 0, 0.15))
    selected: list[SelectedCandidate] = []
    candidate_count = 0
    groups = get_groups(options)
    for index, group in enumerate(groups):
        by_hypothesis: dict[str, SelectedCandidate] = {}
        region_rules: dict[str, Region] = {}
        if features:
            search = Search(
                features if group == "a" else features.swap_groups(), scorer, options, reserved_names
            )
            step = scale_progress(
                progress, 0.15 + 0.85 * index / len(groups), 0.15 + 0.85 * (index + 1) / len(groups)
            )
            if options.method == "paper":
                judged, count = select_paper_candidates(search, step)
            else:
                region_count = options.top + budget.extra_region_count
                regions = find_regions(search.features, search.pool_vectors, region_count, options.seed)
                # Extra regions stand in for those that fail their test, which nested ones seldom do.
                named = (
                    regions[: options.top] if features.classifier_accuracy >= DOMINANT_ACCURACY else regions
                )
                judged, count = _select_names(search, named, step)
                for region in regions:
                    if not region.is_dominant and (rule := features.find_phrase_rule(region.members)):
                        region_rules.setdefault(rule, region)
            by_hypothesis = {candidate.hypothesis: candidate for candidate in judged}
            candidate_count += count
        if "exact" in options.proposers and options.method == "default":
            exact = select_exact_hypotheses(
                counted_rows if group == "a" else counted_rows.swap_groups(),
                options.top,
                list(region_rules),
                with_negations=not options.both,
            )
            by_hypothesis |= {
                name: SelectedCandidate(name, "exact", region=region_rules.get(name))
                for name in exact
                if name not in reserved_names
            }
            candidate_count += len(exact)
        for hypothesis in map(str.strip, options.hypotheses):
            by_hypothesis[hypothesis] = replace(
                by_hypothesis.get(hypothesis, SelectedCandidate(hypothesis, "")), source="user"
            )
        selected += [replace(candidate, group=group) for candidate in by_hypothesis.values()]
    return SearchResult(selected, candidate_count, features)


def get_groups(options: Options) -> list[Group]:
    return ["a", "b"] if options.both else ["a"]


def should_load_models(options: Options) -> bool:
    return _has_judged_proposer(options) or not all(map(parse_rule, options.hypotheses))


def choose_budget(options: Options, scorer: Scorer) -> SearchBudget:
    if should_load_models(options) and scorer.load_verifier().accelerated:
        return options.budget.to_accelerator_budget()
    return options.budget


def estimate_model_calls(options: Options) -> dict[str, int]:
    """Return about how many requests one comparison sends to each role, if that role is an endpoint."""
    budget, group_count = options.budget, len(get_groups(options))
    region_count = options.top + budget.extra_region_count
    dominant, narrow = (
        sum(2 * names * texts for names, texts in rounds)
        for rounds in (budget.dominant_rounds, budget.region_rounds)
    )
    tests = (region_count + len(options.hypotheses)) * budget.sample_sizes[0]
    return {
        "proposer": group_count * (region_count + 1),
        "verifier": group_count * (dominant + (region_count - 1) * narrow + tests),
        "embedder": budget.embedded_characters // USUAL_TEXT_CHARACTERS // EMBEDDING_BATCH_SIZE,
    }


def _has_judged_proposer(options: Options) -> bool:
    return options.method == "paper" or bool(set(options.proposers) - {"exact"})


def _select_names(
    search: Search, regions: list[Region], progress: Progress
) -> tuple[list[SelectedCandidate], int]:
    if "model" in search.options.proposers:
        capabilities = get_capabilities(search.scorer.models.proposer, "proposer")
        if capabilities.is_capable:
            selected, count = select_names_with_capable_model(search, regions, capabilities, progress)
            if selected:
                return selected, count
    return select_region_names(search, regions, progress)
