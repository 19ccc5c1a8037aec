import os
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from decimal import Decimal

import pytest
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from annotation.files import read_table
from annotation.jobs.execution import run_job
from annotation.jobs.models import Job
from annotation.jobs.services import cancel_job, retry_job, start_job
from annotation.pool.services.hypotheses import add_hypothesis
from annotation.pool.services.samples import add_written_samples
from annotation.voting.imports.uploads import IMPORT_JOB, delete_abandoned_uploads
from annotation.voting.models import Campaign, Vote
from annotation.voting.services.campaigns import get_or_create_default_campaign
from annotation.voting.services.erasure import erase_worker
from annotation.voting.services.workers import add_crowdworker
from inference.errors import InputError
from support.voting import import_votes, make_campaign, make_questions, record_votes


@pytest.fixture
def admin(api_as):
    return api_as("admin")


def upload_file(admin, campaign, row_type, content):
    file = SimpleUploadedFile(f"{row_type}.csv", content if isinstance(content, bytes) else content.encode())
    return admin.post(
        f"/api/campaigns/{campaign.pk}/import/", {"what": row_type, "file": file}, format="multipart"
    )


def test_imported_questions_get_their_kind_from_the_columns_and_do_not_repeat(admin, campaign, run_jobs):
    content = "Hypothesis;First;Second;Gold\nis polite;Please;Now;The first\nis polite;Go;Out;\n"
    for added_count in (2, 0):
        assert upload_file(admin, campaign, "questions", content).status_code == 202
        assert run_jobs()[0].result["added"] == added_count
    assert list(campaign.questions.order_by("pk").values_list("kind", "gold_answer")) == [
        ("pair", "first"),
        ("pair", ""),
    ]


def test_votes_are_imported_unpaid_and_an_export_adds_nothing(admin, crowdworkers, run_jobs):
    campaign = make_campaign(pay_per_vote=Decimal(1), budget=9)
    (question,) = make_questions(campaign, hypothesis="=cmd()")
    record_votes(question, [crowdworkers[0]] * 2, "yes", "no")
    upload_file(
        admin, campaign, "votes", f"question,worker,choice\n{question.pk},Ann,Yes\n{question.pk},bo,TRUE\n"
    )
    run_jobs()
    upload_file(admin, campaign, "votes", admin.get(f"/api/campaigns/{campaign.pk}/export/votes/").getvalue())
    assert run_jobs()[0].result["added"] == 0
    verdicts = admin.get(f"/api/campaigns/{campaign.pk}/export/verdicts/").getvalue()
    assert b'"\'=cmd()"' in verdicts
    assert read_table(verdicts, "verdicts.csv").get_column("verdict") == ["yes"]
    assert Campaign.objects.get(pk=campaign.pk).spent == 1


def test_a_file_in_many_chunks_is_validated_as_a_whole(admin, campaign, run_jobs, monkeypatch):
    monkeypatch.setattr("annotation.files.source.BLOCK_SIZE", 50)
    monkeypatch.setattr("annotation.db.staging.BATCH_SIZE", 3)
    upload_file(
        admin, campaign, "questions", "hypothesis,text\n" + "".join(f"is odd,{n % 4}\n" for n in range(300))
    )
    assert run_jobs()[0].result == {"rows": 300, "added": 4, "notes": []}
    ids = list(campaign.questions.order_by("pk").values_list("pk", flat=True))
    rows = [f"{pk};{name};yes;1.500\n" for name in ("bo", "ann") for pk in ids] * 40
    content = "question;worker;choice;seconds\n" + "".join(rows)

    detail = upload_file(admin, campaign, "votes", f"{content}{ids[0]};Bo;no;2,0\n").json()["detail"]
    assert detail == f"votes.csv, line 322: Bo has another vote on question {ids[0]} in this file."
    assert not run_jobs() and not Vote.objects.exists()

    upload_file(admin, campaign, "votes", f"{content}{ids[0]};cy;no;2,5\n")
    assert run_jobs()[0].result == {"rows": 321, "added": 9, "notes": []}
    first = Vote.objects.filter(question=ids[0]).order_by("pk")
    assert list(first.values_list("worker__outside_accounts__name", "seconds")) == [
        ("bo", 1500),
        ("ann", 1500),
        ("cy", 2.5),
    ]
    assert set(campaign.questions.values_list("verdict", flat=True)) == {"yes"}


def test_importing_votes_takes_as_many_queries_for_many_workers_as_for_few(db):
    def count_queries(worker_count):
        campaign = make_campaign()
        questions = make_questions(campaign, worker_count)
        names = [add_crowdworker("known").username for _ in questions]
        votes = [(question.pk, name, "yes") for question, name in zip(questions, names, strict=True)]
        with CaptureQueriesContext(connection) as captured:
            assert import_votes(campaign, votes) == worker_count
        assert [enrolment.answered for enrolment in campaign.enrolments.all()] == [1] * worker_count
        return len(captured)

    assert count_queries(2) == count_queries(20)


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("{pk},bo,maybe", "not one of the choices"),
        ("0,bo,yes", "no question 0"),
        ("{pk},ann,no", "another vote"),
    ],
)
def test_a_bad_row_is_named_and_nothing_is_imported(admin, campaign, question, run_jobs, row, cause):
    content = f"question,worker,choice\n{{pk}},ann,yes\n{row}\n".format(pk=question.pk)
    detail = upload_file(admin, campaign, "votes", content).json()["detail"]
    assert "votes.csv, line 3" in detail and cause in detail
    assert not run_jobs() and not Vote.objects.exists()


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("is short,,", "'text' is empty"),
        ("is short,Yo,maybe", "not one of"),
        ("is short,Hi,no", "another gold"),
    ],
)
def test_a_bad_question_is_named(admin, campaign, row, cause):
    detail = upload_file(
        admin, campaign, "questions", f"hypothesis,text,gold\nis short,Hi,yes\n{row}\n"
    ).json()["detail"]
    assert "line 3" in detail and cause in detail


def test_special_characters_are_stored_unchanged(admin, campaign, run_jobs):
    text = 'a\tb \\N \\. {"x"}, \U0001f600\n\\.\nend'
    upload_file(admin, campaign, "questions", 'hypothesis,text\nNULL,"{}"\n'.format(text.replace('"', '""')))
    run_jobs()
    assert campaign.questions.get().subject == {"hypothesis": "NULL", "text": text}
    choices = ['"so, so"', "NULL", "{a\\b}"]
    (question,) = make_questions(campaign, choices=choices)
    import_votes(campaign, [(question.pk, "\\N", choices[2])])
    assert (question.choices, question.votes.get().choice) == (choices, choices[2])


def test_the_page_says_which_columns_were_not_read(admin, client_as, campaign, run_jobs):
    upload_file(admin, campaign, "questions", "hypothesis,text,Gold answer,Gold label\nis short,Hi,yes,no\n")
    run_jobs()
    assert campaign.questions.get().gold_answer == "yes"
    assert "not read: &#x27;Gold label&#x27;." in client_as("admin").get(campaign.get_absolute_url()).text


def test_a_worker_is_exported_with_the_name_that_the_file_gave(admin, campaign):
    question, other = make_questions(campaign, 2)
    import_votes(campaign, [(question.pk, "Zoë", "yes"), (other.pk, "ZOË", "no"), (question.pk, "NA", "no")])
    file = admin.get(f"/api/campaigns/{campaign.pk}/export/workers/").getvalue()
    workers = read_table(file, "workers.csv")
    assert (workers.get_column("name"), workers.get_column("answered")) == (["Zoë", "NA"], ["2", "1"])


def test_reimporting_an_erased_workers_votes_adds_nothing(campaign):
    (question,) = make_questions(campaign)
    votes = [(question.pk, "Pat", "yes"), (question.pk, add_crowdworker("local").username, "no")]
    assert import_votes(campaign, votes) == 2
    for enrolment in campaign.enrolments.all():
        erase_worker(enrolment.worker)
        erase_worker(enrolment.worker)
    assert import_votes(campaign, votes) == 0
    assert all(enrolment.name.startswith("erased-") for enrolment in campaign.enrolments.all())


def test_concurrent_imports_of_one_file_add_it_once(transactional_db, admin):
    campaign = make_campaign()
    content = "hypothesis,text\n" + "".join(f"is odd,{n}\n" for n in range(3000))
    jobs = [upload_file(admin, campaign, "questions", content).json()["id"] for _ in range(2)]

    def run_in_thread(job_id):
        run_job(job_id)
        connection.close()

    with ThreadPoolExecutor(2) as executor:
        list(executor.map(run_in_thread, jobs))
    assert sorted(job.result["added"] for job in Job.objects.all()) == [0, 3000]


def test_a_job_queued_with_a_raw_upload_validates_and_imports_it(campaign, run_jobs):
    storage_name = default_storage.save("voting/waiting", ContentFile(b"hypothesis,text\nis short,Hi\n"))
    arguments = {"campaign_id": campaign.pk, "what": "questions", "stored": storage_name, "name": "old.csv"}
    start_job(IMPORT_JOB, arguments, title="Import")
    assert run_jobs()[0].result["added"] == 1
    assert not default_storage.exists(storage_name)


def test_the_rows_of_an_abandoned_import_are_deleted_after_a_week(admin, campaign, run_jobs):
    for text in ("abandoned", "cancelled today", "still queued"):
        upload_file(admin, campaign, "questions", f"hypothesis,text\nis short,{text}\n")
    old, recent, _ = jobs = list(Job.objects.order_by("pk"))
    for job in jobs:
        os.utime(default_storage.path(job.arguments["stored"]), (0, time.time() - 8 * 86400))
    cancel_job(old)
    cancel_job(recent)
    Job.objects.filter(pk=old.pk).update(finished_at=timezone.now() - timedelta(days=8))
    unrelated_name = default_storage.save("voting/ballots.pdf", ContentFile(b"Another program's"))
    os.utime(default_storage.path(unrelated_name), (0, 0))
    delete_abandoned_uploads()
    assert default_storage.exists(unrelated_name)
    retry_job(old)
    retry_job(recent)
    first, *others = run_jobs(check=False)
    assert "Upload it again" in first.error
    assert [job.result["added"] for job in others] == [1, 1]


def test_a_corrected_file_changes_gold_answers_and_adds_no_copies(admin, campaign, crowdworkers, run_jobs):
    upload_file(
        admin, campaign, "questions", "hypothesis,text,gold\nis short,A,yes\nis short,B,\nis short,C,no\n"
    )
    run_jobs()
    corrected, converted, _ = campaign.questions.order_by("pk")
    record_votes(corrected, crowdworkers, "no")
    record_votes(converted, crowdworkers, "yes")
    upload_file(
        admin, campaign, "questions", "hypothesis,text,gold\nis short,A,no\nis short,B,no\nis short,C,\n"
    )
    assert run_jobs()[0].result == {"rows": 3, "added": 0, "updated": 2, "notes": []}
    assert list(campaign.questions.values_list("gold_answer", flat=True)) == ["no"] * 3
    assert list(campaign.votes.order_by("pk").values_list("correct", flat=True)) == [True, False]


def test_gold_sent_to_the_api_reuses_the_question_with_those_texts(admin, campaign, question):
    def add_questions(*gold_answers):
        questions = [{"subject": question.subject, "gold_answer": answer} for answer in gold_answers]
        return admin.post(f"/api/campaigns/{campaign.pk}/questions/", {"questions": questions})

    for gold_answer in ("yes", "no", ""):
        assert add_questions(gold_answer).json() == {"ids": [question.pk]}
    assert "another gold answer" in add_questions("yes", "no").json()["detail"]
    assert campaign.questions.get().gold_answer == "no"


def test_a_question_whose_verdict_the_pool_needs_does_not_become_gold(admin):
    add_written_samples(add_hypothesis("is about sports", None), ["A late penalty."], None, holds=True)
    content = "hypothesis,text,gold\nis short,Hi,yes\nis about sports,A late penalty.,yes\n"
    detail = upload_file(admin, get_or_create_default_campaign(), "questions", content).json()["detail"]
    assert "line 3" in detail and "cannot become gold" in detail


@pytest.mark.parametrize("row_type", ["questions", "votes"])
def test_a_resumed_import_counts_the_rows_of_every_attempt(admin, campaign, run_jobs, monkeypatch, row_type):
    monkeypatch.setattr("annotation.db.staging.BATCH_SIZE", 2)
    rows = "".join(f"is odd,{row.pk},{row.pk},ann,yes\n" for row in make_questions(campaign, 5))
    upload_file(admin, campaign, row_type, f"hypothesis,text,question,worker,choice\n{rows}")

    def fail_after_two_batches(context, fraction, message):
        if fraction > 0.5:
            raise InputError("Interrupted.")

    with monkeypatch.context() as patch:
        patch.setattr("annotation.jobs.context.JobContext.report_progress", fail_after_two_batches)
        (job,) = run_jobs(check=False)
    assert job.checkpoint == {"added": 4}
    retry_job(job)
    assert run_jobs()[0].result["added"] == 5


def test_an_upload_takes_the_readers_options(admin, campaign, run_jobs):
    file = SimpleUploadedFile("questions.csv", "hypothesis,text\nis short,Привет\n".encode("koi8-r"))
    data = {"what": "questions", "file": file, "encoding": "koi8-r"}
    assert admin.post(f"/api/campaigns/{campaign.pk}/import/", data, format="multipart").status_code == 202
    run_jobs()
    assert campaign.questions.get().subject["text"] == "Привет"


def test_a_bad_row_after_a_cell_with_line_breaks_is_named_by_its_spreadsheet_row(admin, campaign):
    content = 'hypothesis,text,gold\nis short,"a\nb\nc",yes\nis short,Hi,maybe\n'
    assert "questions.csv, row 3" in upload_file(admin, campaign, "questions", content).json()["detail"]
