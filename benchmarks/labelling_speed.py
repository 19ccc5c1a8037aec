"""Measures a learning step, and `differentia label --project` against the verifier, on a temporary install.

    python benchmarks/labelling_speed.py CORPUS.jsonl

A project with ten hypotheses is trained on 4,000 rows by one voter who makes no errors.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING

import numpy as np

from annotation.files import read_table, write_rows
from differentia.stack.session import open_database
from inference.benchmarks.labelling.tasks import MAX_PREVALENCE, MIN_PREVALENCE, ROW_COUNT, build_hypothesis
from inference.labelling.planning import compute_f1

if TYPE_CHECKING:
    from annotation.labelling.models import Project

type Truth = dict[str, set[str]]  # The hypotheses that hold for each text.

HYPOTHESIS_COUNT = 10
TRAINING_BATCHES = 8
STEP_ROW_COUNT = 100_000
VERIFIED_ROW_COUNT = 500
MEMORY_ROW_COUNT, MEMORY_TEXT_COUNT = 1_000_000, 20


def submit_answers_to_questions(project: Project, truth: Truth) -> None:
    from annotation.voting.services.votes import record_vote

    assert project.owner is not None
    for question in project.campaign.questions.filter(status="open"):
        holds = question.subject["hypothesis"].removesuffix(" too") in truth[question.subject["text"]]
        record_vote(question, project.owner, "yes" if holds else "no")


def train_project(file: Path, hypotheses: list[str], truth: Truth) -> Project:
    from annotation.accounts.models import Role, User
    from annotation.jobs.execution import run_job
    from annotation.labelling.import_export.codebook import CodeSpec
    from annotation.labelling.services.projects import create_project
    from annotation.labelling.worker.learning import advance_project
    from annotation.studies.services.datasets import upload_dataset

    owner = User.objects.create(username="benchmark", role=Role.ANALYST)
    with file.open("rb") as upload:
        project = create_project(upload_dataset(owner, upload), owner, list(map(CodeSpec, hypotheses)))
    run_job(project.job_id or 0)
    project.refresh_from_db()
    advance_project(project)
    for _ in range(TRAINING_BATCHES):
        submit_answers_to_questions(project, truth)
        advance_project(project)
    return project


def measure_step(project: Project, truth: Truth) -> dict[str, float]:
    """Grow the project to 100,000 texts and 20 hypotheses by copying, and time steps that refit them all."""
    from annotation.labelling.storage import SHARD_SIZE, encode_array
    from annotation.labelling.worker.learning import run_step
    from annotation.voting.services.guidelines import create_guideline

    shards = list(project.shards.order_by("index"))
    for index, shard in zip(range(len(shards), STEP_ROW_COUNT // SHARD_SIZE), cycle(shards)):
        project.shards.create(index=index, texts=shard.texts, features=shard.features)
    project.text_count, project.text_indices = STEP_ROW_COUNT, encode_array(np.arange(STEP_ROW_COUNT))
    project.created_at = project.created_at.replace(year=2000)  # A new cache key.
    project.save()
    for code in project.codes.all():
        wording = f"{code.hypothesis} too"
        project.codes.create(name=wording, hypothesis=wording, guideline=create_guideline(), prior=code.prior)
    project.codes.update(state={"next_checkpoint": 1000}, watermark="")

    durations = []
    for _ in range(4):
        submit_answers_to_questions(project, truth)
        start, cpu_start = time.perf_counter(), time.process_time()
        run_step(project.pk)
        durations.append((time.perf_counter() - start, time.process_time() - cpu_start))
    (_, first_cpu), (seconds, cpu_seconds) = durations[0], np.median(durations[1:], axis=0)
    return {"first_step_cpu_seconds": first_cpu, "step_seconds": seconds, "step_cpu_seconds": cpu_seconds}


def run_label_command(directory: Path, texts: Iterable[str], *options: str) -> tuple[float, float]:
    """Return the command's CPU seconds, and its peak memory in GB or, if higher, that of this process."""
    write_rows(directory / "input.csv", ["text"], ([text] for text in texts))
    command = [sys.executable, "-m", "differentia", "label", "input.csv", "-o", "output.csv", *options]
    _, status, usage = os.wait4(subprocess.Popen(command, cwd=directory).pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 2**20


def compute_output_f1(directory: Path, hypotheses: list[str], truth: Truth) -> float:
    """Return the F1 over all pairs of the first VERIFIED_ROW_COUNT rows."""
    with (directory / "output.csv").open(encoding="utf-8-sig") as file:
        rows = list(islice(csv.DictReader(file), VERIFIED_ROW_COUNT))
    pairs = [
        (row[f"{name}_label"] == "yes", name in truth[row["text"]]) for row in rows for name in hypotheses
    ]
    return compute_f1(*np.array(pairs).T)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    table = read_table(parser.parse_args().corpus)
    rows = zip(table.get_texts("text"), table.get_labels("labels").rows, strict=True)
    truth = {text: set(map(build_hypothesis, labels)) for text, labels in rows}
    texts, counts = list(truth), Counter(name for names in truth.values() for name in names)
    Random(0).shuffle(texts)
    eligible = sorted(
        name for name, count in counts.items() if MIN_PREVALENCE <= count / len(texts) <= MAX_PREVALENCE
    )
    hypotheses, new_texts = Random(0).sample(eligible, HYPOTHESIS_COUNT), texts[ROW_COUNT:]

    with tempfile.TemporaryDirectory() as name:
        directory, result = Path(name), {}
        os.environ["DIFFERENTIA_DATA_DIR"] = str(directory / "data")
        write_rows(directory / "training.csv", ["text"], ([text] for text in texts[:ROW_COUNT]))
        with open_database():
            project = train_project(directory / "training.csv", hypotheses, truth)
            options = ["--project", str(project.pk)]
            cpu_seconds, result["project_peak_gb"] = run_label_command(directory, new_texts, *options)
            result["project_rows_per_cpu_second"] = len(new_texts) / cpu_seconds
            result["project_f1"] = compute_output_f1(directory, hypotheses, truth)
            repeated = islice(cycle(new_texts[:MEMORY_TEXT_COUNT]), MEMORY_ROW_COUNT)
            result["million_rows_peak_gb"] = run_label_command(directory, repeated, *options)[1]
            result |= measure_step(project, truth)

        # The verifier is timed without its cache, and after its start-up.
        from inference.runtime import current_models, load_verifier

        verifier = load_verifier(current_models().verifier)
        pairs = [(name, text) for text in new_texts[:VERIFIED_ROW_COUNT] for name in hypotheses]
        start = time.process_time()
        predicted = verifier.score(pairs) >= 0.5
        result["verifier_rows_per_cpu_second"] = VERIFIED_ROW_COUNT / (time.process_time() - start)
        result["verifier_f1"] = compute_f1(predicted, np.array([name in truth[text] for name, text in pairs]))
    print(json.dumps({key: round(float(value), 3) for key, value in result.items()}, indent=2))


if __name__ == "__main__":
    main()
