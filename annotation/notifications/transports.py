"""One attempt to send an event, by HTTP or by e-mail."""

import base64
import hmac
import json
import smtplib
import time

import httpx
from django.conf import settings
from django.core.mail import EmailMessage
from django.urls import reverse

from annotation.notifications.models import SECRET_PREFIX, EmailSubscription, Event, Webhook

TIMEOUT_SECONDS = 10


class DeliveryError(Exception):
    """The attempt failed. The message goes into the delivery log."""


class DestinationUnreachableError(DeliveryError):
    """No response came, so other deliveries to this destination would fail too."""


def compute_signature(secret: str, message_id: str, timestamp: str, body: bytes) -> str:
    """Return the `webhook-signature` header of the Standard Webhooks specification."""
    key = base64.b64decode(secret.removeprefix(SECRET_PREFIX))
    digest = hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")
    return f"v1,{base64.b64encode(digest).decode()}"


def post_to_webhook(webhook: Webhook, event: Event) -> str:
    """POST the signed `event`, and return the result for the log. Raise DeliveryError unless it is a 2xx.

    Redirects are not followed, and the response's body is not read.
    """
    if not (webhook.url and webhook.secret):
        raise DestinationUnreachableError(
            "The webhook's URL or secret was encrypted with another secret key. Set DIFFERENTIA_SECRET_KEY "
            "to that key, or enter the URL again and replace the secret."
        )
    payload = {
        "type": event.type,
        "timestamp": event.created_at.isoformat(),
        "summary": event.summary,
        "url": event.url,
        "data": event.data,
    }
    body, message_id, timestamp = json.dumps(payload).encode(), str(event.pk), str(int(time.time()))
    headers = {
        "Content-Type": "application/json",
        "User-Agent": "Differentia",
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": compute_signature(webhook.secret, message_id, timestamp, body),
    }
    try:
        with httpx.stream(
            "POST", webhook.url, content=body, headers=headers, timeout=TIMEOUT_SECONDS
        ) as response:
            result = f"HTTP {response.status_code}"
    except (httpx.HTTPError, UnicodeError) as error:
        raise DestinationUnreachableError(f"{type(error).__name__}: {error}") from error
    if not response.is_success:
        raise DeliveryError(result)
    return result


def send_email(subscription: EmailSubscription, event: Event) -> str:
    """Send `event`, and return the result for the log. Raise DeliveryError if the server rejects it."""
    if not settings.EMAIL_ENABLED:
        raise DestinationUnreachableError(
            "DIFFERENTIA_SMTP_URL is not set for the worker of the short queue."
        )
    details = "".join(f"{name}: {value}\n" for name, value in event.data.items())
    settings_url = settings.PUBLIC_URL + reverse("notifications:email")
    message = EmailMessage(
        subject=f"Differentia: {event.summary}",
        body=f"{event.summary}.\n\n{event.url}\n\n{details}\nChange or stop these e-mails: {settings_url}\n",
        to=[subscription.address],
        headers={"Auto-Submitted": "auto-generated", "List-Unsubscribe": f"<{settings_url}>"},
    )
    try:
        message.send()
    except smtplib.SMTPRecipientsRefused as error:
        codes = ", ".join(str(code) for code, _ in error.recipients.values())
        raise DeliveryError(f"The mail server refused the address (SMTP {codes}).") from error
    except (smtplib.SMTPDataError, ValueError) as error:
        raise DeliveryError(f"{type(error).__name__}: {error}") from error
    except OSError as error:  # The base class of smtplib's and ssl's errors.
        raise DestinationUnreachableError(f"{type(error).__name__}: {error}") from error
    return "Accepted by the mail server"
