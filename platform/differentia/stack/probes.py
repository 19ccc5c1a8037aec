"""The health and metrics endpoints. Their middleware is first, since probes use any Host and no account."""

import hmac
from collections.abc import Callable

from django.conf import settings
from django.db import Error as DatabaseError
from django.http import HttpRequest, HttpResponse, JsonResponse

from differentia.stack.liveness import count_live_processes


class ProbeMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        probe = PROBES.get(request.path_info.removesuffix("/"))
        if probe is None:
            return self.get_response(request)
        try:
            response = probe(request)
        except DatabaseError:
            response = JsonResponse({"ready": False, "missing": ["database"]}, status=503)
        response["Cache-Control"] = "no-store"
        # Otherwise Django logs an error for each failed probe during start-up.
        response._has_been_logged = True  # type: ignore[attr-defined]
        return response


def check_site_readiness(request: HttpRequest) -> HttpResponse:
    missing = [service for service, count in count_live_processes().items() if not count]
    return JsonResponse({"ready": not missing, "missing": missing}, status=503 if missing else 200)


def check_web_readiness(request: HttpRequest) -> HttpResponse:
    """For load balancers: it needs only the database, since pages work while a worker is down."""
    count_live_processes()
    return JsonResponse({"ready": True, "missing": []})


def serve_metrics(request: HttpRequest) -> HttpResponse:
    from differentia.stack.metrics import CONTENT_TYPE, render_metrics

    authorization = request.headers.get("Authorization", "").encode(errors="replace")
    if settings.METRICS_TOKEN and hmac.compare_digest(
        authorization, f"Bearer {settings.METRICS_TOKEN}".encode()
    ):
        return HttpResponse(render_metrics(), content_type=CONTENT_TYPE)
    return HttpResponse(
        "Set DIFFERENTIA_METRICS_TOKEN, and send it as a bearer token.\n",
        content_type="text/plain",
        status=401,
        headers={"WWW-Authenticate": "Bearer"},
    )


PROBES = {"/healthz": check_site_readiness, "/healthz/web": check_web_readiness, "/metrics": serve_metrics}
