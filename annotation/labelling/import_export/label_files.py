"""Parses a file of labels that the user already has, or a corrected download."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from annotation.files import Table, format_list, normalize_name, normalize_text
from annotation.labelling.import_export.columns import MODEL, SUFFIXES, build_column_names
from annotation.labelling.models import Code, Project
from annotation.labelling.storage import iter_texts
from inference.errors import InputError

ANSWERS = {
    **dict.fromkeys(["yes", "y", "true", "1", "1.0", "x"], True),
    **dict.fromkeys(["no", "n", "false", "0", "0.0"], False),
    **dict.fromkeys(["", "na", "n/a", "nan"]),
}


class FileLabel(NamedTuple):
    row: int
    code: Code
    label: bool
    is_unedited: bool = False  # A human label in a download, which a later verdict may have replaced.


def parse_label_file(
    project: Project, table: Table, text_column: str = ""
) -> dict[Code, dict[int, FileLabel]]:
    """Return each code's labels by text index. Raise InputError for the first invalid row."""
    text_column = text_column or table.find_column(project.text_column) or table.detect_text_column()
    texts = table.get_texts(text_column)
    text_indices: dict[str, list[int]] = {_normalize_spaces(text): [] for text in texts}
    for index, text in enumerate(iter_texts(project)):
        text_indices.get(_normalize_spaces(text), []).append(index)

    labels: dict[Code, dict[int, FileLabel]] = {}
    for label in _read_labels(project, table, table.columns[table.get_column_index(text_column)]):
        location, text = table.format_location(label.row), texts[label.row]
        if not (indices := text_indices[_normalize_spaces(text)]):
            problem = f"the text {text[:60]!r} is not in the data set" if text else "the text is empty"
            raise InputError(f"{location}: {problem}.")
        code_labels = labels.setdefault(label.code, {})
        for index in indices:
            previous = code_labels.setdefault(index, label)
            if previous.is_unedited:
                code_labels[index] = label
            elif previous.label != label.label and not label.is_unedited:
                raise InputError(
                    f"{location}: “{label.code.name}” contradicts {table.format_location(previous.row)}, "
                    "which has the same text."
                )
    return labels


def _normalize_spaces(text: str) -> str:
    """A spreadsheet may change the line breaks in a cell."""
    return " ".join(text.split())


def _read_labels(project: Project, table: Table, text_column: str) -> Iterator[FileLabel]:
    codes = list(project.codes.all())
    codes_by_name = {normalize_name(name): code for code in codes for name in (code.hypothesis, code.name)}
    input_columns = [column["name"] for column in project.dataset.columns]
    output_columns = build_column_names(input_columns, [code.name for code in codes])[len(input_columns) :]

    has_code_columns = False
    for position, code in enumerate(codes):
        output_names = output_columns[len(SUFFIXES) * position :][: len(SUFFIXES)]
        label_column, probability_column, source_column = map(table.find_column, output_names)
        if label_column and source_column and not probability_column:
            raise InputError(
                f"{table.name} has no column {output_names[1]!r}, which shows the labels that you changed. "
                f"Restore it, or delete {source_column!r} too to import every label as that of a person."
            )
        if label_column and probability_column:
            yield from _read_download(table, code, label_column, probability_column, source_column)
            has_code_columns = True
        elif (
            column := label_column or table.find_column(f"{code.name}_label", code.name, code.hypothesis)
        ) and (column != text_column):
            yield from (FileLabel(row, code, label) for row, label in _read_answers(table, column))
            has_code_columns = True
    if has_code_columns:
        return

    code_column, label_column = (
        table.find_column("hypothesis", "code"),
        table.find_column("label", "labels", "answer"),
    )
    if code_column and label_column:
        names = table.get_column(code_column)
        for row, label in _read_answers(table, label_column):
            yield FileLabel(row, _find_code(table, row, names[row], codes_by_name), label)
    elif column := label_column or table.find_column("code", "codes", "category"):
        for row, row_names in enumerate(
            table.get_labels(column, requested=[code.name for code in codes]).rows
        ):
            named_codes = {
                _find_code(table, row, name, codes_by_name) for name in row_names if name != "none"
            }
            yield from (FileLabel(row, code, code in named_codes) for code in codes if row_names)
    else:
        raise InputError(
            f"{table.name} has no column of labels. Name a column after a hypothesis "
            f"({format_list([code.name for code in codes])}), or list each row's codes in a column 'labels'."
        )


def _read_download(
    table: Table, code: Code, label_column: str, probability_column: str, source_column: str | None
) -> Iterator[FileLabel]:
    """Yield the human labels of a download. A model's label counts as one only if it was edited."""
    probabilities = table.get_numbers(probability_column)
    sources: Sequence[str] = table.get_column(source_column) if source_column else [MODEL] * len(table)
    for row, label in _read_answers(table, label_column):
        probability = probabilities[row]
        if probability is None or label != (probability >= 0.5):
            yield FileLabel(row, code, label)
        elif normalize_text(sources[row]) not in ("", MODEL):
            yield FileLabel(row, code, label, is_unedited=probability in (0, 1))


def _read_answers(table: Table, column: str) -> Iterator[tuple[int, bool]]:
    for row, cell in enumerate(table.get_column(column)):
        if (key := normalize_text(cell)) not in ANSWERS:
            raise InputError(
                f"{table.format_location(row)}: column {column!r} has {cell[:40]!r}. "
                "Use yes, no or an empty cell."
            )
        if (answer := ANSWERS[key]) is not None:
            yield row, answer


def _find_code(table: Table, row: int, name: str, codes_by_name: dict[str, Code]) -> Code:
    if (code := codes_by_name.get(normalize_name(name))) is None:
        names = list(dict.fromkeys(code.name for code in codes_by_name.values()))
        raise InputError(
            f"{table.format_location(row)}: {name[:60]!r} is not in the codebook, "
            f"which has {format_list(names)}."
        )
    return code
