from contextlib import ExitStack
from pathlib import Path
from statistics import fmean
from typing import Annotated

import typer
from typer import Option

from differentia.cli.benchmark_support import WorkersOption, open_benchmark_models
from differentia.cli.output import print_json, show_progress_bar
from differentia.cli.report import to_printable
from inference.progress import scale_progress

app = typer.Typer()


@app.command()
def verifier(
    path: Annotated[Path, typer.Argument(help="Tasks in the format of the authors' benchmark.json.")],
    texts: Annotated[int, Option(min=2, help="Texts to score in each group of a task.")] = 64,
    tuned: Annotated[bool, Option(help="Whether to use the promoted models.")] = True,
    seed: Annotated[int, Option(min=0, help="Chooses the texts.")] = 0,
    workers: WorkersOption = False,
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Give the verifier's mean classification accuracy for the human descriptions."""
    from annotation.files import read_json
    from inference.benchmarks.descriptions.tasks import parse_tasks

    tasks = parse_tasks(read_json(path), path.name)
    with (
        open_benchmark_models(tuned, workers) as models,
        show_progress_bar() as progress,
        ExitStack() as jobs,
    ):
        if workers:
            from annotation.studies.services.benchmarks import run_tasks_on_workers

            choices = {"models": models.to_dict(), "texts": texts, "seed": seed}
            results = jobs.enter_context(run_tasks_on_workers("benchmark.verifier", tasks, choices, progress))
        else:
            from inference.benchmarks.descriptions.run import measure_verifier_accuracy

            results = [
                measure_verifier_accuracy(
                    task,
                    models,
                    texts,
                    seed,
                    scale_progress(progress, index / len(tasks), (index + 1) / len(tasks)),
                )
                for index, task in enumerate(tasks)
            ]
    mean = fmean(result["accuracy"] for result in results)
    if as_json:
        print_json({"mean_accuracy": mean, "tasks": results})
        return
    for result in results:
        typer.echo(to_printable(f"{result['accuracy']:.3f}  {result['id']:>4}  {result['description']}"))
    typer.secho(f"{mean:.3f}  mean CA of {len(results)} tasks", bold=True)
