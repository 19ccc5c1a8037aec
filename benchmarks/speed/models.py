"""Times the features that need a model, in the example database and in the large one.

Pages, the API and Python share this process, as a worker's jobs share theirs. Each command loads its models.
"""

from functools import partial
from typing import Any

import differentia
from annotation.explanations.services.samples import MAX_NEAR_MISS_COUNT
from annotation.pool.selectors.hypotheses import find_hypothesis
from annotation.pool.services.samples import add_written_samples
from benchmarks.speed.clients import InterfaceClients, run_command
from benchmarks.speed.databases import restore_database
from benchmarks.speed.examples import HYPOTHESIS
from benchmarks.speed.inputs import generate_sentence, generate_text_rows, write_table_file, write_texts_file
from benchmarks.speed.measurement import (
    SIZES,
    BenchmarkOptions,
    OperationsByInterface,
    measure_seconds,
    print_result,
)
from inference.runtime import get_base_models

EFFORT = "quick"
# For each tool: its command with its options, and its fields on the page and in the API.
STUDIES: dict[str, tuple[str, dict[str, Any]]] = {
    "compare": ("describe --group topic --a garden", {"column": "topic", "a": "garden"}),
    "audit": ("audit --label topic", {"column": "topic"}),
    "shift": ("shift --time year", {"column": "year", "period": "auto"}),
    "clusters": ("clusters --k 2", {"k": 2}),
}


def run_part(options: BenchmarkOptions) -> None:
    print(get_base_models())
    for size, database, scale in zip(SIZES, ("examples", "large"), (1, 10), strict=True):
        restore_database(database)
        clients = InterfaceClients()
        studies = {
            f"{tool} {100 * scale:,} texts": _build_study_operations(clients, tool, 100 * scale)
            for tool in STUDIES
        }
        for label, operation in options.select_operations(
            studies | _build_other_features(clients, scale) | _build_sample_features(clients), size
        ):
            print_result(label, measure_seconds(operation))


def _build_study_operations(clients: InterfaceClients, tool: str, count: int) -> OperationsByInterface:
    """Return operations that run from the upload to the result."""
    command_line, study_fields = STUDIES[tool]
    fields = {"text": "text", "effort": EFFORT, **study_fields}

    def run_from_page() -> None:
        dataset_url = clients.post_form("/datasets/upload/", file=write_texts_file(count))
        clients.post_form(f"{dataset_url}?tool={tool}", **fields)

    def run_from_api() -> None:
        dataset_id = clients.call_api("datasets/", file=write_texts_file(count))["id"]
        clients.call_api("studies/", dataset=dataset_id, tool=tool, **fields)

    def run_from_python() -> None:
        years, topics, column = zip(*generate_text_rows(count), strict=True)
        if tool == "compare":
            differentia.describe(column[::2], column[1::2], effort=EFFORT)
        elif tool == "clusters":
            differentia.clusters(column, k=2, effort=EFFORT)
        else:
            getattr(differentia, tool)(column, topics if tool == "audit" else years, effort=EFFORT)

    return {
        "Python": run_from_python,
        "page": run_from_page,
        "REST": run_from_api,
        "command": lambda: run_command(
            *command_line.split(), write_texts_file(count), "--text", "text", "--effort", EFFORT
        ),
    }


def _build_other_features(clients: InterfaceClients, scale: int) -> dict[str, OperationsByInterface]:
    post_form, call_api, count, steps = clients.post_form, clients.call_api, 2 * scale, 2 * scale
    hypothesis = find_hypothesis(HYPOTHESIS)
    assert hypothesis
    pk = hypothesis.pk

    def generate_statements() -> list[str]:
        return [generate_sentence() for _ in range(scale)]

    return {
        f"explain {scale} statements": {
            "Python": lambda: differentia.explain(generate_statements()),
            "page": lambda: post_form(
                "/explanations/",
                statements="\n".join(generate_statements()),
                method="ranked",
                instantiations=5,
            ),
            "REST": lambda: call_api("explanations/", statements=generate_statements()),
            "command": lambda: run_command(
                "explain", "--file", write_table_file("statements", ["statement"], zip(generate_statements()))
            ),
        },
        f"generate {count} samples a side": {
            "page": partial(post_form, f"/pool/{pk}/act/", action="generate", count=count),
            "REST": partial(call_api, "hypotheses/bulk/", action="generate", ids=[pk], count=count),
            "command": partial(run_command, "pool", "generate", pk, "--count", count),
        },
        f"brainstorm {count} ideas": {
            "page": partial(post_form, "/pool/brainstorm/", count=count),
            "REST": partial(call_api, "ideas/brainstorm/", count=count),
            "command": partial(run_command, "pool", "brainstorm", "--count", count),
        },
        "check a wording": {
            "page": partial(post_form, "/pool/advice/", 200, text="is about sailing"),
            "REST": partial(call_api, "hypotheses/advice/", text="is about rowing"),
            "command": partial(run_command, "pool", "check", "is about diving"),
        },
        f"retrain for {steps} steps": {
            "page": partial(post_form, "/training/", role="verifier", steps=steps),
            "REST": partial(call_api, "training/runs/", steps=steps),
            "command": partial(run_command, "retrain", "--steps", steps),
        },
    }


def _build_sample_features(clients: InterfaceClients) -> dict[str, OperationsByInterface]:
    hypothesis = find_hypothesis(HYPOTHESIS)
    assert hypothesis

    def generate_positives() -> list[str]:
        return [generate_sentence() for _ in range(MAX_NEAR_MISS_COUNT)]

    def add_negative() -> int:
        return add_written_samples(hypothesis, [generate_sentence("car")], None, holds=False)[0].pk

    add_written_samples(hypothesis, generate_positives(), None, holds=True, vouched=True)
    return {
        "why not": {
            "Python": lambda: differentia.explain_sample(HYPOTHESIS, generate_sentence("car")),
            "page": lambda: clients.post_form(f"/explanations/samples/{add_negative()}/"),
            "REST": lambda: clients.call_api(f"samples/{add_negative()}/explanation/"),
            "command": lambda: run_command("why-not", HYPOTHESIS, generate_sentence("car")),
        },
        f"near misses of {MAX_NEAR_MISS_COUNT} positives": {
            "Python": lambda: differentia.write_near_misses(HYPOTHESIS, generate_positives()),
            "page": partial(clients.post_form, f"/explanations/near-misses/{hypothesis.pk}/"),
            "REST": partial(clients.call_api, f"hypotheses/{hypothesis.pk}/near-misses/"),
            "command": lambda: run_command("near-misses", HYPOTHESIS, *generate_positives()),
        },
    }
