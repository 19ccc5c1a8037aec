"""Rate limits: fixed one-minute windows, counted separately in each web process."""

import time
from collections.abc import Callable
from functools import wraps
from typing import TYPE_CHECKING, Any, cast

from django.core.cache import cache
from django.http import HttpRequest, HttpResponse
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

from annotation.ui.errors import render_error_response

if TYPE_CHECKING:
    from rest_framework.views import APIView

REQUESTS_PER_MINUTE = 12_000


def check_rate_limit(key: str, max_per_minute: int) -> bool:
    """Count one request under `key`, and return whether it is within `max_per_minute`."""
    window_key = f"rate:{key}:{int(time.time() // 60)}"
    cache.add(window_key, 0, timeout=120)
    return cache.incr(window_key) <= max_per_minute


def render_rate_limit_response(request: HttpRequest) -> HttpResponse:
    response = render_error_response(request, 429, "Too many attempts. Wait a minute, then try again.")
    response["Retry-After"] = "60"
    return response


def get_attempted_username(request: HttpRequest, credentials: dict[str, str] | None) -> str:
    """Return the lower-case username under which django-axes counts a failed sign-in."""
    return str((credentials or request.POST).get("username", "")).lower()[:150]


def limit_post_rate[View: Callable[..., Any]](max_per_minute: int) -> Callable[[View], View]:
    """Return a decorator that limits the POST requests from one IP address to a view."""

    def wrap_view(view: View) -> View:
        @wraps(view)
        def call_view(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            key = f"{view.__module__}.{view.__qualname__}:{request.META.get('REMOTE_ADDR')}"
            if request.method == "POST" and not check_rate_limit(key, max_per_minute):
                return render_rate_limit_response(request)
            return cast(HttpResponse, view(request, *args, **kwargs))

        return cast(View, call_view)

    return wrap_view


class ApiThrottle(BaseThrottle):
    def allow_request(self, request: Request, view: APIView) -> bool:
        return check_rate_limit(
            f"api:{request.user.pk or request.META.get('REMOTE_ADDR')}", REQUESTS_PER_MINUTE
        )

    def wait(self) -> float:
        return 60 - time.time() % 60
