"""Generate the options of a study command from its config classes."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any, Literal

from typer import Option

from annotation.studies.core.config import StudyConfig
from annotation.studies.core.parameters import Parameter

type Command = Callable[..., None]


def add_study_options(*config_classes: type[StudyConfig]) -> Callable[[Command], Command]:
    """Replace the command's parameter `values` with one option for each parameter of `config_classes`.

    `values` receives the options that were given, by option name. `build_config` takes it.
    """
    parameters = {
        _get_argument_name(parameter): parameter
        for config_class in config_classes
        for parameter in config_class.list_parameters()
        if parameter.kind != "reader"  # `add_read_options` adds these
    }

    def wrap_command(command: Command) -> Command:
        # Which column is required depends on the study type, so a command for several requires none.
        options = [
            _build_option(item, len(config_classes) == 1 and item.is_required) for item in parameters.values()
        ]
        declared_parameters = [
            item for item in inspect.signature(command).parameters.values() if item.name != "values"
        ]
        keyword_parameters = [
            item.replace(kind=inspect.Parameter.KEYWORD_ONLY) for item in options + declared_parameters
        ]

        @wraps(command)
        def run_command(**arguments: Any) -> None:
            values = {name: value for name in parameters if (value := arguments.pop(name)) is not None}
            command(values=values, **arguments)

        run_command.__signature__ = inspect.Signature(keyword_parameters)  # type: ignore[attr-defined]
        run_command.__annotations__ = {item.name: item.annotation for item in keyword_parameters}
        return run_command

    return wrap_command


def build_config[Config: StudyConfig](config_class: type[Config], values: dict[str, Any]) -> Config:
    """Return a config from the `values` of `add_study_options`. Raises InputError for an invalid one."""
    field_names = {
        _get_argument_name(parameter): parameter.name for parameter in config_class.list_parameters()
    }
    return config_class.from_values({field_names.get(name, name): value for name, value in values.items()})


def _get_argument_name(parameter: Parameter) -> str:
    return parameter.option_name or parameter.name


def _build_option(parameter: Parameter, is_required: bool) -> inspect.Parameter:
    name = _get_argument_name(parameter)
    flag, help_text = name.replace("_", "-"), parameter.help
    value_type: Any = Literal[parameter.choices] if parameter.choices else parameter.value_type
    if value_type is tuple:
        value_type, help_text = list[str], f"{help_text} Repeatable."
    elif value_type is bool and parameter.default is not False:
        flag += f"/--{parameter.negated_name or f'no-{flag}'}"
    has_default = parameter.default is not False and parameter.default not in (None, "", ())
    option = Option(
        f"--{flag}",
        help=help_text,
        show_default=str(parameter.default) if has_default else False,
        metavar="COLUMN" if parameter.kind == "column" else None,
    )
    return inspect.Parameter(
        name,
        inspect.Parameter.KEYWORD_ONLY,
        default=inspect.Parameter.empty if is_required else None,
        annotation=Annotated[value_type | None, option],
    )
