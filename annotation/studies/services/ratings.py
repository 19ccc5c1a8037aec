"""Blind A–D rating of a benchmark's outputs against its reference descriptions."""

import random

from django.db import transaction

from annotation.accounts.models import User
from annotation.files import read_table
from annotation.files.source import Readable
from annotation.studies.models import RatedOutput, RatingRound
from annotation.studies.selectors.ratings import RATING_COLUMNS
from annotation.studies.services.checks import create_pending_campaign
from annotation.voting.kinds import Kind
from annotation.voting.services.questions import QuestionSpec, create_questions
from inference.errors import InputError

MAX_OUTPUTS, MAX_RANK = 20_000, 1000


def start_rating_round(owner: User, file: Readable, name: str = "") -> tuple[RatingRound, list[str]]:
    """Create a round from a table with RATING_COLUMNS, and return it with the reader's notes.

    Its campaign awaits approval. Raises InputError for an invalid table.
    """
    table = read_table(file, expect=RATING_COLUMNS)
    if len(table) > MAX_OUTPUTS:
        raise InputError(f"{table.name} has {len(table):,} rows, and the limit is {MAX_OUTPUTS:,}.")
    tasks, systems, _, descriptions, references = map(table.get_required_column, RATING_COLUMNS)
    ranks = []
    for row, rank in enumerate(table.get_numbers("rank")):
        if rank is None or not rank.is_integer() or not 1 <= rank <= MAX_RANK:
            raise InputError(f"{table.format_location(row)}: a rank is a whole number from 1 to {MAX_RANK}.")
        ranks.append(int(rank))
    subjects = list(zip(descriptions, references, strict=True))
    # Identical outputs share one question. The shuffle hides each output's system and rank from voters.
    distinct_subjects = random.sample(list(set(subjects)), len(set(subjects)))

    with transaction.atomic():
        name = (name or table.name)[:200]
        rating_round = RatingRound.objects.create(
            owner=owner, name=name, campaign=create_pending_campaign("Rate descriptions", owner)
        )
        question_specs = [
            QuestionSpec(Kind.SIMILARITY, {"description": text, "reference": reference})
            for text, reference in distinct_subjects
        ]
        questions = dict(
            zip(distinct_subjects, create_questions(rating_round.campaign, question_specs), strict=True)
        )
        RatedOutput.objects.bulk_create(
            RatedOutput(
                rating_round=rating_round, task=task, system=system, rank=rank, question=questions[subject]
            )
            for task, system, rank, subject in zip(tasks, systems, ranks, subjects, strict=True)
        )
    return rating_round, table.notes
