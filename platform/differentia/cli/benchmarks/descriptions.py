from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from differentia.cli.benchmark_support import WorkersOption, open_benchmark_models
from differentia.cli.output import print_json, show_progress_bar
from differentia.cli.report import to_printable
from differentia.cli.studies import TABLE_EXTENSIONS, validate_output_paths
from inference.benchmarks.descriptions.tasks import Task, parse_tasks
from inference.describe.options import PROPOSERS, EffortName, Method, Options
from inference.progress import Progress, scale_progress

if TYPE_CHECKING:
    from inference.runtime import ModelSet

app = typer.Typer()


@app.command()
def descriptions(
    path: Annotated[Path, typer.Argument(help="Tasks in the format of the authors' benchmark.json.")],
    task: Annotated[list[str] | None, Option(help="Only the task with this id. Repeatable.")] = None,
    proposer: Annotated[str | None, Option(help="Another proposer model, by name or directory.")] = None,
    tuned: Annotated[bool, Option(help="Whether to use the promoted models.")] = True,
    verifier: Annotated[bool, Option(help="Without it, the first candidates are the answer.")] = True,
    pool_only: Annotated[bool, Option("--pool-only", help="Propose only from the starter pool.")] = False,
    effort: Annotated[EffortName, Option(help="Trades time for depth.")] = "normal",
    method: Annotated[Method, Option(help="'paper' is the recipe of Zhong et al.")] = "default",
    seed: Annotated[int, Option(help="The same seed gives the same result.")] = 0,
    bertscore_model: Annotated[
        str | None, Option(help="Read at its last layer. By default, roberta-base at 10.")
    ] = None,
    output: Annotated[
        Path | None, Option(help="Also write a row for each description, for blind rating.")
    ] = None,
    workers: WorkersOption = False,
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Describe each task, and rate the top five against its human descriptions. A stopped run resumes."""
    from annotation.files import read_json, write_rows
    from inference.benchmarks.descriptions import run
    from inference.runtime import Model

    options = Options(
        effort=effort, seed=seed, method=method, proposers=("pool",) if pool_only else PROPOSERS
    )
    validate_output_paths([output], TABLE_EXTENSIONS, path)
    tasks = parse_tasks(read_json(path), path.name, task or ())
    encoder, layer = (
        Model.parse(bertscore_model or "FacebookAI/roberta-base"),
        None if bertscore_model else 10,
    )
    # Finished tasks are kept until this block has reported them.
    with ExitStack() as stack:
        models = stack.enter_context(open_benchmark_models(tuned, workers))
        if proposer:
            models = replace(models, proposer=Model.parse(proposer))
        with show_progress_bar() as progress:
            task_context = (_run_on_workers if workers else _run_in_process)(
                tasks, options, models, verifier, scale_progress(progress, 0, 0.95)
            )
            results = stack.enter_context(task_context)
            run.add_ratings(results, encoder, layer, scale_progress(progress, 0.95, 1))
        if output:
            rows = [
                (result["id"], "differentia", rank, description["text"], "; ".join(result["references"]))
                for result in results
                for rank, description in enumerate(result["descriptions"], 1)
            ]
            write_rows(output, ("task", "system", "rank", "description", "reference"), rows)
        (print_json if as_json else _print_report)(
            {"summary": run.summarize_results(results), "tasks": results}
        )


@contextmanager
def _run_in_process(
    tasks: list[Task], options: Options, models: ModelSet, verify: bool, progress: Progress
) -> Iterator[list[dict[str, Any]]]:
    from inference.benchmarks.descriptions import run

    results = []
    for index, task in enumerate(tasks):
        step = scale_progress(progress, index / len(tasks), (index + 1) / len(tasks))
        results.append(run.describe_task(task, options, models, verify, step))
        typer.echo(f"Task {to_printable(task.id)} is done ({index + 1} of {len(tasks)}).", err=True)
    yield results
    for task in tasks:
        run.get_checkpoint_path(task, options, models, verify).unlink(missing_ok=True)


def _run_on_workers(
    tasks: list[Task], options: Options, models: ModelSet, verify: bool, progress: Progress
) -> AbstractContextManager[list[dict[str, Any]]]:
    from annotation.studies.services.benchmarks import run_tasks_on_workers

    choices = {"options": asdict(options), "models": models.to_dict(), "verify": verify}
    return run_tasks_on_workers("benchmark.descriptions", tasks, choices, progress)


def _print_report(report: dict[str, Any]) -> None:
    for result in report["tasks"]:
        heading = f"Task {result['id']}: {result['references'][0]} ({result['seconds']:.0f} s)"
        typer.secho(to_printable(heading), bold=True)
        for description in result["descriptions"]:
            text = to_printable(description["text"])
            typer.echo(f"  {description['rating']}  {description['bertscore']:.3f}  {text}")
    typer.echo("\nThe ratings are automatic, and the number beside each is its BERTScore.")
    for name, value in report["summary"].items():
        typer.echo(f"{name.replace('_', ' ')}: {value if value is None else round(value, 3)}")
