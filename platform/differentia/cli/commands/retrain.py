from enum import StrEnum
from typing import Annotated

import typer

from differentia.cli.output import print_json, show_progress_bar

app = typer.Typer()


class Trainable(StrEnum):
    VERIFIER = "verifier"
    PROPOSER = "proposer"
    GENERATOR = "generator"
    PAIRWISE = "pairwise"


@app.command()
def retrain(
    model: Annotated[Trainable, typer.Argument(help="The model to tune.")] = Trainable.VERIFIER,
    base: Annotated[
        str, typer.Option(help="A hub name or directory to tune, if not the configured one.")
    ] = "",
    steps: Annotated[int | None, typer.Option(min=1, help="By default, fitted to the pool's size.")] = None,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    all_layers: Annotated[bool, typer.Option("--all-layers", help="Tune the lower layers too.")] = False,
    promote: Annotated[bool, typer.Option(help="Promote the version if the gate passes it.")] = True,
    as_json: Annotated[bool, typer.Option("--json", help="Print the version as JSON.")] = False,
) -> None:
    """Tune a model on the verified pool, and promote it if it beats the active one."""
    from differentia.stack.session import open_database

    with open_database(), show_progress_bar() as progress:
        from annotation.jobs.execution import wait_for_job
        from annotation.registry.models import ModelVersion
        from annotation.registry.serializers import VersionSerializer
        from annotation.training.selectors import find_abandoned_run
        from annotation.training.services.runs import start_retraining

        job = find_abandoned_run(model.value)
        if job:
            typer.echo("Resuming the unfinished run, with its original settings.", err=True)
        job = job or start_retraining(
            model.value, base=base, steps=steps, seed=seed, promote=promote, all_layers=all_layers
        )
        result = wait_for_job(job, progress).result or {}
        version = VersionSerializer(ModelVersion.objects.get(pk=result["version"])).data

    if as_json:
        print_json(version)
        return
    for metric in version["measures"]:
        print(f"{metric['active']:.3f} -> {metric['candidate']:.3f}  {metric['label']}")
    print(version["reason"])
    if version["active"]:
        print(f"Promoted {model} v{version['id']}.")
    else:
        print(f"Stored {model} v{version['id']}. To use it: differentia models promote {version['id']}")
