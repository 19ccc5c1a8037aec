from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from annotation.files import ReadOptions, write_rows
from annotation.studies.core.config import ClustersConfig
from differentia.cli import studies
from differentia.cli.read_options import add_read_options
from differentia.cli.study_options import add_study_options, build_config

app = typer.Typer()


@app.command()
@add_read_options
@add_study_options(ClustersConfig)
def clusters(
    file: studies.FileArgument,
    values: dict[str, Any],
    read_options: ReadOptions,
    rows: Annotated[
        Path | None, Option(help="Save each row with its cluster and name, as .csv, .tsv or .jsonl.")
    ] = None,
    output: studies.OutputOption = None,
    as_json: studies.JsonOption = False,
) -> None:
    """Cluster texts by meaning, or take given clusters, and give each a distinct name."""
    config = build_config(ClustersConfig, values)
    studies.validate_output_paths(output, studies.REPORT_EXTENSIONS, file)
    studies.validate_output_paths([rows], studies.TABLE_EXTENSIONS, file)
    study_input = studies.read_input(file, config, read_options)
    result = studies.run_with_progress(study_input)
    studies.print_and_save_study(result, output, as_json)
    if rows:
        from annotation.studies.core.exports import export_cluster_rows

        write_rows(rows, *export_cluster_rows(result, study_input, result.labels))
