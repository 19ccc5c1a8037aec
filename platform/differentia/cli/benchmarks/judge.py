from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from differentia.cli.output import print_json, show_progress_bar
from inference.errors import InputError

app = typer.Typer()


@app.command()
def judge(
    path: Annotated[Path, typer.Argument(help="Tasks in the format of the authors' benchmark.json.")],
    ratings: Annotated[Path, typer.Argument(help="People's ratings: task, description and rating (A to D).")],
) -> None:
    """Fit the automatic A–D rating, and print it with its agreement on tasks that it was not fitted on."""
    from annotation.files import read_json, read_table
    from inference.benchmarks.descriptions.judge import (
        RATINGS,
        compute_similarity_features,
        fit_judge,
        measure_agreement,
    )
    from inference.benchmarks.descriptions.tasks import parse_tasks

    references = {task.id: task.references for task in parse_tasks(read_json(path), path.name)}
    table = read_table(ratings, expect=["task", "description", "rating"])
    tasks, grades = (
        table.get_required_column("task"),
        [rating.upper() for rating in table.get_required_column("rating")],
    )
    for row, (task, rating) in enumerate(zip(tasks, grades, strict=True)):
        if task not in references:
            raise InputError(f"{table.format_location(row)}: {path.name} has no task {task!r}.")
        if rating not in set(RATINGS):
            raise InputError(f"{table.format_location(row)}: a rating is A, B, C or D, not {rating!r}.")
    if len(set(tasks)) < 2 or len(set(grades)) < 2:
        raise InputError(f"{table.name} needs at least two tasks and two different ratings.")
    items = [
        (text, references[task]) for text, task in zip(table.get_column("description"), tasks, strict=True)
    ]
    with show_progress_bar() as progress:
        features = compute_similarity_features(items, progress)
    print_json(
        {
            "agreement": measure_agreement(features, grades, tasks),
            "judge": asdict(fit_judge(features, grades)),
        }
    )
