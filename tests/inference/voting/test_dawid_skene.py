"""The Dawid-Skene fit, and the replay benchmark that scores it."""

import json
import random
import subprocess

import pytest

from differentia.cli.benchmarks.votes import read_crowd_dataset
from inference.benchmarks.votes import POLICIES, CrowdDataset, replay_votes, score_replay
from inference.errors import InputError
from inference.voting.dawid_skene import DawidSkeneModel
from inference.voting.dawid_skene_fit import QuestionVotes, fit_dawid_skene
from inference.voting.decision import Ballot
from support.processes import DIFFERENTIA_COMMAND


def simulate_dataset(item_count=600):
    """Workers 0 to 5 have an accuracy of 0.9, and workers 6 to 11 vote at random."""
    rng = random.Random(0)
    true_labels = {str(item): rng.choice("ab") for item in range(item_count)}

    def draw_vote(worker_id, true_label):
        return true_label if worker_id < 6 and rng.random() < 0.8 else rng.choice("ab")

    ballots = {
        item: [Ballot(worker_id, draw_vote(worker_id, true_label)) for worker_id in range(12)]
        for item, true_label in true_labels.items()
    }
    return CrowdDataset(["a", "b"], ballots, true_labels)


def test_the_fit_finds_random_voters_without_gold():
    fit = fit_dawid_skene(QuestionVotes("ab", ballots) for ballots in simulate_dataset().ballots.values())
    assert fit.low_skill_worker_ids == set(range(6, 12))
    assert fit.model.compute_posterior("ab", [(0, "a"), (6, "b"), (7, "b")])[0] > 0.8


def test_gold_outweighs_a_majority_that_is_wrong():
    ballots = [Ballot(0, "a"), Ballot(1, "b"), Ballot(2, "b")]
    inverted_ballots = [Ballot(0, "b"), Ballot(1, "a"), Ballot(2, "a")]
    questions = [QuestionVotes("ab", ballots, "a"), QuestionVotes("ab", inverted_ballots, "b")] * 20
    assert fit_dawid_skene(questions).model.compute_posterior("ab", ballots)[0] > 0.9


def test_crowd_parameters_keep_their_stored_keys():
    stored_json = {"shares": {"a\nb": [0.8, 0.2]}, "crowd": {"a\nb": [[0.9, 0.1], [0.4, 0.6]]}}
    model = DawidSkeneModel.from_json(stored_json, {})
    assert model.compute_posterior("ab", [(0, "a")]) == pytest.approx([0.9, 0.1])
    assert model.to_crowd_json() == stored_json


def test_early_stopping_saves_votes_and_weighting_halves_the_error():
    dataset = simulate_dataset()
    results = {name: replay_votes(dataset, policy, seed=1) for name, policy in POLICIES.items()}
    full_scores, majority_scores, weighted_scores = (score_replay(dataset, run) for run in results.values())
    assert results["majority"].verdicts == results["majority_of_three"].verdicts
    assert majority_scores["votes_per_verdict"] < full_scores["votes_per_verdict"] == 3
    assert 1 - weighted_scores["accuracy"] < (1 - full_scores["accuracy"]) / 2


def test_the_replay_reads_only_the_true_labels_of_gold_items():
    dataset = simulate_dataset(300)
    expected = replay_votes(dataset, POLICIES["weighted"], seed=2)
    corrupted_labels = dataset.true_labels | dict.fromkeys(expected.verdicts, "a")
    corrupted_dataset = CrowdDataset(dataset.choices, dataset.ballots, corrupted_labels)
    assert len(expected.verdicts) == 297
    assert replay_votes(corrupted_dataset, POLICIES["weighted"], seed=2) == expected


def test_an_unresolved_item_counts_as_an_error():
    dataset = CrowdDataset(["a", "b"], {"1": [Ballot(0, "a"), Ballot(1, "b")]}, {"1": "a"})
    assert score_replay(dataset, replay_votes(dataset, POLICIES["majority"], 0))["accuracy"] == 0


def test_the_benchmark_command_prints_each_rule(tmp_path):
    rows = [f"{item};{worker};{item % 2}" for item in range(20) for worker in range(3)]
    (tmp_path / "label.csv").write_text("\n".join(["Item;Worker;Label", *rows]))
    (tmp_path / "truth.csv").write_text(
        "item,truth\n" + "".join(f"{item},{item % 2}\n" for item in range(20))
    )
    output = json.loads(
        subprocess.check_output([*DIFFERENTIA_COMMAND, "benchmark", "votes", tmp_path, "--json"])
    )
    assert list(output) == ["majority_of_three", "majority", "weighted"]
    assert (output["majority"]["accuracy"], output["majority"]["votes_per_verdict"]) == (1, 2)
    (tmp_path / "truth.csv").write_text("item,truth\nother,1\n")
    with pytest.raises(InputError, match="in common"):
        read_crowd_dataset(tmp_path)
