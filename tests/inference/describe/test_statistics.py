from dataclasses import replace

import numpy as np
import pytest
from scipy.stats import binomtest, fisher_exact, norm
from sklearn.metrics import roc_auc_score

from inference.describe.rows import Rows
from inference.describe.sampling import draw_core, draw_sample, extend_sample
from inference.describe.statistics import StratifiedSample, find_detectable_shares
from inference.metrics import compute_classification_accuracy


def make_rows(size_a, size_b, units=None, is_paired=False):
    positions = np.arange(size_a + size_b)
    return Rows(
        [""] * len(positions), positions, positions if units is None else units, positions < size_a, is_paired
    )


def make_census(scores_a, scores_b, **keywords):
    rows = make_rows(len(scores_a), len(scores_b), **keywords)
    return StratifiedSample.from_census(rows, np.concatenate([scores_a, scores_b]).astype(float))


def simulate_population(rng, sizes, shares, stray_rate=0.0):
    """Return rows, a noisy relevance and scores, for a property with the given shares."""
    has_property = np.concatenate(
        [rng.random(size) < share for size, share in zip(sizes, shares, strict=True)]
    )
    scores = (has_property | (rng.random(sum(sizes)) < stray_rate)).astype(float)
    return make_rows(*sizes), 4 * has_property + rng.normal(size=sum(sizes)), scores


def test_census_p_value_is_fishers():
    sample = make_census(np.repeat([1, 0], [9, 3]), np.repeat([1, 0], [5, 20]))
    assert sample.p_value == pytest.approx(fisher_exact([[9, 3], [5, 20]], alternative="greater").pvalue)


def test_paired_p_value_is_mcnemars():
    counts = [20, 7, 1, 12]
    a, b = np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts)
    paired = make_census(a, b, units=np.tile(np.arange(40), 2), is_paired=True)
    assert paired.p_value == pytest.approx(binomtest(7, 8, alternative="greater").pvalue)
    assert paired.p_value < make_census(a, b).p_value


def test_rows_of_one_unit_count_as_one():
    a, b = np.ones(90), np.zeros(90)
    clustered = make_census(a, b, units=np.arange(180) // 30)
    assert clustered.p_value == pytest.approx(make_census(a[:3], b[:3]).p_value)


def test_one_large_unit_is_no_evidence():
    a, b = np.repeat([1, 0], [900, 100]), np.repeat([1, 0], [20, 180])
    sample = make_census(a, b, units=np.maximum(np.arange(1200), 899))
    assert sample.p_value > 0.05
    assert sample.share_intervals[0][0] < 0.3


def test_an_incomplete_pair_keeps_the_paired_test():
    counts = [90, 16, 2, 92]
    a, b = np.repeat([1, 1, 0, 0], counts), np.repeat([1, 0, 1, 0], counts)[:-1]
    sample = make_census(a, b, units=np.arange(399) % 200, is_paired=True)
    assert sample.p_value < 0.002


def test_copies_of_a_text_enter_the_core_regardless_of_group():
    rows = make_rows(1000, 1000)
    core = draw_core(rows, np.zeros(2000), 100, 110, lambda positions: np.ones(len(positions))).select_core()
    assert core.p_value > 0.01


def test_correlated_rows_keep_the_error_rate():
    rng, units = np.random.default_rng(0), np.arange(400) // 10
    scores = [rng.random(400) < rng.beta(0.5, 1, 40)[units] for _ in range(300)]
    assert np.mean([make_census(*np.split(row, 2), units=units).p_value <= 0.05 for row in scores]) <= 0.06
    assert np.mean([make_census(*np.split(row, 2)).p_value <= 0.05 for row in scores]) > 0.15


@pytest.mark.parametrize(("sizes", "share"), [((1000, 1000), 0.04), ((100, 1000), 0.04), ((400, 400), 0.5)])
def test_stratified_samples_keep_the_error_rate(sizes, share):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(100):
        rows, relevance, scores = simulate_population(rng, sizes, (share, share), stray_rate=0.03)
        core = draw_core(rows, relevance, share * sum(sizes), 110, scores.__getitem__).select_core()
        p_values.append([draw_sample(rows, relevance, 110, scores.__getitem__).p_value, core.p_value])
    assert (np.mean(np.array(p_values) <= 0.05, axis=0) <= 0.07).all()


def test_rare_difference_is_found_and_covered_with_few_scores():
    rng, p_values, covered = np.random.default_rng(0), [], []
    for _ in range(60):
        rows, relevance, scores = simulate_population(rng, (1000, 1000), (0.06, 0.015), stray_rate=0.02)
        sample = draw_core(rows, relevance, 100, 110, scores.__getitem__)
        p_values.append(sample.select_core().p_value)
        sample = replace(extend_sample(sample, 150, scores.__getitem__), is_shrunk=True)
        assert sample.is_sampled.sum() <= 150
        assert all(high - low < 0.2 for low, high in sample.share_intervals)
        truths = scores[:1000].mean(), scores[1000:].mean()
        covered += [
            low <= truth <= high for truth, (low, high) in zip(truths, sample.share_intervals, strict=True)
        ]
    assert np.mean(np.array(p_values) <= 0.005) >= 0.9
    assert np.mean(covered) >= 0.93


def test_rank_weights_gain_power_when_a_name_also_holds_for_neighbouring_rows():
    rng, weighted, unweighted = np.random.default_rng(0), [], []
    for _ in range(40):
        rows, relevance, _ = simulate_population(rng, (1000, 1000), (0.035, 0.009))
        core = draw_core(rows, relevance, 75, 110, lambda positions: np.ones(len(positions))).select_core()
        weighted.append(core.p_value)
        unweighted.append(replace(core, is_rank_weighted=False).p_value)
    assert np.median(weighted) < np.median(unweighted) / 2


def test_rank_weights_keep_the_error_rate_of_paired_rows():
    rng, p_values = np.random.default_rng(0), []
    rows = make_rows(500, 500, np.tile(np.arange(500), 2), is_paired=True)
    for _ in range(150):
        relevance = np.tile(rng.normal(size=500), 2) + rng.normal(size=1000)
        scores = (relevance > 1.5).astype(float)
        p_values.append(draw_core(rows, relevance, 150, 110, scores.__getitem__).select_core().p_value)
    assert np.mean(np.array(p_values) <= 0.05) <= 0.07


def test_weights_reproduce_the_shares():
    rows, relevance, scores = simulate_population(np.random.default_rng(0), (300, 900), (0.4, 0.1))
    sample = draw_sample(rows, relevance, 110, scores.__getitem__)
    assert [sample.weights[group].sum() for group in sample.groups] == pytest.approx([300, 900])
    assert np.average(sample.hits[:300], weights=sample.weights[:300]) == pytest.approx(sample.shares[0])


def test_detectable_shares_have_the_stated_power():
    rng, (high, low) = np.random.default_rng(0), find_detectable_shares(1000, 1000, 0.005)
    p_values = [make_census(rng.random(1000) < high, rng.random(1000) < low).p_value for _ in range(300)]
    assert 0.72 <= np.mean(np.array(p_values) <= 0.005) <= 0.88
    assert find_detectable_shares(10_000, 10_000, 0.005)[0] < high / 8
    assert find_detectable_shares(3, 3, 0.005) is None


def test_accuracy_is_the_area_under_the_curve():
    scores = np.random.default_rng(0).integers(5, 10, 60) / 10
    expected = roc_auc_score(np.arange(60) < 25, scores)
    assert compute_classification_accuracy(scores[:25], scores[25:]) == pytest.approx(expected)
    assert make_census(scores[:25], scores[25:]).accuracy == pytest.approx(expected)


def test_scores_below_the_threshold_are_ties():
    sample = make_census(np.linspace(0.3, 0.4, 100), np.linspace(0.1, 0.2, 100))
    assert (sample.accuracy, sample.p_value) == (0.5, 1)


@pytest.mark.parametrize(
    ("truth", "size_a", "size_b"), [(0.5, 24, 24), (0.8, 12, 36), (0.97, 24, 24), (0.9, 160, 160)]
)
def test_accuracy_interval_covers_the_truth(truth, size_a, size_b):
    rng, shift = np.random.default_rng(0), norm.ppf(truth) * 2**0.5
    intervals = [
        make_census(rng.normal(10 + shift, size=size_a), rng.normal(10, size=size_b)).accuracy_interval
        for _ in range(500)
    ]
    assert np.mean([low <= truth <= high for low, high in intervals]) >= 0.93
    assert np.mean([high - low for low, high in intervals]) < 1.7 / min(size_a, size_b) ** 0.5
