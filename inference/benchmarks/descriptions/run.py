"""Runs the search and the verifier on benchmark tasks."""

import json
import time
from collections.abc import Sequence
from dataclasses import asdict
from hashlib import blake2b
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from inference.benchmarks.descriptions.judge import compute_similarity_features, load_judge
from inference.benchmarks.descriptions.tasks import Task
from inference.describe.engine import compare_groups
from inference.describe.features import compute_discovery_features
from inference.describe.groups import split_groups
from inference.describe.options import Options
from inference.describe.proposers import Search, collect_candidates, generate_names
from inference.describe.regions import find_regions
from inference.describe.rows import select_rows
from inference.describe.scoring import Scorer
from inference.metrics import compute_bertscores, compute_classification_accuracy
from inference.paths import get_cache_directory
from inference.progress import Progress, ignore_progress, scale_progress
from inference.runtime import Model, ModelSet

type Result = dict[str, Any]

REPORTED_FIELDS = ("text", "accuracy", "interval", "p_value", "share_a", "share_b", "source")


def get_checkpoint_path(task: Task, options: Options, models: ModelSet, verify: bool) -> Path:
    """Return the file that stores a task's result until the whole run has been reported."""
    name = blake2b(ascii((task, options, models, verify)).encode(), digest_size=12).hexdigest()
    return get_cache_directory() / "benchmark" / f"{name}.json"


def describe_task(task: Task, options: Options, models: ModelSet, verify: bool, progress: Progress) -> Result:
    path = get_checkpoint_path(task, options, models, verify)
    if not path.exists():
        # Scores from earlier runs would make the time look better than it is.
        scorer, start_time = Scorer(models, use_disk_cache=False), time.perf_counter()
        descriptions = (_find_confirmed if verify else _propose_unverified)(task, options, scorer, progress)
        result: Result = {
            "id": task.id,
            "references": task.references,
            "descriptions": descriptions,
            "models": scorer.used_models,
        }
        result |= {
            "seconds": round(time.perf_counter() - start_time, 1),
            "verifier_passes": scorer.pass_count,
        }
        path.parent.mkdir(parents=True, exist_ok=True)
        path.with_suffix(".part").write_text(json.dumps(result), encoding="utf-8")
        path.with_suffix(".part").replace(path)
    return dict(json.loads(path.read_bytes()))


def add_ratings(results: Sequence[Result], encoder: Model, layer: int | None, progress: Progress) -> None:
    """Add to each description its rating and its best BERTScore."""
    descriptions = [
        (description, result["references"]) for result in results for description in result["descriptions"]
    ]
    if items := [(description["text"], references) for description, references in descriptions]:
        ratings = load_judge().predict_ratings(compute_similarity_features(items, progress))
        for (description, _), rating, score in zip(
            descriptions, ratings, compute_bertscores(items, encoder, layer), strict=True
        ):
            description |= {"rating": rating, "bertscore": score}
    for result in results:
        result["bertscore"] = max(
            (description["bertscore"] for description in result["descriptions"]), default=None
        )


def summarize_results(results: Sequence[Result]) -> Result:
    ratings = [[description["rating"] for description in result["descriptions"]] for result in results]
    scores = [result["bertscore"] for result in results if result["descriptions"]]
    return {
        "tasks": len(results),
        "answered": len(scores),
        "top_1_a": sum(grades[:1] == ["A"] for grades in ratings),
        "top_5_a": sum("A" in grades for grades in ratings),
        "top_5_a_or_b": sum("A" in grades or "B" in grades for grades in ratings),
        "mean_bertscore": fmean(scores) if scores else None,
        "mean_seconds": fmean(result["seconds"] for result in results),
    }


def measure_verifier_accuracy(
    task: Task, models: ModelSet, texts: int, seed: int, progress: Progress
) -> Result:
    """Return the CA of the task's first human description, on a random sample of each group."""
    rng = np.random.default_rng(seed)
    scorer = Scorer(models)
    scores = []
    for index, group in enumerate((task.a, task.b)):
        sample = list(dict.fromkeys(group[row] for row in rng.permutation(len(group))))[:texts]
        step = scale_progress(progress, index / 2, (index + 1) / 2)
        scores.append(scorer.score_texts(task.references[:1], sample, step)[0])
    accuracy = compute_classification_accuracy(*scores)
    return {
        "id": task.id,
        "description": task.references[0],
        "accuracy": accuracy,
        "models": scorer.used_models,
    }


def _find_confirmed(task: Task, options: Options, scorer: Scorer, progress: Progress) -> list[Result]:
    descriptions = compare_groups(task.a, task.b, options, scorer, progress).descriptions
    return [
        {name: value for name, value in asdict(description).items() if name in REPORTED_FIELDS}
        for description in descriptions
    ]


def _propose_unverified(task: Task, options: Options, scorer: Scorer, progress: Progress) -> list[Result]:
    """The paper's ablation: return the first candidates, without verification."""
    a, b, _ = split_groups(task.a, task.b, seed=options.seed)
    rows = select_rows(a, b, "discovery", options.budget.embedded_characters // 2)
    search = Search(compute_discovery_features(rows, scorer, ignore_progress), scorer, options)
    regions = find_regions(search.features, search.pool_vectors, 1, options.seed)
    (names,) = generate_names(search, regions, progress) if "model" in options.proposers else ([],)
    candidates = collect_candidates(search, regions[0], names, options.top)
    return [{"text": text, "source": source} for text, source in candidates.items()]
