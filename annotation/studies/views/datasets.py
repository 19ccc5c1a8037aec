from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.files import AmbiguousInputError
from annotation.studies.column_profiles import suggest_column
from annotation.studies.forms import STUDY_TYPE_TABS, StudyForm, UploadForm
from annotation.studies.models import CheckedText, Dataset, Study
from annotation.studies.permissions import require_manager
from annotation.studies.services import datasets, deletion
from annotation.studies.services.studies import start_study
from annotation.training.selectors import list_versions_trained_on
from annotation.ui.forms import attach_form_errors, build_form
from annotation.ui.pagination import paginate_rows
from inference.studies.results import StudyType

MAX_PREVIEW_COLUMNS = 60
MAX_UNSORTED_COLUMNS = 5


@require_role(Role.ANALYST)
def list_datasets(request: Request) -> HttpResponse:
    visible_datasets = (
        Dataset.objects.filter_visible_to(request.user).select_related("owner").defer("columns", "preview")
    )
    return render(request, "studies/datasets.html", {"page": paginate_rows(request, visible_datasets)})


@require_role(Role.ANALYST)
def upload_dataset(request: Request) -> HttpResponse:
    form = build_form(request, UploadForm)
    if form.is_valid():
        file, other_file, name = (form.cleaned_data[key] for key in ("file", "other_file", "name"))
        with attach_form_errors(form):
            try:
                options = form.get_read_options()
                return redirect(
                    datasets.upload_dataset(request.user, file, other_file, name=name, options=options)
                )
            except AmbiguousInputError as error:
                form.set_choices(error)
    return render(request, "studies/upload.html", {"form": form})


@require_role(Role.ANALYST)
@require_POST
def create_example_dataset(request: Request) -> HttpResponse:
    return redirect(datasets.create_example_dataset(request.user))


@require_role(Role.ANALYST)
def show_dataset(request: Request, pk: int) -> HttpResponse:
    dataset = _get_dataset(request, pk)
    default_type: StudyType = "compare" if len(dataset.columns) > 1 else "clusters"
    study_type = next((name for name in STUDY_TYPE_TABS if name == request.GET.get("tool")), default_type)
    initial = {"column": suggest_column(dataset.columns, study_type)} | request.GET.dict()
    form = build_form(request, StudyForm, dataset=dataset, study_type=study_type, initial=initial)
    if form.is_valid():
        with attach_form_errors(form):
            return redirect(start_study(dataset, request.user, {**form.cleaned_data, "tool": study_type}))
    context = {
        "dataset": dataset,
        "preview": _select_preview_columns(dataset),
        "form": form,
        "tabs": STUDY_TYPE_TABS,
        "study_type": study_type,
        "current_tab": STUDY_TYPE_TABS[study_type],
        "page": paginate_rows(
            request,
            Study.objects.filter_visible_to(request.user).filter(dataset=dataset).defer_large_fields(),
            20,
        ),
        "can_manage": dataset.is_managed_by(request.user),
    }
    return render(request, "studies/dataset.html", context)


@require_role(Role.ANALYST)
@require_POST
def share_dataset(request: Request, pk: int) -> HttpResponse:
    datasets.update_resource(
        dataset := _get_dataset(request, pk), request.user, shared="shared" in request.POST
    )
    return redirect(dataset)


@require_role(Role.ANALYST)
def delete_dataset(request: Request, pk: int) -> HttpResponse:
    dataset = _get_dataset(request, pk)
    require_manager(dataset, request.user)
    if request.method == "POST":
        trained_versions = deletion.delete_dataset(dataset, request.user)
        messages.success(request, f"Deleted “{dataset}” and every copy of its texts.")
        if trained_versions:
            messages.warning(
                request, f"These models were trained on its texts: {', '.join(trained_versions)}."
            )
        return redirect("studies:datasets")
    context = {
        "dataset": dataset,
        "study_count": dataset.studies.count(),
        "question_count": CheckedText.objects.filter(human_check__dataset=dataset)
        .distinct("question")
        .count(),
        "trained_versions": list_versions_trained_on(dataset.source),
    }
    return render(request, "studies/delete.html", context)


def _select_preview_columns(dataset: Dataset) -> dict[str, Any]:
    """Return the columns and rows to show. The texts come first, since an export may have many columns."""
    indexes = sorted(range(len(dataset.columns)), key=lambda index: dataset.columns[index]["kind"] != "text")
    indexes = indexes[:MAX_PREVIEW_COLUMNS] if len(indexes) > MAX_UNSORTED_COLUMNS else sorted(indexes)
    return {
        "columns": [dataset.columns[index] for index in indexes],
        "rows": [[row[index] for index in indexes] for row in dataset.preview],
    }


def _get_dataset(request: Request, pk: int) -> Dataset:
    return get_object_or_404(Dataset.objects.filter_visible_to(request.user), pk=pk)
