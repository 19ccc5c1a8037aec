"""Converts exceptions to error responses: HTML for pages, and JSON for the API and htmx."""

import errno
import logging
import sys
from typing import Any

from django.core.exceptions import RequestDataTooBig
from django.db import DataError, InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, HttpResponseNotAllowed, JsonResponse
from django.template.loader import render_to_string
from django.utils.deprecation import MiddlewareMixin
from django.utils.http import url_has_allowed_host_and_scheme
from rest_framework.response import Response

from annotation.ui.conflicts import ConflictError
from inference.errors import InputError

logger = logging.getLogger(__name__)

TITLES = {
    403: "You cannot open this",
    404: "Nothing here",
    409: "This page was out of date",
    429: "Slow down",
    503: "Back in a moment",
}


def classify_error(error: BaseException | None) -> tuple[int, str] | None:
    """Return the HTTP status and message for an input or infrastructure error, or None for a bug."""
    if isinstance(error, ConflictError):
        return 409, str(error)
    if isinstance(error, InputError):
        return 400, str(error)
    if isinstance(error, DataError | UnicodeEncodeError):
        return 400, "A value is too large, or holds a NUL or another character that is not text."
    if isinstance(error, RequestDataTooBig):
        return 413, "This request is too large. Send long content as a file."
    if isinstance(error, OperationalError | InterfaceError):
        logger.error("The database failed a request: %s", error)
        return 503, "The database is not available. Try again in a moment."
    if is_disk_full(error):
        logger.error("The disk is full: %s", error)
        return 507, "The server's disk is full, so this was not saved. Tell an admin."
    return None


def is_disk_full(error: BaseException | None) -> bool:
    return isinstance(error, OSError) and error.errno in {errno.ENOSPC, errno.EDQUOT}


def render_error_response(request: HttpRequest, status: int, message: str) -> HttpResponse:
    if request.path.startswith("/api/") or request.headers.get("HX-Request"):
        return JsonResponse({"detail": message}, status=status)
    context = {"title": TITLES.get(status, "That did not work"), "message": message}
    if status == 409:
        context["current_url"] = get_referring_url(request)
    # Rendered without the request, since the menu needs the database, which may be what failed.
    return HttpResponse(render_to_string("ui/error.html", context), status=status)


def get_referring_url(request: HttpRequest) -> str:
    """Return the page of this site that the request came from, or else the home page."""
    url = request.headers.get("Referer")
    return url if url and url_has_allowed_host_and_scheme(url, request.get_host()) else "/"


class ErrorPageMiddleware(MiddlewareMixin):
    def process_response(self, request: HttpRequest, response: HttpResponseBase) -> HttpResponseBase:
        if isinstance(response, HttpResponseNotAllowed):
            # Django's response is blank. A browser gets here by reloading the result of a POST as a GET.
            page = render_error_response(
                request, 405, "This address only receives a form. Nothing was submitted."
            )
            page["Allow"] = response["Allow"]
            return page
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        status_and_message = classify_error(error)
        return render_error_response(request, *status_and_message) if status_and_message else None


def handle_api_error(error: Exception, context: dict[str, Any]) -> Response | None:
    # DRF's views import the project's throttle and permission classes, which import this module.
    from rest_framework.views import exception_handler

    if status_and_message := classify_error(error):
        status, message = status_and_message
        return Response({"detail": message}, status=status)
    return exception_handler(error, context)


def handle_bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    fallback = 400, "The request is malformed, or names a host other than the server's public URL."
    return render_error_response(request, *(classify_error(exception) or fallback))


def handle_permission_denied(request: HttpRequest, exception: Exception) -> HttpResponse:
    return render_error_response(request, 403, str(exception) or "Your role does not allow this.")


def handle_csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    return render_error_response(
        request, 403, "This form has expired, or cookies are off. Reload it and try again."
    )


def handle_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    return render_error_response(
        request, 404, "This does not exist, was deleted, or is private to someone else."
    )


def handle_server_error(request: HttpRequest) -> HttpResponse:
    # An exception in middleware, such as a failed session query, bypasses `process_exception`.
    fallback = 500, "Something went wrong on the server. Its log has the details."
    return render_error_response(request, *(classify_error(sys.exception()) or fallback))
