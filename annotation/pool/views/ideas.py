from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.jobs.models import Job
from annotation.pool.forms import BrainstormForm
from annotation.pool.models import Idea
from annotation.pool.services.ideas import decide_idea, start_brainstorm
from annotation.ui.conflicts import check_state
from annotation.ui.forms import attach_form_errors, build_form
from inference.errors import InputError


@require_role(Role.CURATOR)
def show_brainstorm(request: Request) -> HttpResponse:
    form = build_form(request, BrainstormForm)
    if form.is_valid():
        with attach_form_errors(form):
            start_brainstorm(request.user, **form.cleaned_data)
            return redirect("pool:brainstorm")
    job = Job.objects.filter(kind="pool.brainstorm").first()
    return render(request, "pool/brainstorm.html", {"form": form, "job": job, **_get_next_idea()})


@require_role(Role.CURATOR)
@require_POST
def submit_decision(request: Request, pk: int) -> HttpResponse:
    idea, accept = get_object_or_404(Idea, pk=pk), "accept" in request.POST
    conflict = ""
    try:
        if idea.accepted != accept:
            check_state(request, idea.get_state())
        idea = decide_idea(idea, request.user, accept=accept)
    except InputError as error:
        if not request.htmx:
            raise
        # The card advances to the next idea, or it would show this one indefinitely.
        conflict = str(error)
    if not request.htmx:
        return redirect("pool:brainstorm")
    return render(request, "pool/idea.html", {"last": idea, "conflict": conflict, **_get_next_idea()})


def _get_next_idea() -> dict[str, object]:
    undecided = Idea.objects.filter(accepted=None).order_by("pk")
    return {"idea": undecided.first(), "undecided_count": undecided.count()}
