from decimal import Decimal

import pytest
from django.db import IntegrityError

from annotation.voting.models import Channel, OutsideAccount, Vote
from annotation.voting.selectors.verdicts import compute_verdict_without
from annotation.voting.services.campaigns import get_or_create_default_campaign, update_campaign
from annotation.voting.services.questions import (
    QuestionSpec,
    create_questions,
    erase_question_texts,
    restore_questions,
    withdraw_questions,
)
from annotation.voting.services.votes import (
    SelfVoteError,
    UnknownChoiceError,
    record_skip,
    record_vote,
    retract_vote,
)
from annotation.voting.services.workers import (
    get_or_create_external_worker,
    link_account,
    set_enrolment_status,
)
from inference.errors import InputError
from support.voting import make_campaign, make_questions, record_votes

CENT = Decimal("0.01")


def get_state(question):
    question.refresh_from_db()
    return question.status, question.verdict, question.votes_needed


def test_two_agreeing_votes_decide_and_a_split_needs_a_third(campaign, crowdworkers):
    agreed, split = make_questions(campaign, 2)
    assert get_state(agreed) == ("open", "", 2)
    record_votes(agreed, crowdworkers, "yes", "yes")
    record_votes(split, crowdworkers, "yes", "no")
    assert get_state(agreed) == ("decided", "yes", 0)
    assert get_state(split) == ("open", "", 1)


def test_an_edit_keeps_the_old_vote_and_is_not_paid_again(crowdworkers):
    campaign = make_campaign(pay_per_vote=CENT, budget=1)
    (question,) = make_questions(campaign)
    first, _ = record_votes(question, crowdworkers, "yes", "yes")
    assert record_vote(question, crowdworkers[0], "yes") == first
    record_vote(question, crowdworkers[0], "no")
    campaign.refresh_from_db()
    assert get_state(question) == ("open", "", 1)
    assert (question.votes.count(), question.votes.filter_live().count(), campaign.spent) == (3, 2, 2 * CENT)


def test_a_surplus_vote_is_unpaid_and_counts_only_after_an_earlier_one_is_retracted(crowdworkers):
    (question,) = make_questions(make_campaign(pay_per_vote=CENT, budget=1))
    votes = record_votes(question, crowdworkers, "yes", "no", "yes", "no", "no")
    assert [(row.surplus, row.pay) for row in votes[2:4]] == [(False, CENT), (True, 0)]
    assert (question.verdict, compute_verdict_without(question, [votes[0].pk])) == ("yes", "no")
    retract_vote(votes[0])
    assert get_state(question) == ("decided", "no", 0)


def test_refuses_unknown_choices_and_votes_on_ones_own_sample(campaign, crowdworkers):
    (question,) = make_questions(campaign, author_id=crowdworkers[0].pk)
    with pytest.raises(SelfVoteError):
        record_vote(question, crowdworkers[0], "yes")
    with pytest.raises(UnknownChoiceError):
        record_vote(question, crowdworkers[1], "maybe")


def test_the_database_enforces_one_live_vote_per_worker(question, crowdworkers):
    record_votes(question, crowdworkers, "yes")
    with pytest.raises(IntegrityError):
        Vote.objects.create(
            question=question, campaign=question.campaign, worker=crowdworkers[0], choice="no"
        )


def test_ordered_choices_take_the_median_and_a_tie_goes_to_a_curator(crowdworkers):
    subject = {"description": "is about food", "reference": "is about cooking"}
    (rating,) = create_questions(make_campaign(), [QuestionSpec("similarity", subject)])
    record_votes(rating, crowdworkers, "D", "A", "B")
    (tied,) = make_questions(make_campaign(votes_per_question=2))
    record_votes(tied, crowdworkers, "yes", "no")
    assert (rating.verdict, tied.status, tied.flag) == ("B", "review", "disputed")


def test_agreement_campaigns_never_close_early(crowdworkers):
    (question,) = make_questions(make_campaign(rule="full"))
    record_votes(question, crowdworkers, "yes", "yes")
    assert get_state(question) == ("open", "", 1)


def test_a_new_vote_limit_applies_only_to_undecided_questions(campaign, crowdworkers):
    decided, started, unstarted = make_questions(campaign, 3)
    record_votes(decided, crowdworkers, "no", "no")
    record_votes(started, crowdworkers, "yes")
    update_campaign(campaign, votes_per_question=5)
    assert [get_state(row) for row in (decided, started, unstarted)] == [
        ("decided", "no", 0),
        ("open", "", 2),
        ("open", "", 3),
    ]
    update_campaign(campaign, votes_per_question=1)
    assert get_state(started) == ("decided", "yes", 0)


def test_the_environment_sets_the_default_campaigns_votes(db, monkeypatch):
    assert get_or_create_default_campaign().votes_per_question == 3
    monkeypatch.setenv("DIFFERENTIA_VOTES_PER_QUESTION", "1")
    assert get_or_create_default_campaign().votes_per_question == 1
    monkeypatch.setenv("DIFFERENTIA_VOTES_PER_QUESTION", "many")
    with pytest.raises(InputError, match="DIFFERENTIA_VOTES_PER_QUESTION is invalid"):
        get_or_create_default_campaign()


def test_exclusion_reopens_verdicts_and_keeps_pay(crowdworkers):
    campaign = make_campaign(pay_per_vote=CENT, budget=1)
    (question,) = make_questions(campaign)
    record_votes(question, crowdworkers, "yes", "yes")
    enrolment = crowdworkers[0].enrolments.get()
    set_enrolment_status(enrolment, "excluded", None, "Spam")
    assert (get_state(question), enrolment.earned) == (("open", "", 1), CENT)
    set_enrolment_status(enrolment, "active", None)
    assert get_state(question) == ("decided", "yes", 0)


def test_withdrawn_questions_can_be_restored_unless_erased(campaign, crowdworkers):
    withdrawn, erased = make_questions(campaign, 2)
    record_votes(erased, crowdworkers, "yes")
    record_skip(erased, crowdworkers[1], reported=True, note="It says Text 1")
    withdraw_questions([withdrawn.pk])
    erase_question_texts([erased.pk])
    assert get_state(withdrawn)[0] == "withdrawn"
    restore_questions([withdrawn.pk, erased.pk])
    assert (get_state(withdrawn)[0], get_state(erased)[0]) == ("open", "withdrawn")
    assert (erased.subject, erased.topic, erased.skips.get().note, erased.votes.count()) == ({}, "", "", 1)


def test_a_linked_account_counts_once(campaign, crowdworkers):
    shared_question, external_question = make_questions(campaign, 2)
    external_worker = get_or_create_external_worker(Channel.LABEL_STUDIO, "7", "pat@example.com")
    record_votes(shared_question, [crowdworkers[0], external_worker], "yes", "yes")
    record_votes(external_question, [external_worker], "no")
    link_account(OutsideAccount.objects.get(), crowdworkers[0])
    assert get_state(shared_question) == ("open", "", 1)
    assert (
        external_question.votes.get().worker
        == get_or_create_external_worker(Channel.LABEL_STUDIO, "7")
        == crowdworkers[0]
    )
    assert campaign.enrolments.get().answered == 2
