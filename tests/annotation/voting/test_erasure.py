from django.db import connection
from django.test import Client

from annotation.pool.services.hypotheses import add_hypothesis
from annotation.voting.models import Channel, OutsideAccount
from annotation.voting.services.erasure import erase_worker
from annotation.voting.services.votes import record_skip
from annotation.voting.services.workers import (
    get_or_create_external_worker,
    link_account,
    set_enrolment_status,
)
from support.voting import make_questions, record_votes


def find_tables_containing(word):
    tables = []
    with connection.cursor() as cursor:
        for table in connection.introspection.table_names():
            cursor.execute(f'SELECT 1 FROM "{table}" row WHERE row::text ILIKE %s', [f"%{word}%"])
            tables += [table] if cursor.fetchone() else []
    return tables


def test_no_table_holds_an_erased_workers_name_and_their_votes_stay(campaign, make_user):
    worker = make_user()
    worker.username = "Pat.Quill"
    worker.save()
    voted, skipped = make_questions(campaign, 2)
    record_votes(voted, [worker], "yes")
    record_skip(skipped, worker, reported=True, note="Write to Pat Quill")
    for channel, external_id in ((Channel.FILE, "pat quill"), (Channel.LABEL_STUDIO, "7")):
        get_or_create_external_worker(channel, external_id, "quill@example.com")
        link_account(OutsideAccount.objects.get(external_id=external_id), worker)
    campaign.enrolments.update(prolific_pid="quill1", prolific_session="quill2")
    set_enrolment_status(campaign.enrolments.get(), "paused", None, "Quill asked for it")
    add_hypothesis("is about owls", worker)
    Client().post("/sign-in/", {"username": "Pat.Quill", "password": "wrong"})
    assert len(find_tables_containing("quill")) >= 7

    erase_worker(worker)
    assert find_tables_containing("quill") == []
    assert voted.votes.get().worker.username.startswith("erased-")
    assert not worker.is_active
