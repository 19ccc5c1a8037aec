"""Reads statements and demonstrations from files, and formats results as rows. It needs no Django."""

from collections.abc import Callable, Iterable, Iterator

from annotation.files import DEFAULT_OPTIONS, ReadOptions, Source, Table, read_table
from inference.errors import InputError
from inference.explain.results import Demonstration, Explanation, Statement

MAX_STATEMENT_COUNT = 100_000
STATEMENT_NAMES = (
    "statement",
    "false",
    "incorrect statement",
    "falsesent",
    "hypothesis",
    "claim",
    "text",
    "statements",
    "false statement",
    "claims",
)
COLUMNS = ("statement", "premise", "outcome", "explanation", "conflict", "instantiations", "plausibility")


def read_statements(
    source: Source,
    *,
    column: str | None = None,
    premise: str = "",
    true: bool = False,
    options: ReadOptions = DEFAULT_OPTIONS,
) -> tuple[list[Statement], list[str]]:
    """Return the statements and the reader's notes. A `premise` column overrides the `premise` argument."""
    table = read_table(source, expect=[column or "statement"], options=options)
    # With a premise column, automatic detection of the text column could select the premise.
    column_name = column or table.find_column(*STATEMENT_NAMES)
    texts = table.get_texts(
        column_name or ("statement" if table.find_column("premise") else table.detect_text_column())
    )
    if len(texts) > MAX_STATEMENT_COUNT:
        raise InputError(f"{table.name} has {len(texts):,} rows, and the limit is {MAX_STATEMENT_COUNT:,}.")
    if not any(texts):
        raise InputError(f"{table.name} has no statements in that column.")
    if empty_count := texts.count(""):
        table.notes.append(
            f"{table.format_location(texts.index(''))}: left out, with no statement ({empty_count:,} in all)."
        )
    premises = _get_optional_column(table, "premise")
    rows = [row for row, text in enumerate(texts) if text]
    statements = parse_rows(table, rows, lambda i: Statement.parse(texts[i], premises[i] or premise, true))
    return statements, table.notes


def read_demonstrations(source: Source) -> tuple[list[Demonstration], list[str]]:
    """Return the demonstrations and the reader's notes."""
    table = read_table(source, expect=["statement", "correct"])
    columns = [
        table.get_column(table.find_column(*STATEMENT_NAMES) or "statement"),
        table.get_column(table.find_column("correct statement", "instantiation") or "correct"),
        _get_optional_column(table, "explanation"),
        _get_optional_column(table, "premise"),
    ]
    demonstrations = parse_rows(
        table, range(len(table)), lambda i: Demonstration.parse(*(cells[i] for cells in columns))
    )
    return demonstrations, table.notes


def to_rows(explanations: Iterable[Explanation]) -> Iterator[tuple[str, ...]]:
    for result in explanations:
        yield (
            result.statement,
            result.premise,
            str(result.outcome),
            result.explanation,
            ", ".join(result.conflict),
            "\n".join(result.instantiations),
            "" if result.plausibility is None else str(result.plausibility),
        )


def parse_rows[Row](table: Table, rows: Iterable[int], parse_row: Callable[[int], Row]) -> list[Row]:
    """Return `parse_row` of each index in `rows`. Its `InputError` is prefixed with the row's location."""
    values = []
    for row in rows:
        try:
            values.append(parse_row(row))
        except InputError as error:
            raise InputError(f"{table.format_location(row)}: {error}") from error
    return values


def _get_optional_column(table: Table, name: str) -> list[str]:
    return table.get_texts(name) if table.find_column(name) else [""] * len(table)
