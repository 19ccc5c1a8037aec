import random
import re
from decimal import Decimal

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from annotation.voting import api_urls, urls
from annotation.voting.forms import CampaignForm
from annotation.voting.jobs import fit_worker_models, refresh_summaries
from annotation.voting.models import Campaign, Summary
from annotation.voting.selectors.agreement import compute_agreement
from annotation.voting.selectors.summaries import get_summary
from annotation.voting.services.campaigns import (
    create_campaign,
    get_or_create_default_campaign,
    update_campaign,
)
from annotation.voting.services.questions import erase_question_texts
from annotation.voting.services.votes import record_skip, record_vote
from support.voting import import_votes, make_campaign, make_questions, record_votes


@pytest.fixture
def admin(api_as):
    return api_as("admin")


def test_an_admin_creates_a_campaign_on_its_page_and_a_paid_one_needs_a_budget(client_as):
    admin = client_as("admin")
    defaults = {field.name: field.value() for field in CampaignForm() if field.value() is not None}
    fields = {**defaults, "name": "Study", "channel": "page", "pay_per_vote": "0.04"}
    assert "needs a budget" in admin.post("/campaigns/new/", fields).text
    admin.post("/campaigns/new/", {**fields, "budget": "10"})
    campaign = Campaign.objects.get(name="Study", status="open")
    admin.post(f"/campaigns/{campaign.pk}/settings/", {**fields, "budget": "20"})
    assert campaign.events.latest("pk").note == "budget = 20"


def test_a_requested_campaign_is_hidden_until_approved(admin, api_as):
    voter = api_as("crowdworker")
    campaign = create_campaign("Check", voter.user)
    assert voter.post(f"/api/work/{campaign.pk}/next/").status_code == 404
    admin.patch(f"/api/campaigns/{campaign.pk}/", {"status": "open"})
    assert voter.post(f"/api/work/{campaign.pk}/next/").status_code == 200
    assert admin.get(f"/api/campaigns/{campaign.pk}/events/").json()["results"][0]["action"] == "approved"


@pytest.mark.parametrize(
    "change",
    [
        {"budget": "0.5"},
        {"currency": "GBP"},
        {"votes_per_question": 0},
        {"status": "pending"},
        {"confidence": "NaN"},
    ],
)
def test_invalid_settings_and_changes_to_committed_pay_are_refused(admin, crowdworkers, change):
    campaign = make_campaign(pay_per_vote=Decimal(1), budget=5)
    record_votes(make_questions(campaign)[0], crowdworkers, "yes")
    assert admin.patch(f"/api/campaigns/{campaign.pk}/", change).status_code == 400


def test_questions_are_added_atomically(admin, campaign):
    valid_question = {"subject": {"hypothesis": "is short", "text": "Hi"}}
    url = f"/api/campaigns/{campaign.pk}/questions/"
    assert (
        admin.post(
            url, {"questions": [valid_question, {**valid_question, "gold_answer": "maybe"}]}
        ).status_code
        == 400
    )
    assert admin.post(url, {"questions": [valid_question]}).json() == {"ids": [campaign.questions.get().pk]}


def test_a_curator_rules_returns_and_discards_with_an_audit_trail(api_as, crowdworkers):
    (question,) = make_questions(make_campaign(votes_per_question=2))
    record_votes(question, crowdworkers, "yes", "no")
    curator = api_as("curator")
    assert [row["id"] for row in curator.get("/api/questions/review/").json()["results"]] == [question.pk]

    def post_review(**body):
        body = curator.post(f"/api/questions/{question.pk}/settle/", body).json()
        return body["status"], body["verdict"], body["flag"]

    assert post_review(choice="no") == ("decided", "no", "")
    assert post_review(action="discard") == ("withdrawn", "", "")
    assert post_review(action="return") == ("open", "", "")
    assert [(event.actor, event.action) for event in question.events.order_by("pk")] == [
        (curator.user, action) for action in ("ruled on", "discarded", "returned")
    ]


def test_the_api_returns_the_votes_needed_as_votes_wanted(api_as):
    (question,) = make_questions(make_campaign(votes_per_question=3))
    body = api_as("curator").get(f"/api/questions/{question.pk}/").json()
    assert body["votes_wanted"] == question.votes_needed == 2
    assert "votes_needed" not in body


def test_close_calls_are_listed_until_a_curator_rules(question, crowdworkers, client_as):
    record_votes(question, crowdworkers, "yes", "no", "yes")
    curator = client_as("curator")
    assert "2 yes, 1 no" in curator.get("/review/?flag=close").text
    curator.post(f"/review/{question.pk}/", {"choice": "no"})
    assert curator.get("/api/questions/close-calls/").json()["count"] == 0


def test_curators_see_no_texts_of_a_campaign_that_was_never_approved(client_as):
    campaign = create_campaign("Check", None, pay_per_vote=Decimal(1))
    (question,) = make_questions(campaign)
    curator = client_as("curator")
    update_campaign(campaign, status="closed")
    assert curator.get(f"/review/{question.pk}/").status_code == 404
    assert curator.get("/api/questions/").json()["count"] == 0
    update_campaign(campaign, status="open", budget=Decimal(5))
    assert curator.get(f"/review/{question.pk}/").status_code == 200


def test_an_often_skipped_question_waits_for_a_curator(question, crowdworkers, client_as):
    for worker in crowdworkers[:3]:
        record_skip(question, worker)
    curator = client_as("curator")
    assert "Text 0" in curator.get("/review/?flag=skipped").text
    curator.post(f"/review/{question.pk}/", {"action": "return"})
    question.refresh_from_db()
    assert (question.status, question.flag) == ("open", "")


def test_the_summary_gives_cost_accuracy_speed_and_hourly_pay(admin, crowdworkers):
    campaign = make_campaign(pay_per_vote=Decimal("0.05"), budget=9, gold_share=0)
    questions = make_questions(campaign, 11)
    gold_questions = make_questions(campaign, 2, gold_answer="no")
    for question, choice in ((questions[0], "yes"), (gold_questions[0], "no"), (gold_questions[1], "yes")):
        record_vote(question, crowdworkers[0], choice, seconds=10)
    record_vote(questions[0], crowdworkers[1], "yes")
    statistics = admin.get(f"/api/campaigns/{campaign.pk}/summary/").json()
    assert (statistics["decided"], statistics["votes_expected"], statistics["votes_at_most"]) == (1, 24, 30)
    assert statistics["workers"][str(crowdworkers[0].pk)] == {
        "gold_seen": 2,
        "gold_accuracy": 0.5,
        "agreement": 1,
        "median_seconds": 10,
        "hourly_pay": 18,
    }


def simulate_votes(campaign, accuracies, question_count, hypothesis="is about sports"):
    """Each question gets three random workers. Under the majority rule, two that agree are enough."""
    rng, votes = random.Random(0), []
    for question in make_questions(campaign, question_count, hypothesis):
        is_true = rng.random() < 0.5
        workers = rng.sample(range(len(accuracies)), 3)
        choices = ["yes" if is_true == (rng.random() < accuracies[worker]) else "no" for worker in workers]
        if campaign.rule == "majority" and choices[0] == choices[1]:
            choices.pop()
        votes += [
            (question.pk, f"w{worker}", choice) for worker, choice in zip(workers, choices, strict=False)
        ]
    import_votes(campaign, votes)


def test_alpha_is_not_biased_by_the_early_close_and_exposes_an_ambiguous_hypothesis(campaign):
    simulate_votes(campaign, [0.85] * 4, 1500)
    # For two independent workers with accuracy p, alpha is (2p - 1)².
    assert compute_agreement(campaign.questions.all())[0][0].alpha == pytest.approx(0.49, abs=0.05)
    simulate_votes(campaign, [0.5] * 4, 40, "is interesting")
    assert get_summary(campaign).statistics["agreement_by_topic"][0]["topic"] == "is interesting"


def test_the_weighted_rule_pauses_a_random_voter_and_decides_open_questions_on_closing(db):
    campaign = make_campaign(rule="weighted", votes_per_question=12)
    simulate_votes(campaign, [0.95, 0.95, 0.95, 0.5], 300)
    decided = campaign.questions.filter(status="decided")
    initial = decided.count()
    fit_worker_models()
    assert initial + 80 < decided.count() < 300
    assert [row.name for row in campaign.enrolments.filter(status="paused")] == ["w3"]
    update_campaign(campaign, status="closed")
    assert decided.count() == 300


def test_a_large_campaigns_summary_is_cached_refreshed_and_erased_with_its_texts(
    campaign, crowdworkers, monkeypatch
):
    monkeypatch.setattr("annotation.voting.selectors.summaries.MAX_LIVE_ROW_COUNT", 0)
    monkeypatch.setattr("annotation.voting.services.summaries.MAX_CPU_FRACTION", 1e9)
    (question,) = make_questions(campaign)
    refresh_summaries()
    record_votes(question, crowdworkers, "yes")
    assert get_summary(campaign).statistics["votes"] == 0
    refresh_summaries()
    assert get_summary(campaign).statistics["votes"] == 1
    erase_question_texts([question.pk])
    assert not Summary.objects.exists()


def test_get_requests_write_nothing(campaign, question, crowdworkers, client_as):
    record_votes(question, crowdworkers, "yes")
    admin, base_url = client_as("admin"), campaign.get_absolute_url()
    page_urls = ["/campaigns/", "/vote/", f"/vote/{campaign.pk}/", base_url, f"{base_url}workers/"]
    for url in (*page_urls, "/api/work/", "/api/campaigns/", f"/api{base_url}summary/"):
        with CaptureQueriesContext(connection) as queries:
            assert admin.get(url, follow=True).status_code == 200
        assert not [query for query in queries if re.search(r"\b(INSERT|UPDATE|DELETE)\b", query["sql"])], url


def test_pages_escape_texts_and_make_a_fixed_number_of_queries(campaign, client_as, make_user):
    get_or_create_default_campaign()  # With only one campaign, /vote/ redirects to it.
    admin, campaign_url = client_as("admin"), f"/campaigns/{campaign.pk}"
    update_campaign(
        campaign, name="<script>", completion_code="C", pay_per_vote=Decimal(1), budget=99, open_to_all=True
    )

    def add_rows():
        workers = [make_user() for _ in range(3)]
        for question in make_questions(campaign, 3, hypothesis="<script>"):
            record_votes(question, workers, "yes", "no")
            record_skip(question, workers[2], reported=True, note="<script>")
        admin.post(f"{campaign_url}/invites/", {"days": 1, "capacity": 5})

    def count_queries(url):
        with CaptureQueriesContext(connection) as queries:
            page = admin.get(url)
        assert page.status_code == 200 and "<script>" not in page.text, url
        return len(queries)

    add_rows()
    tabs = [
        f"{campaign_url}/{tab}"
        for tab in (
            "",
            "questions/",
            "questions/new/",
            "workers/",
            "workers/?q=crowdworker",
            "invites/",
            "payouts/",
            "history/",
            "settings/",
        )
    ]
    details = [
        f"/review/{campaign.questions.first().pk}/",
        f"/campaigns/workers/{campaign.enrolments.first().pk}/",
    ]
    pages = ["/campaigns/", "/vote/", "/review/", "/api/enrolments/", *tabs, *details]
    initial = {url: count_queries(url) for url in pages}
    add_rows()
    assert {url: count_queries(url) for url in pages} == initial


ROLES = ["crowdworker", "analyst", "curator", "admin"]


@pytest.mark.parametrize("role", ROLES)
def test_every_endpoint_against_every_role(role, api_as, client_as):
    min_roles = {"vote": "crowdworker", "work": "crowdworker", "review": "curator", "questions": "curator"}
    api = api_as(role)
    pages = client_as(api.user)
    for prefix, client, patterns in (("/", pages, urls.urlpatterns), ("/api/", api, api_urls.urlpatterns)):
        for pattern in patterns:
            path = re.sub(r"\(\?P<.*?\)|<.*?>", "999999", str(pattern.pattern)).strip("^$")
            if path.startswith("join/"):
                continue
            is_allowed = ROLES.index(role) >= ROLES.index(min_roles.get(path.split("/")[0], "admin"))
            for method in list(getattr(pattern.callback, "actions", ("get", "post"))):
                status = client.generic(method.upper(), prefix + path).status_code
                assert (status != 403) == is_allowed and status < 500, (method, path, status)
