from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST
from django_htmx.http import trigger_client_event

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.jobs import services
from annotation.jobs.models import Job
from annotation.jobs.selectors import list_visible_jobs
from annotation.ui.pagination import paginate_rows


@require_role(Role.ANALYST)
def list_jobs(request: Request) -> HttpResponse:
    jobs = list_visible_jobs(request.user).select_related("owner").defer("log", "result")
    page = paginate_rows(request, jobs)
    context = {"page": page, "has_unfinished_jobs": any(not job.finished for job in page)}
    return render(request, "jobs/list.html", context)


@require_role(Role.ANALYST)
def show_job(request: Request, pk: int) -> HttpResponse:
    return render(request, "jobs/detail.html", {"job": _get_job(request, pk)})


@require_role(Role.ANALYST)
def show_progress(request: Request, pk: int) -> HttpResponse:
    job = _get_job(request, pk)
    return _render_progress(request, job, refresh_page=job.finished)


@require_role(Role.ANALYST)
@require_POST
def cancel_job(request: Request, pk: int) -> HttpResponse:
    services.cancel_job(job := _get_job(request, pk))
    return _render_progress(request, job, refresh_page=job.finished)


@require_role(Role.ANALYST)
@require_POST
def retry_job(request: Request, pk: int) -> HttpResponse:
    services.retry_job(job := _get_job(request, pk))
    return _render_progress(request, job, refresh_page=True)


def _render_progress(request: Request, job: Job, *, refresh_page: bool) -> HttpResponse:
    """Return the job's progress box. ui/forms.js refreshes the page unless it holds unsaved input."""
    response = render(request, "jobs/progress.html", {"job": job, "page_is_outdated": refresh_page})
    return trigger_client_event(response, "page-outdated") if refresh_page else response


def _get_job(request: Request, pk: int) -> Job:
    return get_object_or_404(list_visible_jobs(request.user), pk=pk)
