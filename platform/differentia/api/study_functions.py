"""Generate the keyword parameters of a study function from its config class."""

import inspect
from collections.abc import Callable, Iterable, Mapping
from functools import wraps
from typing import Any

from annotation.studies.core.config import StudyConfig
from annotation.studies.core.inputs import prepare_input
from annotation.studies.core.pipeline import run_study
from differentia.api.columns import TEXT_COLUMN, build_table
from inference.progress import Progress
from inference.runtime import ModelSet, current_models
from inference.studies.renderable import RenderableStudyResult

# A command takes these as column names, and a function as the columns' values.
UNIT_PARAMETERS = ("unit", "pair")


def add_study_keywords[**Parameters, Result](
    config_class: type[StudyConfig], exclude: Iterable[str] = ()
) -> Callable[[Callable[Parameters, Result]], Callable[Parameters, Result]]:
    """Replace the function's `**options` with one keyword for each option of `config_class`."""
    keywords = [
        inspect.Parameter(
            item.name, inspect.Parameter.KEYWORD_ONLY, default=None if item.kind == "column" else item.default
        )
        for item in config_class.list_parameters()
        if (item.kind in ("option", "reader") or item.name in UNIT_PARAMETERS) and item.name not in exclude
    ]

    def wrap_function(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
        signature = inspect.signature(function)
        *declared_parameters, _ = signature.parameters.values()
        signature = signature.replace(parameters=[*declared_parameters, *keywords])

        @wraps(function)
        def call_function(*arguments: Parameters.args, **options: Parameters.kwargs) -> Result:
            signature.bind(*arguments, **options)  # raises TypeError for an unknown keyword
            return function(*arguments, **options)

        call_function.__signature__ = signature  # type: ignore[attr-defined]
        return call_function

    return wrap_function


def run_on_columns(
    config_class: type[StudyConfig],
    texts: Iterable[str],
    column_name: str,
    column_values: Iterable[Any] | None,
    options: Mapping[str, Any],
    models: ModelSet | None,
    progress: Progress,
) -> RenderableStudyResult:
    """Run a study of `texts`, with `column_values` as the config's `column`."""
    columns = {column_name: column_values} | {name: options.get(name) for name in UNIT_PARAMETERS}
    table = build_table("The input", texts, columns)
    column_names = {name: name if name in table.columns else "" for name in UNIT_PARAMETERS}
    column_names |= {"text": TEXT_COLUMN, "column": "" if column_values is None else column_name}
    config = config_class.from_values({**options, **column_names})
    result = run_study(prepare_input(table, config), models or current_models(), progress)
    return RenderableStudyResult(**vars(result))
