from datetime import UTC, datetime, timedelta
from decimal import Decimal

from django.contrib import messages
from django.db.models import Count, Exists, OuterRef, Q
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.jobs.models import Job
from annotation.ui.charts import render_line_chart
from annotation.ui.conflicts import check_state
from annotation.ui.forms import attach_form_errors, build_form
from annotation.ui.pagination import paginate_rows
from annotation.voting import exports
from annotation.voting.forms import CampaignForm, FileForm, QuestionForm, show_read_errors
from annotation.voting.imports.uploads import IMPORT_JOB, start_import
from annotation.voting.kinds import KINDS, Kind
from annotation.voting.models import Campaign, Question
from annotation.voting.money import format_money
from annotation.voting.selectors.budget import get_reserved_pay
from annotation.voting.selectors.campaigns import get_deletion_blocker
from annotation.voting.selectors.payouts import get_campaign_balance, get_unconfirmed_batches
from annotation.voting.selectors.summaries import Statistics, get_summary
from annotation.voting.services.campaigns import create_campaign, delete_campaign, update_campaign
from annotation.voting.services.gold import add_or_update_questions
from annotation.voting.services.questions import QuestionSpec

IMPORT_HELP = {
    "questions": "A row for each question, with the columns of its kind: hypothesis and text for the usual "
    "yes or no. A gold column makes a row a hidden test, or corrects the gold answer of the same texts.",
    "votes": "A row for each vote, with the columns question (its number), worker and choice.",
}


@require_role(Role.ADMIN)
def list_campaigns(request: Request) -> HttpResponse:
    campaigns = Campaign.objects.annotate(
        is_pending=Q(status=Campaign.Status.PENDING),
        worker_count=Count("enrolments"),
        has_unconfirmed_payouts=Exists(get_unconfirmed_batches().filter(campaign=OuterRef("pk"))),
    ).order_by("-is_pending", "-has_unconfirmed_payouts", "-is_default", "-pk")
    return render(request, "voting/campaigns.html", {"page": paginate_rows(request, campaigns)})


@require_role(Role.ADMIN)
def add_campaign(request: Request) -> HttpResponse:
    form = build_form(request, CampaignForm, instance=Campaign(status=Campaign.Status.OPEN))
    if form.is_valid():
        with attach_form_errors(form):
            campaign = create_campaign(created_by=request.user, approved=True, **form.cleaned_data)
            return redirect("voting:questions", campaign.pk)
    return render(request, "voting/add.html", {"form": form})


@require_role(Role.ADMIN)
def edit_settings(request: Request, pk: int) -> HttpResponse:
    campaign = get_object_or_404(Campaign, pk=pk)
    # Validation mutates the form's instance, so the form gets a separate one.
    form = build_form(request, CampaignForm, instance=Campaign.objects.get(pk=pk))
    if form.is_valid():
        with attach_form_errors(form):
            changes = {name: form.cleaned_data[name] for name in {*form.changed_data, "open_to_all"}}
            update_campaign(campaign, request.user, **changes)
            messages.success(request, "Saved.")
            return redirect(campaign)
    context = {"form": form, "campaign": campaign, "can_delete": not get_deletion_blocker(campaign)}
    return render(request, "voting/settings.html", context)


@require_role(Role.ADMIN)
@require_POST
def remove_campaign(request: Request, pk: int) -> HttpResponse:
    campaign = get_object_or_404(Campaign, pk=pk)
    delete_campaign(campaign)
    messages.success(request, f"Deleted “{campaign}”.")
    return redirect("voting:campaigns")


@require_role(Role.ADMIN)
@require_POST
def set_status(request: Request, pk: int) -> HttpResponse:
    campaign = get_object_or_404(Campaign, pk=pk)
    check_state(request, campaign.get_state())
    return redirect(update_campaign(campaign, request.user, status=request.POST.get("status", "")))


@require_role(Role.ADMIN)
def show_dashboard(request: Request, pk: int) -> HttpResponse:
    campaign = get_object_or_404(Campaign.objects.select_related("created_by"), pk=pk)
    # Read before the statistics, so that these include an import that is shown as finished.
    job = Job.objects.filter(kind=IMPORT_JOB, url=campaign.get_absolute_url()).order_by("-pk").first()
    summary = get_summary(campaign)
    statistics = summary.statistics
    expected_cost = campaign.spent + statistics["votes_expected"] * campaign.pay_per_vote
    context = {
        "campaign": campaign,
        "statistics": statistics,
        "computed_at": summary.computed_at,
        "reserved_pay": get_reserved_pay(campaign),
        "balance": get_campaign_balance(campaign),
        "has_unconfirmed_payouts": get_unconfirmed_batches().filter(campaign=campaign).exists(),
        "expected_cost": expected_cost,
        "max_cost": campaign.spent + statistics["votes_at_most"] * campaign.pay_per_vote,
        "is_over_budget": campaign.budget is not None and expected_cost > campaign.budget,
        "job": job,
        "notice_cutoff": datetime.now(UTC) - timedelta(minutes=5),
        **_build_charts(campaign, statistics["timeline"]),
    }
    return render(request, "voting/dashboard.html", context)


def _build_charts(campaign: Campaign, timeline: list[Statistics]) -> dict[str, str]:
    def get_series(name: str) -> list[tuple[float, float]]:
        return [(point["at"], point[name]) for point in timeline]

    def format_time(seconds: float) -> str:
        return f"{datetime.fromtimestamp(seconds, UTC):%d %b %H:%M}"

    def format_amount(spent: float) -> str:
        return format_money(Decimal(spent), campaign.currency)

    return {
        "progress_chart": render_line_chart(
            {"Votes": get_series("votes"), "Verdicts": get_series("verdicts")}, "Progress", format_time
        ),
        "spend_chart": render_line_chart({"Spent": get_series("spent")}, "Spend", format_time, format_amount),
    }


@require_role(Role.ADMIN)
def list_questions(request: Request, pk: int) -> HttpResponse:
    campaign = get_object_or_404(Campaign, pk=pk)
    selected_filter = request.GET.get("show", "")
    questions = campaign.questions.order_by("-pk")
    if selected_filter == "gold":
        questions = questions.exclude(gold_answer="")
    elif selected_filter in Question.Status.values:
        questions = questions.filter(status=selected_filter, gold_answer="")
    filters = [("", "All"), *Question.Status.choices, ("gold", "Gold")]
    context = {
        "campaign": campaign,
        "page": paginate_rows(request, questions),
        "selected_filter": selected_filter,
        "filters": filters,
    }
    return render(request, "voting/questions.html", context)


@require_role(Role.ADMIN)
def add_question(request: Request, pk: int) -> HttpResponse:
    campaign = get_object_or_404(Campaign, pk=pk)
    kind = request.GET.get("kind", "")
    kind = kind if kind in KINDS else Kind.HOLDS
    form = build_form(request, QuestionForm, kind=kind)
    if form.is_valid():
        with attach_form_errors(form):
            gold_answer = form.cleaned_data.pop("gold_answer")
            spec = QuestionSpec(kind, form.cleaned_data, author_id=request.user.pk, gold_answer=gold_answer)
            (question_id,) = add_or_update_questions(campaign, [spec], request.user.pk)
            messages.success(
                request, f"Saved as question {question_id}. You wrote it, so you will not be asked it."
            )
            return redirect(request.get_full_path())
    context = {
        "campaign": campaign,
        "form": form,
        "kind": kind,
        "kinds": list(KINDS),
        "prompt": KINDS[kind].prompt,
    }
    return render(request, "voting/add_question.html", context)


@require_role(Role.ADMIN)
def import_file(request: Request, pk: int, row_type: str) -> HttpResponse:
    campaign = get_object_or_404(Campaign, pk=pk)
    form = build_form(request, FileForm)
    if form.is_valid():
        with show_read_errors(form):
            start_import(campaign, row_type, form.cleaned_data["file"], request.user, form.get_read_options())
            return redirect(campaign)
    context = {"form": form, "title": f"Import {row_type}", "lead": IMPORT_HELP[row_type], "submit": "Import"}
    return render(request, "ui/form_page.html", context)


@require_role(Role.ADMIN)
def export_file(request: Request, pk: int, name: str) -> StreamingHttpResponse:
    return exports.download_export(get_object_or_404(Campaign, pk=pk), name)


@require_role(Role.ADMIN)
def show_history(request: Request, pk: int) -> HttpResponse:
    campaign = get_object_or_404(Campaign, pk=pk)
    events = campaign.events.select_related("actor", "worker").order_by("-pk")
    return render(
        request, "voting/history.html", {"campaign": campaign, "page": paginate_rows(request, events)}
    )
