"""The page that sends samples to a campaign, and adds its verdicts to the pool."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.pool.forms import SendForm
from annotation.pool.selectors.campaigns import (
    count_topics,
    get_campaign_questions,
    get_campaign_samples,
    get_open_campaigns,
    match_topics,
)
from annotation.pool.selectors.search import search_hypotheses
from annotation.pool.services import bulk, verdicts
from annotation.ui.forms import attach_form_errors, build_form
from annotation.voting.models import Campaign
from inference.errors import InputError

MAX_LISTED_TOPICS = 20


@require_role(Role.ADMIN)
def show_campaign(request: Request, pk: int) -> HttpResponse:
    campaign = get_object_or_404(Campaign, pk=pk)
    accepts_samples = get_open_campaigns().filter(pk=pk).exists()
    form = build_form(request, SendForm)
    if accepts_samples and form.is_valid():
        with attach_form_errors(form):
            if not (hypotheses := search_hypotheses(status="voting", **form.cleaned_data)).exists():
                raise InputError("No hypothesis with samples in voting matches.")
            result = bulk.apply_action(bulk.Action.SEND, hypotheses, request.user, campaign=campaign)
            messages.success(request, str(result))
            return redirect("pool:campaign", pk)
    question_counts = count_topics(get_campaign_questions(campaign))
    hypothesis_ids = match_topics(question_counts)
    topics = [
        {"text": topic, "question_count": count, "hypothesis_id": hypothesis_ids[topic]}
        for topic, count in question_counts.items()
    ]
    context = {
        "campaign": campaign,
        "form": form if accepts_samples else None,
        "topics": topics[:MAX_LISTED_TOPICS],
        "hidden_topic_count": len(topics[MAX_LISTED_TOPICS:]),
        "has_match": any(hypothesis_ids.values()),
        "sample_count": get_campaign_samples(campaign).count(),
    }
    return render(request, "pool/campaign.html", context)


@require_role(Role.ADMIN)
@require_POST
def update_verdicts(request: Request, pk: int) -> HttpResponse:
    campaign = get_object_or_404(Campaign, pk=pk)
    if "remove" in request.POST:
        message = (
            f"Samples removed from the pool: {verdicts.remove_campaign_verdicts(campaign, request.user):,}."
        )
    else:
        message = f"Samples added to the pool: {verdicts.add_campaign_verdicts(campaign, request.user):,}."
    messages.success(request, message)
    return redirect("pool:campaign", pk)
