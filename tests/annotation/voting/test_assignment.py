import random
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import pytest
from django.db import connection
from django.db.models import Count

from annotation.voting.models import Vote
from annotation.voting.selectors.questions import get_answerable_questions
from annotation.voting.services import assignment
from annotation.voting.services.campaigns import update_campaign
from annotation.voting.services.votes import record_skip, record_vote
from annotation.voting.services.workers import set_enrolment_status
from support.voting import expire_leases, make_campaign, make_questions

CENT = Decimal("0.01")


def test_the_next_question_is_prefetched_in_priority_order(campaign, start_voting):
    make_questions(campaign, 3)
    make_questions(campaign, 1, hypothesis="is urgent", priority=1)
    voter = start_voting(campaign)
    assert voter.assignment["questions"][0]["parts"][0]["text"] == "is urgent"
    assert voter.submit_answer("yes")["answered"] == 1
    assert voter.texts == ["Text 0", "Text 1"]


def test_a_question_is_leased_to_no_more_people_than_could_be_needed(campaign, question, start_voting):
    first, second, third = start_voting(campaign), start_voting(campaign), start_voting(campaign)
    assert third.assignment["state"] == "waiting"
    first.submit_answer("yes")
    assert third.post("next")["state"] == "waiting"
    second.submit_answer("no")
    third.post("next")
    third.submit_answer("no")
    question.refresh_from_db()
    assert (question.verdict, first.post("next")["state"]) == ("no", "waiting")


def test_an_author_is_not_assigned_their_own_question(campaign, start_voting, crowdworkers):
    make_questions(campaign, author_id=crowdworkers[0].pk)
    assert start_voting(campaign, crowdworkers[0]).texts == []


def test_a_repeated_answer_counts_once_even_after_an_undo(campaign, question, start_voting):
    voter = start_voting(campaign)
    voter.submit_answer("yes")
    assert voter.post("answer", lease=voter.last_lease, choice="no")["result"] == "ok"
    assert [vote.choice for vote in question.votes.all()] == ["yes"]
    for _ in range(2):
        assert voter.post("undo", lease=voter.last_lease)["result"] == "ok"
    voter.post("answer", lease=voter.last_lease, choice="yes")
    assert (question.votes.filter_live().count(), voter.texts) == (0, ["Text 0"])


def test_another_workers_lease_cannot_be_answered_or_undone(campaign, question, start_voting):
    owner, other = start_voting(campaign), start_voting(campaign)
    assert other.post("answer", lease=owner.lease, choice="yes")["result"] == "too_late"
    owner.submit_answer("yes")
    assert other.post("undo", lease=owner.last_lease)["result"] == "too_late"
    assert question.votes.filter_live().get().worker == owner.api.user


def test_undo_returns_the_question_and_its_pay_to_a_lease(db, start_voting):
    campaign = make_campaign(pay_per_vote=CENT, budget=1)
    make_questions(campaign, 4)
    voter = start_voting(campaign)
    assert voter.submit_answer("yes")["earned"] == "$0.01"
    assert voter.post("undo", lease=voter.last_lease)["earned"] == "$0.00"
    assert voter.texts[0] == "Text 0"
    assert voter.submit_answer("no")["earned"] == "$0.01"
    earlier_lease = voter.last_lease
    voter.submit_answer("skip")
    assert voter.post("undo", lease=earlier_lease)["result"] == "too_late"
    voter.post("undo", lease=voter.last_lease)
    assert voter.texts[0] == "Text 1"


def test_an_answer_under_an_expired_lease_counts_only_if_its_slot_is_free(db, start_voting):
    campaign = make_campaign(votes_per_question=1)
    make_questions(campaign, 1)
    late_voter = start_voting(campaign)
    expire_leases()
    other_voter = start_voting(campaign)
    assert late_voter.submit_answer("yes")["result"] == "too_late"
    expire_leases()
    assert other_voter.submit_answer("no")["result"] == "ok"
    assert Vote.objects.get().choice == "no"


def test_a_report_stays_when_it_is_too_late_to_undo_it(db, start_voting):
    campaign = make_campaign(votes_per_question=1)
    (question,) = make_questions(campaign)
    reporter = start_voting(campaign)
    reporter.submit_answer("report", note="Broken")
    start_voting(campaign)
    assert reporter.post("undo", lease=reporter.last_lease)["result"] == "too_late"
    assert question.skips.get().note == "Broken"


def test_leaving_releases_the_leases_immediately(db, start_voting):
    campaign = make_campaign(votes_per_question=1)
    make_questions(campaign)
    first = start_voting(campaign)
    first.api.post(f"{first.url}leave/")
    assert start_voting(campaign).texts == ["Text 0"]


def test_leases_reserve_the_budget_and_are_paid_after_closing_or_exclusion(db, start_voting):
    campaign = make_campaign(pay_per_vote=CENT, budget=3 * CENT)
    make_questions(campaign, 10)
    first, second, third = start_voting(campaign), start_voting(campaign), start_voting(campaign)
    assert (len(first.texts), len(second.texts), third.assignment["state"]) == (2, 1, "closed")
    update_campaign(campaign, pay_per_vote=Decimal(0), status="closed")
    set_enrolment_status(second.api.user.enrolments.get(), "excluded", None)
    assert first.submit_answer("yes")["earned"] == second.submit_answer("yes")["earned"] == "$0.01"


def test_a_worker_gets_at_most_questions_per_person(db, start_voting):
    campaign = make_campaign(questions_per_person=1)
    make_questions(campaign, 5)
    voter = start_voting(campaign)
    assert len(voter.texts) == 1
    assert voter.submit_answer("yes")["state"] == "finished"


def test_gold_looks_like_any_question_and_pauses_those_who_fail_it(db, start_voting):
    campaign = make_campaign(gold_share=0.5)
    make_questions(campaign, 60)
    make_questions(campaign, 30, gold_answer="yes")
    voter = start_voting(campaign)
    while voter.assignment["state"] == "voting":
        assert set(voter.assignment["questions"][0]) == {
            "lease",
            "screen",
            "prompt",
            "guide",
            "parts",
            "options",
        }
        voter.submit_answer("no")
    assert voter.assignment["state"] == "paused"
    assert campaign.enrolments.get().reason == "Right on 0 of 3 gold questions"


@pytest.mark.parametrize(("choice", "answer_count"), [("yes", 7), ("skip", 25)])
def test_fast_answers_or_many_skips_pause_a_worker_until_an_admin_resumes_them(
    db, start_voting, choice, answer_count
):
    campaign = make_campaign(min_seconds=60)
    make_questions(campaign, 30)
    voter = start_voting(campaign)
    states = [voter.submit_answer(choice)["state"] for _ in range(answer_count)]
    assert states[-2:] == ["voting", "paused"]
    set_enrolment_status(campaign.enrolments.get(), "active", None)
    voter.post("next")
    assert voter.submit_answer(choice)["state"] == "voting"


def test_one_report_flags_a_question_and_two_hold_it_for_review(campaign, question, start_voting):
    for status in ("open", "review"):
        start_voting(campaign).submit_answer("report", note="Broken")
        question.refresh_from_db()
        assert (question.flag, question.status) == ("reported", status)


@pytest.mark.parametrize(
    "fields", [{"status": "paused"}, {"open_to_all": False}, {"channel": "label_studio"}]
)
def test_a_campaign_that_is_not_open_to_someone_is_not_found(campaign, api_as, fields):
    update_campaign(campaign, **fields)
    api = api_as("crowdworker")
    hidden, missing = (api.post(f"/api/work/{pk}/next/") for pk in (campaign.pk, 999_999))
    assert (hidden.status_code, hidden.json()) == (404, missing.json())


def test_bad_answers_are_refused_and_keep_the_lease(campaign, question, start_voting):
    voter = start_voting(campaign)
    for body in ({"choice": "maybe"}, {"choice": "yes", "lease": "x"}, {"choice": "report", "note": "\x00"}):
        assert voter.api.post(f"{voter.url}answer/", {"lease": voter.lease, **body}).status_code == 400
    assert voter.submit_answer("yes")["answered"] == 1


def test_an_answer_takes_few_queries(campaign, start_voting, django_assert_max_num_queries):
    make_questions(campaign, 5)
    update_campaign(campaign, gold_share=0)
    voter = start_voting(campaign)
    with django_assert_max_num_queries(13):
        voter.submit_answer("yes")


def test_concurrent_retried_votes_exceed_neither_the_vote_limit_nor_the_budget(transactional_db, make_user):
    campaign = make_campaign(pay_per_vote=CENT, budget=60 * CENT)
    make_questions(campaign, 40)

    def run_worker(worker):
        result = assignment.request_assignment(campaign.pk, worker)
        while result.leases:
            lease = result.leases[0].pk
            for _ in range(2):
                result = assignment.submit_answers(campaign.pk, worker, {lease: "yes"})
        connection.close()

    with ThreadPoolExecutor(4) as executor:
        list(executor.map(run_worker, [make_user() for _ in range(8)]))
    campaign.refresh_from_db()
    assert (campaign.spent, campaign.votes.count()) == (60 * CENT, 60)
    assert not campaign.questions.annotate(vote_count=Count("votes")).filter(vote_count__gt=2).exists()


def test_an_excluded_worker_is_told_so_and_their_leases_block_no_question(db, start_voting):
    campaign = make_campaign(votes_per_question=1)
    make_questions(campaign, 3)
    excluded_voter = start_voting(campaign)
    excluded_voter.submit_answer("yes")
    set_enrolment_status(campaign.enrolments.get(), "excluded", None)
    assert excluded_voter.post("next")["state"] == "excluded"
    other = start_voting(campaign)
    assert [other.submit_answer("no")["answered"] for _ in range(3)] == [1, 2, 3]
    assert set(campaign.questions.values_list("verdict", flat=True)) == {"no"}


@pytest.mark.parametrize("seed", range(3))
def test_a_new_worker_who_is_always_wrong_is_paused_within_13_answers(db, start_voting, monkeypatch, seed):
    monkeypatch.setattr("annotation.voting.services.leases._RANDOM", random.Random(seed))
    campaign = make_campaign()
    make_questions(campaign, 24)
    make_questions(campaign, 6, gold_answer="yes")
    voter = start_voting(campaign)
    while voter.assignment["state"] == "voting":
        voter.submit_answer("no")
    assert voter.assignment["state"] == "paused" and voter.assignment["answered"] <= 13


def test_gold_returns_to_its_share_after_the_first_15_screens(db, start_voting):
    campaign = make_campaign(gold_share=1e-9)
    make_questions(campaign, 30)
    make_questions(campaign, 30, gold_answer="yes")
    voter = start_voting(campaign)
    for _ in range(25):
        voter.submit_answer("yes")
    gold_results = list(campaign.votes.order_by("pk").values_list("correct", flat=True))
    assert (gold_results[:15].count(True), gold_results[15:].count(True)) == (5, 0)


def test_answerable_questions_exclude_those_that_the_worker_cannot_be_assigned(campaign, crowdworkers):
    worker = crowdworkers[0]
    (voted,), (skipped,), (unanswered,) = (make_questions(campaign) for _ in range(3))
    make_questions(campaign, author_id=worker.pk)
    make_questions(campaign, gold_answer="yes")
    make_questions(make_campaign(open_to_all=False))
    make_questions(make_campaign(channel="label_studio"))
    make_questions(make_campaign(pay_per_vote=CENT, budget=0))
    record_vote(voted, worker, "yes")
    record_skip(skipped, worker)
    assert list(get_answerable_questions(worker)) == [unanswered]
    update_campaign(campaign, questions_per_person=1)
    assert not get_answerable_questions(worker)
    update_campaign(campaign, questions_per_person=None)
    set_enrolment_status(campaign.enrolments.get(), "paused", None)
    assert not get_answerable_questions(worker)
