"""Converts test results into the descriptions and figures of a comparison."""

from collections.abc import Sequence
from itertools import islice

import numpy as np

from inference.describe.confirmation import Tester, TestResult
from inference.describe.results import HOLDS, Description, Group, Scored
from inference.describe.rows import Mask, Rows, select_rows
from inference.describe.statistics import StratifiedSample
from inference.metrics import compute_classification_accuracy

EXAMPLE_COUNT = 5
MAX_RANKED_EXAMPLES = 60
MAX_LISTED_ROWS = 500  # of each group, in the `held_out` of an exact description


def build_description(
    result: TestResult, tester: Tester, parent: str | None = None, overlaps: dict[str, float] | None = None
) -> Description:
    sample, group = result.sample, result.candidate.group
    target, reference = sample.groups
    counted = _count_all_rows(result, tester) if result.is_exact else sample
    order = slice(None, None, 1 if group == "a" else -1)
    share_a, share_b = counted.shares.tolist()[order]
    interval_a, interval_b = counted.share_intervals[order]
    base_a, base_b = counted.group_sizes.astype(int).tolist()[order]
    rows_a, rows_b = sample.groups[order]
    return Description(
        text=result.hypothesis,
        group=group,
        accuracy=sample.accuracy,
        interval=sample.accuracy_interval,
        p_value=result.p_value,
        share_a=share_a,
        share_b=share_b,
        confirmed=not result.rejection_reason,
        source=result.candidate.source,
        exact=result.is_exact,
        examples=_select_examples(result, _find_typical_hits(result, tester), 1),
        counter_examples=_select_examples(result, reference & sample.hits, 1),
        misses=_select_examples(result, target & sample.is_sampled & ~sample.hits, -1),
        held_out=_list_scores(result, "a", rows_a) + _list_scores(result, "b", rows_b),
        reason=result.rejection_reason,
        parent=parent,
        interval_a=interval_a,
        interval_b=interval_b,
        base_a=base_a,
        base_b=base_b,
        overlaps=overlaps or {},
    )


def compute_explained_accuracy(results: Sequence[TestResult], tester: Tester) -> float | None:
    """Return the best CA that the confirmed descriptions reach when joined by "or", strongest first."""
    if not results:
        return None
    rows = tester.embedded_rows
    scores = {"a": np.zeros(len(rows.texts)), "b": np.zeros(len(rows.texts))}
    best_accuracy = 0.5
    for result in sorted(results, key=lambda result: -result.sample.accuracy):
        group = result.candidate.group
        result_scores = (
            tester.scorer.score_texts([result.hypothesis], rows.texts)[0]
            if result.is_exact
            else result.sample.impute_scores()
        )
        joined = scores | {group: np.maximum(scores[group], result_scores * (result_scores >= HOLDS))}
        totals = joined["a"] - joined["b"]
        accuracy = compute_classification_accuracy(totals[rows.in_target], totals[~rows.in_target])
        if accuracy > best_accuracy:
            scores, best_accuracy = joined, accuracy
    return max(best_accuracy, *(result.sample.accuracy for result in results))


def _count_all_rows(result: TestResult, tester: Tester) -> StratifiedSample:
    """Extend an exact rule's count from the held-out half to both halves."""
    held_out, discovery = result.sample.rows, select_rows(tester.a, tester.b, "discovery")
    discovery = discovery if result.candidate.group == "a" else discovery.swap_groups()
    rows = Rows(
        held_out.texts + discovery.texts,
        np.append(held_out.indices, discovery.indices),
        np.append(held_out.units, discovery.units),
        np.append(held_out.in_target, discovery.in_target),
        held_out.is_paired,
    )
    scores = np.append(result.sample.scores, tester.scorer.score_texts([result.hypothesis], discovery.texts))
    return StratifiedSample.from_census(rows, scores)


def _find_typical_hits(result: TestResult, tester: Tester) -> Mask:
    """Return the target group's hits; for an exact rule of a region, those most similar to that region."""
    hits, region = result.sample.rows.in_target & result.tested.hits, result.candidate.region
    if not result.is_exact or region is None:
        return hits
    positions = np.flatnonzero(hits)[:MAX_RANKED_EXAMPLES]
    relevance = tester.compute_region_relevance(result.candidate, result.sample.rows.get_texts(positions))
    ranked = positions[np.argsort(-relevance, kind="stable")]
    return np.isin(np.arange(len(hits)), ranked[: max(EXAMPLE_COUNT, len(ranked) // 3)])


def _select_examples(result: TestResult, mask: Mask, sign: int) -> list[str]:
    """Return distinct texts, by the sum of their ranks in score and in relevance."""
    positions = np.flatnonzero(mask)
    ranks = sum(
        np.argsort(np.argsort(-sign * values[positions], kind="stable"))
        for values in (result.sample.scores, result.relevance)
    )
    texts = result.sample.rows.get_texts(positions[np.argsort(ranks, kind="stable")])
    return list(islice(dict.fromkeys(texts), EXAMPLE_COUNT))


def _list_scores(result: TestResult, group: Group, mask: Mask) -> list[Scored]:
    sample = result.sample
    positions = np.flatnonzero(mask & sample.is_sampled)
    listed = positions[:MAX_LISTED_ROWS] if result.is_exact else positions
    weights = sample.weights[listed] * len(positions) / len(listed)
    columns = sample.rows.indices[listed].tolist(), sample.scores[listed].tolist(), weights.tolist()
    return [Scored(group, *values) for values in zip(*columns, strict=True)]
