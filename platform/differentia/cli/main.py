"""The entry point of both `differentia` and `manage.py`."""

import atexit
import gc
import os
import pkgutil
import sys
from importlib import import_module
from io import TextIOWrapper
from types import ModuleType
from typing import Annotated

import typer

from differentia.cli import benchmarks, commands
from inference.errors import EndpointOutageError, InputError

# Django's own commands, by whether they need the database.
DJANGO_WITHOUT_DATABASE = {"check", "collectstatic", "diffsettings", "spectacular"}
DJANGO_WITH_DATABASE = {
    "axes_reset",
    "changepassword",
    "dbshell",
    "makemigrations",
    "migrate",
    "runserver",
    "shell",
    "showmigrations",
    "sqlmigrate",
}
# Allocations between garbage collections. With Python's 2,000, they take a sixth of start-up and migration.
GC_THRESHOLD = 50_000


def main() -> None:
    gc.set_threshold(GC_THRESHOLD)
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "differentia.settings")
    if isinstance(sys.stdout, TextIOWrapper):
        # A result must not be lost because the terminal's encoding lacks one of its characters.
        sys.stdout.reconfigure(errors="backslashreplace")
    atexit.register(_skip_final_collection)
    try:
        if sys.argv[1:] and sys.argv[1] in DJANGO_WITHOUT_DATABASE | DJANGO_WITH_DATABASE:
            _run_django_command()
        else:
            build_app()(prog_name="differentia")
    except (InputError, EndpointOutageError) as error:
        sys.exit(f"Error: {error}")


def _skip_final_collection() -> None:
    """Save the 0.5 s of garbage collection at exit. With torch loaded, skipping it prints leak warnings."""
    if "torch" not in sys.modules:
        gc.freeze()


def build_app() -> typer.Typer:
    app = _build_command_group(commands, "Say in plain words how two sets of texts differ.")
    app.add_typer(_build_command_group(benchmarks, "Measure quality on a public data set."), name="benchmark")
    app.callback()(_parse_global_options)
    return app


def _build_command_group(package: ModuleType, summary: str) -> typer.Typer:
    group = typer.Typer(
        help=summary, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
    )
    for module in pkgutil.iter_modules(package.__path__):
        app: typer.Typer = import_module(f"{package.__name__}.{module.name}").app
        name = module.name.replace("_", "-")
        # A module with a help text of its own is a group, such as `pool import`; any other is one command.
        if isinstance(app.info.help, str):
            group.add_typer(app, name=name, no_args_is_help=True)
        else:
            (command,) = app.registered_commands
            command.name = name
            group.registered_commands.append(command)
    return group


def _print_version(is_requested: bool) -> None:
    if is_requested:
        from importlib.metadata import version

        print(version("differentia"))
        raise typer.Exit


def _parse_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Say in plain words how two sets of texts differ."""


def _run_django_command() -> None:
    from django.core.management import execute_from_command_line

    if sys.argv[1] in DJANGO_WITHOUT_DATABASE:
        execute_from_command_line(sys.argv)
        return

    from differentia.stack.session import open_database

    with open_database(
        migrate=sys.argv[1] not in {"makemigrations", "migrate", "showmigrations", "sqlmigrate"}
    ):
        execute_from_command_line(sys.argv)
