"""Forms sent twice or from a stale tab, and deleting a campaign that was created by mistake."""

from decimal import Decimal

import pytest

from annotation.pool.services.hypotheses import add_hypothesis
from annotation.pool.services.samples import add_written_samples
from annotation.voting.models import Campaign, Question
from annotation.voting.services.campaigns import get_or_create_default_campaign, update_campaign
from annotation.voting.services.invites import create_invite
from annotation.voting.services.review import review_question
from annotation.voting.services.workers import set_enrolment_status
from support.forms import get_form_data
from support.voting import make_campaign, make_questions, record_votes


@pytest.fixture
def admin(client_as):
    return client_as("admin")


def test_a_form_sent_twice_creates_one_row(admin, campaign):
    for url, fields, rows in (
        ("/campaigns/new/", {"name": "Study"}, Campaign.objects.filter(name="Study")),
        (f"/campaigns/{campaign.pk}/invites/", {"days": "3"}, campaign.invites),
        (f"/campaigns/{campaign.pk}/questions/new/", {"hypothesis": "is a", "text": "b"}, campaign.questions),
    ):
        data = get_form_data(admin.get(url), next(iter(fields))) | fields
        assert [admin.post(url, data).status_code for _ in range(2)] == [302, 302]
        assert rows.count() == 1


def test_a_stale_settings_tab_does_not_restore_an_old_budget(admin):
    campaign = make_campaign(pay_per_vote=Decimal("0.05"), budget=5)
    url = f"/campaigns/{campaign.pk}/settings/"
    data = get_form_data(admin.get(url), "budget") | {"name": "Renamed"}
    update_campaign(campaign, budget=2)
    conflict = admin.post(url, data)
    assert "Budget: was “5”, is now “2”." in conflict.text
    assert admin.post(url, get_form_data(conflict, "budget")).status_code == 302
    campaign.refresh_from_db()
    assert (campaign.name, campaign.budget, campaign.open_to_all) == ("Renamed", 2, True)


def test_a_stale_review_page_does_not_erase_another_curators_verdict(client_as, make_user, crowdworkers):
    (question,) = make_questions(make_campaign(votes_per_question=2))
    record_votes(question, crowdworkers, "yes", "no")
    curator = client_as("curator")
    data = get_form_data(curator.get("/review/"), "choice")
    review_question(question, make_user("curator"), "rule", "no")
    response = curator.post(f"/review/{question.pk}/", {**data, "action": "return"})
    assert response.status_code == 409 and "was empty, is now “No”" in response.text
    assert Question.objects.get(pk=question.pk).verdict == "no"


def test_a_stale_button_does_not_undo_a_closing_or_an_exclusion(admin, campaign, question, crowdworkers):
    record_votes(question, crowdworkers, "yes")
    enrolment = campaign.enrolments.get()
    worker_url = f"/campaigns/workers/{enrolment.pk}/"
    page = admin.get(worker_url)
    set_enrolment_status(enrolment, "excluded", None)
    update_campaign(campaign, status="closed")
    for url, control_name in ((worker_url, "reason"), (f"/campaigns/{campaign.pk}/status/", "status")):
        assert admin.post(url, get_form_data(page, control_name) | {"status": "paused"}).status_code == 409


def test_an_unknown_filter_is_refused_and_questions_are_found_by_wording(api_as, campaign, question):
    make_questions(campaign, hypothesis="is urgent")
    curator = api_as("curator")
    response = curator.get("/api/questions/?hypothesis=331")
    assert response.status_code == 400 and "hypothesis" in response.text
    assert curator.get("/api/questions/?topic=is urgent").json()["count"] == 1


def test_an_unused_campaign_is_deleted_with_its_questions_and_invites(
    admin, campaign, question, start_voting
):
    create_invite(campaign, admin.user, days=1, capacity=1, for_prolific=False)
    start_voting(campaign)
    assert "Delete the campaign" in admin.get(f"/campaigns/{campaign.pk}/settings/").text
    assert admin.post(f"/campaigns/{campaign.pk}/delete/").url == "/campaigns/"
    assert not Campaign.objects.filter(pk=campaign.pk).exists() and not Question.objects.exists()


def test_a_campaign_in_use_is_not_deleted(api_as, crowdworkers):
    admin, voted, referenced = api_as("admin"), make_campaign(), make_campaign()
    record_votes(make_questions(voted)[0], crowdworkers, "yes")
    (sample,) = add_written_samples(add_hypothesis("is about sports", None), ["A rally."], None, holds=True)
    Question.objects.filter(samples=sample).update(campaign=referenced)
    for campaign, cause in (
        (get_or_create_default_campaign(), "default"),
        (voted, "has votes"),
        (referenced, "a sample"),
    ):
        assert cause in admin.delete(f"/api/campaigns/{campaign.pk}/").json()["detail"]
    assert referenced.questions.exists()
