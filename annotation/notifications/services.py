"""Emits events, queues their deliveries, and changes webhooks and subscriptions."""

import re
from collections.abc import Iterable, Mapping

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from annotation.accounts.models import Role, User
from annotation.notifications.events import MIN_ROLES, EventType
from annotation.notifications.models import Delivery, EmailSubscription, Event, Webhook, generate_secret
from inference.errors import InputError

IDENTIFIER = re.compile(r"[\w.-]{0,60}", re.ASCII)


def emit_event(
    event_type: EventType,
    *,
    path: str,
    data: Mapping[str, int | float | str | None],
    key: str = "",
    role: Role = Role.ADMIN,
    user_ids: Iterable[int | None] = (),
) -> None:
    """Queue a notification in the current transaction. A periodic task sends it.

    `path` is the page that it links to. `data` holds ids, numbers and identifiers such as "target_met".
    An event with the `key` of an earlier one of its type is dropped. Every subscribed webhook receives the
    event. E-mail goes to the subscribers who have at least `role` or are in `user_ids`.
    """
    for name, value in data.items():
        if isinstance(value, str) and not IDENTIFIER.fullmatch(value):
            raise ValueError(f"data[{name!r}] must be a number or an identifier: events carry no texts.")
    fields = {"type": event_type, "key": key, "path": path, "data": dict(data)}
    with transaction.atomic():
        if key:
            event, is_new = Event.objects.get_or_create(type=event_type, key=key, defaults=fields)
            if not is_new:
                return
        else:
            event = Event.objects.create(**fields)
        # Locked, so that deleting a destination at this moment cannot fail the caller's transaction.
        webhooks = Webhook.objects.filter(is_active=True, event_types__contains=[event_type])
        deliveries = [Delivery(event=event, webhook=row) for row in webhooks.select_for_update(no_key=True)]
        if settings.EMAIL_ENABLED:
            subscriptions = EmailSubscription.objects.select_for_update(no_key=True, of=["self"]).filter(
                Q(user__role__in=_get_eligible_roles(role)) | Q(user__in=list(user_ids)),
                user__role__in=_get_eligible_roles(MIN_ROLES[event_type]),
                user__is_active=True,
                event_types__contains=[event_type],
            )
            deliveries += [Delivery(event=event, subscription=row) for row in subscriptions.order_by("id")]
        Delivery.objects.bulk_create(deliveries)


def _get_eligible_roles(min_role: Role) -> list[str]:
    return Role.values[Role.values.index(min_role) :]


@transaction.atomic
def queue_test_event(destination: Webhook | EmailSubscription) -> Delivery:
    """Queue an event of the type `test` for `destination`. Raise InputError for an inactive webhook."""
    if isinstance(destination, Webhook):
        _require_active(destination)
    event = Event.objects.create(type=EventType.TEST, path=reverse("home"))
    return destination.deliveries.create(event=event)


def retry_delivery(delivery: Delivery) -> None:
    """Queue `delivery` for immediate sending, and reset its retry count."""
    if delivery.webhook:
        _require_active(delivery.webhook)
    delivery.status, delivery.failure_count = Delivery.Status.PENDING, 0
    delivery.next_attempt_at = timezone.now()
    delivery.save(update_fields=["status", "failure_count", "next_attempt_at"])


def _require_active(webhook: Webhook) -> None:
    if not webhook.is_active:
        raise InputError(f"{webhook} is not active. Activate it first.")


def create_webhook(**fields: object) -> Webhook:
    return Webhook.objects.create(**fields)


def update_webhook(webhook: Webhook, **fields: object) -> None:
    """Write only `fields`, and reload `webhook`."""
    # A full save would overwrite a secret that was just replaced, or that this process cannot decrypt.
    Webhook.objects.filter(pk=webhook.pk).update(**fields)
    webhook.refresh_from_db()


def delete_webhook(webhook: Webhook) -> None:
    """Delete `webhook` and its deliveries."""
    webhook.delete()


def rotate_secret(webhook: Webhook) -> None:
    webhook.secret = generate_secret()
    webhook.save(update_fields=["secret"])


def save_subscription(user: User, address: str, event_types: list[str]) -> EmailSubscription:
    """Create or replace the user's subscription. Raise InputError if no mail server is configured."""
    if not settings.EMAIL_ENABLED:
        raise InputError("This server sends no e-mail. An admin can set DIFFERENTIA_SMTP_URL.")
    fields = {"address": address, "event_types": event_types}
    return EmailSubscription.objects.update_or_create(user=user, defaults=fields)[0]


def delete_subscription(user: User) -> None:
    """Delete the user's e-mail address and its deliveries."""
    EmailSubscription.objects.filter(user=user).delete()
