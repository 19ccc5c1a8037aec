"""The weighted rule against crowd-kit's Dawid–Skene with an equal number of votes.

python benchmarks/voting_rules.py DIRECTORY [--seeds N]

DIRECTORY has a subdirectory for each data set, with label.csv and truth.csv.
Dawid–Skene runs twice: on the same number of votes distributed evenly over the questions, and on exactly
the votes that the weighted rule used.
"""

import argparse
import random
from pathlib import Path
from statistics import fmean

import pandas as pd
from crowdkit.aggregation import DawidSkene

from differentia.cli.benchmarks.votes import read_crowd_dataset
from differentia.cli.output import print_json
from inference.benchmarks.votes import POLICIES, CrowdDataset, compute_mean_scores, replay_votes, score_replay
from inference.voting.decision import Ballot


def sample_ballots_evenly(dataset: CrowdDataset, vote_count: int, seed: int) -> dict[str, list[Ballot]]:
    rng = random.Random(seed)
    ranked_ballots = [
        (rank, rng.random(), item, ballot)
        for item, ballots in dataset.ballots.items()
        for rank, ballot in enumerate(rng.sample(ballots, len(ballots)))
    ]
    ballots_by_item: dict[str, list[Ballot]] = {item: [] for item in dataset.ballots}
    for _, _, item, ballot in sorted(ranked_ballots)[:vote_count]:
        ballots_by_item[item].append(ballot)
    return ballots_by_item


def compute_dawid_skene_error(
    dataset: CrowdDataset, ballots_by_item: dict[str, list[Ballot]], items: list[str]
) -> float:
    rows = [(item, *ballot) for item, ballots in ballots_by_item.items() for ballot in ballots]
    answers = DawidSkene().fit_predict(pd.DataFrame(rows, columns=["task", "worker", "label"])).to_dict()
    return fmean(answers.get(item) != dataset.true_labels[item] for item in items)


def compare_errors(dataset: CrowdDataset, seed: int) -> dict[str, float]:
    result = replay_votes(dataset, POLICIES["weighted"], seed)
    scores = score_replay(dataset, result)
    items = [item for item in result.verdicts if item in dataset.true_labels]
    even_ballots = sample_ballots_evenly(dataset, sum(map(len, result.used_ballots.values())), seed)
    return {
        "votes_per_verdict": scores["votes_per_verdict"],
        "weighted_error": 1 - scores["accuracy"],
        "dawid_skene_error_on_as_many_votes": compute_dawid_skene_error(dataset, even_ballots, items),
        "dawid_skene_error_on_the_same_votes": compute_dawid_skene_error(dataset, result.used_ballots, items),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    results = {}
    for path in sorted(options.directory.glob("*/label.csv")):
        dataset = read_crowd_dataset(path.parent)
        results[path.parent.name] = compute_mean_scores(
            [compare_errors(dataset, seed) for seed in range(options.seeds)]
        )
    print_json({**results, "mean": compute_mean_scores(list(results.values()))})


if __name__ == "__main__":
    main()
