"""Several questions about one text on one screen."""

from decimal import Decimal

import pytest

from annotation.voting.services.questions import QuestionSpec, create_questions
from inference.errors import InputError
from support.voting import expire_leases, make_campaign, make_group

CENT = Decimal("0.01")
HYPOTHESES = ["is about cards", "is about fees", "is urgent"]


def make_paid_campaign(budget_in_votes, **fields):
    campaign = make_campaign(pay_per_vote=CENT, budget=budget_in_votes * CENT, **fields)
    for row_index in range(3):
        make_group(campaign, HYPOTHESES, row_index)
    return campaign


def get_choices(campaign):
    return dict(campaign.votes.filter_live().values_list("question__topic", "choice"))


def test_a_screen_stores_and_pays_one_vote_for_each_hypothesis_once(db, start_voting):
    campaign = make_paid_campaign(100)
    voter = start_voting(campaign)
    assert voter.texts == ["Row 0"] * 3 + ["Row 1"] * 3
    voter.submit_screen("yes", "no", "skip")
    repeated = voter.post("answer-screen", answers=voter.last_answers)
    assert (repeated["result"], repeated["answered"], repeated["earned"]) == ("ok", 2, "$0.02")
    assert get_choices(campaign) == {"is about cards": "yes", "is about fees": "no"}
    assert voter.texts == ["Row 1"] * 3 + ["Row 2"] * 3


def test_a_screen_has_at_most_nine_questions_about_one_text_in_a_fixed_order(campaign, start_voting):
    for index in reversed(range(11)):
        make_group(campaign, [f"is code {index:02}"], priority=index)
    create_questions(
        campaign,
        [QuestionSpec("holds", {"hypothesis": "is code 00", "text": "Another text"}, group=0, priority=5)],
    )
    topics = [question["parts"][0]["text"] for question in start_voting(campaign).screen]
    assert topics == [f"is code {index:02}" for index in range(2, 11)]


@pytest.mark.parametrize(("budget_in_votes", "limit"), [(4, None), (100, 4)])
def test_a_screen_shrinks_to_the_budget_and_to_the_persons_limit(db, start_voting, budget_in_votes, limit):
    voter = start_voting(make_paid_campaign(budget_in_votes, questions_per_person=limit))
    voter.submit_screen("no", "no", "no")
    assignment = voter.submit_screen("no")
    assert (assignment["earned"], assignment["questions"]) == ("$0.04", [])


def test_a_late_screen_is_paid_only_as_far_as_the_budget_goes(db, start_voting):
    campaign = make_paid_campaign(4)
    late_voter = start_voting(campaign)
    expire_leases()
    start_voting(campaign).submit_screen("no", "no", "no")
    expire_leases()
    assignment = late_voter.submit_screen("no", "no", "no")
    campaign.refresh_from_db()
    assert (assignment["result"], assignment["earned"], campaign.spent) == ("too_late", "$0.01", 4 * CENT)


def test_undo_takes_back_the_whole_screen_with_its_pay(db, start_voting):
    campaign = make_paid_campaign(100)
    voter = start_voting(campaign)
    voter.submit_screen("yes", "skip", "no")
    for _ in range(2):
        assignment = voter.post("undo", lease=voter.last_lease)
    assert (assignment["answered"], assignment["earned"], get_choices(campaign)) == (0, "$0.00", {})
    assert [question["parts"][0]["text"] for question in voter.screen] == HYPOTHESES
    assert voter.submit_screen("no", "no", "no")["earned"] == "$0.03"


def test_a_bad_answer_stores_nothing_of_its_screen(db, start_voting):
    campaign = make_paid_campaign(100)
    voter = start_voting(campaign)
    first, second, _ = (question["lease"] for question in voter.screen)
    for last_answer in ({"lease": second, "choice": "maybe"}, {"lease": first, "choice": "no"}):
        answers = [{"lease": first, "choice": "skip"}, last_answer]
        assert voter.api.post(f"{voter.url}answer-screen/", {"answers": answers}).status_code == 400
    assert voter.submit_screen("no", "no", "no")["answered"] == 3


def test_a_client_may_answer_a_screens_questions_one_by_one(db, start_voting):
    campaign = make_paid_campaign(100)
    voter = start_voting(campaign)
    while voter.assignment["state"] == "voting":
        voter.submit_answer("no")
    assert campaign.votes.count() == 9


def test_only_yes_or_no_questions_are_grouped(campaign):
    with pytest.raises(InputError, match="can have a group"):
        make_group(campaign, HYPOTHESES, choices=["a", "b"])
