from django.contrib import messages
from django.http import HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_POST

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.studies import downloads
from annotation.studies.forms import HypothesisForm
from annotation.studies.models import Scoring, Study
from annotation.studies.permissions import require_manager
from annotation.studies.selectors.studies import get_result
from annotation.studies.services import datasets, deletion, studies
from annotation.studies.views.results import render_study_page
from annotation.ui.forms import attach_form_errors
from annotation.ui.pagination import paginate_rows
from inference.studies import report

MAX_LOCKED_STUDIES = 50


@require_role(Role.ANALYST)
def list_studies(request: Request) -> HttpResponse:
    page = paginate_rows(request, Study.objects.filter_visible_to(request.user).defer_large_fields())
    locked = Study.objects.filter_locked(request.user).defer_large_fields()[:MAX_LOCKED_STUDIES]
    return render(request, "studies/list.html", {"page": page, "locked": locked})


@require_role(Role.ANALYST)
def show_study(request: Request, pk: int) -> HttpResponse:
    return render_study_page(request, get_visible_study(request, pk))


@require_role(Role.ANALYST)
@require_POST
def rerun_study(request: Request, pk: int) -> HttpResponse:
    return redirect(studies.rerun_study(get_visible_study(request, pk), request.user))


@require_role(Role.ANALYST)
@require_POST
def share_study(request: Request, pk: int) -> HttpResponse:
    datasets.update_resource(
        study := get_visible_study(request, pk), request.user, shared="shared" in request.POST
    )
    return redirect(study)


@require_role(Role.ANALYST)
@require_POST
def delete_study(request: Request, pk: int) -> HttpResponse:
    study = get_object_or_404(Study.objects.filter_visible_or_locked(request.user), pk=pk)
    deletion.delete_study(study, request.user)
    name = f"“{study}”" if study.is_managed_by(request.user) else f"the study by {study.owner}"
    messages.success(request, f"Deleted {name}.")
    return redirect("studies:list")


@require_role(Role.ANALYST)
@require_POST
def start_hypothesis_test(request: Request, pk: int) -> HttpResponse:
    study = get_visible_study(request, pk)
    require_manager(study, request.user)
    result = get_result(study)
    form = HypothesisForm(result.groups, result.tool == "clusters", data=request.POST)
    if form.is_valid():
        with attach_form_errors(form, "hypothesis"):
            studies.start_hypothesis_test(study, request.user, **form.cleaned_data)
            return redirect(study)
    form.fields["hypothesis"].widget.attrs["autofocus"] = True  # scrolls to the error, far down the page
    return render_study_page(request, study, form)


@require_role(Role.ANALYST)
@require_POST
def start_scoring(request: Request, pk: int) -> HttpResponse:
    studies.start_scoring(
        study := get_visible_study(request, pk), request.user, request.POST.get("description", "")
    )
    return redirect(study)


@require_role(Role.ANALYST)
def download_report(request: Request, pk: int) -> StreamingHttpResponse:
    return downloads.download_report(
        get_visible_study(request, pk), request.user, request.GET.get("format", "html")
    )


@require_role(Role.ANALYST)
def download_rows(request: Request, pk: int) -> StreamingHttpResponse:
    return downloads.download_rows(get_visible_study(request, pk), request.user)


@require_role(Role.ANALYST)
def download_scored_rows(request: Request, pk: int) -> StreamingHttpResponse:
    scorings = Scoring.objects.filter(study__in=Study.objects.filter_visible_to(request.user))
    return downloads.download_scored_rows(get_object_or_404(scorings, pk=pk), request.user)


@require_role(Role.ANALYST)
@cache_control(private=True, max_age=3600)
def serve_stylesheet(request: HttpRequest) -> HttpResponse:
    """Serve the report's CSS. It is in `inference`, which has no Django static files."""
    return HttpResponse(report.read_stylesheet(), content_type="text/css")


def get_visible_study(request: Request, pk: int) -> Study:
    """Return the study `pk`, or raise Http404 if the user may not see it."""
    studies = Study.objects.filter_visible_to(request.user).select_related("dataset", "owner", "job")
    return get_object_or_404(studies.defer("dataset__preview"), pk=pk)
