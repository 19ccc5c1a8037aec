from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from annotation.files import ReadOptions, write_rows
from annotation.studies.core.config import AuditConfig
from differentia.cli import studies
from differentia.cli.read_options import add_read_options
from differentia.cli.study_options import add_study_options, build_config

app = typer.Typer()


@app.command()
@add_read_options
@add_study_options(AuditConfig)
def audit(
    file: studies.FileArgument,
    values: dict[str, Any],
    read_options: ReadOptions,
    against: Annotated[
        Path | None, Option(help="Save the rows that go against a shortcut, as .csv, .tsv or .jsonl.")
    ] = None,
    output: studies.OutputOption = None,
    as_json: studies.JsonOption = False,
) -> None:
    """Describe each class against the rest, and flag surface features that give the label away."""
    config = build_config(AuditConfig, values)
    studies.validate_output_paths(output, studies.REPORT_EXTENSIONS, file)
    studies.validate_output_paths([against], studies.TABLE_EXTENSIONS, file)
    study_input = studies.read_input(file, config, read_options)
    result = studies.run_with_progress(study_input)
    studies.print_and_save_study(result, output, as_json)
    if against:
        from annotation.studies.core.exports import export_shortcut_errors

        write_rows(against, *export_shortcut_errors(result, study_input, result.labels))
