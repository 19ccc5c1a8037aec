import json

import pytest
from typer.testing import CliRunner

from differentia.cli.benchmarks.transfer import app
from inference.benchmarks import transfer
from inference.errors import InputError
from inference.progress import ignore_progress
from inference.runtime import get_base_models
from inference.training.config import TrainingConfig, Workspace
from inference.training.examples import load_general_tasks
from inference.training.pipeline import train_candidate
from inference.training.snapshot import Snapshot
from support.training import ANIMALS, TEMPLATES, THINGS, read_result

ENDINGS = ["now", "today", "again", "at last", "as usual", "this week", "on Monday", "at noon", "still"]


def write_corpus(path, nouns):
    rows = [
        {"text": f"{template.format(noun)} {ending}", "labels": [noun]}
        for noun in nouns
        for template in TEMPLATES
        for ending in ENDINGS
    ]
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return str(path)


@pytest.fixture
def run_benchmark(tmp_path, shallow_verifier, monkeypatch):
    def train_in_this_process(workspace, progress):
        train_candidate(workspace, ignore_progress)
        return read_result(workspace)

    monkeypatch.setenv("DIFFERENTIA_PRECISION", "float32")
    monkeypatch.setenv("DIFFERENTIA_VERIFIER_MODEL", str(shallow_verifier))
    monkeypatch.setattr(transfer, "train_in_subprocess", train_in_this_process)
    monkeypatch.setattr(
        "inference.training.verifier_evaluation.load_general_tasks", lambda: load_general_tasks()[:2]
    )
    monkeypatch.setattr("inference.training.verifier_evaluation._can_cross_validate", lambda *_: False)

    def run_command(*options):
        arguments = [
            write_corpus(tmp_path / "animals.jsonl", ANIMALS[:4]),
            "--verdicts",
            "50",
            "--steps",
            "2",
        ]
        arguments += ["--directory", str(tmp_path / "run"), "--json", *options]
        result = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
        snapshot = Snapshot.from_bytes((tmp_path / "run" / "snapshot.json").read_bytes())
        return result, set(snapshot.split_by_hypothesis)

    return run_command


def test_other_hypotheses_of_the_corpus_are_measured(run_benchmark):
    result, voted_hypotheses = run_benchmark()
    tested_hypotheses = {row["hypothesis"] for row in result["hypotheses"]}
    assert len(tested_hypotheses) == len(voted_hypotheses) == 2
    assert tested_hypotheses | voted_hypotheses == {f"is about {noun}" for noun in ANIMALS[:4]}
    assert sum(counts["real_texts"] for counts in result["data"].values()) == 100
    assert result["error_before"] != result["error_after"]
    with pytest.raises(InputError, match="holds a run with other options"):
        run_benchmark("--seed", "1")


def test_another_corpus_gives_the_verdicts_and_all_layers_are_tuned(run_benchmark, tmp_path):
    other_corpus = write_corpus(tmp_path / "things.jsonl", THINGS[:2])
    _, voted_hypotheses = run_benchmark("--train-on", other_corpus, "--all-layers")
    assert voted_hypotheses < {f"is about {noun}" for noun in THINGS[:2]}
    workspace = Workspace(tmp_path / "run")
    assert TrainingConfig.from_bytes(workspace.config.read_bytes()).hyperparameters.layer_fraction == 1
    assert b"layer.0.attention" in workspace.checkpoint.read_bytes()


def test_the_proposers_names_are_rated_before_and_after(
    run_benchmark, tmp_path, shallow_language_model, monkeypatch
):
    def generate_names(model, prompts, progress):
        nouns = [next(noun for noun in ANIMALS if f" {noun} " in chats[0].user) for chats in prompts]
        is_tuned = model.name.endswith("candidate")
        return [["mentions an invoice", *[f"is about {noun}"] * is_tuned] for noun in nouns]

    monkeypatch.setenv("DIFFERENTIA_PROPOSER_MODEL", str(shallow_language_model))
    monkeypatch.setattr("inference.training.naming_prompts.IMPURE_FRACTION", 0)
    monkeypatch.setattr("inference.training.proposer.load_general_tasks", lambda: load_general_tasks()[:2])
    monkeypatch.setattr(transfer, "generate_task_names", generate_names)
    monkeypatch.setattr("inference.training.readiness.MIN_PROPOSER_HYPOTHESES", 1)
    other_corpus = write_corpus(tmp_path / "things.jsonl", THINGS[:4])
    result, _ = run_benchmark("--model", "proposer", "--train-on", other_corpus, "--verdicts", "60")
    assert (result["error_before"], result["error_after"]) == (1, 0.5)
    assert (result["miss_rate_before"], result["miss_rate_after"]) == (1, 0)


def test_voted_rows_and_test_rows_share_no_text():
    texts = [f"Text {index % 90}{'!' * (index // 90)}" for index in range(180)]
    labels = [["odd" if index % 2 else "even"] for index in range(180)]
    corpus = transfer.split_corpus(texts, labels, 20, 0, get_base_models().embedder)
    assert (len(corpus.voted_rows.texts), len(corpus.test_rows.texts)) == (60, 30)
    with pytest.raises(InputError, match="needs 2 labels with 8 positives"):
        transfer.split_corpus(texts[:20], labels[:20], 20, 0, get_base_models().embedder)
