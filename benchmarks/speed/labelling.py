"""Times labelling from the upload: a project's start, a project applied to new rows, and zero-shot labels."""

import differentia
from annotation.labelling.jobs import run_learning_steps
from annotation.labelling.models import LabelRun, Project
from benchmarks.speed.clients import InterfaceClients, run_command
from benchmarks.speed.databases import restore_database
from benchmarks.speed.examples import HYPOTHESIS
from benchmarks.speed.inputs import generate_sentence, write_texts_file
from benchmarks.speed.measurement import (
    SIZES,
    BenchmarkOptions,
    OperationsByInterface,
    measure_seconds,
    print_result,
)
from inference.labelling.state import DEFAULT_TARGET_F1, DEFAULT_TRAINING_BUDGET
from inference.paths import get_data_directory

ROW_COUNTS = (1000, 10_000)
# The verifier scores every row, so it gets fewer.
ZERO_SHOT_DIVISOR = 10


def run_part(options: BenchmarkOptions) -> None:
    for size, database, row_count in zip(SIZES, ("examples", "large"), ROW_COUNTS, strict=True):
        restore_database(database)
        clients, zero_shot_count = InterfaceClients(), row_count // ZERO_SHOT_DIVISOR
        features = {
            f"start a project on {row_count:,} rows": _build_start_operations(clients, row_count),
            f"apply a project to {row_count:,} rows": _build_apply_operations(clients, row_count),
            f"label {zero_shot_count:,} rows zero-shot": _build_label_operations(zero_shot_count, None),
        }
        for label, operation in options.select_operations(features, size):
            print_result(label, measure_seconds(operation))


def _build_start_operations(clients: InterfaceClients, row_count: int) -> OperationsByInterface:
    """Return operations that end once the first questions exist."""

    def run_from_page() -> None:
        clients.post_form(
            f"/labelling/new/?dataset={_upload_from_page(clients, row_count)}",
            hypotheses=HYPOTHESIS,
            text_column="text",
            target_f1=DEFAULT_TARGET_F1,
            training_budget=DEFAULT_TRAINING_BUDGET,
        )
        run_learning_steps(Project.objects.latest("pk").campaign_id)

    def run_from_api() -> None:
        dataset_id = clients.call_api("datasets/", file=write_texts_file(row_count))["id"]
        fields = {"dataset": dataset_id, "text_column": "text", "codes": [{"hypothesis": HYPOTHESIS}]}
        run_learning_steps(clients.call_api("labelling-projects/", **fields)["campaign"])

    return {"page": run_from_page, "REST": run_from_api}


def _build_apply_operations(clients: InterfaceClients, row_count: int) -> OperationsByInterface:
    """Return operations that end with the labelled file."""
    project_id = Project.objects.earliest("pk").pk

    def run_from_page() -> None:
        dataset_id = _upload_from_page(clients, row_count)
        clients.post_form(f"/labelling/{project_id}/apply/?dataset={dataset_id}", text_column="text")
        clients.download_path(f"/labelling/runs/{LabelRun.objects.latest('pk').pk}/export/")

    def run_from_api() -> None:
        dataset_id = clients.call_api("datasets/", file=write_texts_file(row_count))["id"]
        run = clients.call_api("labelling-runs/", project=project_id, dataset=dataset_id, text_column="text")
        clients.download_path(f"/api/labelling-runs/{run['id']}/export/")

    return {"page": run_from_page, "REST": run_from_api, **_build_label_operations(row_count, project_id)}


def _build_label_operations(row_count: int, project_id: int | None) -> OperationsByInterface:
    """Return the function and the command `label`, which are zero-shot if `project_id` is None."""
    arguments = ("--project", project_id) if project_id else ("--hypothesis", HYPOTHESIS)
    output_path = get_data_directory() / "labelled.csv"

    def run_from_python() -> None:
        texts = [generate_sentence() for _ in range(row_count)]
        differentia.label(texts, None if project_id else HYPOTHESIS, project=project_id)

    def run_from_command() -> None:
        output_path.unlink(missing_ok=True)
        run_command("label", write_texts_file(row_count), "--text", "text", *arguments, "-o", output_path)

    return {"Python": run_from_python, "command": run_from_command}


def _upload_from_page(clients: InterfaceClients, row_count: int) -> str:
    """Upload `row_count` new texts, and return the data set's id."""
    return clients.post_form("/datasets/upload/", file=write_texts_file(row_count)).split("/")[2]
