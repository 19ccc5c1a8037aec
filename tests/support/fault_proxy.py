"""A reverse proxy on loopback that injects faults: it drops, delays or answers chosen requests."""

import json
import re
import threading
from contextlib import contextmanager
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx

from support.servers import run_server


@dataclass
class Fault:
    pattern: str
    action: object
    after: int
    times: int


class FaultProxy(ThreadingHTTPServer):
    def __init__(self, upstream_url):
        super().__init__(("127.0.0.1", 0), ProxyHandler)
        self.http = httpx.Client(base_url=upstream_url, trust_env=False, timeout=60)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.request_lines = []
        self.faults = []

    def add_fault(self, pattern, action, *, after=0, times=1):
        """Apply `action` to `times` matching requests, skipping the first `after`.

        `pattern` is searched in "METHOD /path?query".
        """
        self.faults.append(Fault(pattern, action, after, times))

    def select_action(self, request_line):
        self.request_lines.append(request_line)
        for fault in self.faults:
            if fault.times and re.search(fault.pattern, request_line):
                if not fault.after:
                    fault.times -= 1
                    return fault.action
                fault.after -= 1
        return forward_request


class ProxyHandler(BaseHTTPRequestHandler):
    def handle_request(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.select_action(f"{self.command} {self.path}")(self)

    do_GET = do_POST = do_PATCH = do_DELETE = handle_request

    def send_upstream(self):
        headers = {
            name: self.headers[name] for name in ("Authorization", "Content-Type") if name in self.headers
        }
        return self.server.http.request(self.command, self.path, content=self.body, headers=headers)

    def write_response(self, status, content, content_type):
        self.send_response(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *_):
        pass


def forward_request(request):
    response = request.send_upstream()
    request.write_response(
        response.status_code, response.content, response.headers.get("Content-Type", "text/plain")
    )


def drop_request(request):
    """Close the connection without forwarding the request."""


def drop_response(request):
    request.send_upstream()


def forward_then_time_out(request):
    request.send_upstream()
    build_responder(504)(request)


def build_responder(status, body=None):
    """Return an action that responds with `status` and does not forward.

    Without a JSON `body`, it sends HTML.
    """
    if body is None:
        return lambda request: request.write_response(status, b"<html>A proxy's page</html>", "text/html")
    return lambda request: request.write_response(status, json.dumps(body).encode(), "application/json")


class DelayedRequest:
    """An action that blocks a request until the test releases it, possibly after the client has timed out."""

    def __init__(self):
        self.arrived, self._released, self._delivered = (threading.Event() for _ in range(3))

    def __call__(self, request):
        self.arrived.set()
        self._released.wait(60)
        try:
            forward_request(request)
        except ConnectionError:
            pass
        finally:
            self._delivered.set()

    def release_request(self):
        self._released.set()
        assert self._delivered.wait(60)


@contextmanager
def run_fault_proxy(upstream_url):
    with run_server(FaultProxy(upstream_url)) as proxy, proxy.http:
        yield proxy
