"""Sends the deliveries that are due, and schedules their retries. `annotation.jobs` runs it periodically."""

import time
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from annotation.notifications.models import Delivery, Event
from annotation.notifications.selectors import get_deliveries
from annotation.notifications.transports import (
    DeliveryError,
    DestinationUnreachableError,
    post_to_webhook,
    send_email,
)
from inference.text import replace_invalid_characters

RETRY_DELAYS = [timedelta(seconds=seconds) for seconds in (10, 60, 300, 1800, 7200, 18_000, 36_000, 36_000)]
TIME_BUDGET_SECONDS = 30
MAX_LOGGED_ATTEMPTS = 30
MAX_RESULT_LENGTH = 300
LOG_RETENTION = timedelta(days=30)


def send_due_deliveries() -> None:
    """Attempt the due deliveries, with at-least-once semantics. Calls must not overlap."""
    deadline = time.monotonic() + TIME_BUDGET_SECONDS
    due_deliveries = get_deliveries().filter(
        status=Delivery.Status.PENDING, next_attempt_at__lte=timezone.now()
    )
    due_deliveries = due_deliveries.exclude(webhook__is_active=False).order_by("next_attempt_at", "id")
    while time.monotonic() < deadline and (delivery := due_deliveries.first()):
        try:
            _record_attempt(delivery, _send_delivery(delivery), succeeded=True)
        except DestinationUnreachableError as error:
            # One timeout fails all due deliveries of the destination, so that they cannot delay others.
            for affected_delivery in due_deliveries.filter(webhook=delivery.webhook):
                _record_attempt(affected_delivery, str(error), succeeded=False)
        except DeliveryError as error:
            _record_attempt(delivery, str(error), succeeded=False)


def _send_delivery(delivery: Delivery) -> str:
    if delivery.webhook:
        return post_to_webhook(delivery.webhook, delivery.event)
    assert delivery.subscription
    return send_email(delivery.subscription, delivery.event)


def _record_attempt(delivery: Delivery, result: str, *, succeeded: bool) -> None:
    now = timezone.now()
    attempt = {"time": now.isoformat(), "result": replace_invalid_characters(result[:MAX_RESULT_LENGTH])}
    next_attempt_at = None
    if succeeded:
        status = Delivery.Status.DELIVERED
    elif delivery.failure_count < len(RETRY_DELAYS):
        status, next_attempt_at = Delivery.Status.PENDING, now + RETRY_DELAYS[delivery.failure_count]
    else:
        status = Delivery.Status.FAILED
    Delivery.objects.filter(pk=delivery.pk).update(
        status=status,
        next_attempt_at=next_attempt_at,
        failure_count=delivery.failure_count + (not succeeded),
        attempts=[*delivery.attempts, attempt][-MAX_LOGGED_ATTEMPTS:],
    )


def prune_delivery_log() -> None:
    """Delete old deliveries. An event with a key stays, so that it is not emitted again."""
    is_old = Q(created_at__lt=timezone.now() - LOG_RETENTION)
    Delivery.objects.filter(event__in=Event.objects.filter(is_old)).delete()
    Event.objects.filter(is_old, key="").delete()
