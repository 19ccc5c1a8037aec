from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.studies.forms import CheckForm
from annotation.studies.models import Check, Study
from annotation.studies.permissions import can_read_texts, require_owner
from annotation.studies.selectors.check_status import explain_question_count, get_check_status
from annotation.studies.selectors.checks import is_check_unused, measure_checks
from annotation.studies.selectors.studies import get_group_result, get_result
from annotation.studies.services import checks, deletion
from annotation.studies.views.studies import get_visible_study
from annotation.ui.charts import render_interval_chart
from annotation.ui.forms import attach_form_errors, build_form
from annotation.ui.pagination import paginate_rows


@require_role(Role.ANALYST)
def list_checks(request: Request) -> HttpResponse:
    visible_checks = Check.objects.filter_visible_to(request.user).select_related("campaign", "job")
    page = paginate_rows(request, visible_checks, 25)
    measurements = measure_checks(page)
    rows = [
        (check, measurements[check.pk], get_check_status(check, measurements[check.pk])) for check in page
    ]
    return render(request, "studies/checks.html", {"page": page, "rows": rows})


@require_role(Role.ANALYST)
def create_check(request: Request, pk: int) -> HttpResponse:
    study = get_visible_study(request, pk)
    require_owner(study.dataset, request.user)
    values = request.POST if request.method == "POST" else request.GET
    if not values.get("description"):
        messages.info(request, "Choose “Have people check this” under a description.")
        return redirect(study)
    held_out_rows = get_group_result(get_result(study), values.get("group", "")).comparison.held_out_rows
    held_out_count = min(map(len, held_out_rows.values()), default=0)
    form = build_form(
        request, CheckForm, owner=request.user, held_out_count=held_out_count, initial=request.GET.dict()
    )
    if form.is_valid():
        with attach_form_errors(form):
            return redirect(checks.start_check(study, request.user, **form.cleaned_data))
    return render(
        request, "studies/new_check.html", {"study": study, "form": form, "notice": checks.DISCLOSURE_NOTICE}
    )


@require_role(Role.ANALYST)
def show_check(request: Request, pk: int) -> HttpResponse:
    check = _get_check(request, pk)
    measurement = measure_checks([check])[check.pk]
    figures = [("The model", check.model_accuracy, check.model_interval)]
    for name, estimate in [
        ("People alone", measurement.votes_alone),
        ("People, with the model’s help", measurement.combined),
    ]:
        if estimate:
            figures.append((name, estimate.accuracy, estimate.interval))
    context = {
        "check": check,
        "measurement": measurement,
        "status": get_check_status(check, measurement),
        "count_note": explain_question_count(check, measurement),
        "can_delete": check.dataset.is_managed_by(request.user) and is_check_unused(check),
        "figures": [(*figure, render_interval_chart(*figure[1:], low=0)) for figure in figures],
        "questions": paginate_rows(request, check.get_questions(), 20)
        if can_read_texts(check, request.user)
        else None,
        "is_owner": check.dataset.owner_id == request.user.pk,
        "study": Study.objects.filter_visible_to(request.user)
        .filter(pk=check.study_id or 0)
        .only("name")
        .first(),
    }
    return render(request, "studies/check.html", context)


@require_role(Role.ANALYST)
@require_POST
def set_consent(request: Request, pk: int) -> HttpResponse:
    checks.set_consent(check := _get_check(request, pk), request.user, "given" in request.POST)
    return redirect(check)


@require_role(Role.CURATOR)
@require_POST
def promote_check(request: Request, pk: int) -> HttpResponse:
    checks.promote_check(check := _get_check(request, pk), request.user)
    messages.success(request, "It is in the pool, and the next retraining will use it.")
    return redirect(check)


@require_role(Role.ANALYST)
@require_POST
def delete_check(request: Request, pk: int) -> HttpResponse:
    deletion.delete_check(check := _get_check(request, pk), request.user)
    messages.success(request, f"Deleted the check of “{check}”.")
    return redirect("studies:checks")


def _get_check(request: Request, pk: int) -> Check:
    return get_object_or_404(
        Check.objects.filter_visible_to(request.user).select_related("campaign", "dataset", "job"), pk=pk
    )
