from django.contrib import messages
from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.ui.conflicts import check_state
from annotation.voting.models import Campaign, Enrolment
from annotation.voting.money import format_money
from annotation.voting.selectors.campaigns import get_visible_campaigns
from annotation.voting.selectors.eligibility import WorkerState, get_blocking_state
from annotation.voting.selectors.enrolments import get_or_build_enrolment
from annotation.voting.selectors.qualification import PASS_THRESHOLD, TEST_LENGTH, get_test_questions
from annotation.voting.selectors.questions import get_answerable_questions
from annotation.voting.services.enrolments import STANDARD_CONSENT, record_consent
from annotation.voting.services.qualification import submit_test


@require_role(Role.CROWDWORKER)
def list_available_campaigns(request: Request) -> HttpResponse:
    questions = get_answerable_questions(request.user).filter(campaign=OuterRef("pk"))
    campaigns = list(get_visible_campaigns(request.user).annotate(has_questions=Exists(questions)))
    if len(campaigns) == 1:
        return redirect("voting:vote", campaigns[0].pk)
    enrolments = {enrolment.campaign_id: enrolment for enrolment in request.user.enrolments.all()}
    rows = [(campaign, enrolments.get(campaign.pk)) for campaign in campaigns]
    return render(request, "voting/home.html", {"rows": rows})


@require_role(Role.CROWDWORKER)
@never_cache
def show_voting_page(request: Request, pk: int) -> HttpResponse:
    enrolment = get_or_build_enrolment(pk, request.user)
    campaign = enrolment.campaign
    state = get_blocking_state(campaign, enrolment)
    if request.method == "POST":
        if state == WorkerState.CONSENT:
            check_state(request, {"consent": campaign.consent})
            record_consent(pk, request.user)
        elif enrolment.status == Enrolment.Status.QUALIFYING:
            # Graded even if the work ran out meanwhile, since passing earns the completion code.
            _handle_test_form(request, enrolment)
        return redirect("voting:vote", pk)
    if state == WorkerState.CONSENT:
        return render_consent_page(request, campaign, bool(enrolment.prolific_pid))
    if state == WorkerState.QUALIFYING:
        return _render_test(request, enrolment)
    return render(request, "voting/vote.html", {"campaign": campaign, "enrolment": enrolment})


def render_consent_page(request: HttpRequest, campaign: Campaign, for_prolific: bool) -> HttpResponse:
    context = {
        "campaign": campaign,
        "consent": campaign.consent or STANDARD_CONSENT,
        "state": {"consent": campaign.consent},
        "pay": format_money(campaign.pay_per_vote, campaign.currency),
        "for_prolific": for_prolific,
    }
    return render(request, "voting/consent.html", context)


def _handle_test_form(request: Request, enrolment: Enrolment) -> None:
    if request.POST.get("attempt") == str(enrolment.attempts):
        answers = [request.POST.get(f"answer-{index}", "") for index in range(TEST_LENGTH)]
        enrolment = submit_test(enrolment.campaign_id, request.user, enrolment.attempts, answers)
        if enrolment.status == Enrolment.Status.ACTIVE:
            messages.success(request, "You passed the test.")


def _render_test(request: Request, enrolment: Enrolment) -> HttpResponse:
    presentations = [question.presentation for question in get_test_questions(enrolment)]
    context = {
        "enrolment": enrolment,
        "presentations": presentations,
        "guides": list(dict.fromkeys(presentation.guide for presentation in presentations)),
        "pass_threshold": PASS_THRESHOLD,
    }
    return render(request, "voting/qualify.html", context)
