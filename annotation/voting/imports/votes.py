"""Imports votes that were cast elsewhere. They are unpaid."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence

from django.contrib.postgres.aggregates import ArrayAgg
from django.db import transaction

from annotation.accounts.models import User
from annotation.db.sql import build_id_subquery
from annotation.db.staging import Row, StagingTable
from annotation.files import ChunkedTable, Table, normalize_text
from annotation.voting.imports.cells import (
    CountRecorder,
    get_optional_column,
    parse_choice,
    report_unread_columns,
)
from annotation.voting.models import Campaign, Channel, Enrolment, OutsideAccount, Question
from annotation.voting.selectors.verdicts import BATCH_SIZE, get_question_rows
from annotation.voting.services.erasure import hash_erased_name
from annotation.voting.services.locks import lock_campaign
from annotation.voting.services.votes import VoteInput, cast_votes, validate_vote
from annotation.voting.services.workers import get_or_create_external_worker
from inference.errors import InputError
from inference.progress import Progress

COLUMNS = ["question", "worker", "choice"]
# Queued jobs hold rows in this layout.
STAGING_COLUMNS = {"question": "bigint", "worker": "text", "choice": "text", "seconds": "float8"}
MAX_WORKER_NAME_LENGTH = 200


def stage_rows(campaign: Campaign, file: ChunkedTable, staging_table: StagingTable) -> None:
    """Validate `file` and add its distinct rows to `staging_table`. Raise InputError for a bad row."""
    names: dict[str, None] = {}
    for chunk in file:
        _, worker_cells, _ = map(chunk.get_required_column, COLUMNS)
        names |= dict.fromkeys(worker_cells)
    first_spellings: dict[str, str] = {}
    canonical_names = {name: first_spellings.setdefault(normalize_text(name), name) for name in names}
    worker_ids = _find_worker_ids(first_spellings.values())
    parse_seconds = file.build_number_parser("seconds") if chunk.find_column("seconds") else None
    for chunk in file:
        staging_table.add_rows(_parse_rows(campaign, chunk, canonical_names, worker_ids, parse_seconds))
    if positions := staging_table.delete_duplicates("question, worker", "choice").conflict_positions:
        chunk = next(chunk for chunk in file if chunk.positions[-1] >= positions[0])
        row_index = chunk.positions.index(positions[0])
        question_id = _parse_question_id(chunk.get_column("question")[row_index])
        raise InputError(
            f"{chunk.format_location(row_index)}: {chunk.get_column('worker')[row_index]} has another vote "
            f"on question {question_id} in this file."
        )
    report_unread_columns(file, [*STAGING_COLUMNS, "retracted_at"])


def import_rows(
    campaign: Campaign,
    staging_table: StagingTable,
    uploader_id: int | None,
    progress: Progress,
    record_count: CountRecorder,
) -> None:
    """Enrol the staged workers, and cast the staged votes that are not stored yet."""
    name_rows = staging_table.run_query("SELECT worker FROM staged GROUP BY worker ORDER BY min(position)")
    worker_ids = _create_enrolments(campaign, [name for (name,) in name_rows])
    # Sorting by question lets each be read and decided once, and keeps the order of its votes.
    columns = ", ".join(STAGING_COLUMNS)
    for batch in staging_table.iterate_batches(columns, "question, position", progress, "Recording votes"):
        with transaction.atomic():
            record_count("added", _cast_batch(campaign.pk, batch, worker_ids))


def _parse_rows(
    campaign: Campaign,
    table: Table,
    canonical_names: Mapping[str, str],
    worker_ids: Mapping[str, int],
    parse_seconds: Callable[[Sequence[str]], list[float | None]] | None,
) -> Iterator[Row]:
    question_cells, worker_cells, choice_cells = map(table.get_column, COLUMNS)
    durations = parse_seconds(table.get_column("seconds")) if parse_seconds else [None] * len(table)
    question_ids = list(map(_parse_question_id, question_cells))
    questions = _get_question_prototypes(campaign, question_ids)
    try:
        for row_index, retracted_at in enumerate(get_optional_column(table, "retracted_at")):
            if retracted_at:
                continue
            question_id, name = question_ids[row_index], canonical_names[worker_cells[row_index]]
            if (question := questions.get(question_id)) is None:
                raise InputError(f"this campaign has no question {question_cells[row_index][:40]}.")
            # Normalization can lengthen only a non-ASCII name.
            if len(name) > MAX_WORKER_NAME_LENGTH or (
                not name.isascii() and len(normalize_text(name)) > MAX_WORKER_NAME_LENGTH
            ):
                raise InputError(f"column 'worker' has more than {MAX_WORKER_NAME_LENGTH} characters.")
            choice = parse_choice(question.kind, question.choices, choice_cells[row_index])
            validate_vote(question, worker_ids.get(name, 0), choice)
            yield table.positions[row_index], question_id, name, choice, durations[row_index]
    except InputError as error:
        raise InputError(f"{table.format_location(row_index)}: {error}") from None


def _get_question_prototypes(campaign: Campaign, question_ids: Sequence[int]) -> dict[int, Question]:
    """Return by id an unsaved question with the fields that validation reads. Equal ones are shared."""
    questions = campaign.questions.filter(pk__in=build_id_subquery(set(question_ids)))
    groups = questions.values_list(*("kind", "choices", "author")).annotate(ids=ArrayAgg("pk"))
    prototypes: dict[int, Question] = {}
    for kind, choices, author_id, ids in groups:
        prototypes |= dict.fromkeys(ids, Question(kind=kind, choices=choices, author_id=author_id))
    return prototypes


def _parse_question_id(cell: str) -> int:
    """Parse an id as a spreadsheet writes it (1234, 1234.0 or 1,234). Return 0 for anything else."""
    if cell.isdecimal() and len(cell) <= 18:
        return int(cell)
    match = re.fullmatch(r"(\d{1,18})\.0|(\d{1,3}(?:[,.\s]\d{3}){1,5})", cell)
    return int(match[1] or re.sub(r"\D", "", match[2])) if match else 0


def _find_worker_ids(names: Iterable[str]) -> dict[str, int]:
    """Return the user ids of the known `names`. Usernames match too, so that an export can be imported."""
    ids_by_name = {
        normalize_text(name): pk for name, pk in User.objects.values_list("username", "pk").iterator()
    }
    ids_by_name |= OutsideAccount.objects.filter(channel=Channel.FILE).values_list("external_id", "worker")
    return {
        name: worker_id
        for name in names
        if (worker_id := ids_by_name.get(normalize_text(name)) or ids_by_name.get(hash_erased_name(name)))
    }


def _create_enrolments(campaign: Campaign, names: Sequence[str]) -> dict[str, int]:
    """Enrol the workers with `names`, creating the unknown ones, and return their user ids by name."""
    known_ids = _find_worker_ids(names)
    worker_ids = {
        name: known_ids.get(name)
        or get_or_create_external_worker(Channel.FILE, normalize_text(name), name).pk
        for name in names
    }
    enrolments = [Enrolment(campaign=campaign, worker_id=worker_id) for worker_id in worker_ids.values()]
    Enrolment.objects.bulk_create(enrolments, ignore_conflicts=True, batch_size=BATCH_SIZE)
    return worker_ids


def _cast_batch(campaign_id: int, rows: Sequence[Row], worker_ids: Mapping[str, int]) -> int:
    """Cast the votes in `rows`, and return the number of new ones."""
    with lock_campaign(campaign_id) as campaign:
        questions = {question.pk: question for question in get_question_rows({row[0] for row in rows})}
        batch_worker_ids = build_id_subquery({worker_ids[row[1]] for row in rows})
        enrolments = {row.worker_id: row for row in campaign.enrolments.filter(worker__in=batch_worker_ids)}
        inputs = [
            VoteInput(
                questions[question_id], enrolments[worker_ids[name]], choice, Channel.FILE, seconds=seconds
            )
            for question_id, name, choice, seconds in rows
        ]
        # Only a previously stored vote has an id. Two rows of one worker can yield the same new vote.
        return len({id(vote) for vote in cast_votes(campaign, inputs) if vote.id is None})
