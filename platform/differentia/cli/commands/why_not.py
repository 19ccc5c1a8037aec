from typing import Annotated

import typer
from typer import Argument, Option

from differentia.cli.commands.explain import format_explanation
from differentia.cli.output import print_json, show_progress_bar

app = typer.Typer()


@app.command()
def explain_sample(
    hypothesis: Annotated[str, Argument(help='A claim about one text, such as "is about sports".')],
    text: Annotated[str, Argument(help="A text that may not satisfy it.")],
    positive: Annotated[list[str] | None, Option(help="A text that does satisfy it. Repeatable.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Say why a text may not satisfy a hypothesis."""
    from differentia.api import explain_sample as api

    with show_progress_bar() as progress:
        result = api.explain_sample(hypothesis, text, positive or (), progress=progress)
    if as_json:
        print_json(result.to_dict())
    else:
        typer.echo(format_explanation(result))
