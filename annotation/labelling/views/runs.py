from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.labelling import selectors
from annotation.labelling.forms import RunForm
from annotation.labelling.import_export import downloads
from annotation.labelling.services import runs
from annotation.labelling.views.projects import get_project, get_selected_dataset
from annotation.studies.models import Dataset
from annotation.ui.forms import attach_form_errors, build_form
from annotation.ui.pagination import paginate_rows


@require_role(Role.ANALYST)
def start_run(request: Request, pk: int) -> HttpResponse:
    project = get_project(request, pk)
    if (dataset := get_selected_dataset(request)) is None:
        datasets = Dataset.objects.filter_visible_to(request.user).exclude(pk=project.dataset_id)
        page = paginate_rows(request, datasets.defer("columns", "preview"))
        context = {"title": f"Apply “{project}” to which data set?", "page": page}
        return render(request, "labelling/choose_dataset.html", context)
    form = build_form(request, RunForm, dataset=dataset)
    if form.is_valid():
        with attach_form_errors(form):
            runs.start_run(project, request.user, dataset, form.cleaned_data["text_column"])
            return redirect(f"{project.get_absolute_url()}#apply")
    return render(request, "labelling/new_run.html", {"project": project, "dataset": dataset, "form": form})


@require_role(Role.ANALYST)
def download_run(request: Request, pk: int) -> HttpResponseBase:
    run = get_object_or_404(selectors.get_visible_runs(request.user), pk=pk)
    return downloads.download_run(run, request.GET.get("format", "csv"))
