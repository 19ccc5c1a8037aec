"""Name 64 clusters of a file's sentences, and time that against separate comparisons of some of them.

    python benchmarks/name_clusters.py FILE STATE.json [--separate 4] [--seconds 300]

It does what `differentia clusters FILE --sentences --k 64` does, one cluster at a time, and keeps its work in
STATE.json, so that it can be stopped and started again. Times are CPU seconds, without loading the models.
Delete scores.sqlite from the cache directory before a new run, or the names will seem to come faster.
"""

import argparse
import json
import random
import time
from pathlib import Path
from statistics import mean
from typing import Any

from annotation.files import read_table
from inference.describe.engine import compare_groups
from inference.describe.options import Options
from inference.describe.scoring import Scorer
from inference.progress import ignore_progress
from inference.runtime import current_models, load_embedder, load_language_model, load_verifier
from inference.studies.clustering import group_by_cluster
from inference.studies.defaults import build_study_options
from inference.studies.grouping import RowGrouping
from inference.studies.run import describe_groups, list_group_names
from inference.text import split_sentences

CLUSTER_COUNT = 64


def run_steps(file: Path, path: Path, separate: int, seconds: float) -> dict[str, Any]:
    deadline, models = time.monotonic() + seconds, current_models()
    texts = [
        sentence for text in filter(None, read_table(file).get_texts()) for sentence in split_sentences(text)
    ]
    load_embedder(models.embedder), load_verifier(models.verifier), load_language_model(models.proposer)
    state: dict[str, Any]
    if path.exists():
        state = json.loads(path.read_text())
        plan = RowGrouping("clusters", state["labels"])
    else:
        start = time.process_time()
        plan = group_by_cluster(texts, CLUSTER_COUNT, 0, models, ignore_progress)
        state = {
            "labels": plan.labels,
            "clustering": time.process_time() - start,
            "named": {},
            "separate": {},
        }

    # In random order, so that the clusters done so far are a fair sample.
    order = random.Random(0).sample(list_group_names(plan), CLUSTER_COUNT)
    steps = [("named", name) for name in order]
    steps[separate:separate] = [("separate", name) for name in order[:separate]]
    for kind, name in steps:
        if name in state[kind] or time.monotonic() > deadline:
            continue
        start = time.process_time()
        if kind == "named":
            reserved_names = [entry["text"] for entry in state["named"].values() if entry["text"]]
            (section,) = describe_groups(
                texts, plan, [name], build_study_options("clusters"), models, reserved_names=reserved_names
            )
            comparison = section.comparison
        else:
            a, b = ([texts[row] for row in rows] for rows in plan.get_group_rows(name))
            comparison = compare_groups(a, b, Options(), Scorer(models, use_disk_cache=False))
        best = next(iter(comparison.descriptions + comparison.unconfirmed), None)
        state[kind][name] = {
            "text": best.text if best else "",
            "accuracy": best.accuracy if best else 0.5,
            "confirmed": bool(comparison.descriptions),
            "seconds": time.process_time() - start,
        }
        print(kind, name, state[kind][name], flush=True)
        path.write_text(json.dumps(state))
    return state


def print_report(state: dict[str, Any]) -> None:
    totals = {}
    for kind in ("named", "separate"):
        if done := list(state[kind].values()):
            totals[kind] = CLUSTER_COUNT * mean(entry["seconds"] for entry in done)
            names = {entry["text"] for entry in done} - {""}
            print(
                f"{kind}: {len(done)} clusters, {len(names)} different names, "
                f"{sum(entry['confirmed'] for entry in done)} confirmed, "
                f"mean accuracy {mean(entry['accuracy'] for entry in done):.3f}, "
                f"{totals[kind]:.0f} s for {CLUSTER_COUNT}"
            )
    print(f"clustering and the map: {state['clustering']:.0f} s")
    if len(totals) == 2:
        share = (state["clustering"] + totals["named"]) / totals["separate"]
        print(f"share of the separate comparisons' time: {share:.2f}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("state", type=Path)
    parser.add_argument("--separate", type=int, default=4, help="how many clusters to compare separately")
    parser.add_argument(
        "--seconds", type=float, default=float("inf"), help="start no cluster after this long"
    )
    arguments = parser.parse_args()
    print_report(run_steps(arguments.file, arguments.state, arguments.separate, arguments.seconds))
