"""The result page: the report's findings, with each description's checks, feedback and actions."""

from collections import defaultdict
from typing import Any, get_args

from django.http import HttpResponse
from django.middleware.csrf import get_token
from django.shortcuts import render
from django.template.loader import get_template
from django.urls import reverse
from django.utils.safestring import SafeString

from annotation.accounts.access import Request
from annotation.jobs.models import Status
from annotation.studies.forms import HypothesisForm
from annotation.studies.models import Feedback, Study
from annotation.studies.selectors.check_status import get_check_status
from annotation.studies.selectors.checks import measure_checks
from annotation.studies.selectors.studies import get_visible_result
from annotation.studies.services.studies import HYPOTHESIS_JOB
from inference.describe.results import Description
from inference.studies import results
from inference.studies.quotes import ExportFormat, count_quoted_texts, remove_map_texts
from inference.studies.report import render_findings


def render_study_page(request: Request, study: Study, form: HypothesisForm | None = None) -> HttpResponse:
    """Render the page of `study`. `form` is an invalid hypothesis form, which is shown with its errors."""
    can_manage = study.is_managed_by(request.user)
    context: dict[str, Any] = {
        "study": study,
        "can_manage": can_manage,
        "can_read": study.dataset.is_readable_by(request.user),
        "is_dataset_owner": study.dataset.owner_id == request.user.pk,
    }
    result = get_visible_result(study, request.user) if study.result else None
    if result:
        test_jobs = study.related_jobs.filter(kind=HYPOTHESIS_JOB).exclude(
            status__in=[Status.DONE, Status.CANCELLED]
        )
        context |= {
            "result": result,
            "result_html": _render_findings(request, study, result),
            "form": form or HypothesisForm(result.groups, result.tool == "clusters"),
            "tests": test_jobs if can_manage else [],
            "scorings": study.scorings.select_related("job").defer("scores"),
            "has_shortcuts": any(group_result.shortcuts for group_result in result.groups),
            "text_counts": {name: count_quoted_texts(result, name) for name in get_args(ExportFormat)},
        }
    context["share_confirmation"] = _format_share_confirmation(study, result)
    return render(request, "studies/study.html", context)


def _format_share_confirmation(study: Study, result: results.StudyResult | None) -> str:
    if not study.dataset.shared and study.dataset.owner_id != study.owner_id:
        return "Other analysts can read this result only once its data set’s owner shares the data set."
    examples = "the example texts that it will quote"
    if result:
        examples = (
            f"the {count_quoted_texts(remove_map_texts(result), 'json'):,} example texts that it quotes"
        )
    dataset_note = (
        "They can already read its data set." if study.dataset.shared else "The other texts stay private."
    )
    return f"Every analyst will be able to read this result and {examples}. {dataset_note}"


def _render_findings(request: Request, study: Study, result: results.StudyResult) -> SafeString:
    checks = list(study.checks.select_related("campaign", "job"))
    measurements, check_rows = measure_checks(checks), defaultdict(list)
    for check in checks:
        measurement = measurements[check.pk]
        check_rows[check.group, check.description].append(
            (check, measurement, get_check_status(check, measurement))
        )
    feedback_rows = defaultdict(list)
    for feedback in study.feedback.select_related("author"):
        feedback_rows[feedback.group, feedback.description].append(feedback)
    template = get_template("studies/actions.html")
    context: dict[str, Any] = {
        "csrf_token": get_token(request),
        "feedback_url": reverse("studies:feedback", args=[study.pk]),
        "decisions": Feedback.Decision.choices,
        "score_url": study.is_managed_by(request.user) and reverse("studies:score", args=[study.pk]),
        "check_url": study.dataset.owner_id == request.user.pk
        and reverse("studies:new_check", args=[study.pk]),
    }

    def render_actions(group_result: results.GroupResult, description: Description) -> str:
        key = group_result.name, description.text
        return template.render(
            context
            | {"group": group_result.name, "description": description.text}
            | {"checks": check_rows[key], "feedback": feedback_rows[key]}
            | {"has_own_feedback": any(row.author_id == request.user.pk for row in feedback_rows[key])}
        )

    # The report's templates autoescape every value.
    return SafeString(render_findings(result, render_actions))
