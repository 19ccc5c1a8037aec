from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from differentia.cli.output import print_json, show_progress_bar
from differentia.cli.report import to_printable
from inference.errors import InputError
from inference.progress import scale_progress

if TYPE_CHECKING:
    from inference.benchmarks.votes import CrowdDataset

app = typer.Typer()


@app.command()
def votes(
    directory: Annotated[
        Path,
        typer.Argument(help="Holds label.csv and truth.csv, or subdirectories that do, which are averaged."),
    ],
    seed_count: Annotated[
        int, typer.Option("--seeds", min=1, max=1000, help="How many random orders to average.")
    ] = 10,
    as_json: Annotated[bool, typer.Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Replay recorded crowd votes through the voting rules."""
    from inference.benchmarks.votes import POLICIES, compare_rules, compute_mean_scores

    paths = [*directory.glob("label.csv")] or sorted(directory.glob("*/label.csv"))
    if not paths:
        raise InputError(f"No label.csv was found in {directory} or in its immediate subdirectories.")
    results = {}
    with show_progress_bar() as progress:
        for index, path in enumerate(paths):
            dataset_progress = scale_progress(progress, index / len(paths), (index + 1) / len(paths))
            dataset = read_crowd_dataset(path.parent)
            results[path.parent.resolve().name] = compare_rules(dataset, seed_count, dataset_progress)
    means = {rule: compute_mean_scores([scores[rule] for scores in results.values()]) for rule in POLICIES}
    if as_json:
        print_json({**means, "sets": results} if len(results) > 1 else means)
        return
    typer.secho(f"{'set':<16}{'rule':<20}{'accuracy':>10}{'votes_per_verdict':>19}", bold=True)
    for name, scores_by_rule in [*results.items(), *([("mean", means)] if len(results) > 1 else [])]:
        for rule, scores in scores_by_rule.items():
            cells = f"{scores['accuracy']:>10.3f}{scores['votes_per_verdict']:>19.2f}"
            typer.echo(f"{to_printable(name):<16}{rule:<20}{cells}")


def read_crowd_dataset(directory: Path) -> CrowdDataset:
    """Read label.csv and truth.csv from `directory`. Raise InputError if they are malformed."""
    from annotation.files import read_table
    from inference.benchmarks.votes import build_crowd_dataset

    labels = read_table(directory / "label.csv", expect=["item", "worker", "label"])
    truths = read_table(directory / "truth.csv", expect=["item", "truth"])
    return build_crowd_dataset(
        zip(*map(labels.get_required_column, ("item", "worker", "label")), strict=True),
        zip(*map(truths.get_required_column, ("item", "truth")), strict=True),
    )
