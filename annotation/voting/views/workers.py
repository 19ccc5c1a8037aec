from django.contrib import messages
from django.db.models import Count, Q
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.ui.charts import format_percent, render_bar_chart
from annotation.ui.conflicts import check_state
from annotation.ui.forms import attach_form_errors, build_form
from annotation.ui.pagination import paginate_rows
from annotation.voting.forms import (
    EnrolmentStatusForm,
    FileForm,
    InviteCapacityForm,
    InviteForm,
    show_read_errors,
    validate_form,
)
from annotation.voting.models import Campaign, Enrolment, Invite
from annotation.voting.selectors.enrolments import get_unmatched_enrolments
from annotation.voting.selectors.invites import build_invite_url, get_slot_holders
from annotation.voting.selectors.payouts import annotate_balances
from annotation.voting.selectors.summaries import get_summary
from annotation.voting.services.enrolments import create_resume_url
from annotation.voting.services.erasure import erase_worker
from annotation.voting.services.invites import create_invite, revoke_invite, set_invite_capacity
from annotation.voting.services.prolific import exclude_unmatched, format_counts, reconcile_export
from annotation.voting.services.workers import set_enrolment_status


@require_role(Role.ADMIN)
def list_workers(request: Request, pk: int) -> HttpResponse:
    campaign = get_object_or_404(Campaign, pk=pk)
    enrolments = campaign.enrolments.select_related("worker").prefetch_related("worker__outside_accounts")
    enrolments = enrolments.annotate(is_paused=Q(status=Enrolment.Status.PAUSED)).order_by(
        "-is_paused", "-answered", "pk"
    )
    if search := request.GET.get("q", "").strip():
        enrolments = enrolments.filter(Q(worker__username__icontains=search) | Q(prolific_pid=search.lower()))
    page = paginate_rows(request, annotate_balances(enrolments))
    statistics = get_summary(campaign).statistics["workers"]
    rows = [(enrolment, statistics.get(str(enrolment.worker_id), {})) for enrolment in page]
    accuracies = [
        (enrolment.name, values["gold_accuracy"]) for enrolment, values in rows if values.get("gold_seen")
    ]
    speeds = [
        (enrolment.name, values["median_seconds"])
        for enrolment, values in rows
        if values.get("median_seconds") is not None
    ]
    context = {
        "campaign": campaign,
        "page": page,
        "rows": rows,
        "unmatched_state": _get_unmatched_state(campaign),
        "accuracy_chart": accuracies
        and render_bar_chart(sorted(accuracies, key=lambda bar: bar[1])[:8], format_percent, 1),
        "speed_chart": speeds
        and render_bar_chart(sorted(speeds, key=lambda bar: bar[1])[:8], "{:.1f} s".format),
    }
    return render(request, "voting/workers.html", context)


def _get_unmatched_state(campaign: Campaign) -> dict[str, int]:
    return {"unmatched": get_unmatched_enrolments(campaign).count()}


@require_role(Role.ADMIN)
@never_cache
def show_worker(request: Request, pk: int) -> HttpResponse:
    enrolment = get_object_or_404(
        annotate_balances(Enrolment.objects.select_related("campaign", "worker")), pk=pk
    )
    resume_url = ""
    if "reissue" in request.POST:
        resume_url = create_resume_url(enrolment, request.user)
    elif "erase" in request.POST:
        erase_worker(enrolment.worker, request.user)
        messages.success(request, "Their personal data is erased. Their votes and pay stay.")
        return redirect("voting:worker", pk)
    elif request.method == "POST":
        check_state(request, enrolment.get_state())
        set_enrolment_status(
            enrolment, actor=request.user, **validate_form(EnrolmentStatusForm(request.POST))
        )
        return redirect("voting:worker", pk)
    votes = (
        enrolment.campaign.votes.filter(worker=enrolment.worker).select_related("question").order_by("-pk")
    )
    context = {
        "campaign": enrolment.campaign,
        "enrolment": enrolment,
        "statistics": get_summary(enrolment.campaign).statistics["workers"].get(str(enrolment.worker_id), {}),
        "page": paginate_rows(request, votes),
        "resume_url": resume_url,
    }
    return render(request, "voting/worker.html", context)


@require_role(Role.ADMIN)
def list_invites(request: Request, pk: int) -> HttpResponse:
    campaign = get_object_or_404(Campaign, pk=pk)
    form = build_form(request, InviteForm)
    if form.is_valid():
        with attach_form_errors(form):
            create_invite(campaign, request.user, **form.cleaned_data)
            return redirect("voting:invites", pk)
    page = paginate_rows(
        request, campaign.invites.annotate(enrolment_count=Count("enrolments")).order_by("-pk")
    )
    occupied_counts = dict(get_slot_holders(campaign).values_list("invite").annotate(Count("pk")))
    rows = [(invite, build_invite_url(invite), occupied_counts.get(invite.pk, 0)) for invite in page]
    return render(
        request, "voting/invites.html", {"campaign": campaign, "form": form, "page": page, "rows": rows}
    )


@require_role(Role.ADMIN)
@require_POST
def update_invite(request: Request, pk: int) -> HttpResponse:
    invite = get_object_or_404(Invite, pk=pk)
    check_state(request, invite.get_state())
    set_invite_capacity(invite, validate_form(InviteCapacityForm(request.POST))["capacity"], request.user)
    return redirect("voting:invites", invite.campaign_id)


@require_role(Role.ADMIN)
@require_POST
def deactivate_invite(request: Request, pk: int) -> HttpResponse:
    invite = get_object_or_404(Invite, pk=pk)
    revoke_invite(invite, request.user)
    return redirect("voting:invites", invite.campaign_id)


@require_role(Role.ADMIN)
def check_prolific_export(request: Request, pk: int) -> HttpResponse:
    campaign = get_object_or_404(Campaign, pk=pk)
    form = build_form(request, FileForm)
    if form.is_valid():
        with show_read_errors(form):
            counts = reconcile_export(
                campaign, form.cleaned_data["file"], request.user, form.get_read_options()
            )
            messages.success(request, format_counts(counts))
            return redirect("voting:workers", pk)
    lead = "Upload Prolific’s demographic export. It is not kept, and nobody is excluded yet."
    context = {"form": form, "title": "Check Prolific’s ids", "lead": lead, "submit": "Check"}
    return render(request, "ui/form_page.html", context)


@require_role(Role.ADMIN)
@require_POST
def exclude_unmatched_workers(request: Request, pk: int) -> HttpResponse:
    campaign = get_object_or_404(Campaign, pk=pk)
    check_state(request, _get_unmatched_state(campaign))
    count = exclude_unmatched(campaign, request.user)
    messages.success(request, f"Excluded {count:,}. Their verdicts have been recomputed.")
    return redirect("voting:workers", pk)
