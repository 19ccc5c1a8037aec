from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from differentia.cli.output import print_json, show_progress_bar
from differentia.cli.report import to_printable
from inference.errors import InputError
from inference.progress import Progress, ignore_progress, scale_progress

if TYPE_CHECKING:
    from inference.benchmarks.labelling.tasks import Benchmark

app = typer.Typer()


@app.command()
def labelling(
    corpus: Annotated[Path, typer.Argument(help="JSON Lines with `text` and a list `labels`.")],
    hypotheses: Annotated[int, Option(min=1, help="How many labels to draw.")] = 10,
    votes: Annotated[int, Option(min=3, help="The training budget of each hypothesis.")] = 200,
    seed: Annotated[int, Option(min=0, help="Chooses the rows, the labels and the voters' errors.")] = 0,
    target: Annotated[float, Option(min=0, max=1, help="Stop when this F1 is shown to be met.")] = 1.0,
    trials: Annotated[int, Option(min=1, help="Runs of each hypothesis, to measure coverage.")] = 1,
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Label 4,000 rows with simulated voters, who are each wrong 10% of the time."""
    from inference.benchmarks.labelling.trials import run_trials

    with show_progress_bar() as progress:
        benchmark = load_benchmark(corpus, hypotheses, seed, scale_progress(progress, 0, 0.7))
        summary, tasks = run_trials(benchmark, votes, target, seed, trials, scale_progress(progress, 0.7, 1))
    if as_json:
        print_json({**summary, "hypotheses": tasks})
        return
    for task in tasks:
        typer.echo(f"{task['f1']:.3f}  {task['prevalence']:6.1%}  {to_printable(task['hypothesis'])}")
    for name, value in summary.items():
        typer.secho(f"{name}: {round(value, 3) if isinstance(value, float) else value}", bold=name == "f1")


def load_benchmark(
    path: Path, hypothesis_count: int, seed: int, progress: Progress = ignore_progress
) -> Benchmark:
    """Read the corpus at `path`, and build its benchmark with the current models."""
    from inference.benchmarks.labelling.tasks import build_benchmark
    from inference.runtime import current_models

    return build_benchmark(*read_labelled_corpus(path), hypothesis_count, seed, current_models(), progress)


def read_labelled_corpus(path: Path) -> tuple[Sequence[str], Sequence[Sequence[str]]]:
    """Return each row's text and labels."""
    from annotation.files import read_table

    table = read_table(path, expect=["text", "labels"])
    texts, labels = table.get_texts("text"), table.get_labels("labels").rows
    if "" in texts:
        raise InputError(f"{table.format_location(texts.index(''))}: column 'text' is empty.")
    return texts, labels
