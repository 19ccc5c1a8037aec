from django.contrib import messages
from django.http import Http404, HttpResponse
from django.shortcuts import redirect, render

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.registry.models import ModelRole, Promotion
from annotation.registry.selectors import get_active_versions
from annotation.training.forms import RetrainForm, ScheduleForm
from annotation.training.selectors import build_preview_snapshot, find_schedule, get_runs, list_schedules
from annotation.training.services.runs import start_retraining
from annotation.training.services.schedules import save_schedule
from annotation.ui.forms import attach_form_errors, build_form
from inference.training.readiness import describe_missing_data, describe_missing_evidence

MAX_LISTED_RUNS = 10
# Only a small pool can lack data, and a large one would make the page slow.
MAX_PREVIEW_SAMPLES = 1000


@require_role(Role.ADMIN)
def show_runs(request: Request) -> HttpResponse:
    form = build_form(request, RetrainForm, initial={"role": request.GET.get("role")})
    if form.is_valid():
        with attach_form_errors(form):
            start_retraining(user=request.user, **form.cleaned_data)
            return redirect("training:home")
    snapshot = None if form.errors else build_preview_snapshot(MAX_PREVIEW_SAMPLES)
    context = {
        "form": form,
        "runs": get_runs().select_related("owner").defer("log", "checkpoint")[:MAX_LISTED_RUNS],
        "active_version_ids": [version.pk for version in get_active_versions().values()],
        "promoted_version_ids": set(Promotion.objects.values_list("version", flat=True)),
        "schedules": list_schedules(),
        "missing_data": snapshot and describe_missing_data(ModelRole.VERIFIER, snapshot),
        "missing_evidence": snapshot and describe_missing_evidence(ModelRole.VERIFIER, snapshot),
    }
    return render(request, "training/home.html", context)


@require_role(Role.ADMIN)
def edit_schedule(request: Request, role: str) -> HttpResponse:
    schedule = find_schedule(role)
    if schedule is None:
        raise Http404
    form = build_form(request, ScheduleForm, instance=schedule)
    if form.is_valid():
        with attach_form_errors(form, "base"):
            save_schedule(schedule)
            messages.success(request, "The schedule is saved.")
            return redirect("training:home")
    title = f"Schedule of the {schedule.get_role_display().lower()}"
    lead = "A scheduled run goes through the same gate as any other."
    return render(request, "ui/form_page.html", {"title": title, "lead": lead, "form": form})
