from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST

from annotation.accounts.access import Request, require_role
from annotation.accounts.models import Role
from annotation.studies.forms import FeedbackForm
from annotation.studies.models import Feedback, Study
from annotation.studies.selectors.studies import get_description
from annotation.studies.services.feedback import delete_feedback, save_feedback
from annotation.studies.views.studies import get_visible_study
from annotation.ui.forms import attach_form_errors, build_form

EXAMPLE_COUNT = 5


@require_role(Role.ANALYST)
def edit_feedback(request: Request, pk: int) -> HttpResponse:
    """Show and save the form. The query string names the description, and may preselect a decision."""
    study = get_visible_study(request, pk)
    if not request.GET.get("description"):
        messages.info(request, "Choose Accept, Reword or Reject under a description.")
        return redirect(study)
    group_result, description = get_description(
        study, request.GET.get("group", ""), request.GET["description"]
    )
    subject: dict[str, Any] = {"group": group_result.name, "description": description.text}
    stored = study.feedback.filter(author=request.user, **subject).first()
    form = build_form(
        request,
        FeedbackForm,
        can_consent=study.dataset.owner_id == request.user.pk,
        current={
            "decision": stored.decision if stored else request.GET.get("decision", ""),
            "wording": (stored and stored.wording) or description.text,
            "training_consent": bool(stored and stored.training_consent),
        },
    )
    if form.is_valid():
        with attach_form_errors(form):
            _, trained_versions = save_feedback(study, request.user, **subject, **form.cleaned_data)
            return _redirect_with_message(request, study, "Your feedback is saved.", trained_versions)
    context = {"study": study, "form": form, "stored": stored, "description": description.text}
    return render(
        request, "studies/feedback.html", context | {"examples": description.examples[:EXAMPLE_COUNT]}
    )


@require_role(Role.ANALYST)
@require_POST
def remove_feedback(request: Request, pk: int) -> HttpResponse:
    feedback = get_object_or_404(Feedback.objects.filter_visible_to(request.user), pk=pk)
    trained_versions = delete_feedback(feedback, request.user)
    return _redirect_with_message(request, feedback.study, "The feedback is deleted.", trained_versions)


def _redirect_with_message(
    request: Request, study: Study, message: str, trained_versions: list[str]
) -> HttpResponse:
    messages.success(request, message)
    if trained_versions:
        messages.warning(request, f"These models were already trained on it: {', '.join(trained_versions)}.")
    return redirect(study)
