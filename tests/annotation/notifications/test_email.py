import pytest

from annotation.accounts.services import update_user
from annotation.notifications.events import EventType, get_all_event_types
from annotation.notifications.models import Delivery, EmailSubscription
from annotation.notifications.outbox import send_due_deliveries
from annotation.notifications.services import emit_event, queue_test_event, save_subscription
from differentia.settings.email import parse_smtp_url
from inference.errors import InputError
from support.forms import get_form_data


def test_an_event_reaches_its_owner_and_the_admins_who_subscribe(mail_server, make_user):
    roles = {"admin": "admin", "owner": "analyst", "bystander": "curator", "demoted": "crowdworker"}
    users = {
        name: make_user(role) for name, role in (roles | {"inactive": "admin", "muted": "admin"}).items()
    }
    for name, user in users.items():
        save_subscription(
            user, f"{name}@example.org", ["work.waiting"] if name == "muted" else get_all_event_types()
        )
    update_user(users["inactive"], role="admin", is_active=False)

    owner_ids = [users["owner"].pk, users["demoted"].pk, None]
    emit_event(EventType.JOB_FAILED, path="/jobs/7/", data={"job": 7}, user_ids=owner_ids)
    send_due_deliveries()
    assert [message["To"] for message in mail_server.messages] == ["admin@example.org", "owner@example.org"]
    message = mail_server.messages[0]
    assert (message["From"], message["Subject"]) == (
        "differentia@example.org",
        "Differentia: A job has failed",
    )
    assert "/jobs/7/" in message.get_content() and "/account/email/" in message.get_content()


def test_a_refused_address_is_retried_and_does_not_block_another(mail_server, make_user):
    refused, accepted = (
        queue_test_event(save_subscription(make_user(), f"{name}@example.org", []))
        for name in ("unknown", "known")
    )
    send_due_deliveries()
    refused.refresh_from_db()
    accepted.refresh_from_db()
    assert (refused.status, accepted.status) == ("pending", "delivered")
    assert "550" in refused.attempts[0]["result"]


def test_the_default_scheme_sends_nothing_without_encryption(mail_server, make_user, settings):
    settings.MAILERS = {"default": {"OPTIONS": parse_smtp_url(f"smtp://me:secret@{mail_server.host}")}}
    queue_test_event(save_subscription(make_user(), "known@example.org", []))
    send_due_deliveries()
    assert mail_server.messages == []
    assert "STARTTLS" in Delivery.objects.get().attempts[0]["result"]


def test_a_person_subscribes_and_unsubscribes(mail_server, client_as, api_as):
    client = client_as("crowdworker")
    api, page = api_as(client.user), client.get("/account/email/")
    assert "budget" not in page.text
    client.post("/account/email/", get_form_data(page, "address") | {"address": "me@example.org"})
    assert api.get("/api/me/email/").json() == {"address": "me@example.org", "event_types": ["work.waiting"]}
    assert api.put("/api/me/email/", {"address": "new@example.org"}).json()["event_types"] == ["work.waiting"]
    client.post("/account/email/", get_form_data(client.get("/account/email/"), "address") | {"address": ""})
    assert not EmailSubscription.objects.exists()


def test_without_a_mail_server_the_setting_is_named(client_as, api_as):
    assert "DIFFERENTIA_SMTP_URL" in client_as("admin").get("/account/email/").text
    assert "DIFFERENTIA_SMTP_URL" in api_as("admin").put("/api/me/email/", {"address": "a@example.org"}).text


def test_the_smtp_url_is_decoded_and_never_repeated_in_an_error():
    options = parse_smtp_url("smtps://me%40example.org:p%2Fss@127.0.0.1")
    assert (options["username"], options["password"], options["use_ssl"]) == ("me@example.org", "p/ss", True)
    for url in ("smtp://me:hunter2/x@127.0.0.1", "imap://me:hunter2@127.0.0.1", "hunter2"):
        with pytest.raises(InputError, match="DIFFERENTIA_SMTP_URL") as error:
            parse_smtp_url(url)
        assert "hunter2" not in str(error.value)
