"""The web server: gunicorn's processes, with a few threads each."""

import os
import socket
from typing import Any

from django.conf import settings
from django.db import connections
from gunicorn.app.base import BaseApplication

from differentia.stack.children import SHUTDOWN_TIMEOUT_SECONDS

THREADS_PER_PROCESS = 4
# Gunicorn discards less than this of a body that the view left unread. With more, it closes the connection.
MAX_DRAINED_BYTES = 64 * 1024
LOGGERS = {
    "gunicorn.error": {"level": "WARNING"},
    "gunicorn.access": {"level": "WARNING"},  # Its lines hold the path. RequestMiddleware logs the view.
    "gunicorn.http.wsgi": {"level": "ERROR"},  # It warns of the body that Django gives each HEAD request.
}


def _close_after_large_request(worker: object, request: Any) -> None:
    """Announce `Connection: close` if refusing this request would close the connection anyway."""
    headers = dict(request.headers)
    if "TRANSFER-ENCODING" in headers or int(headers.get("CONTENT-LENGTH", 0)) >= MAX_DRAINED_BYTES:
        request.force_close()


def run_web_server(listener: socket.socket, processes: int | None) -> None:
    from differentia.site.api_schema import get_schema
    from differentia.wsgi import application

    get_schema()  # Imports every view once, before the fork, and not during each process's first request.
    connections.close_all()
    options = {
        "bind": f"fd://{listener.detach()}",
        "workers": processes or min(os.cpu_count() or 1, 4),
        "worker_class": "gthread",
        "threads": THREADS_PER_PROCESS,
        "graceful_timeout": SHUTDOWN_TIMEOUT_SECONDS - 2,
        "pre_request": _close_after_large_request,
        "control_socket_disable": True,
        # Django's settings decide whether X-Forwarded-Proto is trusted.
        "secure_scheme_headers": {},
        "logconfig_dict": settings.LOGGING | {"loggers": LOGGERS},
    }

    class Server(BaseApplication):
        def load_config(self) -> None:
            for name, value in options.items():
                self.cfg.set(name, value)

        def load(self) -> Any:
            return application

    Server().run()
