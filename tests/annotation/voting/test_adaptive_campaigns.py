"""Expected answers, verdict signals, private campaigns and vote limits, which labelling projects use."""

import re

import pytest

from annotation.files import read_table
from annotation.voting.services.campaigns import create_private_campaign, submit_for_approval, update_campaign
from annotation.voting.services.invites import create_invite
from annotation.voting.services.questions import set_vote_limit
from annotation.voting.services.verdicts import refresh_verdicts_in_batches
from annotation.voting.services.votes import retract_vote
from annotation.voting.signals import verdicts_changed
from inference.errors import InputError
from inference.voting.decision import Policy, collect_votes
from support.voting import make_questions, record_votes


@pytest.mark.parametrize(
    ("choices", "verdict", "decided_by"),
    [
        (["no"], "no", "vote_and_model"),
        (["yes", "yes"], "yes", "crowd"),
        (["yes", "no", "no"], "no", "crowd"),
    ],
)
def test_an_agreeing_first_vote_decides_and_a_disagreement_gets_the_full_rule(
    campaign, crowdworkers, choices, verdict, decided_by
):
    (question,) = make_questions(campaign, expected_answer="no")
    for worker, choice in zip(crowdworkers, choices, strict=False):
        assert question.status == "open"
        record_votes(question, [worker], choice)
    assert (question.verdict, question.decided_by) == (verdict, decided_by)

    outcome, ballots = collect_votes(Policy(expected_answer="no"), ["yes", "no"], choices.__getitem__)
    assert (outcome.verdict, outcome.model_assisted) == (verdict, question.model_assisted)
    assert len(ballots) == len(choices)

    campaign.questions.update(status="open", verdict="", model_assisted=False)
    refresh_verdicts_in_batches(campaign, campaign.questions.all())
    assert campaign.questions.get().decided_by == decided_by


@pytest.mark.parametrize(("second_choice", "decided_by"), [("no", "crowd"), ("yes", "")])
def test_a_second_vote_confirms_or_reopens_a_model_assisted_verdict(
    campaign, crowdworkers, second_choice, decided_by
):
    (question,) = make_questions(campaign, expected_answer="no")
    record_votes(question, crowdworkers, "no", second_choice)
    assert question.decided_by == decided_by


def test_a_question_with_an_expected_answer_is_leased_to_one_person_at_first(campaign, start_voting):
    make_questions(campaign, expected_answer="no")
    make_questions(campaign, hypothesis="is audited")
    update_campaign(campaign, votes_per_question=5)
    assert [len(start_voting(campaign).texts) for _ in range(4)] == [2, 1, 1, 0]


def test_no_response_depends_on_the_expected_answer(campaign, question, api_as, client_as):
    api = api_as("admin")
    client = client_as(api.user)

    def get_responses(expected_answer):
        campaign.questions.update(expected_answer=expected_answer)
        html = [
            client.get(url).text
            for url in (f"/review/{question.pk}/", f"/campaigns/{campaign.pk}/questions/")
        ]
        return [
            api.post(f"/api/work/{campaign.pk}/next/").content,
            api.get(f"/api/questions/{question.pk}/").content,
            api.get(f"/api/campaigns/{campaign.pk}/export/verdicts/").getvalue(),
            *(re.sub(r"[A-Za-z0-9]{64}", "CSRF", page) for page in html),
        ]

    assert get_responses("yes") == get_responses("no")


def test_the_export_names_a_model_assisted_verdict(campaign, crowdworkers, api_as):
    record_votes(make_questions(campaign, expected_answer="no")[0], crowdworkers, "no")
    export = api_as("admin").get(f"/api/campaigns/{campaign.pk}/export/verdicts/").getvalue()
    assert read_table(export, "verdicts.csv").get_column("decided_by") == ["vote_and_model"]


def test_a_signal_is_sent_when_a_verdict_is_added_or_removed(question, crowdworkers):
    calls = []

    def record_call(question_ids, **_):
        calls.append(question_ids)

    verdicts_changed.connect(record_call)
    first_vote, *_ = record_votes(question, crowdworkers, "yes")
    assert not calls
    record_votes(question, crowdworkers[1:], "yes")
    retract_vote(first_vote)
    verdicts_changed.disconnect(record_call)
    assert calls == [[question.pk]] * 2


def test_a_private_campaign_is_visible_only_to_its_owner_until_approved(make_user, api_as, start_voting):
    owner, curator = make_user("analyst"), api_as("curator")
    campaign = create_private_campaign("Mine", owner)
    make_questions(campaign, 2)
    voter = start_voting(campaign, owner)
    voter.submit_answer("yes")
    voter.submit_answer("report")
    assert campaign.questions.filter(status="decided").count() == 1
    update_campaign(campaign, status="paused")
    update_campaign(campaign, status="open")
    with pytest.raises(InputError, match="private"):
        update_campaign(campaign, open_to_all=True)
    with pytest.raises(InputError, match="private"):
        create_invite(campaign, owner, days=1, capacity=1, for_prolific=False)

    for _ in range(2):
        assert curator.post(f"/api/work/{campaign.pk}/next/").status_code == 404
        assert [curator.get(f"/api/questions/{path}").json()["count"] for path in ("", "review/")] == [0, 0]
        submit_for_approval(campaign, owner)
    update_campaign(campaign, status="open")
    assert start_voting(campaign, curator.user).texts == ["Text 1"]
    assert campaign.questions.filter(status="decided").count() == 1


def test_a_higher_vote_limit_reopens_a_verdict_that_it_makes_uncertain(question, crowdworkers):
    record_votes(question, crowdworkers, "yes", "yes")
    set_vote_limit([question.pk], 5)
    question.refresh_from_db()
    assert (question.status, question.votes_needed) == ("open", 1)
    record_votes(question, crowdworkers[2:], "no", "no", "no")
    assert question.verdict == "no"
