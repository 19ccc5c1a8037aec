"""Times `describe` beside its baselines in one run, with models loaded and no cached scores.

python benchmarks/describe_speed.py paper benchmark.json TASK_ID
python benchmarks/describe_speed.py plain benchmark.json TASK_ID
python benchmarks/describe_speed.py rows abc_headlines.csv
"""

import argparse
import random
import resource
import time
from pathlib import Path

from annotation.files import read_json, read_table
from inference.benchmarks.descriptions.tasks import Task, parse_tasks
from inference.describe import paper
from inference.describe.engine import compare_groups
from inference.describe.features import compute_discovery_features
from inference.describe.groups import split_groups
from inference.describe.options import Options
from inference.describe.proposers import Search
from inference.describe.rows import select_rows
from inference.describe.scoring import Scorer
from inference.progress import ignore_progress
from inference.runtime import (
    get_base_models,
    load_embedder,
    load_language_model,
    load_verifier,
    unload_models,
)

OPTIONS = Options()
SAMPLED_PAIRS = 12


def measure_comparison(name: str, a: list[str], b: list[str], plain: bool = False) -> float:
    models = get_base_models()
    load_language_model(models.proposer, plain=plain)
    load_verifier(models.verifier, plain=plain)
    load_embedder(models.embedder, plain=plain)
    start_time = time.perf_counter()
    comparison = compare_groups(
        a, b, OPTIONS, Scorer(models, use_disk_cache=False, use_reference_backend=plain)
    )
    seconds = time.perf_counter() - start_time
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"{name}: {seconds:.1f} s, {comparison.verifier_passes} passes, peak memory so far {peak:.1f} GB")
    print(
        "   ",
        [f"{description.text} ({description.accuracy:.2f})" for description in comparison.descriptions],
        flush=True,
    )
    return seconds


def measure_paper_ratio(task: Task) -> float:
    """A tenth of the recipe's prompts and a sample of its pairs, scaled up."""
    default_seconds = measure_comparison("default", task.a, task.b)
    scorer, config = Scorer(get_base_models(), use_disk_cache=False), paper.PaperConfig()
    a, b, _ = split_groups(task.a, task.b, seed=OPTIONS.seed)
    rows = select_rows(a, b, "discovery", OPTIONS.budget.embedded_characters // 2)
    search = Search(compute_discovery_features(rows, scorer, ignore_progress), scorer, OPTIONS)
    load_verifier(scorer.models.pairwise)
    start_time = time.perf_counter()
    candidates = paper.propose_candidates(search, 1, ignore_progress)
    proposed = time.perf_counter()
    paper.compute_pairwise_accuracies(search, candidates, SAMPLED_PAIRS, ignore_progress)
    all_passes = len(paper.CONFIDENCE_FRACTIONS) * config.prompt_count * 2 * config.pair_count * 2
    verification_seconds = (time.perf_counter() - proposed) * all_passes / scorer.pass_count
    proposal_seconds = (proposed - start_time) * config.prompt_count
    print(
        f"paper: {proposal_seconds:.0f} s to propose, {verification_seconds:.0f} s to verify "
        f"(from {scorer.pass_count} passes)"
    )
    return (proposal_seconds + verification_seconds) / default_seconds


def measure_reference_ratio(task: Task) -> float:
    default_seconds = measure_comparison("default", task.a, task.b)
    unload_models()
    return measure_comparison("plain float32 transformers", task.a, task.b, plain=True) / default_seconds


def measure_scaling_ratio(path: Path) -> float:
    start_time = time.perf_counter()
    table = read_table(path)
    rows = list(zip(table.get_column("year"), table.get_column("headline"), strict=True))
    read_seconds, seconds = time.perf_counter() - start_time, []
    for subset in (rows, random.Random(0).sample(rows, 4000)):
        a, b = ([text for year, text in subset if year == group_year] for group_year in ("2020", "2019"))
        seconds.append(measure_comparison(f"{len(subset):,} rows", a, b))
    return (read_seconds + seconds[0]) / seconds[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", choices=["paper", "plain", "rows"])
    parser.add_argument("path", type=Path)
    parser.add_argument("task", nargs="*")
    arguments = parser.parse_args()
    if arguments.baseline == "rows":
        print(f"ratio: {measure_scaling_ratio(arguments.path):.2f}")
        return
    for task in parse_tasks(read_json(arguments.path), arguments.path.name, arguments.task):
        ratio = (measure_paper_ratio if arguments.baseline == "paper" else measure_reference_ratio)(task)
        print(f"task {task.id}: {ratio:.1f} times as fast")


if __name__ == "__main__":
    main()
