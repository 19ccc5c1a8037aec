import hmac

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils import timezone
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_POST

from annotation.accounts.access import Request, allow_anonymous, require_role
from annotation.accounts.models import Role
from annotation.label_studio.client.rest import WEBHOOK_HEADER
from annotation.label_studio.forms import CampaignForm, ConnectionForm, DecisionForm, ExportForm, LinkForm
from annotation.label_studio.models import Outcome
from annotation.label_studio.selectors.annotations import (
    add_display_fields,
    get_accounts,
    get_held_annotations,
    get_irregular_annotations,
    summarize_irregular_outcomes,
)
from annotation.label_studio.selectors.campaigns import get_sendable_campaigns
from annotation.label_studio.selectors.connection import get_connection, get_server_url
from annotation.label_studio.selectors.status import get_projects_with_counts, get_status
from annotation.label_studio.services import campaigns, connection, retractions
from annotation.label_studio.services.imports import import_export_file
from annotation.label_studio.services.sync_jobs import start_sync_job
from annotation.ui.forms import attach_form_errors, build_form
from annotation.ui.pagination import paginate_rows
from annotation.voting.services.workers import link_account
from inference.errors import InputError


@require_role(Role.ADMIN)
def show_overview(request: Request) -> HttpResponse:
    context = {
        "status": get_status(),
        "page": paginate_rows(request, get_projects_with_counts()),
        "connection_form": ConnectionForm(),
        "campaign_form": CampaignForm() if get_sendable_campaigns().exists() else None,
    }
    return render(request, "label_studio/overview.html", context)


@require_role(Role.ADMIN)
@sensitive_post_parameters("token")
def edit_connection(request: Request) -> HttpResponse:
    form = build_form(request, ConnectionForm, current={"url": get_server_url()})
    if form.is_valid():
        with attach_form_errors(form):
            connection.save_connection(**form.cleaned_data)
            messages.success(request, "Label Studio answered, and the connection is saved.")
            return redirect("label_studio:status")
    context = {"form": form, "title": "Connect to Label Studio", "submit": "Test and save"}
    return render(request, "ui/form_page.html", context)


@require_role(Role.ADMIN)
@require_POST
def check_connection(request: Request) -> HttpResponse:
    try:
        messages.success(request, f"The connection works, as {connection.check_connection()}.")
    except InputError:
        messages.error(request, "The test failed.")
    return redirect("label_studio:status")


@require_role(Role.ADMIN)
@require_POST
def delete_connection(request: Request) -> HttpResponse:
    connection.clear_connection()
    messages.success(request, "Disconnected, and the token is forgotten. All votes are kept.")
    return redirect("label_studio:status")


@require_role(Role.ADMIN)
@require_POST
def send_campaign(request: Request) -> HttpResponse:
    form = CampaignForm(request.POST)
    if not form.is_valid():
        raise InputError("That campaign is closed, or is in Label Studio already.")
    messages.success(request, campaigns.send_campaign(form.cleaned_data["campaign"], request.user))
    return redirect("label_studio:status")


@require_role(Role.ADMIN)
@require_POST
def start_sync(request: Request) -> HttpResponse:
    return redirect(start_sync_job(request.user, full=True))


@require_role(Role.ADMIN)
def import_file(request: Request) -> HttpResponse:
    form = build_form(request, ExportForm)
    if form.is_valid():
        with attach_form_errors(form, "file"):
            messages.success(
                request, " · ".join(import_export_file(form.cleaned_data["file"]).format_lines())
            )
            return redirect("label_studio:status")
    context = {
        "form": form,
        "title": "Import a Label Studio export",
        "lead": "For a project that Differentia made. In Label Studio choose Export, then JSON. "
        "Votes that are here already are not counted twice.",
        "submit": "Import",
    }
    return render(request, "ui/form_page.html", context)


@require_role(Role.ADMIN)
def review_deletions(request: Request) -> HttpResponse:
    form = build_form(request, DecisionForm)
    if form.is_valid():
        annotations = get_held_annotations().filter(noticed_at__lte=form.cleaned_data["as_of"])
        if form.cleaned_data["annotation"]:
            annotations = annotations.filter(pk=form.cleaned_data["annotation"])
        retract = form.cleaned_data["retract"]
        count = retractions.resolve_held_retractions(
            list(annotations.values_list("pk", flat=True)), request.user, retract=retract
        )
        messages.success(request, f"Votes {'retracted' if retract else 'kept'}: {count:,}.")
        return redirect("label_studio:deletions")
    as_of = timezone.now()
    context = {
        "status": get_status(),
        "page": paginate_rows(request, add_display_fields(get_held_annotations())),
        "as_of": as_of.isoformat(),
        "max_automatic_retractions": retractions.MAX_AUTOMATIC_RETRACTIONS,
    }
    return render(request, "label_studio/deletions.html", context)


@require_role(Role.ADMIN)
def list_irregular_annotations(request: Request) -> HttpResponse:
    annotations = get_irregular_annotations()
    if (outcome := request.GET.get("outcome")) in Outcome.values:
        annotations = annotations.filter(outcome=outcome)
    context = {
        "status": get_status(),
        "outcome_summaries": summarize_irregular_outcomes(),
        "page": paginate_rows(request, add_display_fields(annotations)),
    }
    return render(request, "label_studio/irregular.html", context)


@require_role(Role.ADMIN)
def list_accounts(request: Request) -> HttpResponse:
    page = paginate_rows(request, get_accounts().select_related("worker").order_by("name", "pk"))
    return render(request, "label_studio/accounts.html", {"status": get_status(), "page": page})


@require_role(Role.ADMIN)
@require_POST
def link_account_to_user(request: Request, pk: int) -> HttpResponse:
    account = get_object_or_404(get_accounts(), pk=pk)
    try:
        link_account(account, user := LinkForm(request.POST).get_user())
        messages.success(request, f"{account} and {user} now count as one person.")
    except InputError as error:
        messages.error(request, str(error))
    return redirect("label_studio:accounts")


@allow_anonymous
@csrf_exempt
@require_POST
def receive_webhook(request: HttpRequest) -> HttpResponse:
    """Request a sync. The body is ignored, because any Label Studio account can read the secret."""
    stored_connection = get_connection()
    if not hmac.compare_digest(
        request.headers.get(WEBHOOK_HEADER, "").encode(), stored_connection.webhook_secret.encode()
    ):
        return HttpResponse(status=403)
    if not stored_connection.is_sync_requested:
        connection.request_sync()
    return HttpResponse(status=204)
