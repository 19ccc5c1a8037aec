"""Queues learning steps. A periodic task repeats any request whose message is lost."""

import logging
import time
from concurrent.futures import ThreadPoolExecutor

from celery import current_app
from django.db import transaction

from annotation.voting.models import Campaign

logger = logging.getLogger(__name__)

STEP_TASK = "labelling.step"
SEND_INTERVAL_SECONDS = 0.2  # Requests within this time share one message.

# The message is sent from this thread, so that submitting a vote does not wait for the broker.
_sender = ThreadPoolExecutor(1, thread_name_prefix="labelling")
_unsent_campaign_ids: set[int] = set()


def request_step(campaign_id: int) -> None:
    """Queue a step of the campaign's project when the transaction commits."""

    def submit_message() -> None:
        if campaign_id not in _unsent_campaign_ids:
            _unsent_campaign_ids.add(campaign_id)
            _sender.submit(_send_task, campaign_id)

    transaction.on_commit(submit_message, robust=True)


def handle_verdicts_changed(campaign: Campaign, **_: object) -> None:
    if campaign.is_adaptive:
        request_step(campaign.pk)


def _send_task(campaign_id: int) -> None:
    _unsent_campaign_ids.discard(campaign_id)
    try:
        current_app.send_task(STEP_TASK, [campaign_id], queue="short", retry=False, expires=60)
    except Exception as error:
        logger.warning("Could not queue a step for campaign %s: %s", campaign_id, error)
    time.sleep(SEND_INTERVAL_SECONDS / max(len(_unsent_campaign_ids), 1))
