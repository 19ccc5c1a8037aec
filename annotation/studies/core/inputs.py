"""Extract a study's texts and units from a table, as its config specifies."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

from annotation.files import Table
from annotation.studies.core.config import ClustersConfig, CompareConfig, StudyConfig
from inference.describe.groups import check_texts
from inference.errors import InputError
from inference.text import split_sentences


@dataclass(frozen=True)
class StudyInput:
    """The texts of a study. A table row gives several of them with `sentences` or `other_text`."""

    config: StudyConfig
    tables: Sequence[Table]  # one, or one for each group
    texts: list[str]
    source_rows: Sequence[int]  # each text's row index, counted across `tables`
    units: Sequence[int] | None  # each text's unit id; None if the texts are independent
    groups: Sequence[str] | None = None  # each text's group, if its table or its column determines that

    def select_by_text[Value](self, row_values: Sequence[Value]) -> list[Value]:
        """Return the value of each text's source row."""
        return [row_values[row] for row in self.source_rows]

    def format_location(self, text_index: int) -> str:
        """Return the file and the line of the text at `text_index`, for a message."""
        row, first_table = self.source_rows[text_index], self.tables[0]
        if row < len(first_table):
            return first_table.format_location(row)
        return self.tables[1].format_location(row - len(first_table))


def resolve_columns[Config: StudyConfig](config: Config, get_name: Callable[[str], str]) -> Config:
    """Return `config` with each column under the name that `get_name` gives it. Columns must differ."""
    names = {parameter: get_name(column) for parameter, column in config.get_columns().items()}
    roles = {"text": "texts", "column": config.column_role, "other_text": "paired texts"}
    parameters_by_column: dict[str, str] = {}
    for parameter, name in names.items():
        if (first_parameter := parameters_by_column.setdefault(name, parameter)) != parameter:
            first_role, second_role = (
                roles.get(first_parameter, first_parameter),
                roles.get(parameter, parameter),
            )
            raise InputError(f"The {first_role} and the {second_role} cannot come from the same column.")
    return replace(config, **names)  # type: ignore[arg-type]


def prepare_input(table: Table, config: StudyConfig) -> StudyInput:
    """Select the texts and their units from one table."""
    config = _resolve_table_columns(table, config)
    texts, units = _get_texts(table, config.text), _get_units([table], config)
    if not isinstance(config, CompareConfig) or not config.other_text:
        return _split_sentences(StudyInput(config, [table], texts, range(len(table)), units))
    names = [table.get_title(config.text), table.get_title(config.other_text)]
    if names[0] == names[1]:
        names = [config.text, config.other_text]
    pairs = zip(texts, _get_texts(table, config.other_text), strict=True)
    source_rows = [row for row in range(len(table)) for _ in names]
    paired_input = StudyInput(
        config,
        [table],
        texts=[text for pair in pairs for text in pair],
        source_rows=source_rows,
        units=source_rows if units is None else [units[row] for row in source_rows],
        groups=names * len(table),
    )
    return _split_sentences(paired_input)


def prepare_group_tables(tables: Mapping[str, Table], config: StudyConfig) -> StudyInput:
    """Select the texts and their units from two tables, each of which is the group that its key names."""
    texts: list[str] = []
    groups: list[str] = []
    for name, table in tables.items():
        texts += _get_texts(table, _resolve_table_columns(table, config).text)
        groups += [name] * len(table)
    table_list = list(tables.values())
    units = _get_units(table_list, config)
    return _split_sentences(StudyInput(config, table_list, texts, range(len(texts)), units, groups))


def _resolve_table_columns(table: Table, config: StudyConfig) -> StudyConfig:
    if isinstance(config, CompareConfig) and config.other_text and not config.text:
        raise InputError("Parameter 'text' is required with 'other_text': name both columns of texts.")
    config = replace(config, text=config.text or table.detect_text_column())
    return resolve_columns(config, lambda column: table.columns[table.get_column_index(column)])


def _get_texts(table: Table, column: str) -> list[str]:
    texts = table.get_texts(column)
    check_texts(texts, table.name)
    return texts


def _get_units(tables: Sequence[Table], config: StudyConfig) -> list[int] | None:
    """Number the values of the `unit` or `pair` column. A row with an empty cell is a unit of its own."""
    if not (column := config.unit or config.pair):
        return None
    unit_ids: dict[Hashable, int] = {}
    cells = (cell for table in tables for cell in table.get_column(column))
    return [unit_ids.setdefault(cell or row, len(unit_ids)) for row, cell in enumerate(cells)]


def _split_sentences(study_input: StudyInput) -> StudyInput:
    config = study_input.config
    if not config.sentences:
        return study_input
    # A blank text stays as one blank sentence, so that the note on excluded rows counts it.
    split_texts = [split_sentences(text) or [""] for text in study_input.texts]
    indices = [index for index, parts in enumerate(split_texts) for _ in parts]
    units = study_input.units
    # A text's sentences share its label, so they are not independent. K-means labels each one separately.
    if units is None and not (isinstance(config, ClustersConfig) and not config.column):
        units = range(len(split_texts))
    return replace(
        study_input,
        texts=[sentence for parts in split_texts for sentence in parts],
        source_rows=[study_input.source_rows[index] for index in indices],
        units=None if units is None else [units[index] for index in indices],
        groups=None if study_input.groups is None else [study_input.groups[index] for index in indices],
    )
