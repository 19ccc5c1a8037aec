"""Reads ComVE and e-SNLI for the benchmark. It needs no Django."""

import json
from pathlib import Path

from annotation.explanations.files import STATEMENT_NAMES, parse_rows
from annotation.files import ReadOptions, Table, read_table
from inference.benchmarks.explanations.cases import Case
from inference.errors import InputError
from inference.explain.results import Statement


def read_cases(path: Path, *, true: bool = False) -> list[Case]:
    """Return the cases of one file, or of a directory with dev.jsonl or ComVE's subtask files."""
    if path.is_dir() and not (path / "dev.jsonl").exists():
        cases = _read_subtask_files(path)
    else:
        table = read_table(path / "dev.jsonl" if path.is_dir() else path)
        cases = _read_snli(table, true) if table.find_column("label") else _read_comve_pairs(table)
    if not (cases := [case for case in cases if case.statement.true == true]):
        hint = " Only e-SNLI has explanations of true statements." if true else ""
        raise InputError(f"{path} has no {'true' if true else 'false'} statements with references.{hint}")
    return cases


def read_corpus(path: Path, cases: list[Case]) -> list[str]:
    """Return the true statements to retrieve hints from: those of train.jsonl, or else of `cases`."""
    training_path = path / "train.jsonl"
    source = read_cases(training_path) if training_path.exists() else cases
    return list(dict.fromkeys(case.correct for case in source if case.correct))


def _read_comve_pairs(table: Table) -> list[Case]:
    false_texts = table.get_column(table.find_column(*STATEMENT_NAMES) or "false")
    correct_texts = table.get_column(table.find_column("correct statement") or "correct")
    premises = table.get_column("premise") if table.find_column("premise") else [""] * len(table)
    reasons = [table.get_column(name) for name in table.columns if name.lower().startswith("right reason")]
    references = list(zip(*reasons, strict=True)) or _read_list_column(table, "references")
    return parse_rows(
        table,
        range(len(table)),
        lambda i: _build_case(false_texts[i], premises[i], False, correct_texts[i], references[i]),
    )


def _read_snli(table: Table, true: bool) -> list[Case]:
    premises, texts, labels = (
        table.get_column("premise"),
        table.get_column("hypothesis"),
        table.get_column("label"),
    )
    references = _read_list_column(table, "explanations")
    first_rows: dict[tuple[str, str], int] = {}
    for row, key in enumerate(zip(premises, labels, strict=True)):
        first_rows.setdefault(key, row)
    entailed = {premise: texts[row] for (premise, label), row in first_rows.items() if label == "entailment"}
    expected_label = "entailment" if true else "contradiction"
    rows = [
        row for (premise, label), row in first_rows.items() if label == expected_label and premise in entailed
    ]
    return parse_rows(
        table, rows, lambda i: _build_case(texts[i], premises[i], true, entailed[premises[i]], references[i])
    )


def _read_subtask_files(directory: Path) -> list[Case]:
    def find_file(*patterns: str) -> Path:
        if paths := [path for pattern in patterns for path in sorted(directory.glob(pattern))]:
            return paths[0]
        raise InputError(f"{directory} has neither dev.jsonl nor a ComVE file named like {patterns[0]}.")

    statements = read_table(find_file("*taskC*data*.csv"), options=ReadOptions(header=True))
    answers = read_table(
        find_file("*taskC*answers*.csv", "*taskC*references*.csv"), options=ReadOptions(header=False)
    )
    pairs = read_table(find_file("*taskA*data*.csv"), options=ReadOptions(header=True))
    references = {row[0]: row[1:] for row in answers.iter_rows()}
    sentences = zip(pairs.get_column("sent0"), pairs.get_column("sent1"), strict=True)
    counterparts = {text: counterpart for pair in sentences for text, counterpart in (pair, pair[::-1])}
    ids, texts = statements.get_column("id"), statements.get_column("FalseSent")
    return parse_rows(
        statements,
        range(len(ids)),
        lambda i: _build_case(
            texts[i], "", False, counterparts.get(texts[i], ""), references.get(ids[i], ())
        ),
    )


def _read_list_column(table: Table, column: str) -> list[tuple[str, ...]]:
    def parse_cell(cell: str) -> tuple[str, ...]:
        try:
            value = json.loads(cell)
        except ValueError:
            value = cell
        return tuple(map(str, value)) if isinstance(value, list) else (cell,)

    return [parse_cell(cell) for cell in table.get_column(column)]


def _build_case(text: str, premise: str, true: bool, correct: str, references: tuple[str, ...]) -> Case:
    if not any(references):
        raise InputError("This statement has no reference explanation.")
    return Case(Statement.parse(text, premise, true), correct, tuple(filter(None, references)))
