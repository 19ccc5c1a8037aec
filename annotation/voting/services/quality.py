"""Pauses workers who fail a quality check. A pause stops new leases; only exclusion discounts votes."""

from collections.abc import Sequence

from annotation.voting.models import Campaign, Enrolment, Event, Skip, Vote
from annotation.voting.selectors.vote_rows import VoteRow
from inference.voting.quality_checks import (
    MIN_SKIPS_TO_PAUSE,
    SPEED_WINDOW_SIZE,
    is_failing_gold,
    is_too_fast,
)


def pause_if_low_quality(campaign: Campaign, enrolment: Enrolment, new_votes: Sequence[VoteRow]) -> None:
    """Pause the worker if `new_votes` take them past the gold-accuracy or the speed threshold."""
    has_gold_error = any(vote.correct is False for vote in new_votes)
    has_fast_vote = any(
        vote.seconds is not None and vote.seconds < campaign.min_seconds for vote in new_votes
    )
    if enrolment.status != Enrolment.Status.ACTIVE or not (has_gold_error or has_fast_vote):
        return
    votes = Vote.objects.filter_live().filter(campaign=campaign, worker=enrolment.worker_id)
    if enrolment.resumed_at:
        votes = votes.filter(cast_at__gt=enrolment.resumed_at)
    if has_gold_error:
        gold_results = list(map(bool, votes.filter(correct__isnull=False).values_list("correct", flat=True)))
        if is_failing_gold(gold_results, campaign.min_gold_accuracy):
            pause_enrolment(enrolment, f"Right on {sum(gold_results)} of {len(gold_results)} gold questions")
            return
    if has_fast_vote:
        durations = votes.order_by("-pk").values_list("seconds", flat=True)[:SPEED_WINDOW_SIZE]
        if is_too_fast([seconds for seconds in durations if seconds is not None], campaign.min_seconds):
            pause_enrolment(enrolment, f"Most recent answers took under {campaign.min_seconds:g} seconds")


def pause_if_skipping(enrolment: Enrolment) -> None:
    """Pause a crowdworker who skips most questions, which would otherwise flood the review queue."""
    if enrolment.status != Enrolment.Status.ACTIVE or enrolment.worker.is_analyst:
        return
    skip_count = Skip.objects.filter(
        worker=enrolment.worker_id,
        question__campaign=enrolment.campaign_id,
        lease__isnull=False,
        created_at__gt=enrolment.resumed_at or enrolment.joined_at,
    ).count()
    if skip_count >= MIN_SKIPS_TO_PAUSE and skip_count > enrolment.answered:
        pause_enrolment(enrolment, f"Skipped {skip_count} questions and answered {enrolment.answered}")


def pause_enrolment(enrolment: Enrolment, reason: str) -> None:
    """Pause the worker, and record `reason` for admins. The caller holds the campaign's lock."""
    enrolment.status, enrolment.reason = Enrolment.Status.PAUSED, reason
    enrolment.save(update_fields=["status", "reason"])
    Event.objects.create(
        campaign_id=enrolment.campaign_id, action="paused", worker_id=enrolment.worker_id, note=reason
    )
