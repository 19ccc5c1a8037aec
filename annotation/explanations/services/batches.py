"""Starts and deletes batches of explanations."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from django.db import transaction

from annotation.accounts.models import User
from annotation.explanations.files import read_demonstrations, read_statements
from annotation.explanations.models import Batch, Item, Judgement
from annotation.files import DEFAULT_OPTIONS, ReadOptions
from annotation.jobs.services import cancel_job, start_job
from annotation.voting.models import Campaign
from annotation.voting.services.campaigns import update_campaign
from annotation.voting.services.questions import erase_question_texts
from inference.errors import InputError
from inference.explain.results import Method, Options, Statement

MAX_SEED = 2**31 - 1


@transaction.atomic
def start_batch(
    owner: User,
    *,
    statements: Sequence[Statement] = (),
    file: Any = None,
    column: str = "",
    read_options: ReadOptions = DEFAULT_OPTIONS,
    premise: str = "",
    true: bool = False,
    method: str = Options.method,
    instantiations: int = Options.instantiations,
    seed: int = 0,
    demonstrations: Any = None,
) -> Batch:
    """Store a batch of `statements`, or of those in `file`, and start its job. Raises `InputError`.

    `file` and `demonstrations` are uploads. The parameters from `column` to `true` apply to `file`.
    """
    if bool(statements) == bool(file):
        raise InputError("Give either statements or a file.")
    notes: list[str] = []
    if file:
        statements, notes = read_statements(
            file, column=column or None, premise=premise, true=true, options=read_options
        )
    examples, demonstration_notes = read_demonstrations(demonstrations) if demonstrations else ([], [])
    options = Options(Method.parse(method), instantiations, seed, examples)
    title_suffix = f" (and {len(statements) - 1:,} more)" if len(statements) > 1 else ""
    batch = Batch.objects.create(
        owner=owner,
        title=file.name if file else statements[0].text + title_suffix,
        method=options.method,
        instantiations=instantiations,
        seed=seed,
        demonstrations=[asdict(example) for example in examples],
        notes=notes + demonstration_notes,
    )
    items = [
        Item(batch=batch, statement=statement.text, premise=statement.premise, true=statement.true)
        for statement in statements
    ]
    Item.objects.bulk_create(items, batch_size=5000)
    batch.job = start_job(
        "explanations.explain",
        {"batch_id": batch.pk},
        title=f"Explain {len(items):,} statement{'s' * (len(items) > 1)}",
        owner=owner,
        url=batch.get_absolute_url(),
    )
    batch.save(update_fields=["job"])
    return batch


@transaction.atomic
def delete_batch(batch: Batch) -> None:
    """Delete `batch`, cancel its jobs and erase its texts from voting. Votes and their pay are kept."""
    judgings = list(batch.judgings.select_for_update())
    for job in filter(None, [batch.job, *(judging.job for judging in judgings)]):
        cancel_job(job)
    erase_question_texts(Judgement.objects.filter(judging__batch=batch).values_list("question", flat=True))
    for judging in judgings:
        update_campaign(judging.campaign, status=Campaign.Status.CLOSED)
    batch.delete()
