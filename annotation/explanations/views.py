from functools import partial

from django.contrib import messages
from django.http import HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.explanations.export import build_export_response
from annotation.explanations.forms import ExplainForm, JudgingForm
from annotation.explanations.models import COMPARISONS, Batch, Item, Judging, SampleExplanation
from annotation.explanations.selectors import summarize_votes
from annotation.explanations.services.batches import delete_batch, start_batch
from annotation.explanations.services.judgings import start_judging
from annotation.explanations.services.samples import start_near_misses, start_sample_explanation
from annotation.pool.models import Hypothesis, Sample
from annotation.pool.validation import parse_lines
from annotation.ui.forms import attach_form_errors, build_form
from annotation.ui.pagination import paginate_rows
from inference.errors import InputError
from inference.explain.results import Statement, clean_sentence
from inference.explain.word_diff import mark_changes, mark_words


@require_role(Role.ANALYST)
def list_batches(request: Request) -> HttpResponse:
    form = build_form(request, ExplainForm)
    if form.is_valid():
        with attach_form_errors(form):
            values = {field.name: form.cleaned_data[field.name] for field in form.get_main_fields()}
            # Checked first, so that its error is not reported as one of line 1.
            premise = values["premise"] and clean_sentence(values["premise"], "premise")
            values["statements"] = parse_lines(
                values["statements"], partial(Statement.parse, premise=premise, true=values["true"])
            )
            return redirect(start_batch(request.user, read_options=form.get_read_options(), **values))
    page = paginate_rows(request, Batch.objects.filter_visible_to(request.user).select_related("job"))
    return render(request, "explanations/home.html", {"form": form, "page": page})


@require_role(Role.ANALYST)
def show_batch(request: Request, pk: int) -> HttpResponse:
    batch = _get_visible_batch(request, pk)
    page = paginate_rows(request, batch.items.all())
    context = {
        "batch": batch,
        "job": batch.job,
        "page": page,
        "items": [_build_item_context(item) for item in page],
    }
    return render(request, "explanations/batch.html", context)


@require_role(Role.ANALYST)
def export_batch(request: Request, pk: int) -> StreamingHttpResponse:
    return build_export_response(_get_visible_batch(request, pk))


@require_role(Role.ANALYST)
@require_POST
def submit_deletion(request: Request, pk: int) -> HttpResponse:
    delete_batch(_get_visible_batch(request, pk))
    messages.success(request, "Deleted.")
    return redirect("explanations:home")


@require_role(Role.ANALYST)
def create_judging(request: Request, pk: int) -> HttpResponse:
    batch, form = _get_visible_batch(request, pk), build_form(request, JudgingForm)
    if form.is_valid():
        with attach_form_errors(form):
            return redirect(start_judging(batch, request.user, **form.cleaned_data))
    return render(request, "explanations/judge.html", {"form": form})


@require_role(Role.ANALYST)
def show_judging(request: Request, pk: int) -> HttpResponse:
    visible = Judging.objects.filter(batch__in=Batch.objects.filter_visible_to(request.user))
    judging = get_object_or_404(visible.select_related("batch", "campaign", "job"), pk=pk)
    rows = summarize_votes(judging)
    context = {
        "judging": judging,
        "job": judging.job,
        "comparisons": [row for row in rows if row.criterion in COMPARISONS],
        "ratings": [row for row in rows if row.criterion not in COMPARISONS],
    }
    return render(request, "explanations/judging.html", context)


@require_role(Role.CURATOR)
def show_sample(request: Request, pk: int) -> HttpResponse:
    sample = get_object_or_404(Sample.objects.select_related("hypothesis"), pk=pk)
    if request.method == "POST":
        start_sample_explanation(sample, request.user)
        return redirect("explanations:sample", pk)
    result = SampleExplanation.objects.filter(sample=sample).select_related("job").first()
    return render(
        request,
        "explanations/sample.html",
        {"sample": sample, "result": result, "job": result and result.job},
    )


@require_role(Role.CURATOR)
@require_POST
def submit_near_misses(request: Request, pk: int) -> HttpResponse:
    hypothesis = get_object_or_404(Hypothesis, pk=pk)
    try:
        return redirect(start_near_misses(hypothesis, request.user))
    except InputError as error:
        messages.error(request, str(error))
        return redirect(hypothesis)


def _get_visible_batch(request: Request, pk: int) -> Batch:
    return get_object_or_404(Batch.objects.filter_visible_to(request.user).select_related("job"), pk=pk)


def _build_item_context(item: Item) -> dict[str, object]:
    result = item.explanation
    return {
        "premise": item.premise,
        "true": item.true,
        "result": result,
        "statement": mark_words(item.statement, result.conflict if result else ()),
        "instantiations": [
            mark_changes(text, item.statement) for text in (result.instantiations if result else ())
        ],
    }
