"""Middleware that resolves the client's IP address behind a proxy, and logs each request."""

import ipaddress
import logging
import time
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from django.http import HttpRequest, HttpResponse

logger = logging.getLogger(__name__)


class RequestMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if settings.SECURE_PROXY_SSL_HEADER:
            _use_forwarded_address(request)
        start_time = time.perf_counter()
        response = self.get_response(request)
        if logger.isEnabledFor(logging.INFO):
            match = request.resolver_match
            fields = {
                "method": request.method,
                # Not the path: invite and password links carry their secret in it.
                "view": match.view_name if match else "",
                "status": response.status_code,
                "milliseconds": round(1000 * (time.perf_counter() - start_time), 1),
            }
            logger.info("%(method)s %(view)s %(status)s in %(milliseconds)s ms", fields, extra=fields)
        return response


def _use_forwarded_address(request: HttpRequest) -> None:
    """Otherwise all clients would share one rate limit. Only the last entry is set by the proxy."""
    last_entry = request.headers.get("X-Forwarded-For", "").rpartition(",")[2].strip()
    with suppress(ValueError):
        request.META["REMOTE_ADDR"] = str(ipaddress.ip_address(last_entry.partition("%")[0]))
