from typing import Annotated

import typer
from typer import Argument, Option

from differentia.cli.output import print_json, show_progress_bar
from differentia.cli.pool_support import print_row

app = typer.Typer()


@app.command()
def write_near_misses(
    hypothesis: Annotated[str, Argument(help='A claim about one text, such as "is about sports".')],
    positives: Annotated[list[str], Argument(help="Texts that satisfy it.")],
    seed: Annotated[int, Option(help="The same seed gives the same result.")] = 0,
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Edit texts slightly, so that they should no longer satisfy a hypothesis."""
    from differentia.api import write_near_misses as api

    with show_progress_bar() as progress:
        edits = api.write_near_misses(hypothesis, positives, seed=seed, progress=progress)
    pairs = list(zip(positives, edits, strict=True))
    if as_json:
        print_json({"near_misses": [{"positive": positive, "near_miss": edit} for positive, edit in pairs]})
        return
    for positive, edit in pairs:
        print_row(positive, edit or "(no near miss found)")
