import json
from contextlib import closing
from datetime import UTC, datetime
from decimal import Decimal
from itertools import cycle, product

import pytest

from annotation.db import exports
from annotation.files import iter_csv_chunks
from annotation.voting.models import Vote
from support.voting import make_campaign, make_questions

FIELDS = ["question", "external_id", "pay", "seconds", "correct", "cast_at", "retracted_at"]
TEXTS = ["".join(parts) for parts in product(["", *"=+-@' \t\r\n\u00a0\"\\,.1٣é%"], repeat=3)]


@pytest.fixture
def votes(db, make_user):
    campaign, worker = make_campaign(), make_user("crowdworker")
    (question,) = make_questions(campaign)
    times = [datetime(2025, 3, 1, 9, 5, 0, micro, UTC) for micro in (0, 1, 120_000)]
    field_values = cycle(product([None, 0.0, 4.0, 0.1 + 0.2, 1e-5, 1e15, 1e22], [None, True, False], times))
    Vote.objects.bulk_create(
        Vote(
            question=question,
            campaign=campaign,
            worker=worker,
            external_id=text,
            pay=Decimal("0.04"),
            seconds=seconds,
            correct=correct,
            cast_at=time,
            retracted_at=time if text else None,
        )
        for text, (seconds, correct, time) in zip([*TEXTS, "-1.5", "-1.5\n"], field_values, strict=False)
    )
    return Vote.objects.order_by("pk")


def test_postgresql_formats_rows_as_python_does(votes):
    csv_bytes = b"".join(exports.stream_csv(votes.reverse(), {name: name for name in FIELDS}))
    assert csv_bytes == b"".join(iter_csv_chunks(FIELDS, votes.values_list(*FIELDS)))
    lines = b"".join(exports.stream_jsonl(votes, {"text": "external_id"})).splitlines()
    assert list(map(json.loads, lines)) == [{"text": vote.external_id} for vote in votes]


@pytest.mark.django_db(transaction=True)
def test_an_interrupted_download_leaves_the_connection_usable(votes):
    with closing(exports.stream_jsonl(votes, {"text": "external_id"})) as chunks:
        line_count = next(chunks).count(b"\n")
    assert 0 < line_count <= exports.IDS_PER_CHUNK < votes.count()
