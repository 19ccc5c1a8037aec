from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from differentia.cli.output import print_json, show_progress_bar
from differentia.cli.report import to_printable
from inference.describe.options import MAX_TOP, EffortName, Options

app = typer.Typer()


@app.command()
def mixtures(
    corpus: Annotated[Path, typer.Argument(help="JSON Lines, each with a `text` and a list of `labels`.")],
    planted: Annotated[int, Option(min=1, max=MAX_TOP, help="The number of labels to plant.")] = 5,
    group_size: Annotated[int, Option(min=1, help="The number of rows in each group.")] = 2000,
    top: Annotated[
        int | None, Option(help="The most descriptions. By default 5, or --planted if more.")
    ] = None,
    effort: Annotated[EffortName, Option(help="Trades time for depth.")] = "normal",
    seed: Annotated[int, Option(help="Chooses the labels, the rows and the split.")] = 0,
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Plant labels at 120 rows of group A against 30 of group B, and report how many `describe` recovers."""
    from annotation.files import read_table
    from inference.benchmarks.mixtures import build_mixture, run_mixture
    from inference.describe.scoring import Scorer
    from inference.runtime import current_models

    options = Options(top=max(Options.top, planted) if top is None else top, effort=effort, seed=seed)
    table = read_table(corpus, expect=["text", "labels"])
    labels_by_text = dict(
        zip(table.get_texts("text"), map(frozenset, table.get_labels("labels").rows), strict=True)
    )
    mixture = build_mixture(labels_by_text, planted_count=planted, group_size=group_size, seed=seed)
    with show_progress_bar() as progress:
        # Scores from earlier runs would make the time look better than it is.
        report = run_mixture(mixture, options, Scorer(current_models(), use_disk_cache=False), progress)
    if as_json:
        print_json(report)
        return
    for description in report["descriptions"]:
        typer.echo(
            to_printable(f"{description['text']}: {', '.join(description['labels']) or 'no planted label'}")
        )
    missed = [label for label in report["planted"] if label not in report["recovered"]]
    typer.echo(to_printable(f"\nMissed: {', '.join(missed) or 'none'}"))
    typer.echo(f"Recall: {len(report['recovered'])} of {planted}, in {report['seconds']:.0f} s")
