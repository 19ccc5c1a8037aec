"""Refuses a request that is too large or too frequent, before any of its body is read."""

from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest, HttpResponse
from django.utils.deprecation import MiddlewareMixin

from annotation.accounts.access import has_access
from annotation.accounts.authentication import get_request_secret
from annotation.accounts.models import Role, User
from annotation.accounts.selectors import find_active_token
from annotation.accounts.throttling import REQUESTS_PER_MINUTE, check_rate_limit, render_rate_limit_response
from annotation.files.limits import MAX_FILE_BYTES
from annotation.ui.errors import render_error_response

# No form takes more than two files.
MAX_UPLOAD_BYTES = 2 * MAX_FILE_BYTES + 10**6


class RequestLimitsMiddleware(MiddlewareMixin):
    def process_request(self, request: HttpRequest) -> HttpResponse | None:
        # ApiThrottle counts API requests, after token authentication.
        if not request.path.startswith("/api/") and not check_rate_limit(
            f"pages:{request.user.pk or request.META.get('REMOTE_ADDR')}", REQUESTS_PER_MINUTE
        ):
            return render_rate_limit_response(request)
        # Django limits every other body, but writes files of any size to disk, even for its CSRF check.
        return _check_upload_size(request) if request.content_type == "multipart/form-data" else None


def _check_upload_size(request: HttpRequest) -> HttpResponse | None:
    """Return an error response if Content-Length exceeds what the user may upload."""
    try:
        size = int(request.META.get("CONTENT_LENGTH") or 0)
    except ValueError:
        return None  # Django then reads nothing.
    if size <= settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        return None
    user = _get_request_user(request)
    if not has_access(user, Role.ANALYST):
        status = 403 if user.is_authenticated or not request.path.startswith("/api/") else 401
        return render_error_response(
            request, status, "To upload files, sign in with the analyst or a higher role."
        )
    if size > MAX_UPLOAD_BYTES:
        return render_error_response(
            request, 413, f"A file may have {MAX_FILE_BYTES // 10**6:,} MB. Use a part of it."
        )
    return None


def _get_request_user(request: HttpRequest) -> User | AnonymousUser:
    token = find_active_token(secret) if (secret := get_request_secret(request)) is not None else None
    return token.user if token else request.user
