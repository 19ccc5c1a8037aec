"""Imports a file into the pool, atomically and idempotently."""

from collections.abc import Sequence
from datetime import datetime
from itertools import batched

from django.db import connection, transaction
from django.db.models import Q
from django.utils import timezone

from annotation.accounts.models import User
from annotation.db.bulk import open_row_writer
from annotation.files import ChunkedTable
from annotation.pool.import_export.parsing import (
    SAMPLE_COLUMNS,
    Entry,
    PoolFile,
    SampleRow,
    parse_pool_file,
)
from annotation.pool.import_export.preview import (
    EDITABLE_FIELDS,
    PREVIEW_ROW_COUNT,
    ImportReport,
    build_report,
    describe_differences,
    find_existing_hypotheses,
)
from annotation.pool.models import Change, Hypothesis, Origin, Sample
from annotation.pool.services.counters import lock_hypotheses
from annotation.pool.services.hypotheses import (
    record_change,
    restore_hypotheses,
    retire_hypotheses,
    set_values,
)
from annotation.pool.services.questions import create_import_questions, withdraw_sample_questions
from annotation.voting.models import Campaign
from inference.errors import InputError
from inference.generation.wording import suggest_forbidden_words


def import_pool(
    file: ChunkedTable,
    user: User | None,
    *,
    campaign: Campaign | None = None,
    previewed_at: datetime | None = None,
) -> ImportReport:
    """Store `file` and return the report.

    `campaign` becomes the campaign of each hypothesis that gets an unlabelled sample. Raises `InputError` for
    bad rows, and if the file would overwrite an edit that was made after `previewed_at`.
    """
    with parse_pool_file(file) as pool:
        if pool.errors:
            remainder = f"\n… and {pool.error_count - 10:,} more." if pool.error_count > 10 else ""
            raise InputError(
                "Nothing was imported. Correct these rows:\n"
                + "\n".join(pool.get_first_errors(10))
                + remainder
            )
        return _store_file(pool, user, campaign, previewed_at)


@transaction.atomic
def _store_file(
    pool: PoolFile, user: User | None, campaign: Campaign | None, previewed_at: datetime | None
) -> ImportReport:
    with connection.cursor() as cursor:
        # Without this lock, two concurrent imports of one file would both create its hypotheses.
        cursor.execute("SELECT pg_advisory_xact_lock(hashtext('pool import'))")
    ids = [hypothesis.pk for hypothesis in find_existing_hypotheses(pool).values()]
    existing = {
        hypothesis.text: hypothesis
        for hypothesis in lock_hypotheses(Hypothesis.objects.filter(pk__in=ids))
        if hypothesis.text in pool.entries
    }
    if previewed_at:
        _check_unchanged(pool, existing, previewed_at)
    report = build_report(pool, existing)
    _update_hypotheses(pool, existing, user)
    new = {
        text: _build_hypothesis(entry, pool.name)
        for text, entry in pool.entries.items()
        if text not in existing
    }
    Hypothesis.objects.bulk_create(new.values(), batch_size=1000)
    hypotheses = [existing.get(text) or new[text] for text in pool.entries]
    if campaign:
        _set_campaign(pool, hypotheses, campaign)
    changed_ids = {hypothesis.pk for hypothesis in new.values()}
    for batch in pool.samples.iterate_batches(f"entry, {', '.join(SAMPLE_COLUMNS)}", "entry, position"):
        _copy_samples([(hypotheses[row[0]], SampleRow(*row[1:])) for row in batch])
        changed_ids.update(hypotheses[row[0]].pk for row in batch)
    for batch_ids in batched(sorted(changed_ids), 1000):
        withdraw_sample_questions(
            Sample.objects.filter(hypothesis__in=batch_ids, hypothesis__retired_at__isnull=False)
        )
        record_change(batch_ids, user, "imported", after=pool.name)
    return report


def _check_unchanged(pool: PoolFile, existing: dict[str, Hypothesis], previewed_at: datetime) -> None:
    overwritten = [
        hypothesis
        for text, hypothesis in existing.items()
        if describe_differences(hypothesis, pool.entries[text])
    ]
    is_edit = Q(what__startswith="changed the") | Q(what__in=["added", "retired", "restored"])
    edits = Change.objects.filter(is_edit, hypothesis__in=overwritten, at__gt=previewed_at)
    if conflicts := edits.select_related("hypothesis", "user").order_by("pk")[:PREVIEW_ROW_COUNT]:
        lines = [
            f"“{edit.hypothesis}”: {edit.user or 'someone'} {edit.what}"
            + (f" to “{edit.after}”." if edit.before or edit.after else " it.")
            for edit in conflicts
        ]
        heading = "Nothing was imported: the file would undo edits made after its preview. Preview it again."
        raise InputError("\n".join([heading, *lines]))


def _set_campaign(pool: PoolFile, hypotheses: Sequence[Hypothesis], campaign: Campaign) -> None:
    entry_indexes = pool.samples.run_query(
        "SELECT DISTINCT entry FROM staged WHERE position > 0 AND label IS NULL"
    )
    for (index,) in entry_indexes:
        hypotheses[index].campaign = campaign
    Hypothesis.objects.filter(pk__in=[hypotheses[index].pk for (index,) in entry_indexes]).update(
        campaign=campaign
    )


def _update_hypotheses(pool: PoolFile, existing: dict[str, Hypothesis], user: User | None) -> None:
    changes = []
    by_retired: dict[bool | None, list[int]] = {True: [], False: [], None: []}
    for text, hypothesis in existing.items():
        values = pool.entries[text].values
        changes += set_values(
            hypothesis, user, {name: values[name] for name in EDITABLE_FIELDS if name in values}
        )
        by_retired[values.get("retired")].append(hypothesis.pk)
    Hypothesis.objects.bulk_update({change.hypothesis for change in changes}, EDITABLE_FIELDS, batch_size=500)
    Change.objects.bulk_create(changes)
    retire_hypotheses(Hypothesis.objects.filter(pk__in=by_retired[True]), user)
    restore_hypotheses(Hypothesis.objects.filter(pk__in=by_retired[False]), user)


def _build_hypothesis(entry: Entry, file_name: str) -> Hypothesis:
    values = {"origin": Origin.UNKNOWN, "source": file_name} | entry.values
    if "forbidden_words" not in values:
        values["forbidden_words"] = suggest_forbidden_words(entry.text)
    retired_at = timezone.now() if values.pop("retired", False) else None
    return Hypothesis(text=entry.text, retired_at=retired_at, **values)


def _copy_samples(rows: Sequence[tuple[Hypothesis, SampleRow]]) -> None:
    unlabelled = ((hypothesis, row.text) for hypothesis, row in rows if row.label is None)
    # Evaluated first, since the connection cannot run another statement during the COPY.
    questions = iter(list(create_import_questions(unlabelled)))
    columns = (
        "hypothesis_id, question_id, imported, text, given_label, kind, given_by, origin, written_by, source"
    )
    with open_row_writer("pool_sample", columns) as write_row:
        for hypothesis, row in rows:
            write_row((hypothesis.pk, next(questions) if row.label is None else None, True, *row))
