"""Metadata of a config's fields, from which forms, serializers, commands and signatures are generated."""

from dataclasses import dataclass, fields, replace
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, get_args, get_origin, get_type_hints


@dataclass(frozen=True)
class Parameter:
    """Describes one field of a config dataclass, as `Annotated[int, Parameter(...)]`."""

    label: str  # of the form field
    help: str
    # A "column" names a column of the input table, and a "label" is a value of the config's `column`.
    # A "reader" parameter overrides the field of `ReadOptions` with the same name.
    kind: Literal["option", "column", "label", "reader"] = "option"
    option_name: str = ""  # of the command-line option, if it differs from the field's name
    negated_name: str = ""  # of the command-line option that sets a boolean to False
    is_required: bool = False
    is_advanced: bool = False  # a form shows it under "More options"
    minimum: float | None = None
    maximum: float | None = None
    max_length: int = 1000
    placeholder: str = ""  # what a form shows while the field is empty
    boolean_labels: tuple[str, str] = ("Yes", "No")
    # `get_parameters` derives the following from the dataclass field.
    name: str = ""
    value_type: type = str  # str, int, float, bool, or tuple for a sequence of strings
    choices: tuple[str, ...] = ()
    default: Any = None


def get_parameters(config_class: type) -> dict[str, Parameter]:
    """Return the `Parameter` of each annotated field of the dataclass `config_class`, by field name."""
    hints = get_type_hints(config_class, include_extras=True)
    parameters = {}
    for field in fields(config_class):
        if get_origin(hints[field.name]) is not Annotated:
            continue
        hint, parameter = get_args(hints[field.name])
        if get_origin(hint) is UnionType:
            (hint,) = set(get_args(hint)) - {NoneType}
        choices = get_args(hint) if get_origin(hint) is Literal else ()
        value_type = str if choices else get_origin(hint) or hint
        parameters[field.name] = replace(
            parameter, name=field.name, value_type=value_type, choices=choices, default=field.default
        )
    return parameters
