from typing import Any

from django.contrib import messages
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.jobs.models import Job
from annotation.pool.forms import (
    AddForm,
    BulkForm,
    EditForm,
    GenerateForm,
    HypothesisFilter,
    get_cleaned_data,
)
from annotation.pool.models import Hypothesis
from annotation.pool.selectors.counters import (
    MIN_SAMPLES_PER_LABEL,
    Status,
    apply_live_counters,
    get_pool_counts,
)
from annotation.pool.selectors.hypotheses import is_frozen
from annotation.pool.selectors.search import search_hypotheses
from annotation.pool.services import bulk
from annotation.pool.services.advice import request_advice
from annotation.pool.services.generation import add_and_generate
from annotation.pool.services.hypotheses import add_hypothesis, edit_hypothesis
from annotation.pool.validation import DEFAULT_SAMPLE_COUNT
from annotation.pool.views.samples import build_sample_page
from annotation.ui.conflicts import check_state
from annotation.ui.forms import attach_form_errors, build_form
from annotation.ui.pagination import paginate_rows
from inference.errors import InputError


@require_role(Role.CURATOR)
def list_hypotheses(request: Request) -> HttpResponse:
    filters = HypothesisFilter(request.GET)
    hypotheses = search_hypotheses(**get_cleaned_data(filters))
    counts = get_pool_counts()
    tab_counts = (counts.not_started, counts.generating, counts.in_voting, counts.short, counts.ready, None)
    page = paginate_rows(request, hypotheses)
    context = {
        "page": page,
        "hypotheses": apply_live_counters(page),
        "filters": filters,
        "counts": counts,
        "tabs": zip(Status.values, Status.labels, tab_counts, strict=True),
        "bulk": BulkForm(auto_id="bulk_%s"),
        "jobs": Job.objects.filter_unfinished().filter(kind="pool.generate").order_by("pk")[:2],
    }
    return render(request, "pool/list.html", context)


@require_role(Role.CURATOR)
@require_POST
def apply_bulk_action(request: Request) -> HttpResponse:
    values = get_cleaned_data(BulkForm(request.POST))
    matching = search_hypotheses(**get_cleaned_data(HypothesisFilter(request.GET)))
    if values["all_matching"] or values["ids"]:
        _apply_action(request, matching if values["all_matching"] else values["ids"], values)
    else:
        messages.warning(request, "Tick some hypotheses first.")
    return redirect(f"{reverse('pool:list')}?{request.GET.urlencode()}")


@require_role(Role.CURATOR)
@require_POST
def apply_single_action(request: Request, pk: int) -> HttpResponse:
    hypothesis = get_object_or_404(Hypothesis, pk=pk)
    check_state(request, hypothesis.get_state())
    _apply_action(request, Hypothesis.objects.filter(pk=pk), get_cleaned_data(BulkForm(request.POST)))
    return redirect(hypothesis)


def _apply_action(request: Request, hypotheses: QuerySet[Hypothesis], values: dict[str, Any]) -> None:
    options = {
        "tags": values["tags"],
        "count": values["count"] or DEFAULT_SAMPLE_COUNT,
        "campaign": values["campaign"],
    }
    try:
        messages.success(
            request, str(bulk.apply_action(values["action"], hypotheses, request.user, **options))
        )
    except InputError as error:
        messages.error(request, str(error))


@require_role(Role.CURATOR)
def create_hypothesis(request: Request) -> HttpResponse:
    form = build_form(request, AddForm, initial={"text": request.GET.get("text", "")})
    if form.is_valid():
        values = form.cleaned_data
        fields = {
            "contrast": values["contrast"],
            "forbidden_words": values["forbidden_words"] or None,
            "tags": values["tags"],
        }
        with attach_form_errors(form):
            if "later" in request.POST:
                return redirect(add_hypothesis(values["text"], request.user, **fields))
            return redirect(
                add_and_generate(values["text"], request.user, values["count"], values["campaign"], **fields)
            )
    return render(request, "pool/form.html", {"form": form})


@require_role(Role.CURATOR)
def update_hypothesis(request: Request, pk: int) -> HttpResponse:
    hypothesis = get_object_or_404(Hypothesis, pk=pk)
    replacement = hypothesis.replaced_by.last() if hypothesis.retired_at else None
    form = build_form(request, EditForm, current=vars(hypothesis) | {"replacement": str(replacement or "")})
    if form.is_valid():
        with attach_form_errors(form):
            values = {name: value for name, value in form.cleaned_data.items() if name != "replacement"}
            return redirect(edit_hypothesis(hypothesis, request.user, **values))
    context = {"form": form, "hypothesis": hypothesis, "frozen": is_frozen(hypothesis.samples.all())}
    return render(request, "pool/form.html", context)


@require_role(Role.CURATOR)
def show_hypothesis(request: Request, pk: int) -> HttpResponse:
    hypotheses = Hypothesis.objects.select_related("job", "replaces", "campaign")
    (hypothesis,) = apply_live_counters([get_object_or_404(hypotheses, pk=pk)])
    context = {
        "hypothesis": hypothesis,
        "successors": hypothesis.replaced_by.all(),
        "history": hypothesis.history.select_related("user").order_by("-pk")[:100],
        "generate": GenerateForm(),
        "min_sample_count": MIN_SAMPLES_PER_LABEL,
        **build_sample_page(request, hypothesis),
    }
    return render(request, "pool/detail.html", context)


@require_role(Role.CURATOR)
@require_POST
def show_advice(request: Request) -> HttpResponse:
    try:
        context: dict[str, object] = {"advice": request_advice(request.POST.get("text", ""), request.user)}
    except InputError as error:
        context = {"error": str(error)}
    return render(request, "pool/advice.html", context)


@require_role(Role.CURATOR)
def show_advice_job(request: Request, pk: int) -> HttpResponse:
    job = get_object_or_404(Job.objects.filter_visible_to(request.user), pk=pk, kind__startswith="pool.")
    return render(request, "pool/advice_job.html", {"job": job})
