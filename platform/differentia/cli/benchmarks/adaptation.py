from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer
from typer import Option

from differentia.cli.output import print_json, show_progress_bar
from differentia.cli.report import to_printable

app = typer.Typer()


@app.command()
def adaptation(
    path: Annotated[Path, typer.Argument(help="Tasks in the format of the authors' benchmark.json.")],
    task: Annotated[str, Option(help="The id of the task that stands for the domain.")],
    votes: Annotated[int, Option(min=2, help="Texts that get a verdict, half from each group.")] = 300,
    seed: Annotated[int, Option(min=0, max=2**31 - 1)] = 0,
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Retrain the verifier on simulated votes on one domain, and measure it on that domain's other texts."""
    from annotation.files import read_json
    from inference.benchmarks.adaptation import measure_adaptation
    from inference.benchmarks.descriptions.tasks import parse_tasks

    (domain,) = parse_tasks(read_json(path), path.name, [task])
    with TemporaryDirectory() as directory, show_progress_bar() as progress:
        result = measure_adaptation(domain, votes, seed, Path(directory), progress)
    if as_json:
        print_json(result)
        return
    print(
        f"{to_printable(result['hypothesis'])}: the error (1 - CA) on {result['other_texts']} other texts "
        f"went from {result['error_before']:.3f} to {result['error_after']:.3f}."
    )
    print(f"The gate {'passes' if result['gate']['passed'] else 'refuses'} it. {result['gate']['reason']}")
