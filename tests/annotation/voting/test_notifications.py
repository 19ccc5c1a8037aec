from datetime import timedelta
from decimal import Decimal

from django.utils import timezone

from annotation.notifications.models import EmailSubscription, Event
from annotation.voting.services.campaigns import create_campaign, create_private_campaign, update_campaign
from annotation.voting.services.erasure import erase_worker
from annotation.voting.services.notifications import emit_due_events
from annotation.voting.services.votes import record_skip
from support.voting import make_campaign, make_questions, record_votes


def get_new_event_types():
    known_ids = list(Event.objects.values_list("pk", flat=True))
    emit_due_events()
    return sorted(Event.objects.exclude(pk__in=known_ids).values_list("type", flat=True))


def test_each_stage_of_a_campaign_is_announced_once(crowdworkers):
    campaign = create_campaign("Check", None, pay_per_vote=Decimal(1), budget=1, votes_per_question=1)
    first, second = make_questions(campaign, 2)
    assert get_new_event_types() == ["approval.waiting"]
    assert get_new_event_types() == []
    update_campaign(campaign, status="open")
    assert get_new_event_types() == ["work.waiting"]
    assert Event.objects.get(type="work.waiting").data == {"campaign": campaign.pk, "question_count": 2}
    record_votes(first, crowdworkers, "yes")
    assert get_new_event_types() == ["budget.spent"]
    record_skip(second, crowdworkers[1], reported=True)
    assert get_new_event_types() == ["review.waiting"]
    update_campaign(campaign, budget=5)
    record_votes(second, crowdworkers, "yes")
    assert get_new_event_types() == ["campaign.done"]
    assert get_new_event_types() == []


def test_private_adaptive_and_long_finished_campaigns_announce_no_end(crowdworkers):
    make_questions(create_private_campaign("Mine", crowdworkers[0]))
    adaptive, old = make_campaign(is_adaptive=True), make_campaign()
    for campaign in (adaptive, old):
        record_votes(make_questions(campaign)[0], crowdworkers, "yes", "yes")
    old.questions.update(updated_at=timezone.now() - timedelta(days=8))
    assert get_new_event_types() == []


def test_erasing_a_worker_deletes_their_address(crowdworkers):
    EmailSubscription.objects.create(user=crowdworkers[0], address="worker@example.org", event_types=[])
    erase_worker(crowdworkers[0])
    assert not EmailSubscription.objects.exists()
