"""A loopback server that implements the OpenAI protocol, with a handler function in place of a model."""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit
from uuid import uuid4

from inference.runtime import Model


@dataclass
class Request:
    path: str
    query: str
    headers: dict
    body: dict

    @property
    def prompt(self):
        """The content of the last message."""
        return self.body["messages"][-1]["content"]


@dataclass
class Response:
    body: object
    status: int = 200
    headers: dict = field(default_factory=dict)


def create_reply(content, finish_reason="stop", logprobs=None, **message):
    choice = {
        "message": {"content": content, **message},
        "finish_reason": finish_reason,
        "logprobs": logprobs,
    }
    return Response({"choices": [choice], "usage": {"prompt_tokens": 10, "completion_tokens": 2}})


def create_error(status, message, headers=None, **fields):
    return Response({"error": {"message": message, **fields}}, status, headers or {})


class MockEndpoint(ThreadingHTTPServer):
    """Behaves as a hosted chat model does, unless a test replaces an entry of `routes`."""

    request_queue_size = 128

    def __init__(self, handle_chat, port):
        super().__init__(("127.0.0.1", port), RequestHandler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.handle_chat = handle_chat
        self.requests = []
        # The requests that reached `handle_chat`.
        self.chat_requests = []
        # A unique `root` keeps a server on a reused port from sharing another's cached replies.
        self.model_entry = {"id": "mock", "root": uuid4().hex}
        self.routes = {
            "/chat/completions": self._handle_chat,
            "/models": lambda request: Response({"data": [self.model_entry]}),
        }

    @property
    def model(self):
        return Model.parse("mock", self.url)

    def configure_roles(self, monkeypatch, *roles):
        for role in roles:
            monkeypatch.setenv(f"DIFFERENTIA_{role.upper()}_MODEL", "mock")
            monkeypatch.setenv(f"DIFFERENTIA_{role.upper()}_URL", self.url)

    def _handle_chat(self, request):
        if "continue_final_message" in request.body:
            return create_error(400, "Unrecognized request argument supplied: continue_final_message")
        self.chat_requests.append(request)
        response = self.handle_chat(request)
        if isinstance(response, dict):
            response = json.dumps(response)
        return create_reply(response) if isinstance(response, str) else response


class RequestHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        body = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        request = Request(
            url.path, url.query, {key.lower(): value for key, value in self.headers.items()}, body
        )
        self.server.requests.append(request)
        route = next(
            (route for suffix, route in self.server.routes.items() if url.path.endswith(suffix)), None
        )
        response = route(request) if route else create_error(404, "Not found")
        content = response.body if isinstance(response.body, bytes) else json.dumps(response.body).encode()
        self.send_response(response.status)
        headers = {"Content-Type": "application/json", "Content-Length": len(content), **response.headers}
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    do_POST = do_GET

    def log_message(self, *arguments):
        """Suppress the access log."""


@contextmanager
def run_endpoint(handle_chat=None, port=0):
    """`handle_chat(request)` returns the reply as a string, a dict to send as JSON text, or a `Response`."""
    with MockEndpoint(handle_chat, port) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
