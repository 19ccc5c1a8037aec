"""Imports questions and gold answers. A question is identified by its kind and texts."""

import json
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial

from django.db import transaction

from annotation.db.staging import Row, StagingTable
from annotation.files import ChunkedTable, Table, normalize_text
from annotation.voting.exports import TEXT_FIELDS
from annotation.voting.imports.cells import (
    CountRecorder,
    get_optional_column,
    parse_choice,
    report_unread_columns,
)
from annotation.voting.kinds import KINDS
from annotation.voting.models import Campaign
from annotation.voting.selectors.gold import QuestionKey, find_matches, get_ids_in_use
from annotation.voting.selectors.verdicts import BATCH_SIZE
from annotation.voting.services.gold import IN_USE_MESSAGE, update_gold_answers
from annotation.voting.services.questions import QuestionSpec, insert_questions, validate_question
from inference.errors import InputError
from inference.progress import Progress

COLUMNS = [*TEXT_FIELDS, "kind", "gold"]
GOLD_COLUMN_NAMES = ("gold", "gold answer")
# Queued jobs hold rows in this layout.
STAGING_COLUMNS = {"kind": "text", "texts": "text", "gold": "text"}

_encode_json = json.JSONEncoder().encode


def stage_rows(campaign: Campaign, file: ChunkedTable, staging_table: StagingTable) -> None:
    """Validate `file` and add its distinct rows to `staging_table`. Raise InputError for a bad row."""
    staging_table.add_rows(row for chunk in file for row in _parse_rows(chunk))
    if positions := staging_table.delete_duplicates("kind, texts", "gold").conflict_positions:
        location = file.format_location(positions[0])
        raise InputError(f"{location}: an earlier row has the same texts and another gold answer.")
    gold_rows = _get_gold_rows(staging_table)
    matches = find_matches(campaign, gold_rows)
    ids_in_use = get_ids_in_use(matches)
    for key, (position, _) in gold_rows.items():
        if key in matches and (question_id := matches[key][0].question_id) in ids_in_use:
            raise InputError(f"{file.format_location(position)}: {IN_USE_MESSAGE.format(question_id)}")
    report_unread_columns(file, [*COLUMNS, *GOLD_COLUMN_NAMES])


def import_rows(
    campaign: Campaign,
    staging_table: StagingTable,
    uploader_id: int | None,
    progress: Progress,
    record_count: CountRecorder,
) -> None:
    """Apply the staged gold answers, and create the staged questions that the campaign does not have."""
    gold_answers = {key: gold_answer for key, (_, gold_answer) in _get_gold_rows(staging_table).items()}
    with transaction.atomic():
        if updated_count := update_gold_answers(campaign, gold_answers, uploader_id):
            record_count("updated", updated_count)
    existing_rows = campaign.questions.values_list("kind", "subject", "gold_answer").iterator(BATCH_SIZE)
    if staging_table.add_rows(
        (0, kind, _serialize_texts(kind, subject), gold_answer)
        for kind, subject, gold_answer in existing_rows
    ):
        staging_table.delete_duplicates("kind, texts")
    for batch in staging_table.iterate_batches("kind, texts, gold", "position", progress, "Adding questions"):
        text_lists = json.loads(f"[{','.join(texts for _, texts, _ in batch)}]")
        specs = (
            QuestionSpec(
                kind,
                dict(zip(KINDS[kind].fields, texts, strict=True)),
                gold_answer=gold_answer,
                author_id=uploader_id if gold_answer else None,
            )
            for (kind, _, gold_answer), texts in zip(batch, text_lists, strict=True)
        )
        with transaction.atomic():
            insert_questions(campaign, specs)
            record_count("added", len(batch))


def _get_gold_rows(staging_table: StagingTable) -> dict[QuestionKey, tuple[int, str]]:
    """Return the position and the answer of each row that has a gold answer, in the file's order."""
    query = "SELECT kind, texts, position, gold FROM staged WHERE gold <> '' ORDER BY position"
    return {
        (kind, *json.loads(texts)): (position, gold_answer)
        for kind, texts, position, gold_answer in staging_table.run_query(query)
    }


def _parse_rows(table: Table) -> Iterator[Row]:
    columns = {field: table.get_texts(name) for field in TEXT_FIELDS if (name := table.find_column(field))}
    possible_kinds = [kind for kind, template in KINDS.items() if template.fields.keys() <= columns.keys()]
    if not possible_kinds:
        column_sets = "; ".join(", ".join(template.fields) for template in KINDS.values())
        raise InputError(f"{table.name} needs one of these sets of columns: {column_sets}.")
    gold_cells = get_optional_column(table, *GOLD_COLUMN_NAMES)
    infer_kind = cache(partial(_infer_kind, possible_kinds))
    try:
        for row_index, kind_cell in enumerate(get_optional_column(table, "kind")):
            kind = infer_kind(kind_cell, tuple(field for field in columns if columns[field][row_index]))
            template, gold_cell = KINDS[kind], gold_cells[row_index]
            gold_answer = gold_cell and parse_choice(kind, list(template.choices), gold_cell)
            subject = {field: columns[field][row_index] for field in template.fields}
            validate_question(QuestionSpec(kind, subject, gold_answer=gold_answer))
            yield table.positions[row_index], kind, _serialize_texts(kind, subject), gold_answer
    except InputError as error:
        raise InputError(f"{table.format_location(row_index)}: {error}") from None


def _infer_kind(possible_kinds: Sequence[str], kind_cell: str, filled_fields: tuple[str, ...]) -> str:
    """Return the only one of `possible_kinds` that matches a row's `kind` cell and non-empty columns."""
    candidates = [kind for kind in possible_kinds if normalize_text(kind_cell) in ("", kind)]
    complete_kinds = [kind for kind in candidates if KINDS[kind].fields.keys() <= set(filled_fields)]
    if len(complete_kinds) == 1:
        return str(complete_kinds[0])
    if candidates and not complete_kinds:
        empty_field = next(field for field in KINDS[candidates[0]].fields if field not in filled_fields)
        raise InputError(f"column {empty_field!r} is empty.")
    raise InputError(f"column 'kind' must be one of: {', '.join(complete_kinds or possible_kinds)}.")


def _serialize_texts(kind: str, subject: Mapping[str, str]) -> str:
    """Return the texts as a canonical JSON array, in the order of the kind's fields."""
    return f"[{','.join([_encode_json(subject.get(field)) for field in KINDS[kind].fields])}]"
