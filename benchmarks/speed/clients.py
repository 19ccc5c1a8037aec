"""An admin's clients for the pages, the API and the commands. A call returns once its jobs have finished."""

import subprocess
import tempfile
from typing import Any

import httpx
from django.test import Client
from rest_framework.test import APIClient

from annotation.accounts.models import User
from annotation.accounts.services import issue_token
from annotation.jobs.execution import wait_for_job
from annotation.jobs.models import Job
from benchmarks.stack_start import DIFFERENTIA_COMMAND

ADMIN_USERNAME = "boss"


class InterfaceClients:
    def __init__(self) -> None:
        self.admin = User.objects.get(username=ADMIN_USERNAME)
        self.browser = Client(SERVER_NAME="127.0.0.1")
        self.browser.force_login(self.admin, "django.contrib.auth.backends.ModelBackend")
        token = issue_token(self.admin, "speed")[1]
        self.api = APIClient(SERVER_NAME="127.0.0.1", HTTP_AUTHORIZATION=f"Bearer {token}")
        # A warm-up request, so that imports are not timed.
        self.download_path("/api/me/")

    def get_response(self, path: str) -> Any:
        """Send a GET, and consume a streaming response."""
        response: Any = (self.api if path.startswith("/api/") else self.browser).get(path)
        for _ in response.streaming_content if response.streaming else ():
            pass
        return response

    def download_path(self, path: str) -> None:
        assert self.get_response(path).status_code == 200, path

    def post_form(self, path: str, expected_status: int = 302, /, **fields: object) -> str:
        """Submit a form, run its jobs, and return the redirect's URL."""
        response = (
            _post_file(self.browser, path, fields) if "file" in fields else self.browser.post(path, fields)
        )
        assert response.status_code == expected_status, (
            path,
            response.context and response.context["form"].errors,
        )
        run_queued_jobs()
        return response.headers.get("Location", "")

    def call_api(self, path: str, method: str = "post", /, **fields: object) -> Any:
        if "file" in fields:
            response = _post_file(self.api, f"/api/{path}", fields)
        else:
            response = getattr(self.api, method)(f"/api/{path}", fields, format="json")
        assert response.status_code < 300, (path, response.content)
        run_queued_jobs()
        return response.data


def run_command(*arguments: object) -> None:
    result = subprocess.run(
        [*DIFFERENTIA_COMMAND, *map(str, arguments)], capture_output=True, text=True, input=""
    )
    assert result.returncode == 0, (arguments, result.stderr)


def run_queued_jobs() -> None:
    while job := Job.objects.filter_unfinished().order_by("pk").first():
        wait_for_job(job)


def _post_file(client: Client, path: str, fields: dict[str, Any]) -> Any:
    """Stream a multipart body from disk. The test client would buffer it, inflating the peak memory."""
    form_fields = {name: value for name, value in fields.items() if name != "file"}
    with fields["file"].open("rb") as file, tempfile.TemporaryFile() as body:
        request: Any = httpx.Request("POST", path, data=form_fields, files={"file": file})
        body.writelines(request.stream)
        content_type = request.headers["Content-Type"]
        environ: dict[str, Any] = {
            "CONTENT_TYPE": content_type,
            "CONTENT_LENGTH": body.tell(),
            "wsgi.input": body,
        }
        body.seek(0)
        return client.generic("POST", path, content_type=content_type, **environ)
