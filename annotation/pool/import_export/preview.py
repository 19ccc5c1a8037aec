"""Compares a parsed file with the pool, to report what importing it changes."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

from annotation.files import ChunkedTable
from annotation.pool.import_export.parsing import Entry, PoolFile, parse_pool_file
from annotation.pool.models import Hypothesis, Sample, SampleQuerySet

PREVIEW_ROW_COUNT = 8
PREVIEW_TEXT_LENGTH = 200
# A file never changes the provenance of an existing hypothesis.
EDITABLE_FIELDS = ("contrast", "forbidden_words", "tags")


@dataclass
class ImportReport:
    """What an import changes. Its fields are the stored result of the import job."""

    name: str
    hypotheses: int = 0
    new_hypotheses: int = 0
    changed_hypotheses: int = 0
    new_samples: int = 0
    to_vote: int = 0
    known_samples: int = 0
    retired_samples: int = 0  # New samples of hypotheses that are retired after the import.
    error_count: int = 0
    errors: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    first_rows: list[dict[str, object]] = field(default_factory=list)

    def __str__(self) -> str:
        retired = f", {self.retired_samples:,} unused until their retired hypotheses are restored"
        return (
            f"{self.name}: {self.hypotheses:,} hypotheses ({self.new_hypotheses:,} new, "
            f"{self.changed_hypotheses:,} changed), {self.new_samples:,} new samples "
            f"({self.to_vote:,} for voting{retired if self.retired_samples else ''}), "
            f"{self.known_samples:,} already in the pool."
        )


def preview_import(file: ChunkedTable) -> ImportReport:
    """Return the report of importing `file`, without changing the pool."""
    with parse_pool_file(file) as pool:
        return build_report(pool, find_existing_hypotheses(pool))


def find_existing_hypotheses(pool: PoolFile) -> dict[str, Hypothesis]:
    """Return the stored hypotheses that `pool` names, by wording."""
    return {
        hypothesis.text: hypothesis
        for hypothesis in Hypothesis.objects.iterator()
        if hypothesis.text in pool.entries
    }


def build_report(pool: PoolFile, existing: dict[str, Hypothesis]) -> ImportReport:
    """Return the report for `pool`, and delete the staged samples that are stored already."""
    differences = [
        describe_differences(hypothesis, pool.entries[text]) for text, hypothesis in existing.items()
    ]
    report = ImportReport(
        pool.name,
        hypotheses=len(pool.entries),
        new_hypotheses=len(pool.entries) - len(existing),
        changed_hypotheses=sum(map(bool, differences)),
        error_count=pool.error_count,
        errors=pool.get_first_errors(),
        notes=list(pool.notes),
        first_rows=list(islice(_iter_preview_rows(pool), PREVIEW_ROW_COUNT)),
    )
    for change, count in Counter(chain.from_iterable(differences)).items():
        report.notes.append(f"This file {change} {count:,} of the pool's hypotheses.")
    entry_indexes = {hypothesis.pk: pool.entries[text].index for text, hypothesis in existing.items()}
    stored = Sample.objects.annotate_labels().filter(hypothesis__in=entry_indexes)
    if _stage_existing_samples(pool, stored.filter_discarded(), entry_indexes):
        report.known_samples = pool.samples.delete_duplicates("entry, text").row_count
        if report.known_samples:
            report.notes.append(
                f"Samples that a curator discarded or replaced stay so ({report.known_samples:,} in all). "
                "They can be restored under Samples, with the label Discarded."
            )
    if _stage_existing_samples(pool, stored.filter_active(), entry_indexes):
        duplicates = pool.samples.delete_duplicates("entry, text", "label", among="label IS NOT NULL")
        report.known_samples += duplicates.row_count
        if duplicates.conflict_count:
            report.notes.append(
                f"Samples that the pool holds with another label, or none yet, stay as they are "
                f"({duplicates.conflict_count:,} in all)."
            )
    _count_new_samples(pool, existing, report)
    return report


def describe_differences(hypothesis: Hypothesis, entry: Entry) -> list[str]:
    """Return a phrase for each change that `entry` makes to the stored `hypothesis`."""
    differences = [
        f"{'changes' if entry.values[name] else 'clears'} the {name.replace('_', ' ')} of"
        for name in EDITABLE_FIELDS
        if name in entry.values and entry.values[name] != getattr(hypothesis, name)
    ]
    retired = hypothesis.retired_at is not None
    if entry.values.get("retired", retired) != retired:
        differences.append("restores, and so reopens voting on," if retired else "retires")
    return differences


def _stage_existing_samples(pool: PoolFile, samples: SampleQuerySet, entry_indexes: dict[int, int]) -> int:
    stored = samples.values_list(*("hypothesis", "text", "label")).iterator(2000)
    rows = ((0, entry_indexes[pk], text, label) for pk, text, label in stored)
    return pool.samples.add_rows(rows, ("entry", "text", "label"))


def _count_new_samples(pool: PoolFile, existing: dict[str, Hypothesis], report: ImportReport) -> None:
    retired_indexes = {
        entry.index
        for text, entry in pool.entries.items()
        if entry.values.get("retired", text in existing and existing[text].retired_at is not None)
    }
    for index, sample_count, unlabelled_count in pool.samples.run_query(
        "SELECT entry, count(*), count(*) - count(label) FROM staged WHERE position > 0 GROUP BY entry"
    ):
        report.new_samples += sample_count
        if index in retired_indexes:
            report.retired_samples += sample_count
        else:
            report.to_vote += unlabelled_count


def _iter_preview_rows(pool: PoolFile) -> Iterator[dict[str, object]]:
    for entry in pool.entries.values():
        rows = pool.samples.run_query(
            "SELECT text, label FROM staged WHERE entry = %s ORDER BY position LIMIT 2", entry.index
        )
        for text, label in rows or [("", None)]:
            yield {"hypothesis": entry.text, "text": text[:PREVIEW_TEXT_LENGTH], "label": label}
