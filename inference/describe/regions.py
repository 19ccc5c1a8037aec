"""Finds regions: sets of similar discovery texts in which the target group is over-represented."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.linear_model import Ridge

from inference.describe.features import DiscoveryFeatures
from inference.describe.neighbourhoods import MIN_REGION_SIZE, SIZE_STEP, build_neighbourhoods
from inference.describe.rows import Indices, Mask
from inference.describe.scoring import Array, Vectors
from inference.describe.statistics import compute_log_likelihood_ratio

type Alternatives = tuple[tuple[float, float], ...]

# The mean cosine of a neighbourhood's rows to their centroid. A more diffuse one has no common name.
MIN_COSINE, MIN_NESTED_COSINE = 0.55, 0.7
# Neighbourhoods are far more numerous than words, so chance gives the best of them more evidence.
NEIGHBOURHOOD_PENALTY = 5.0
# Log priors. Small candidates are the most numerous, and chance makes the best of them look pure.
SIZE_PRIOR_WEIGHT, TYPICAL_REGION_SIZE, LEMMA_PRIOR = 2.5, 50, 2.0
# A narrow region holds at most this fraction of the target group. Within a dominant difference every
# region is enriched and the largest would win, so the limit is lower.
MAX_NARROW_FRACTION, MAX_NESTED_FRACTION = 0.3, 0.17
# (odds ratio, penalty). A fixed alternative prefers a pure region to a larger, diluted one.
ALTERNATIVES = ((4.0, 0.0), (1.5, 2.0))
NESTED_ALTERNATIVES = ((15.0, 0.0), (3.0, 2.0))
# Log-likelihood ratios. Chance alone reaches about 5, so beside strong regions the bar rises.
MIN_EVIDENCE, CLEAR_EVIDENCE = 3.0, 6.0
MIN_RELATIVE_EVIDENCE = 0.25
SPLIT_PENALTY = 1.5
# A candidate counts as inside a set of rows from this fraction of its own rows.
INSIDE_FRACTION = 0.6
# From this classifier accuracy on, one difference may cover most of the target group.
DOMINANT_ACCURACY = 0.7
# A few rare differences cannot lift the classifier to this accuracy.
BROAD_ACCURACY = 0.65
MAX_ORDERED_COUNT = 128
NEIGHBOUR_SCALE = 2.2  # the rank, in region sizes, at which a row's weight has fallen to 1/e


@dataclass(frozen=True)
class Region:
    members: Mask  # over the discovery rows of both groups
    positives: Indices  # members in the target group; every prefix is a representative sample
    negatives: Indices  # rows that a name must not hold for
    direction: Vectors  # from the other rows to the positives, in the embedder's space
    is_dominant: bool
    rank: int = 0  # among the regions of one search, from 0 for the strongest


def find_regions(features: DiscoveryFeatures, pool_vectors: Vectors, count: int, seed: int) -> list[Region]:
    """Return up to `count` regions, strongest first, led by the classifier's if that adds evidence."""
    in_target = features.rows.in_target
    is_dominant = features.classifier_accuracy >= DOMINANT_ACCURACY
    narrow, covered, best_evidence = [], np.zeros(len(in_target), dtype=bool), 0.0
    if count > is_dominant:
        select = _select_nested if is_dominant else _select_disjoint
        for members, evidence in islice(select(features, pool_vectors, seed), count):
            best_evidence = max(best_evidence, evidence)
            if evidence >= max(MIN_EVIDENCE, min(MIN_RELATIVE_EVIDENCE * best_evidence, CLEAR_EVIDENCE)):
                narrow.append(members)
                covered |= members
    confident, _ = _select_confident_rows(features, np.ones(len(in_target), dtype=bool))
    _, residual_evidence = _select_confident_rows(features, ~covered)
    regions = [build_region(features, members, is_dominant=False) for members in narrow]
    is_unexplained = best_evidence < CLEAR_EVIDENCE or residual_evidence >= best_evidence / 2
    if is_unexplained or features.classifier_accuracy >= BROAD_ACCURACY:
        regions.insert(0, build_region(features, confident, is_dominant=True))
    return [replace(region, rank=rank) for rank, region in enumerate(regions[:count])]


def _select_disjoint(
    features: DiscoveryFeatures, pool_vectors: Vectors, seed: int
) -> Iterator[tuple[Mask, float]]:
    """Repeatedly yield the candidate with the most evidence on the uncovered rows, and that evidence."""
    in_target = features.rows.in_target
    blocks = [features.lemma_occurrences, features.term_occurrences]
    blocks += build_neighbourhoods(features, pool_vectors, seed, MIN_COSINE)
    memberships = sparse.vstack(blocks, format="csr")
    sizes = memberships.sum(axis=1)
    priors = SIZE_PRIOR_WEIGHT * np.log(np.clip(sizes / TYPICAL_REGION_SIZE, 1e-9, 1))
    priors[: blocks[0].shape[0]] += LEMMA_PRIOR
    priors[blocks[0].shape[0] :][: blocks[1].shape[0]] += LEMMA_PRIOR / 2
    is_narrow = memberships @ in_target <= MAX_NARROW_FRACTION * in_target.sum()
    memberships, sizes, priors = memberships[is_narrow], sizes[is_narrow], priors[is_narrow]
    uncovered = np.ones(len(in_target), dtype=bool)
    while len(sizes):
        evidence = _compute_evidence(memberships, in_target, uncovered, ALTERNATIVES)
        posteriors = evidence + priors
        best = posteriors.argmax()
        # Adjacent differences outscore each one alone, so prefer the best part if the parts explain more.
        is_inside = memberships @ _get_members(memberships, best) >= INSIDE_FRACTION * sizes
        parts = np.flatnonzero(is_inside & (sizes * SIZE_STEP <= sizes[best] + 1))
        if (
            len(parts)
            and _compute_partition_evidence(memberships[parts], in_target, uncovered) > evidence[best]
        ):
            best = parts[posteriors[parts].argmax()]
        members = _get_members(memberships, best)
        uncovered &= ~members
        yield members, float(evidence[best])


def _compute_partition_evidence(parts: Any, in_target: Mask, uncovered: Mask) -> float:
    """Return the evidence of a greedy selection from `parts`, with a penalty for each after the first."""
    total = SPLIT_PENALTY
    while True:
        evidence = _compute_evidence(parts, in_target, uncovered, ALTERNATIVES)
        if evidence.max() <= SPLIT_PENALTY:
            return total
        total += float(evidence.max()) - SPLIT_PENALTY
        uncovered = uncovered & ~_get_members(parts, evidence.argmax())


def _select_nested(
    features: DiscoveryFeatures, pool_vectors: Vectors, seed: int
) -> Iterator[tuple[Mask, float]]:
    """Yield regions inside a dominant difference, with their evidence. They may overlap in part.

    Any set of rows is enriched there, so the candidates are only the coherent ones: rows that share
    a noun or verb, and tight neighbourhoods.
    """
    in_target = features.rows.in_target
    blocks = [
        features.subject_occurrences,
        *build_neighbourhoods(features, pool_vectors, seed, MIN_NESTED_COSINE),
    ]
    memberships = sparse.vstack(blocks, format="csr")
    target_counts = memberships @ in_target
    evidence = _compute_evidence(memberships, in_target, np.ones_like(in_target), NESTED_ALTERNATIVES)
    evidence[blocks[0].shape[0] :] -= NEIGHBOURHOOD_PENALTY
    evidence[target_counts > MAX_NESTED_FRACTION * in_target.sum()] = -np.inf
    while len(evidence):
        best = evidence.argmax()
        members = _get_members(memberships, best)
        yield members, float(evidence[best])
        shared_counts = memberships @ (members & in_target)
        evidence[2 * shared_counts >= np.minimum(target_counts, target_counts[best])] = -np.inf


def _get_members(memberships: Any, index: np.intp) -> Mask:
    return np.asarray(memberships[[index]].toarray()[0] > 0)


def _compute_evidence(
    memberships: Any, in_target: Mask, uncovered: Mask, alternatives: Alternatives
) -> Array:
    """Return each candidate's log-likelihood ratio on the uncovered rows, against the best alternative."""
    sizes = memberships.sum(axis=1)
    columns = np.column_stack([uncovered & in_target, uncovered & ~in_target]).astype(np.float32)
    totals, inside = columns.sum(axis=0, dtype=float), (memberships @ columns).astype(float)
    if not totals.all():
        return np.full(len(sizes), -np.inf)
    null_rates, outside = totals / totals.sum(), totals - inside
    outside_rates = np.maximum(outside, 1e-9) / np.maximum(outside.sum(axis=1, keepdims=True), 1e-9)
    ratios = []
    for odds_ratio, penalty in alternatives:
        odds = totals * [odds_ratio, 1]
        ratios.append(inside @ np.log(odds / odds.sum() / null_rates) - penalty)
    evidence = np.max(ratios, axis=0) + (outside * np.log(outside_rates / null_rates)).sum(axis=1)
    is_enriched = inside[:, 0] * totals[1] > inside[:, 1] * totals[0]
    is_uncovered = inside.sum(axis=1) >= INSIDE_FRACTION * sizes
    return np.asarray(np.where(is_enriched & is_uncovered, evidence, -np.inf))


def _select_confident_rows(features: DiscoveryFeatures, included: Mask) -> tuple[Mask, float]:
    """Return the classifier's most confident rows among `included`, cut where the evidence peaks."""
    in_target = features.rows.in_target
    order = np.argsort(-features.target_probabilities, kind="stable")
    order = order[included[order]]
    members = in_target.copy()
    if len(set(in_target[order])) < 2:
        return members, 0.0
    target_counts, reference_counts = in_target[order].cumsum(), (~in_target[order]).cumsum()
    evidence = compute_log_likelihood_ratio(
        target_counts, int(target_counts[-1]), reference_counts, int(reference_counts[-1])
    )
    evidence[target_counts < min(MIN_REGION_SIZE, int(target_counts[-1]))] = -np.inf
    members[:] = False
    members[order[: evidence.argmax() + 1]] = True
    return members, float(evidence.max())


def build_region(features: DiscoveryFeatures, members: Mask, *, is_dominant: bool) -> Region:
    vectors, in_target = features.vectors, features.rows.in_target
    positives = _sort_by_herding(vectors, np.flatnonzero(members & in_target))
    centre = vectors[members & in_target].mean(axis=0)
    if is_dominant:
        negatives = _sort_by_herding(vectors, np.flatnonzero(~in_target))
        return Region(members, positives, negatives, centre - vectors[~in_target].mean(axis=0), True)
    direction = centre - vectors[~members].mean(axis=0)
    # Random non-members of the target group reject a name for whatever else sets that group apart.
    negatives = np.flatnonzero(in_target & ~members)[:MAX_ORDERED_COUNT]
    if features.classifier_accuracy < DOMINANT_ACCURACY:
        # The nearest non-members reject a name that is too general. They come from the reference group,
        # since those of the target group are often members that the region missed.
        nearest = np.argsort(-vectors @ direction, kind="stable")
        nearest = _sort_by_herding(vectors, nearest[~(members | in_target)[nearest]][: members.sum()])
        negatives = np.array([row for pair in zip(nearest, negatives, strict=False) for row in pair])
    return Region(members, positives, negatives, direction, False)


def fit_relevance_model(features: DiscoveryFeatures, region: Region) -> Any:
    """Return a ridge regression that ranks rows by how likely they are to share the region's difference.

    A narrow region is mostly the centre of its difference. So a second fit learns from the rows around
    it, weighted by their rank in the first fit, which of them the target group has more of.
    """
    model = Ridge(alpha=3).fit(features.matrix, region.members)
    if region.is_dominant:
        return model
    ranks = np.argsort(np.argsort(-model.predict(features.matrix), kind="stable"))
    proximities = np.exp(-ranks / (NEIGHBOUR_SCALE * region.members.sum()))
    in_target = features.rows.in_target
    # The second term offsets unequal group sizes, and keeps rows of the reference group near the region.
    return Ridge(alpha=3).fit(features.matrix, proximities * (in_target - 0.7 * in_target.mean()))


def _sort_by_herding(vectors: Vectors, rows: Indices) -> Indices:
    """Kernel herding: each next row brings the mean of the selected rows closest to the mean of `rows`."""
    points = vectors[rows]
    attraction, repulsion = points @ points.mean(axis=0), np.zeros(len(rows))
    order: list[int] = []
    for count in range(1, min(len(rows), MAX_ORDERED_COUNT) + 1):
        order.append(int(np.argmax(attraction - repulsion / count)))
        repulsion += points @ points[order[-1]]
        attraction[order[-1]] = -np.inf
    return rows[order]
