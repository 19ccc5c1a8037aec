import json
from datetime import timedelta

import pytest
from django.db import connection, transaction
from django.utils import timezone

from annotation.accounts.encryption import reencrypt_fields
from annotation.jobs import registry
from annotation.jobs.services import start_job
from annotation.notifications.events import EventType
from annotation.notifications.models import Delivery, Webhook
from annotation.notifications.outbox import RETRY_DELAYS, prune_delivery_log, send_due_deliveries
from annotation.notifications.services import emit_event
from annotation.notifications.transports import compute_signature
from inference.errors import InputError
from support.forms import get_form_data
from support.processes import find_free_port


def emit_budget_spent(**options):
    emit_event(EventType.BUDGET_SPENT, path="/campaigns/1/", data={"campaign": 1}, **options)


def test_the_signature_matches_the_standard_webhooks_test_vector():
    secret, message_id = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw", "msg_p5jXN8AQM9LWM0D4loKWxJek"
    signature = compute_signature(secret, message_id, "1614265330", b'{"test": 2432232314}')
    assert signature == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_a_failed_job_is_posted_signed_and_without_its_texts(receiver, api_as, run_jobs, monkeypatch):
    def raise_private_error(run):
        raise InputError("private error")

    api = api_as("admin")
    webhook = api.post("/api/webhooks/", {"url": receiver.url}).json()
    monkeypatch.setitem(registry.JOB_KINDS, "test.fail", registry.JobKind(raise_private_error, "short"))
    job = start_job("test.fail", title="private title")
    run_jobs(check=False)
    assert send_due_deliveries in [task.function for task in registry.PERIODIC_TASKS.values()]
    send_due_deliveries()
    send_due_deliveries()

    ((headers, body),) = receiver.requests
    signature = compute_signature(
        webhook["secret"], headers["webhook-id"], headers["webhook-timestamp"], body
    )
    assert headers["webhook-signature"] == signature
    payload = json.loads(body)
    assert (payload["type"], payload["data"]) == ("job.failed", {"job": job.pk, "kind": "test.fail"})
    assert payload["url"].endswith(f"/jobs/{job.pk}/")
    assert b"private" not in body
    (delivery,) = api.get(f"/api/deliveries/?webhook={webhook['id']}&status=delivered").json()["results"]
    assert [attempt["result"] for attempt in delivery["attempts"]] == ["HTTP 204"]


@pytest.mark.parametrize("status", [307, 500])
def test_a_delivery_is_retried_with_one_id_until_it_fails_and_can_be_sent_again(receiver, api_as, status):
    Webhook.objects.create(url=receiver.url)
    receiver.status = status
    emit_budget_spent()
    for attempt_count in range(1, len(RETRY_DELAYS) + 2):
        assert Delivery.objects.get().status == "pending"
        Delivery.objects.update(next_attempt_at=timezone.now())
        send_due_deliveries()
        send_due_deliveries()
        assert len(receiver.requests) == attempt_count
    assert Delivery.objects.get().status == "failed"

    receiver.status = 200
    api_as("admin").post(f"/api/deliveries/{Delivery.objects.get().pk}/redeliver/")
    send_due_deliveries()
    assert Delivery.objects.get().status == "delivered"
    assert len({headers["webhook-id"] for headers, _ in receiver.requests}) == 1


def test_an_unreachable_webhook_does_not_block_another(receiver, db):
    unreachable = Webhook.objects.create(url=f"http://127.0.0.1:{find_free_port()}/")
    Webhook.objects.create(url=receiver.url)
    emit_budget_spent()
    emit_budget_spent()
    send_due_deliveries()
    assert len(receiver.requests) == 2
    assert list(unreachable.deliveries.values_list("status", "failure_count")) == [("pending", 1)] * 2


def test_an_event_is_sent_once_for_its_key_and_only_to_active_subscribers(receiver, db):
    Webhook.objects.create(url=receiver.url)
    Webhook.objects.create(url=receiver.url, is_active=False)
    Webhook.objects.create(url=receiver.url, event_types=["job.failed"])
    with transaction.atomic():
        emit_budget_spent(key="rolled back")
        transaction.set_rollback(True)
    emit_budget_spent(key="1")
    emit_budget_spent(key="1")
    send_due_deliveries()
    assert len(receiver.requests) == 1

    event = Delivery.objects.get().event
    event.created_at -= timedelta(days=31)
    event.save()
    prune_delivery_log()
    emit_budget_spent(key="1")
    assert not Delivery.objects.exists()


def test_an_event_cannot_carry_a_text(db):
    with pytest.raises(ValueError, match="no texts"):
        emit_event(EventType.CHECK_DONE, path="/", data={"description": "is about sports"})


@pytest.mark.parametrize(
    "url", ["127.0.0.1/hook", "file:///hook", "http://", "http://127.0.0.1:99999", "http://a b"]
)
def test_an_invalid_url_is_refused(api_as, url):
    assert list(api_as("admin").post("/api/webhooks/", {"url": url}).json()) == ["url"]


def test_an_admin_adds_edits_tests_rekeys_and_deletes_a_webhook_on_its_pages(receiver, client_as):
    client = client_as("admin")
    data = get_form_data(client.get("/webhooks/add/"), "url") | {"url": receiver.url}
    url = client.post("/webhooks/add/", data).url
    old_secret = Webhook.objects.get().secret
    assert old_secret in client.get(url).text
    client.post(url, get_form_data(client.get(url), "url") | {"url": f"{receiver.url}/edited"})
    assert Webhook.objects.values_list("url", "secret").get() == (f"{receiver.url}/edited", old_secret)
    client.post(f"{url}rotate-secret/")
    assert Webhook.objects.get().secret != old_secret
    client.post(f"{url}test/")
    send_due_deliveries()
    assert json.loads(receiver.requests[0][1])["type"] == "test"
    assert "HTTP 204" in client.get("/webhooks/").text
    client.post(f"{url}delete/")
    assert not Webhook.objects.exists()


def test_the_database_holds_neither_the_url_nor_the_secret(receiver, db):
    webhook = Webhook.objects.create(url=f"{receiver.url}/url-credential")
    emit_budget_spent()
    send_due_deliveries()
    assert len(receiver.requests) == 1
    with connection.cursor() as cursor:
        cursor.execute("SELECT to_jsonb(row)::text FROM notifications_webhook row")
        ((stored_row,),) = cursor.fetchall()
    for credential in (webhook.secret, "url-credential"):
        assert credential not in stored_row


def test_another_secret_key_sends_nothing_until_the_fields_are_reencrypted(receiver, api_as, settings):
    webhook, former_key = Webhook.objects.create(url=receiver.url), settings.SECRET_KEY
    settings.SECRET_KEY = "another key"
    api = api_as("admin")
    assert api.patch(f"/api/webhooks/{webhook.pk}/", {"is_active": True}).status_code == 200
    emit_budget_spent()
    send_due_deliveries()
    assert not receiver.requests
    assert "DIFFERENTIA_SECRET_KEY" in Delivery.objects.get().attempts[0]["result"]

    reencrypt_fields("an unrelated key")
    reencrypt_fields(former_key)
    assert Webhook.objects.values_list("url", "secret").get() == (receiver.url, webhook.secret)
