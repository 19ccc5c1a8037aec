from enum import StrEnum
from typing import Annotated

import typer
from typer import Option

from differentia.cli.output import print_json, show_progress_bar

app = typer.Typer()


class Workload(StrEnum):
    GENERATOR = "generator"
    VERIFIER = "verifier"
    EMBEDDER = "embedder"
    TRAINING = "training"


@app.command()
def runtime(
    workloads: Annotated[
        list[Workload] | None, Option("--workload", help="Time only this workload. May be repeated.")
    ] = None,
    size: Annotated[
        int | None,
        Option(min=1, help="Sequences, texts or training steps. The default depends on the device."),
    ] = None,
    random_weights: Annotated[
        bool, Option("--random-weights", help="Build each model from its config.json and tokenizer alone.")
    ] = False,
    as_json: Annotated[bool, Option("--json", help="Print only JSON.")] = False,
) -> None:
    """Time each model role beside its baseline on this machine's device."""
    from inference.benchmarks.runtime.run import run_benchmark
    from inference.runtime import get_base_models

    with show_progress_bar() as progress:
        report = run_benchmark(
            get_base_models(),
            workloads or list(Workload),
            size=size,
            random_weights=random_weights,
            progress=progress,
        )
    if as_json:
        print_json(report)
        return
    weights = ", random weights" if random_weights else ""
    typer.echo(f"{report['device']}, torch {report['torch']}, transformers {report['transformers']}{weights}")
    for row in report["measurements"]:
        typer.secho(f"\n{row['workload']}: {row['speedup']:.1f}×", bold=True)
        typer.echo(f"  {row['rate']:,.1f} a second with {row['model']}")
        typer.echo(f"  {row['baseline_rate']:,.1f} a second with {row['baseline']}")
        for name, value in row["details"].items():
            typer.echo(f"  {name.replace('_', ' ')}: {value:.4g}")
