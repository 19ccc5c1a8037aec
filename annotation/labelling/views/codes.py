from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.labelling import selectors
from annotation.labelling.forms import CodesForm, CorrectionForm, GuidelineForm
from annotation.labelling.models import Code
from annotation.labelling.services import codes as code_services
from annotation.labelling.services import labels as label_services
from annotation.labelling.storage import load_evidence
from annotation.labelling.views.projects import get_project, warn_about_models
from annotation.pool.models import Hypothesis
from annotation.pool.selectors.search import MAX_QUERY_LENGTH, search_hypotheses
from annotation.ui.charts import render_line_chart
from annotation.ui.conflicts import check_state
from annotation.ui.forms import attach_form_errors, build_form
from annotation.voting.services.guidelines import revise_guideline
from inference.errors import InputError

POOL_MATCH_COUNT = 10
METRIC_LABELS = {"f1": "F1", "precision": "Precision", "recall": "Recall", "prevalence": "Prevalence"}
CURVE_LABELS = {"value": "F1", "low": "Lower bound", "high": "Upper bound"}


@require_role(Role.ANALYST)
def add_codes(request: Request, pk: int) -> HttpResponse:
    project, form = get_project(request, pk), build_form(request, CodesForm)
    if form.is_valid():
        with attach_form_errors(form):
            code_services.add_codes(project, request.user, form.get_codes(request.user))
            return redirect(project)
    return render(request, "labelling/add_codes.html", {"project": project, "form": form})


@require_role(Role.CURATOR)
def search_pool(request: Request) -> HttpResponse:
    """List the pool's hypotheses that are already selected, followed by those that match the query."""
    ids = [
        int(value)
        for value in request.GET.getlist("pool_hypotheses")
        if value.isdecimal() and len(value) < 19
    ]
    query = request.GET.get("pool_query", "")[:MAX_QUERY_LENGTH]
    matches = search_hypotheses(query).exclude(pk__in=ids)[:POOL_MATCH_COUNT]
    context = {"selected": Hypothesis.objects.filter(pk__in=ids), "matches": matches, "query": query}
    return render(request, "labelling/pool_matches.html", context)


@require_role(Role.ANALYST)
def show_code(request: Request, pk: int) -> HttpResponse:
    code = _get_code(request, pk)
    guideline = code.guideline.get_current_version()
    current = {
        "definition": guideline.definition,
        "yes_examples": _join_examples(guideline.yes_examples),
        "no_examples": _join_examples(guideline.no_examples),
    }
    form = build_form(request, GuidelineForm, current=current)
    if form.is_valid():
        with attach_form_errors(form):
            version = revise_guideline(code.guideline, *form.get_content(), author=request.user)
            messages.success(request, f"Voters now see version {version.number}. Earlier votes are kept.")
            return redirect(code)

    status, quality = selectors.get_code_status(code), selectors.get_current_quality(code)
    audited = [version for version in code.versions.all() if version.quality]
    curve = {
        label: [(version.label_count, version.quality["f1"][key]) for version in audited]
        for key, label in CURVE_LABELS.items()
    }
    context = {
        "code": code,
        "project": code.project,
        "form": form,
        "status": status,
        "status_label": selectors.STATUS_LABELS[status],
        "quality": quality,
        "metrics": [(name, label, quality[name]) for name, label in METRIC_LABELS.items()] if quality else [],
        "audited_versions": audited,
        "chart": render_line_chart(curve, "F1 by the number of training labels") if len(audited) > 1 else "",
        "review": selectors.get_review_texts(code),
        "guideline": guideline,
    }
    return render(request, "labelling/code.html", context)


@require_role(Role.ANALYST)
@require_POST
def correct_label(request: Request, pk: int) -> HttpResponse:
    code, form = _get_code(request, pk), CorrectionForm(request.POST)
    if not form.is_valid():
        raise InputError("A correction needs a text_index and the label yes or no.")
    check_state(request, selectors.get_label_state(load_evidence(code), form.cleaned_data["text_index"]))
    label_services.correct_label(code, request.user, **form.cleaned_data)
    if request.headers.get("HX-Request"):
        return render(request, "labelling/corrected.html", form.cleaned_data)
    return redirect(code)


@require_role(Role.ANALYST)
@require_POST
def finish_code(request: Request, pk: int) -> HttpResponse:
    code = _get_code(request, pk)
    code_services.finish_codes(code.project, code)
    return redirect(code)


@require_role(Role.ANALYST)
@require_POST
def resume_code(request: Request, pk: int) -> HttpResponse:
    code_services.resume_code(code := _get_code(request, pk))
    return redirect(code)


@require_role(Role.ANALYST)
@require_POST
def delete_code(request: Request, pk: int) -> HttpResponse:
    warn_about_models(request, code_services.delete_code(code := _get_code(request, pk)))
    return redirect(code.project)


def _get_code(request: Request, pk: int) -> Code:
    return get_object_or_404(selectors.get_visible_codes(request.user), pk=pk)


def _join_examples(examples: list[str]) -> str:
    return "\n".join(" ".join(example.splitlines()) for example in examples)
