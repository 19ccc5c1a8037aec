"""Input and output that the commands `describe`, `audit`, `shift` and `clusters` share."""

from collections.abc import Collection, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from annotation.files import ReadOptions, Table, read_table, write_file
from annotation.studies.core.config import StudyConfig
from differentia.cli.output import print_json, show_progress_bar
from differentia.cli.report import print_study
from inference.errors import InputError
from inference.studies.results import StudyResult

if TYPE_CHECKING:
    from annotation.studies.core.inputs import StudyInput

REPORT_EXTENSIONS = (".html", ".csv", ".json")
TABLE_EXTENSIONS = (".csv", ".tsv", ".jsonl")

FileArgument = Annotated[Path, typer.Argument(help="CSV, TSV, text, JSON, JSON Lines, XLSX or Parquet.")]
OutputOption = Annotated[
    list[Path] | None, Option("--output", "-o", help="Save the result as .html, .csv or .json. Repeatable.")
]
JsonOption = Annotated[bool, Option("--json", help="Print only JSON.")]


def validate_output_paths(
    paths: Sequence[Path | None] | None, extensions: Collection[str], *input_paths: Path | None
) -> None:
    """Raise InputError if a path has none of `extensions`, cannot be written, or is an input.

    Commands call this before the study runs, which can take minutes.
    """
    for path in filter(None, paths or ()):
        if path.suffix.lower() not in extensions:
            raise InputError(f"{path} must end in one of {', '.join(extensions)}.")
        if path.is_dir() or not path.parent.is_dir():
            raise InputError(f"{path} cannot be written: it is a directory, or its directory does not exist.")
        if path.resolve() in [input_path.resolve() for input_path in input_paths if input_path]:
            raise InputError(f"{path} is the input, and would be overwritten.")


def read_study_table(path: Path, config: StudyConfig, read_options: ReadOptions) -> Table:
    """Read the file at `path`, using the columns that `config` names to locate its header."""
    return read_table(path, expect=config.get_columns().values(), options=read_options)


def read_input(path: Path, config: StudyConfig, read_options: ReadOptions) -> StudyInput:
    """Read the file at `path`, and extract the texts that `config` selects."""
    from annotation.studies.core.inputs import prepare_input

    return prepare_input(read_study_table(path, config, read_options), config)


def run_with_progress(study_input: StudyInput) -> StudyResult:
    """Run a study with the current models, and show a progress bar."""
    from annotation.studies.core.pipeline import run_study
    from inference.runtime import current_models

    with show_progress_bar() as progress:
        return run_study(study_input, current_models(), progress)


def save_study(result: StudyResult, paths: Sequence[Path] | None) -> None:
    """Write `result` to each of `paths`, in the format of its extension."""
    from annotation.studies.core.exports import export_chunks

    for path in paths or ():
        write_file(path, export_chunks(result, path.suffix.lower()[1:]))


def print_and_save_study(result: StudyResult, paths: Sequence[Path] | None, as_json: bool) -> None:
    """Print `result`, and save it to each of `paths`."""
    from annotation.studies.core.exports import serialize_study

    if as_json:
        print_json(serialize_study(result))
    else:
        print_study(result)
    save_study(result, paths)
