"""Makes every form idempotent, and serializes the requests that carry a precondition.

Django masks the CSRF token differently on each page that it renders. Two requests with the same token, path
and data are therefore one submission: a double click, a retry, or a form that was sent again from history.
"""

import hashlib
import json
from collections.abc import Callable
from contextlib import nullcontext

from django.contrib import messages
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, HttpResponseBase, HttpResponseRedirect
from django.utils.crypto import salted_hmac

from annotation.db.advisory_locks import hold_advisory_lock
from annotation.ui.conflicts import STATE_FIELD
from annotation.ui.errors import get_referring_url
from annotation.ui.forms import get_request_forms
from differentia.site.api_schema import PRECONDITION_FIELD
from differentia.site.models import Submission


class SubmissionMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        # Without the lock, two concurrent edits could both pass their check before either one writes.
        with hold_advisory_lock(f"edit {request.path}") if _has_precondition(request) else nullcontext():
            return self._execute_once(request) if _is_form_submission(request) else self.get_response(request)

    def _execute_once(self, request: HttpRequest) -> HttpResponseBase:
        digest = _compute_digest(request)
        # The lock makes a duplicate wait for the first response.
        with hold_advisory_lock(f"submission {digest}"):
            # The row is committed first, so that a crash in the view cannot lead to a second execution.
            submission, is_new = Submission.objects.get_or_create(digest=digest)
            if not is_new:
                messages.info(request, "This form was already submitted, so it was not processed again.")
                return HttpResponseRedirect(submission.redirect_url or get_referring_url(request))
            response = self.get_response(request)
            if _is_repeatable(request, response):
                submission.delete()
            elif "Location" in response:
                submission.redirect_url = response["Location"]
                submission.save(update_fields=["redirect_url"])
            return response


def _has_precondition(request: HttpRequest) -> bool:
    if request.path.startswith("/api/"):
        try:
            return request.content_type == "application/json" and PRECONDITION_FIELD.encode() in request.body
        except RequestDataTooBig:
            return False  # The view raises it again, and answers 413.
    return request.user.is_authenticated and STATE_FIELD in request.POST


def _is_form_submission(request: HttpRequest) -> bool:
    # An anonymous request signs in, and a replay would lack its cookie. An htmx page stays open, so it may
    # send the same request twice on purpose.
    return (
        request.method == "POST"
        and not request.path.startswith("/api/")
        and "HX-Request" not in request.headers
        and request.user.is_authenticated
        and "csrfmiddlewaretoken" in request.POST
    )


def _is_repeatable(request: HttpRequest, response: HttpResponseBase) -> bool:
    """Return whether the submission was refused or was a download."""
    return (
        response.status_code >= 400
        or "Content-Disposition" in response
        or (response.status_code == 200 and any(form.errors for form in get_request_forms(request)))
    )


def _compute_digest(request: HttpRequest) -> str:
    files = []
    for field_name, uploads in request.FILES.lists():
        for upload in uploads:
            content_hash = hashlib.sha256()
            for chunk in upload.chunks():
                content_hash.update(chunk)
            upload.seek(0)
            files.append([field_name, upload.name, content_hash.hexdigest()])
    content = json.dumps([request.user.pk, request.get_full_path(), list(request.POST.lists()), files])
    # Keyed, because a form may hold a password.
    return salted_hmac(__name__, content, algorithm="sha256").hexdigest()
