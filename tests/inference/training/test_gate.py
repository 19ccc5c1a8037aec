import numpy as np
import pytest

from benchmarks.gate_simulation import measure_power, simulate_false_passes
from inference.training.calibration import fit_calibration
from inference.training.examples import Task
from inference.training.gate import TOTAL_ALPHA, Metric, compute_alpha, decide_promotion
from inference.training.metrics import add_hypothesis_results
from inference.training.significance import ScoredTask, compute_delong_p_value, compute_sign_flip_p_value
from inference.training.verdicts import record_changed_verdicts

GAIN = Metric("unseen", "CA on unseen hypotheses", 0.9, 0.95, 40, margin=0.01, p_value=0.004)


def build_general_metric(candidate):
    return Metric("general", "CA on the general set", 0.95, candidate, 54, margin=0.01)


def test_a_clear_gain_within_the_margin_passes():
    assert decide_promotion([GAIN, build_general_metric(0.945)], 1, "").passed


@pytest.mark.parametrize("score", [0.93, float("nan")])
def test_a_loss_on_the_general_set_is_refused_despite_a_gain(score):
    decision = decide_promotion([GAIN, build_general_metric(score)], 1, "")
    assert not decision.passed
    assert "worse: CA on the general set" in decision.reason


def test_the_same_evidence_is_not_enough_after_several_attempts():
    assert [decide_promotion([GAIN], attempt, "").passed for attempt in (1, 3, 4)] == [True, True, False]
    assert sum(compute_alpha(attempt) for attempt in range(1, 10_000)) < TOTAL_ALPHA


def test_too_little_data_is_explained_and_uses_no_attempt():
    decision = decide_promotion([build_general_metric(0.99)], 1, "It needs more votes.")
    assert not decision.passed and not decision.tested
    assert decision.reason.endswith("It needs more votes.")


def test_a_family_counts_once():
    gains = {f"h{n}": 0.1 for n in range(10)}
    assert compute_sign_flip_p_value(gains, {name: name for name in gains}) == pytest.approx(2**-10)
    assert compute_sign_flip_p_value(gains, {name: str(name < "h5") for name in gains}) == pytest.approx(0.25)


def simulate_pass_rate(gain, copy_count=1):
    """Return how often DeLong's test passes, for two models with independent noise on the same 60 texts."""
    rng = np.random.default_rng(0)
    tasks = [Task("h", [f"p{n}" for n in range(20)], [f"n{n}" for n in range(40)])] * copy_count
    passed = []
    for _ in range(400):
        positives, negatives = rng.normal(1, size=20), rng.normal(size=40)
        active, candidate = (
            [(rng.normal(positives + shift, 0.7), rng.normal(negatives, 0.7))] * copy_count
            for shift in (0, gain)
        )
        passed.append(
            compute_delong_p_value(list(map(ScoredTask, tasks, active, candidate, strict=True))) <= 0.05
        )
    return np.mean(passed)


def test_delong_test_has_its_nominal_error_rate_and_power():
    assert simulate_pass_rate(0) <= 0.07
    assert simulate_pass_rate(0, copy_count=3) <= 0.07
    assert simulate_pass_rate(1) >= 0.8


def test_cross_validation_passes_a_halved_error_and_rarely_a_model_that_is_no_better():
    holdout_power, power = measure_power(0.10, 100)
    assert holdout_power < 0.8 < 0.9 <= power
    trials = simulate_false_passes(0.93, 3, 150)
    assert sum(map(len, trials)) > 150
    assert np.mean([any(passes) for passes in trials]) < 0.05


def test_changed_verdicts_are_counted_and_private_texts_are_not_listed():
    task = Task("h", ["fixed", "private", "same"], ["broken"])
    metric = add_hypothesis_results(GAIN, [task], [0.5], [0.75], {"h", "too few verdicts"})
    (result,) = metric.hypotheses
    scored_task = ScoredTask(task, ([0.1, 0.2, 0.6], [0.4]), ([0.9, 0.8, 0.7], [0.5]))
    record_changed_verdicts(result, scored_task, {"private"})
    assert metric.unmeasured == ["too few verdicts"]
    assert (result["fixed_count"], result["broken_count"]) == (2, 1)
    assert result["changed"] == [
        {"text": "fixed", "holds": True, "is_fixed": True},
        {"text": "broken", "holds": False, "is_fixed": False},
    ]


def test_calibration_recovers_true_probabilities_and_never_reverses_the_order():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-3, 4, 4000)
    labels = rng.random(4000) < 1 / (1 + np.exp(-(0.5 * log_odds + 1)))
    assert fit_calibration(log_odds, labels, (1, 0)) == pytest.approx((0.5, 1), abs=0.12)
    assert fit_calibration(log_odds, ~labels, (1, 0))[0] > 0
    assert fit_calibration([3, -3], [1, 0], (0.4, 0.7)) == pytest.approx((0.4, 0.7), abs=0.3)
