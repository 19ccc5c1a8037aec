from pathlib import Path
from typing import Annotated, Any

import typer

from annotation.files import ReadOptions
from annotation.studies.core.config import CompareConfig, ScoreConfig
from differentia.cli import studies
from differentia.cli.output import print_json
from differentia.cli.read_options import add_read_options
from differentia.cli.report import print_study
from differentia.cli.study_options import add_study_options, build_config
from inference.errors import InputError
from inference.studies.renderable import NamedComparison

# The combinations of options that divide one file into two groups.
GROUPING_OPTIONS = ({"group", "a"}, {"group", "a", "b"}, {"score"}, {"other_text"})

app = typer.Typer()


@app.command()
@add_read_options
@add_study_options(CompareConfig, ScoreConfig)
def describe(
    file: Annotated[Path, typer.Argument(help="The texts of group A, or a table with both groups.")],
    values: dict[str, Any],
    read_options: ReadOptions,
    other_file: Annotated[Path | None, typer.Argument(help="The texts of group B.")] = None,
    output: studies.OutputOption = None,
    as_json: studies.JsonOption = False,
) -> None:
    """Say how the texts of group A differ from those of group B."""
    grouping = values.keys() & set().union(*GROUPING_OPTIONS)
    if grouping not in ([set()] if other_file else GROUPING_OPTIONS):
        raise InputError(
            "Say what to compare in one of four ways: two files; one file with --group COLUMN --a VALUE; "
            "one file with --score COLUMN; or one file with --text COLUMN --other-text COLUMN."
        )
    config = build_config(ScoreConfig if "score" in grouping else CompareConfig, values)
    studies.validate_output_paths(output, studies.REPORT_EXTENSIONS, file, other_file)
    if other_file:
        from annotation.studies.core.inputs import prepare_group_tables

        tables = [studies.read_study_table(path, config, read_options) for path in (file, other_file)]
        names = _get_group_names(file, other_file)
        study_input = prepare_group_tables(dict(zip(names, tables, strict=True)), config)
    else:
        study_input = studies.read_input(file, config, read_options)
    result = studies.run_with_progress(study_input)
    if as_json:
        print_json(_serialize_comparison(NamedComparison.from_study(result)))
    else:
        print_study(result)
    studies.save_study(result, output)


def _get_group_names(path_a: Path, path_b: Path) -> tuple[str, str]:
    if path_a.name != path_b.name:
        return path_a.name, path_b.name
    return str(path_a), str(path_b) if path_a != path_b else f"{path_b} (2)"


def _serialize_comparison(comparison: NamedComparison) -> dict[str, Any]:
    """Return the result as JSON, with the number of tested rows in place of their indices."""
    result = comparison.to_dict()
    del result["held_out_rows"]
    for description in result["descriptions"] + result["unconfirmed"]:
        groups = [row["group"] for row in description.pop("held_out")]
        description |= {"tested_a": groups.count("a"), "tested_b": groups.count("b")}
    return result
