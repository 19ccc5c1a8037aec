"""One config class for each study type. Every interface is generated from these fields.

`differentia --help` imports this module, so it must import nothing slow.
"""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass, fields, replace
from typing import Annotated, Any, ClassVar, Literal, Self

from annotation.files.options import OPTION_HELP
from annotation.studies.core.parameters import Parameter, get_parameters
from inference.describe.options import MAX_PHRASE, MAX_TOP, EffortName, Method, Options
from inference.errors import InputError
from inference.studies.defaults import build_study_options
from inference.studies.grouping import MAX_GROUPS
from inference.studies.results import Period, StudyType

_ENGINE_FIELDS = frozenset(field.name for field in fields(Options))


@dataclass(frozen=True, kw_only=True)
class StudyConfig:
    """The parameters of every study type.

    A field with the name of a field of `Options` is passed to the engine. None selects the type's default.
    """

    study_type: ClassVar[StudyType]
    title: ClassVar[str]
    summary: ClassVar[str]
    column_role: ClassVar[str]  # what `column` holds, for error messages

    text: Annotated[str, Parameter("Texts", "The column with the texts, by name or number.", "column")] = ""
    column: str = ""  # each subclass annotates it with its own Parameter
    unit: Annotated[
        str,
        Parameter(
            "Author or conversation",
            "The column with each row's author or conversation. Rows that share one are tested as one unit.",
            "column",
            is_advanced=True,
            placeholder="None",
        ),
    ] = ""
    pair: Annotated[
        str,
        Parameter(
            "Pair id",
            "The column with an id that paired rows share, such as the prompt of two answers.",
            "column",
            is_advanced=True,
            placeholder="None",
        ),
    ] = ""
    goal: Annotated[
        str | None,
        Parameter(
            "What matters to you",
            'What to look for, such as "I care about tone".',
            max_length=MAX_PHRASE,
            placeholder="I care about tone",
        ),
    ] = None
    effort: Annotated[EffortName | None, Parameter("Effort", "Trades time for depth.")] = None
    top: Annotated[
        int | None,
        Parameter(
            "Descriptions",
            "The maximum number of descriptions for a group.",
            is_advanced=True,
            minimum=1,
            maximum=MAX_TOP,
        ),
    ] = None
    margin: Annotated[
        float | None,
        Parameter(
            "Margin",
            "The minimum difference between two shares, such as 0.05.",
            is_advanced=True,
            minimum=0,
            maximum=1,
        ),
    ] = None
    seed: Annotated[
        int | None,
        Parameter(
            "Seed", "The same seed gives the same result.", is_advanced=True, minimum=0, maximum=2**32 - 1
        ),
    ] = None
    method: Annotated[
        Method | None,
        Parameter("Method", "'paper' is the search of Zhong et al.; it takes hours.", is_advanced=True),
    ] = None
    both: Annotated[
        bool | None,
        Parameter("Describe the other group too", "Also describe the other group.", is_advanced=True),
    ] = None
    deduplicate: Annotated[
        bool | None,
        Parameter("Count copies once", "Count the copies of a text once in each group.", is_advanced=True),
    ] = None
    sentences: Annotated[
        bool, Parameter("Split into sentences", "Study each sentence as a text.", is_advanced=True)
    ] = False
    hypotheses: Annotated[
        tuple[str, ...] | None,
        Parameter(
            "Your own hypotheses",
            'Your own hypotheses, such as "is rude". Each is answered, confirmed or not.',
            option_name="hypothesis",
            is_advanced=True,
            max_length=MAX_PHRASE,
            placeholder="One a line",
        ),
    ] = None
    proposers: tuple[str, ...] | None = None  # for tests and benchmarks; no interface exposes it

    def __post_init__(self) -> None:
        self.build_options()  # validates the engine's fields
        if self.unit and self.pair:
            raise InputError(
                "Give either 'unit' or 'pair'. If each pair lies within one unit, 'unit' alone covers both."
            )

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> Self:
        """Build a config from user input. None and "" select a parameter's default."""
        field_names = {field.name for field in fields(cls)}
        arguments = {name: value for name, value in values.items() if not _is_empty(value)}
        if unknown_names := [name for name in arguments if name not in field_names]:
            raise InputError(
                f"A study of type {cls.study_type!r} does not take {', '.join(map(repr, unknown_names))}."
            )
        for name in arguments.keys() & {"hypotheses", "proposers"}:
            is_sequence = isinstance(arguments[name], Iterable) and not isinstance(arguments[name], str)
            arguments[name] = tuple(arguments[name]) if is_sequence else (arguments[name],)
        return cls(**arguments)

    @classmethod
    def list_parameters(cls) -> list[Parameter]:
        """Return the parameters in display order, with this study type's engine defaults filled in."""
        options = build_study_options(cls.study_type)
        parameters = [
            replace(parameter, default=getattr(options, name)) if name in _ENGINE_FIELDS else parameter
            for name, parameter in get_parameters(cls).items()
        ]
        return sorted(
            parameters, key=lambda parameter: (parameter.is_advanced, parameter.name in _ENGINE_FIELDS)
        )

    def build_options(self) -> Options:
        """Return the engine options. Raises InputError if one is invalid."""
        return build_study_options(self.study_type, **self.to_stored()[1])

    def to_stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the values of `Study.settings` and `Study.options`, which `load_config` reads back."""
        values = asdict(self)
        settings = {name: value for name, value in values.items() if name not in _ENGINE_FIELDS}
        options = {
            name: value for name, value in values.items() if name not in settings and value is not None
        }
        return {"tool": self.study_type, **settings}, options

    def get_columns(self) -> dict[str, str]:
        """Return the table columns that this config names, by parameter name."""
        names = [name for name, parameter in get_parameters(type(self)).items() if parameter.kind == "column"]
        return {name: getattr(self, name) for name in names if getattr(self, name)}


@dataclass(frozen=True, kw_only=True)
class LabelledConfig(StudyConfig):
    """The base of the study types whose `column` holds labels."""

    label_separator: Annotated[
        str,
        Parameter(
            "Label separator",
            OPTION_HELP["label_separator"],
            "reader",
            is_advanced=True,
            max_length=10,
            placeholder="Work it out",
        ),
    ] = ""


@dataclass(frozen=True, kw_only=True)
class CompareConfig(LabelledConfig):
    study_type = "compare"
    title = "Compare"
    summary = "Say how one group of texts differs from another."
    column_role = "group"

    column: Annotated[
        str, Parameter("Groups", "The column that says which group a row is in.", "column", "group")
    ] = ""
    a: Annotated[str, Parameter("Describe", "The value that marks group A.", "label")] = ""
    b: Annotated[
        str,
        Parameter(
            "Against", "The value that marks group B. By default, the rest.", "label", placeholder="the rest"
        ),
    ] = ""
    other_text: Annotated[
        str,
        Parameter(
            "Or a paired column",
            "A second column of texts: compare each row's two texts as a pair.",
            "column",
            placeholder="None",
        ),
    ] = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.other_text and (self.column or self.a or self.b):
            raise InputError("Give either a second column of texts ('other_text') or a column of groups.")


@dataclass(frozen=True, kw_only=True)
class AuditConfig(LabelledConfig):
    study_type = "audit"
    title = "Audit"
    summary = "Describe each class, and flag surface features that give the label away."
    column_role = "label"

    column: Annotated[
        str, Parameter("Labels", "The column with each row's classes.", "column", "label", is_required=True)
    ] = ""


@dataclass(frozen=True, kw_only=True)
class ShiftConfig(StudyConfig):
    study_type = "shift"
    title = "Find a shift"
    summary = "Say what changed between earlier and later texts, and plot it."
    column_role = "time"

    column: Annotated[
        str, Parameter("Dates", "The column with dates or periods.", "column", "time", is_required=True)
    ] = ""
    period: Annotated[Period, Parameter("Period", "The step of the plot over time.")] = "auto"
    since: Annotated[
        str,
        Parameter(
            "Later texts start",
            "Where the later texts start, such as 2024-03. By default, where most changed.",
            max_length=60,
            placeholder="Where most changed",
        ),
    ] = ""
    day_first: Annotated[
        bool | None,
        Parameter(
            "Dates such as 01/02/2024",
            "How to read dates such as 01/02/2024.",
            negated_name="month-first",
            placeholder="Work it out",
            boolean_labels=("Day first", "Month first"),
        ),
    ] = None


@dataclass(frozen=True, kw_only=True)
class ClustersConfig(LabelledConfig):
    study_type = "clusters"
    title = "Name clusters"
    summary = "Group the texts by meaning, name each cluster and draw a map."
    column_role = "cluster"

    column: Annotated[
        str,
        Parameter(
            "Clusters",
            "The column with clusters that you already have.",
            "column",
            "cluster",
            placeholder="Make them for me",
        ),
    ] = ""
    k: Annotated[
        int | None,
        Parameter(
            "How many to make",
            "How many clusters to make. By default, from 2 to 12.",
            minimum=2,
            maximum=MAX_GROUPS,
            placeholder="Work it out",
        ),
    ] = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.column and self.k is not None:
            raise InputError("Give either a number of clusters ('k') or a column that holds them.")


@dataclass(frozen=True, kw_only=True)
class ScoreConfig(StudyConfig):
    study_type = "score"
    title = "Explain a score"
    summary = "Say what the texts with a high rating, error or activation share."
    column_role = "score"

    column: Annotated[
        str,
        Parameter(
            "Scores", "A column of numbers: describe high against low.", "column", "score", is_required=True
        ),
    ] = ""
    decimal: Annotated[
        Literal["point", "comma"] | None,
        Parameter(
            "Decimal mark", OPTION_HELP["decimal"], "reader", is_advanced=True, placeholder="Work it out"
        ),
    ] = None


CONFIG_CLASSES: dict[StudyType, type[StudyConfig]] = {
    config_class.study_type: config_class
    for config_class in (CompareConfig, AuditConfig, ShiftConfig, ClustersConfig, ScoreConfig)
}


def load_config(settings: Mapping[str, Any], options: Mapping[str, Any]) -> StudyConfig:
    """Rebuild a stored config. Settings of format version 1 also hold the other study types' keys."""
    config_class = CONFIG_CLASSES[settings["tool"]]
    stored = {**settings, **options}
    return config_class.from_values({field.name: stored.get(field.name) for field in fields(config_class)})


def _is_empty(value: object) -> bool:
    return value is None or (isinstance(value, str | list | tuple) and not value)
