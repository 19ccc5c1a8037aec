from typing import Annotated, Any

import typer
from typer import Option

from annotation.files import ReadOptions
from annotation.studies.core.config import ShiftConfig
from differentia.cli import studies
from differentia.cli.read_options import add_read_options
from differentia.cli.study_options import add_study_options, build_config

# 1 is bad input and 2 is bad usage.
CHANGED_EXIT_STATUS = 3

app = typer.Typer()


@app.command()
@add_read_options
@add_study_options(ShiftConfig)
def shift(
    file: studies.FileArgument,
    values: dict[str, Any],
    read_options: ReadOptions,
    fail_on_change: Annotated[
        bool,
        Option("--fail-on-change", help=f"Exit with status {CHANGED_EXIT_STATUS} if a change is confirmed."),
    ] = False,
    output: studies.OutputOption = None,
    as_json: studies.JsonOption = False,
) -> None:
    """Say what changed between earlier and later texts, with each description's share over time."""
    config = build_config(ShiftConfig, values)
    studies.validate_output_paths(output, studies.REPORT_EXTENSIONS, file)
    result = studies.run_with_progress(studies.read_input(file, config, read_options))
    studies.print_and_save_study(result, output, as_json)
    if fail_on_change and result.changed:
        raise typer.Exit(CHANGED_EXIT_STATUS)
