from django.contrib import messages
from django.http import HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.template.defaultfilters import pluralize
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRedirect, trigger_client_event

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.labelling import selectors
from annotation.labelling.forms import GoalForm, LabelFileForm, ProjectForm
from annotation.labelling.import_export import downloads
from annotation.labelling.import_export.writers import CONTENT_TYPES
from annotation.labelling.models import Project
from annotation.labelling.services import codes as code_services
from annotation.labelling.services import labels as label_services
from annotation.labelling.services import projects as project_services
from annotation.studies.models import Dataset, Study
from annotation.ui.conflicts import check_state
from annotation.ui.forms import attach_form_errors, build_form
from annotation.ui.pagination import paginate_rows
from annotation.voting.selectors.questions import get_answerable_questions


@require_role(Role.ANALYST)
def list_projects(request: Request) -> HttpResponse:
    page = paginate_rows(request, selectors.get_visible_projects(request.user))
    return render(request, "labelling/projects.html", {"page": page})


@require_role(Role.ANALYST)
def create_project(request: Request) -> HttpResponse:
    if (dataset := get_selected_dataset(request)) is None:
        datasets = Dataset.objects.filter(owner=request.user).defer("columns", "preview")
        context = {"title": "Which texts do you want to label?", "page": paginate_rows(request, datasets)}
        return render(request, "labelling/choose_dataset.html", context)
    project_services.require_dataset_owner(dataset, request.user)
    form = build_form(request, ProjectForm, dataset=dataset)
    if form.is_valid():
        with attach_form_errors(form):
            codes = form.get_codes(request.user)
            project = project_services.create_project(dataset, request.user, codes, **form.get_options())
            return redirect("labelling:start", project.pk)
    return render(request, "labelling/new_project.html", {"dataset": dataset, "form": form})


@require_role(Role.ANALYST)
@require_POST
def create_from_study(request: Request, pk: int) -> HttpResponse:
    study = get_object_or_404(Study.objects.filter_visible_to(request.user), pk=pk)
    project = project_services.create_project_from_study(study, request.user)
    return redirect("labelling:start", project.pk)


@require_role(Role.ANALYST)
def start_voting(request: Request, pk: int) -> HttpResponse:
    """Show the preparation's progress, and redirect to the first question as soon as there is one."""
    project = get_project(request, pk)
    url = ""
    if not project.campaign.is_private or selectors.get_project_status(project) != "asking":
        url = project.get_absolute_url()
    elif _has_questions(request, project):
        url = redirect("voting:vote", project.campaign_id).url
    if request.headers.get("HX-Request"):
        return HttpResponseClientRedirect(url) if url else HttpResponse(status=204)
    return redirect(url) if url else render(request, "labelling/start.html", {"project": project})


@require_role(Role.ANALYST)
def show_project(request: Request, pk: int) -> HttpResponse:
    project = get_project(request, pk)
    codes = selectors.get_codes(project)
    statuses = [selectors.get_code_status(code) for code in codes]
    context = {
        "project": project,
        "status": selectors.get_project_status(project),
        "rows": [
            (code, status, selectors.STATUS_LABELS[status], selectors.get_current_quality(code))
            for code, status in zip(codes, statuses, strict=True)
        ],
        "is_scored": "preparing" not in statuses,
        "can_vote": _has_questions(request, project),
        "is_dataset_owner": project.dataset.owner_id == request.user.pk,
        "formats": CONTENT_TYPES,
        "runs": selectors.get_visible_runs(request.user).filter(project=project)[:20],
        "team_notice": project_services.TEAM_NOTICE,
    }
    if not request.headers.get("HX-Request"):
        return render(request, "labelling/project.html", context)
    response = render(request, "labelling/progress.html", context)
    return trigger_client_event(response, "page-outdated") if project.finished_at else response


@require_role(Role.ANALYST)
def edit_project(request: Request, pk: int) -> HttpResponse:
    project = get_project(request, pk)
    form = build_form(
        request, GoalForm, current={name: getattr(project, name) for name in GoalForm.base_fields}
    )
    if form.is_valid():
        project_services.update_project(project, **form.cleaned_data)
        return redirect(project)
    lead = "A higher target or budget resumes the hypotheses that the old one stopped."
    return render(request, "ui/form_page.html", {"form": form, "title": "Project settings", "lead": lead})


@require_role(Role.ANALYST)
def import_labels(request: Request, pk: int) -> HttpResponse:
    project, form = get_project(request, pk), build_form(request, LabelFileForm)
    if form.is_valid():
        with attach_form_errors(form):
            data = form.cleaned_data
            count = label_services.import_labels(
                project, request.user, data["file"], data["text_column"], form.get_read_options()
            )
            messages.success(request, f"Imported {count:,} new or changed label{pluralize(count)}.")
            return redirect(project)
    lead = (
        "Upload a download in which you corrected labels, or your own file with the texts and a yes/no "
        "column named after each hypothesis. One column “labels” that lists each row’s codes works too."
    )
    context = {"form": form, "title": "Import labels", "lead": lead, "submit": "Import"}
    return render(request, "ui/form_page.html", context)


@require_role(Role.ANALYST)
def download_labels(request: Request, pk: int) -> HttpResponseBase:
    return downloads.download_project(get_project(request, pk), request.GET.get("format", "csv"))


@require_role(Role.ANALYST)
def download_codebook(request: Request, pk: int) -> HttpResponseBase:
    return downloads.download_codebook(get_project(request, pk))


@require_role(Role.ANALYST)
@require_POST
def finish_project(request: Request, pk: int) -> HttpResponse:
    code_services.finish_codes(project := get_project(request, pk))
    messages.success(request, "Training has ended. Asking stops when the last audit questions are answered.")
    return redirect(project)


@require_role(Role.ANALYST)
@require_POST
def invite_team(request: Request, pk: int) -> HttpResponse:
    project_services.invite_team(project := get_project(request, pk), request.user)
    return redirect(project)


@require_role(Role.ANALYST)
@require_POST
def set_pool_consent(request: Request, pk: int) -> HttpResponse:
    project = get_project(request, pk)
    check_state(request, project.get_state())
    warn_about_models(
        request, project_services.set_pool_consent(project, request.user, "given" in request.POST)
    )
    return redirect(project)


@require_role(Role.ANALYST)
@require_POST
def delete_project(request: Request, pk: int) -> HttpResponse:
    warn_about_models(request, project_services.delete_project(project := get_project(request, pk)))
    messages.success(request, f"Deleted “{project}”, its classifiers and its copies of the texts.")
    return redirect("labelling:list")


def warn_about_models(request: Request, version_names: list[str]) -> None:
    if version_names:
        messages.warning(
            request, f"These models were trained on texts of this data set: {', '.join(version_names)}."
        )


def get_project(request: Request, pk: int) -> Project:
    return get_object_or_404(selectors.get_visible_projects(request.user), pk=pk)


def get_selected_dataset(request: Request) -> Dataset | None:
    dataset_id = request.GET.get("dataset", "")
    if not dataset_id.isdecimal() or len(dataset_id) > 18:
        return None
    return get_object_or_404(Dataset.objects.filter_visible_to(request.user), pk=int(dataset_id))


def _has_questions(request: Request, project: Project) -> bool:
    return get_answerable_questions(request.user).filter(campaign=project.campaign_id).exists()
