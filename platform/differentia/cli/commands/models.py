from pathlib import Path
from typing import Annotated

import typer

from differentia.cli.commands.retrain import Trainable
from differentia.cli.output import print_json
from inference.errors import InputError

app = typer.Typer(help="List, promote, roll back and export trained model versions.")

Version = Annotated[str, typer.Argument(help="A version's number, such as 3 or v3.")]
Role = Annotated[Trainable, typer.Argument(help="The model.")]


@app.command("list")
def list_versions(as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False) -> None:
    """Show the trained versions, and the models in use."""
    from differentia.stack.session import open_database

    with open_database():
        from annotation.registry.models import ModelVersion
        from annotation.registry.serializers import VersionSerializer

        versions = list(ModelVersion.objects.all())
        if as_json:
            print_json(VersionSerializer(versions, many=True).data)
            return
        for version in versions:
            state = "pruned" if version.pruned_at else "passed" if version.passed else "not passed"
            metric = version.headline
            change = (
                f"{metric['active']:.3f} -> {metric['candidate']:.3f} {metric['label']}" if metric else ""
            )
            print(f"{version!s:<14} {version.created_at:%Y-%m-%d %H:%M}  {state:<10}  {change}")
        print("" if versions else "No versions yet. `differentia retrain` makes one.\n")
        _print_active_models(*Trainable)


@app.command()
def promote(version: Version) -> None:
    """Make a version active, even if it did not pass the gate."""
    from differentia.stack.session import open_database

    with open_database():
        from annotation.registry import selectors, services

        services.promote_version(model_version := selectors.find_version(version))
        _sync_and_print(model_version.role)


@app.command("roll-back")
def roll_back(model: Role = Trainable.VERIFIER) -> None:
    """Return to the model that was active before the current one."""
    from differentia.stack.session import open_database

    with open_database():
        from annotation.registry import selectors, services

        version = selectors.get_active_versions().get(model)
        if version is None:
            raise InputError(f"The base {model} is in use, so there is nothing to roll back.")
        services.roll_back_version(version)
        _sync_and_print(model)


@app.command("use-base")
def use_base(model: Role = Trainable.VERIFIER) -> None:
    """Return to the base model."""
    from differentia.stack.session import open_database

    with open_database():
        from annotation.registry import services

        services.use_base_model(model.value)
        _sync_and_print(model)


@app.command()
def export(
    version: Version,
    output_directory: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new or empty directory.")],
) -> None:
    """Write a version as a standard Hugging Face directory, with a model card."""
    from differentia.stack.session import open_database

    with open_database():
        from annotation.registry.export import export_to_directory
        from annotation.registry.selectors import find_version

        export_to_directory(model_version := find_version(version), output_directory)
    print(f"Exported {model_version} to {output_directory}")


@app.command()
def sync() -> None:
    """Fetch the active versions to this machine, for commands that work without the database."""
    from differentia.stack.session import open_database

    with open_database():
        _sync_and_print(*Trainable)


@app.command("device")
def print_device() -> None:
    """Print the device that models run on. Fails if DIFFERENTIA_DEVICE names one that is missing."""
    from inference.runtime.devices import get_device_name, select_device

    print(get_device_name(select_device()))


def _sync_and_print(*roles: str) -> None:
    from annotation.registry.selectors import load_active_models

    load_active_models()
    _print_active_models(*roles)


def _print_active_models(*roles: str) -> None:
    from annotation.registry.selectors import get_active_versions
    from inference.runtime import get_base_models

    active_versions = get_active_versions()
    for role in roles:
        model = active_versions.get(role) or f"base {role}, {getattr(get_base_models(), role)}"
        print(f"In use: {model}")
