import re
from decimal import Decimal
from importlib import import_module

import pytest
from django.apps import apps

from annotation.files import read_table
from annotation.voting.models import Campaign, OutsideAccount, PayoutBatch
from annotation.voting.selectors import counts
from annotation.voting.services.campaigns import (
    create_campaign,
    get_or_create_default_campaign,
    update_campaign,
)
from annotation.voting.services.erasure import erase_worker
from annotation.voting.services.invites import create_invite
from annotation.voting.services.votes import record_vote
from annotation.voting.services.workers import get_or_create_external_worker, link_account
from inference.errors import InputError
from support.forms import get_form_data
from support.voting import make_campaign, make_questions

NICKEL = Decimal("0.05")


@pytest.fixture
def admin(api_as):
    return api_as("admin")


@pytest.fixture
def paid_campaign(db):
    return make_campaign(pay_per_vote=NICKEL, budget=10)


def record_earnings(campaign, worker, vote_count, participant_id="", study_id="st"):
    for question in make_questions(campaign, vote_count):
        record_vote(question, worker, "yes")
    if participant_id:
        campaign.enrolments.filter(worker=worker).update(prolific_pid=participant_id, prolific_study=study_id)


def create_batch(admin, campaign, study_id="st", **fields):
    return admin.post("/api/payout-batches/", {"campaign": campaign.pk, "prolific_study": study_id, **fields})


def download_batch(admin, batch):
    return admin.get(f"/api/payout-batches/{batch['id']}/file/").getvalue()


def post_batch_action(admin, batch, action):
    return admin.post(f"/api/payout-batches/{batch['id']}/{action}/").status_code


def test_a_second_batch_holds_only_what_was_earned_since_the_first(admin, paid_campaign, crowdworkers):
    for worker, vote_count, participant_id in zip(
        crowdworkers, (20, 20, 14), ("p1", "p2", "p3"), strict=False
    ):
        record_earnings(paid_campaign, worker, vote_count, participant_id)
    first = create_batch(admin, paid_campaign).json()
    assert create_batch(admin, paid_campaign).status_code == 400
    record_earnings(paid_campaign, crowdworkers[0], 6)
    assert [post_batch_action(admin, first, action) for action in ("mark-paid", "mark-paid", "void")] == [
        200,
        200,
        400,
    ]
    assert download_batch(admin, first) == b"p1,1.00\np2,1.00\np3,0.70\n"

    url = f"/api/campaigns/{paid_campaign.pk}/"
    assert admin.get(f"{url}export/payout/").getvalue() == b"p1,0.30\n"
    assert download_batch(admin, create_batch(admin, paid_campaign).json()) == b"p1,0.30\n"
    assert admin.get(f"{url}export/payout/").getvalue() == b""
    workers = read_table(admin.get(f"{url}export/workers/").getvalue(), "workers.csv")
    assert [Decimal(workers.get_column(name)[0]) for name in ("earned", "paid", "owed")] == [
        26 * NICKEL,
        1,
        6 * NICKEL,
    ]
    summary = admin.get(f"{url}summary/").json()
    assert [summary[name] for name in ("earned", "paid", "owed")] == ["3.0000", "2.7000", "0.3000"]
    assert admin.get("/api/enrolments/").json()["results"][0]["owed"] == "0.3000"


def test_a_voided_batch_has_no_file_and_its_amounts_are_batched_again(admin, paid_campaign, crowdworkers):
    record_earnings(paid_campaign, crowdworkers[0], 2, "p1")
    batch = create_batch(admin, paid_campaign).json()
    assert [post_batch_action(admin, batch, action) for action in ("void", "mark-paid")] == [200, 400]
    assert admin.get(f"/api/payout-batches/{batch['id']}/file/").status_code == 400
    assert create_batch(admin, paid_campaign).json()["total"] == "0.1000"


def test_each_study_and_the_people_outside_prolific_have_their_own_batch(admin, paid_campaign, crowdworkers):
    record_earnings(paid_campaign, crowdworkers[0], 1, "p1", "first")
    record_earnings(paid_campaign, crowdworkers[1], 2, "p2", "second")
    record_earnings(paid_campaign, crowdworkers[2], 3)
    first, second, outside = (
        download_batch(admin, create_batch(admin, paid_campaign, study_id).json())
        for study_id in ("first", "second", "")
    )
    assert (first, second) == (b"p1,0.05\n", b"p2,0.10\n")
    table = read_table(outside, "batch.csv")
    assert (table.get_column("worker"), table.get_column("amount")) == (
        [crowdworkers[2].username],
        ["0.1500"],
    )


def test_fractions_of_a_cent_never_take_the_payouts_past_the_budget(admin, crowdworkers):
    campaign = make_campaign(pay_per_vote=Decimal("0.045"), budget=Decimal("0.09"))
    record_earnings(campaign, crowdworkers[0], 1, "p1")
    record_earnings(campaign, crowdworkers[1], 1, "p2")
    assert download_batch(admin, create_batch(admin, campaign).json()) == b"p1,0.04\np2,0.04\n"
    update_campaign(campaign, budget=1)
    record_earnings(campaign, crowdworkers[0], 1)
    assert download_batch(admin, create_batch(admin, campaign).json()) == b"p1,0.05\n"


def test_a_batched_vote_cannot_be_undone(admin, paid_campaign, start_voting):
    make_questions(paid_campaign, 2)
    voter = start_voting(paid_campaign)
    voter.submit_answer("yes")
    create_batch(admin, paid_campaign, "")
    assert voter.post("undo", lease=voter.last_lease)["result"] == "too_late"


def test_linking_an_account_keeps_what_it_was_paid(admin, paid_campaign, crowdworkers):
    record_earnings(paid_campaign, get_or_create_external_worker("label_studio", "server/1"), 2)
    post_batch_action(admin, create_batch(admin, paid_campaign, "").json(), "mark-paid")
    record_earnings(paid_campaign, crowdworkers[0], 1)
    link_account(OutsideAccount.objects.get(), crowdworkers[0])
    assert create_batch(admin, paid_campaign, "").json()["total"] == "0.0500"


def test_a_participant_is_erased_only_after_their_batch_is_settled(admin, paid_campaign, crowdworkers):
    record_earnings(paid_campaign, crowdworkers[0], 1, "p1")
    record_earnings(paid_campaign, crowdworkers[1], 1, "p2")
    batch = create_batch(admin, paid_campaign).json()
    with pytest.raises(InputError, match="Mark it paid or void it first"):
        erase_worker(crowdworkers[0])
    assert download_batch(admin, batch) == b"p1,0.05\np2,0.05\n"
    post_batch_action(admin, batch, "mark-paid")
    erase_worker(crowdworkers[0])
    assert download_batch(admin, batch) == b"p2,0.05\n"


@pytest.mark.parametrize("participant_id", ["", "p1"])
def test_an_erased_worker_is_in_no_later_batch(admin, paid_campaign, crowdworkers, participant_id):
    record_earnings(paid_campaign, crowdworkers[0], 1, participant_id)
    erase_worker(crowdworkers[0])
    assert [create_batch(admin, paid_campaign, study_id).status_code for study_id in ("", "st")] == [400, 400]


def test_a_double_click_makes_one_batch_and_a_stale_tab_cannot_void_it(
    client_as, paid_campaign, crowdworkers
):
    record_earnings(paid_campaign, crowdworkers[0], 2, "p1")
    admin, url = client_as("admin"), f"/campaigns/{paid_campaign.pk}/payouts/"
    data = get_form_data(admin.get(url), "prolific_study")
    assert [admin.post(url, data).status_code for _ in range(2)] == [302, 302]
    batch = PayoutBatch.objects.get()
    settle_url = f"/campaigns/payouts/{batch.pk}/settle/"
    data = {"expected_state": re.findall(r'name="expected_state" value="(.*?)"', admin.get(url).text)[-1]}
    assert admin.post(settle_url, {**data, "status": "paid"}).status_code == 302
    assert admin.post(settle_url, {**data, "status": "voided"}).status_code == 409
    assert admin.get(f"/campaigns/payouts/{batch.pk}/file/").getvalue() == b"p1,0.10\n"


@pytest.mark.parametrize(("action", "expected_file"), [("mark-paid", b"p1,0.05\n"), ("void", b"p1,0.15\n")])
def test_earlier_earnings_are_owed_until_the_admin_says_whether_they_were_paid(
    admin, client_as, paid_campaign, crowdworkers, action, expected_file
):
    record_earnings(paid_campaign, crowdworkers[0], 2, "p1")
    migration = import_module("annotation.voting.migrations.0005_opening_balances").Migration
    for operation in migration.operations:
        operation.code(apps, None)
    assert not Campaign.objects.get(pk=paid_campaign.pk).open_to_all
    assert admin.get("/api/enrolments/").json()["results"][0]["owed"] == "0.1000"
    assert create_batch(admin, paid_campaign).status_code == 400
    assert "Was it paid?" in client_as(admin.user).get("/campaigns/").text

    record_earnings(paid_campaign, crowdworkers[0], 1)
    post_batch_action(admin, {"id": PayoutBatch.objects.get().pk}, action)
    assert counts.count_unconfirmed_payout_batches() == 0
    assert download_batch(admin, create_batch(admin, paid_campaign).json()) == expected_file


@pytest.mark.parametrize(("fields", "status"), [({}, 404), ({"open_to_all": True}, 200)])
def test_a_paid_campaign_made_by_the_api_is_closed_to_accounts_unless_opened(admin, fields, status):
    body = {"name": "Study", "pay_per_vote": "0.05", "budget": "1", **fields}
    campaign_id = admin.post("/api/campaigns/", body).json()["id"]
    assert admin.post(f"/api/work/{campaign_id}/next/").status_code == status


@pytest.mark.parametrize(("fields", "is_open"), [({}, False), ({"open_to_all": "always"}, True)])
def test_a_pay_entered_on_a_page_closes_the_campaign_unless_it_is_opened(client_as, fields, is_open):
    admin, requested = client_as("admin"), create_campaign("Check", None)
    for url in ("/campaigns/new/", f"/campaigns/{requested.pk}/settings/"):
        data = get_form_data(admin.get(url), "budget")
        response = admin.post(url, {**data, "name": "Study", "pay_per_vote": "0.05", "budget": "1", **fields})
        assert response.status_code == 302
    assert list(Campaign.objects.filter(name="Study").values_list("open_to_all", flat=True)) == [is_open] * 2


def test_an_account_that_joined_while_it_was_unpaid_needs_an_invite(admin, client_as, start_voting):
    campaign = get_or_create_default_campaign()
    make_questions(campaign, 5)
    voter = start_voting(campaign)
    update_campaign(campaign, pay_per_vote=NICKEL, budget=1)
    assert voter.post("next")["state"] == "invite_required"
    invite = create_invite(campaign, admin.user, days=1, capacity=1, for_prolific=False)
    client_as(voter.api.user).post(f"/join/{invite.secret}/")
    assert voter.post("next")["state"] == "voting"
