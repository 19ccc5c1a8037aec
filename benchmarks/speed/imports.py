"""Times imports into the large database, against a plain COPY of the rows that they added.

The COPY goes into the same tables, with their indexes and foreign keys, in a fresh copy of the database.
"""

import random
import re
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from annotation.voting.models import Campaign, Question
from benchmarks.speed.bulk_rows import SAMPLES_PER_HYPOTHESIS
from benchmarks.speed.clients import InterfaceClients, run_command
from benchmarks.speed.databases import measure_copy_in, measure_copy_out, restore_database
from benchmarks.speed.inputs import generate_sentence, write_table_file, write_texts_file
from benchmarks.speed.measurement import (
    SIZES,
    BenchmarkOptions,
    Operation,
    measure_in_subprocess,
    print_result,
)
from benchmarks.voting_load import run_query

TABLES = ("pool_hypothesis", "voting_question", "pool_sample", "voting_vote")
WORKER_COUNT = 200


def run_part(options: BenchmarkOptions) -> None:
    with tempfile.TemporaryDirectory() as directory:
        restore_database("large")
        results: list[tuple[str, tuple[float, float], dict[str, Path]]] = []
        for label, operation in _iter_cases(InterfaceClients(), options):
            max_ids = {table: run_query(f"SELECT max(id) FROM {table}")[0][0] for table in TABLES}
            measurement = measure_in_subprocess(operation)
            added_row_files = {table: Path(directory) / f"{len(results)}-{table}" for table in TABLES}
            for table, file in added_row_files.items():
                measure_copy_out(f"SELECT * FROM {table} WHERE id > {max_ids[table]} ORDER BY id", file)
            results.append((label, measurement, added_row_files))
        restore_database("large")
        for label, measurement, added_row_files in results:
            print_result(
                label,
                *measurement,
                sum(
                    measure_copy_in(table, file)
                    for table, file in added_row_files.items()
                    if file.stat().st_size
                ),
            )


def _iter_cases(clients: InterfaceClients, options: BenchmarkOptions) -> Iterator[tuple[str, Operation]]:
    """Yield (label, operation) pairs. Each case's input file is written just before it is yielded."""
    campaigns = iter(Campaign.objects.filter(name__startswith="Campaign "))
    pool_importers: dict[str, Callable[[Path], object]] = {
        "page": partial(_import_with_preview, clients),
        "REST": lambda file: clients.call_api("pool/import/", file=file),
        "command": partial(run_command, "pool", "import"),
    }
    for size, row_count in zip(SIZES, (options.row_count // 10, options.row_count), strict=True):
        for interface in ("page", "REST"):
            # The votes need the questions.
            if options.label_pattern.search(f"import questions and votes, {interface}, {size}"):
                campaign = next(campaigns)
                import_into_campaign = partial(_import_into_campaign, clients, interface, campaign)
                yield (
                    f"import {row_count // 2:,} questions, {interface}",
                    partial(import_into_campaign, "questions", _write_questions_file(row_count // 2)),
                )
                yield (
                    f"import {row_count:,} votes, {interface}",
                    partial(import_into_campaign, "votes", _write_votes_file(campaign)),
                )
                assert campaign.votes.count() == row_count // 2 * 2
            if options.label_pattern.search(f"upload texts, {interface}, {size}"):
                upload = partial(_upload_dataset, clients, interface, write_texts_file(row_count))
                yield f"upload {row_count:,} texts, {interface}", upload
        for kind, labels in (("labelled", (0, 1)), ("unlabelled", (None,))):
            for interface, import_file in pool_importers.items():
                if options.label_pattern.search(f"import {kind} samples, {interface}, {size}"):
                    yield (
                        f"import {row_count:,} {kind} samples, {interface}",
                        partial(import_file, _write_samples_file(row_count, labels)),
                    )


def _import_into_campaign(
    clients: InterfaceClients, interface: str, campaign: Campaign, what: str, file: Path
) -> None:
    if interface == "page":
        clients.post_form(f"/campaigns/{campaign.pk}/{what}/import/", file=file)
    else:
        clients.call_api(f"campaigns/{campaign.pk}/import/", what=what, file=file)


def _upload_dataset(clients: InterfaceClients, interface: str, file: Path) -> None:
    if interface == "page":
        clients.post_form("/datasets/upload/", file=file)
    else:
        clients.call_api("datasets/", file=file)


def _import_with_preview(clients: InterfaceClients, file: Path) -> None:
    preview = clients.get_response(clients.post_form("/pool/exchange/", file=file)).text
    clients.post_form(re.findall(r'action="(/pool/exchange/\d+/)"', preview)[0])


def _write_questions_file(count: int) -> Path:
    rows = ((f"is about subject {n // SAMPLES_PER_HYPOTHESIS}", generate_sentence()) for n in range(count))
    return write_table_file("questions", ["hypothesis", "text"], rows)


def _write_votes_file(campaign: Campaign) -> Path:
    """Write two votes per question, far apart in the file."""
    ids = Question.objects.filter(campaign=campaign).order_by("pk").values_list("pk", flat=True)
    rows = (
        (pk, f"worker-{(pk + voter_index) % WORKER_COUNT}", random.choice(["yes", "yes", "yes", "no"]), 4.5)
        for voter_index in range(2)
        for pk in ids.iterator()
    )
    return write_table_file("votes", ["question", "worker", "choice", "seconds"], rows)


def _write_samples_file(count: int, labels: tuple[int | None, ...]) -> Path:
    start = random.randrange(10**9)
    rows = (
        (
            f"is about subject {start + n // SAMPLES_PER_HYPOTHESIS}",
            generate_sentence(),
            random.choice(labels),
        )
        for n in range(count)
    )
    return write_table_file("samples", ["hypothesis", "text", "label"], rows)
