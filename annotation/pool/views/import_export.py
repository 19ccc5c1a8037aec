from django.contrib import messages
from django.http import HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.jobs.models import Job
from annotation.pool.forms import ImportForm, ImportJobForm, get_cleaned_data
from annotation.pool.import_export.preview import ImportReport
from annotation.pool.import_export.responses import build_export_response
from annotation.pool.models import Upload
from annotation.pool.services.uploads import IMPORT_JOB, MISSING_UPLOAD_MESSAGE, start_import, store_upload
from annotation.ui.forms import attach_form_errors, build_form


@require_role(Role.CURATOR)
def show_import_export(request: Request) -> HttpResponse:
    form = build_form(request, ImportForm)
    if form.is_valid():
        with attach_form_errors(form):
            values = form.cleaned_data
            upload = store_upload(values["file"], request.user, form.get_read_options(), values["campaign"])
            return redirect(start_import(upload, preview=True).url)
    context: dict[str, object] = {"form": form}
    if pk := get_cleaned_data(ImportJobForm(request.GET))["job"]:
        job = get_object_or_404(Job.objects.filter_visible_to(request.user), pk=pk, kind=IMPORT_JOB)
        context["job"] = job
        if job.result and job.arguments["preview"]:
            context["preview"] = ImportReport(**job.result)
            context["upload"] = _get_pending_upload(request, job.arguments["upload_id"])
        elif job.result:
            context["imported"] = ImportReport(**job.result)
    return render(request, "pool/exchange.html", context, status=400 if form.errors else 200)


@require_role(Role.CURATOR)
@require_POST
def confirm_import(request: Request, pk: int) -> HttpResponse:
    if upload := _get_pending_upload(request, pk):
        return redirect(start_import(upload, preview=False).url)
    messages.info(request, MISSING_UPLOAD_MESSAGE)
    return redirect("pool:list")


def _get_pending_upload(request: Request, pk: int) -> Upload | None:
    return Upload.objects.filter(pk=pk, owner=request.user).first()


@require_role(Role.CURATOR)
def export_pool(request: Request) -> HttpResponseBase:
    return build_export_response(
        request.GET.get("format", "jsonl"),
        labelled_only="labelled_only" in request.GET,
        card="card" in request.GET,
    )
