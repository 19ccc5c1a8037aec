"""Runs every task of a benchmark with simulated voters, and summarizes the results."""

from collections import Counter
from collections.abc import Sequence
from random import Random
from statistics import fmean
from typing import Any

from threadpoolctl import threadpool_limits

from inference.benchmarks.labelling.simulation import CollectVotes, SimulationResult, simulate_labelling
from inference.benchmarks.labelling.tasks import Benchmark
from inference.labelling.state import Goal
from inference.progress import Progress, ignore_progress
from inference.voting.decision import Policy, collect_votes

VOTES_PER_QUESTION = 3
VOTE_ERROR_RATE = 0.1
METRICS = ("precision", "recall", "f1", "prevalence")


def run_trials(
    benchmark: Benchmark,
    training_budget: int,
    target_f1: float,
    seed: int,
    trial_count: int,
    progress: Progress = ignore_progress,
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Run `trial_count` trials with consecutive seeds. Return the overall summary and that of each task."""
    results = []
    for trial in range(trial_count):
        progress(trial / trial_count, "Simulating voters")
        results.append(run_trial(benchmark, training_budget, target_f1, seed + trial))
    task_summaries = [
        {"label": task.label, "hypothesis": task.hypothesis, "prevalence": float(task.truth.mean())}
        | summarize_runs(list(task_runs))
        for task, task_runs in zip(benchmark.tasks, zip(*results, strict=True), strict=True)
    ]
    return summarize_runs([run for trial_runs in results for run in trial_runs]), task_summaries


def run_trial(
    benchmark: Benchmark, training_budget: int, target_f1: float, seed: int
) -> list[SimulationResult]:
    """Simulate each task of `benchmark` once. `seed` fixes the audit order and the voters' errors."""

    corpus, voters = benchmark.build_corpus(seed), build_voters(seed)
    goal = Goal(target_f1, training_budget, VOTES_PER_QUESTION)
    with threadpool_limits(1, "blas"):
        return [simulate_labelling(corpus, task.prior, task.truth, goal, voters) for task in benchmark.tasks]


def build_voters(seed: int) -> CollectVotes:
    """Return simulated voters under a campaign's default rule, a majority of three."""

    rng = Random(seed)

    def collect_simulated_votes(
        truth: bool, expected_answer: str, vote_limit: int, earlier_votes: Sequence[bool]
    ) -> tuple[bool, list[bool]]:
        def get_vote(index: int) -> str:
            if index < len(earlier_votes):
                return "yes" if earlier_votes[index] else "no"
            return "yes" if truth != (rng.random() < VOTE_ERROR_RATE) else "no"

        policy = Policy(vote_limit=vote_limit, expected_answer=expected_answer)
        outcome, ballots = collect_votes(policy, ["yes", "no"], get_vote)
        return outcome.verdict == "yes", [ballot.choice == "yes" for ballot in ballots]

    return collect_simulated_votes


def summarize_runs(runs: list[SimulationResult]) -> dict[str, Any]:
    """Return means over `runs`. `f1` excludes the audit's verdicts, unlike `output_f1` and `coverage`."""
    return {
        "f1": fmean(run.curve[-1].f1 for run in runs),
        "votes_per_hypothesis": fmean(run.curve[-1].vote_count for run in runs),
        "audit_votes_per_hypothesis": fmean(run.audit_vote_count for run in runs),
        "output_f1": fmean(run.true_metrics["f1"] for run in runs),
        "f1_interval_width": fmean(run.quality.f1.high - run.quality.f1.low for run in runs),
        "coverage": {name: round(fmean(run.is_covered(name) for run in runs), 4) for name in METRICS},
        "stop_reasons": dict(Counter(str(run.stop_reason) for run in runs)),
    }
