from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.pool.forms import SampleFilter, SampleForm, WriteForm, get_cleaned_data
from annotation.pool.models import Hypothesis, Origin, Sample
from annotation.pool.selectors.search import search_samples
from annotation.pool.services.samples import add_written_samples, discard_sample, edit_sample, restore_sample
from annotation.pool.validation import clean_sample, parse_lines
from annotation.ui.conflicts import check_state, render_state_input
from annotation.ui.forms import attach_form_errors, build_form

PAGE_SIZE = 50


def build_sample_page(request: Request, hypothesis: Hypothesis | None = None) -> dict[str, object]:
    """Return the context of a sample table, with keyset pagination by id and no COUNT."""
    filters = SampleFilter(request.GET)
    values = get_cleaned_data(filters)
    samples = search_samples(values["q"], values["label"], hypothesis.pk if hypothesis else None)
    if values["before"] is not None:
        samples = samples.filter(pk__lt=values["before"])
    rows = list(samples[: PAGE_SIZE + 1])
    cursor = rows[PAGE_SIZE - 1].pk if len(rows) > PAGE_SIZE else None
    return {"samples": rows[:PAGE_SIZE], "older": cursor, "filters": filters}


@require_role(Role.CURATOR)
def list_samples(request: Request) -> HttpResponse:
    return render(request, "pool/samples.html", build_sample_page(request))


@require_role(Role.CURATOR)
def create_samples(request: Request, pk: int) -> HttpResponse:
    hypothesis = get_object_or_404(Hypothesis, pk=pk)
    form = build_form(request, WriteForm)
    form.state_input = render_state_input(hypothesis.get_state())  # type: ignore[attr-defined]
    if form.is_valid():
        values = dict(form.cleaned_data)
        with attach_form_errors(form):
            check_state(request, hypothesis.get_state())
            texts = parse_lines(values.pop("texts"), clean_sample)
            added = add_written_samples(hypothesis, texts, request.user, **values)
            messages.success(request, f"Added {len(added)} sample{pluralize(len(added))}.")
            return redirect(hypothesis)
    context = {
        "form": form,
        "title": f"Write samples for “{hypothesis}”",
        "lead": "They go to voting like any other sample. You are never asked about your own.",
        "submit": "Add samples",
    }
    return render(request, "ui/form_page.html", context)


@require_role(Role.CURATOR)
def show_sample(request: Request, pk: int) -> HttpResponse:
    sample = get_object_or_404(
        Sample.objects.annotate_labels().select_related("hypothesis", "question"), pk=pk
    )
    # A sample's text never changes: an edit discards it, which `edit_sample` reports to a stale form.
    form = build_form(request, SampleForm, initial={"text": sample.text})
    if form.is_valid():
        with attach_form_errors(form):
            edit_sample(sample, form.cleaned_data["text"], request.user)
            return redirect(sample.hypothesis)
    edits = sample.derived.filter_active().filter(hypothesis=sample.hypothesis, origin=Origin.PERSON)
    return render(request, "pool/sample.html", {"sample": sample, "form": form, "edits": edits})


@require_role(Role.CURATOR)
@require_POST
def submit_discard(request: Request, pk: int) -> HttpResponse:
    sample = get_object_or_404(Sample, pk=pk)
    discard_sample(sample, request.user)
    return redirect(sample)


@require_role(Role.CURATOR)
@require_POST
def submit_restore(request: Request, pk: int) -> HttpResponse:
    sample = get_object_or_404(Sample, pk=pk)
    restore_sample(sample, request.user)
    messages.success(request, "The sample is restored.")
    return redirect(sample)
