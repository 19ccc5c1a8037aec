"""A client with one method for each request to Label Studio's REST API."""

import json
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

import httpx

from annotation.label_studio.client.credentials import Credentials
from annotation.label_studio.client.errors import LabelStudioError, NotFoundError, UnavailableError
from annotation.label_studio.client.schemas import (
    Organization,
    ProjectPage,
    RemoteAnnotation,
    RemoteProject,
    RemoteTask,
    TaskPage,
)
from inference.text import replace_invalid_characters

TIMEOUT_SECONDS = 120
PAGE_SIZE = 1000
# One `include` parameter selects the fields of both tasks and their annotations.
TASK_FIELDS = ",".join(sorted({*RemoteTask.model_fields, *RemoteAnnotation.model_fields}))
PROJECT_FIELDS = ",".join(RemoteProject.model_fields)
WEBHOOK_HEADER = "X-Differentia-Secret"
WEBHOOK_ACTIONS = ["ANNOTATION_CREATED", "ANNOTATION_UPDATED", "ANNOTATIONS_DELETED", "TASKS_DELETED"]


@contextmanager
def open_client(credentials: Credentials, timeout: float | None = None) -> Iterator[Client]:
    """Yield a Client. `timeout` is in seconds per request, and defaults to TIMEOUT_SECONDS."""
    with httpx.Client(
        timeout=httpx.Timeout(timeout or TIMEOUT_SECONDS, connect=10),
        # A proxy from the environment cannot reach this host's loopback, and must not see the token.
        trust_env=urlsplit(credentials.url).hostname not in {"127.0.0.1", "localhost", "::1"},
    ) as http:
        yield Client(credentials.url, credentials.token, http)


class Client:
    """Every method raises LabelStudioError, or a subclass, if its request fails."""

    def __init__(self, url: str, token: str, http: httpx.Client) -> None:
        # Imported late, because the SDK takes a second to load and status pages do not need it.
        from label_studio_sdk import LabelStudio

        self.url = url
        self.request_count = 0
        self._token = token
        self._http = http
        http.event_hooks["request"].append(self._count_request)
        with self._translate_errors():
            # A retry after a lost response would import the same tasks again.
            self._sdk = LabelStudio(
                base_url=url, api_key=token, httpx_client=http, timeout=http.timeout.read, max_retries=0
            )

    def get_account_email(self) -> str:
        with self._translate_errors(not_found_error=self._build_wrong_url_error()):
            return str(self._send_get_request("current-user/whoami").json()["email"])

    def get_account_emails(self) -> dict[int, str]:
        """Return the e-mail address of each account, by account id."""
        with self._translate_errors():
            return {user.id: (user.email or "")[:200] for user in self._sdk.users.list()}

    def get_server_id(self, project: RemoteProject) -> str:
        """Return the organization's creation time, which identifies the server even if its URL changes."""
        with self._translate_errors():
            response = self._send_get_request(f"organizations/{project.organization}")
            return f"{Organization.model_validate_json(response.content).created_at.timestamp():.6f}"

    def get_project(self, project_id: int) -> tuple[RemoteProject, datetime]:
        """Return the project and the server's current time."""
        with self._translate_errors():
            response = self._send_get_request(f"projects/{project_id}/", include=PROJECT_FIELDS)
            server_time = parsedate_to_datetime(response.headers["Date"])
            return RemoteProject.model_validate_json(response.content), server_time

    def find_project(self, marker: str) -> RemoteProject | None:
        """Return the oldest of the 100 newest projects whose description contains `marker`, or None."""
        with self._translate_errors(not_found_error=self._build_wrong_url_error()):
            response = self._send_get_request(
                "projects/", include=PROJECT_FIELDS, ordering="-id", page_size=100
            )
            projects = ProjectPage.model_validate_json(response.content).results
        return next(
            (project for project in reversed(projects) if marker in (project.description or "")), None
        )

    def create_project(self, settings: Mapping[str, Any]) -> int:
        with self._translate_errors():
            return int(self._sdk.projects.create(**settings).id)

    def update_project(self, project_id: int, settings: Mapping[str, Any]) -> None:
        with self._translate_errors():
            self._sdk.projects.update(project_id, **settings)

    def set_webhook(self, project_id: int, url: str, secret: str) -> None:
        """Create the webhook that sends `secret`, or reactivate it and update its `url`."""
        headers = {WEBHOOK_HEADER: secret}
        with self._translate_errors():
            webhooks = [
                hook for hook in self._sdk.webhooks.list(project=project_id) if hook.headers == headers
            ]
            if not webhooks:
                self._sdk.webhooks.create(
                    url=url,
                    project=project_id,
                    headers=headers,
                    actions=WEBHOOK_ACTIONS,
                    send_for_all_actions=False,
                    send_payload=False,
                )
            elif webhooks[0].url != url or not webhooks[0].is_active:
                self._sdk.webhooks.update(webhooks[0].id, url=url, is_active=True, actions=WEBHOOK_ACTIONS)

    def import_tasks(self, project_id: int, tasks: Sequence[Mapping[str, Any]]) -> list[int]:
        """Create `tasks` and return their ids in order.

        An edition that imports asynchronously returns none.
        """
        with self._translate_errors():
            response = self._sdk.projects.import_tasks(project_id, request=tasks, return_task_ids=True)
            return list(getattr(response, "task_ids", None) or [])

    def iter_task_pages(self, project_id: int, since: datetime | None = None) -> Iterator[list[RemoteTask]]:
        """Yield pages of all tasks, or of those that a user changed after `since`. Raise if incomplete.

        This uses keyset pagination on the task id. The SDK's paginator treats any 404 as the last page, and
        its page numbers shift when a task is deleted concurrently.
        """
        filters = []
        if since:
            timestamp = since.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
            filters = [
                _build_filter("updated_at", "greater", "Datetime", timestamp),
                # This excludes tasks that were only imported.
                _build_filter("updated_by", "empty", "List", False),
            ]
        last_id = 0
        while True:
            items = [*filters, _build_filter("id", "greater", "Number", last_id)]
            query = {"filters": {"conjunction": "and", "items": items}, "ordering": ["tasks:id"]}
            with self._translate_errors():
                response = self._send_get_request(
                    "tasks/",
                    project=project_id,
                    query=json.dumps(query),
                    fields="all",
                    include=TASK_FIELDS,
                    resolve_uri=False,
                    page_size=PAGE_SIZE,
                )
                page = TaskPage.model_validate_json(response.content)
            yield page.tasks
            if len(page.tasks) >= page.total:
                return
            if not page.tasks or page.tasks[-1].id <= last_id:
                raise LabelStudioError("Label Studio's task list is incomplete. The next sync retries.")
            last_id = page.tasks[-1].id

    def set_overlap(self, task_id: int, overlap: int) -> None:
        """Offer the task until it has `overlap` annotations. Zero removes it from the queue."""
        with self._translate_errors():
            self._sdk.tasks.update(task_id, overlap=overlap, is_labeled=overlap == 0)

    def delete_tasks(self, project_id: int, task_ids: Sequence[int], *, answer_count: int | None) -> None:
        """Delete tasks. If `answer_count` is set, keep any task with a different number of annotations."""
        if not task_ids:
            # Label Studio treats an empty selection as all tasks.
            return
        items = (
            []
            if answer_count is None
            else [_build_filter("total_annotations", "equal", "Number", answer_count)]
        )
        with self._translate_errors():
            self._sdk.actions.create(
                id="delete_tasks",
                project=project_id,
                filters={"conjunction": "and", "items": items},
                selected_items={"all": False, "included": list(task_ids)},
            )

    def _send_get_request(self, path: str, **parameters: str | int) -> httpx.Response:
        """Send a GET with the SDK's credentials, where the raw fields, headers or status are needed."""
        headers = self._sdk.get_auth_headers()
        return self._http.get(f"{self.url}/api/{path}", params=parameters, headers=headers).raise_for_status()

    def _count_request(self, request: httpx.Request) -> None:
        self.request_count += 1

    @contextmanager
    def _translate_errors(self, not_found_error: LabelStudioError | None = None) -> Iterator[None]:
        """Convert any failure to a LabelStudioError, without its cause, which can contain the token."""
        from label_studio_sdk.core.api_error import ApiError
        from label_studio_sdk.core.parse_error import ParsingError

        try:
            yield
        except ApiError as error:
            raise self._build_http_error(error.status_code or 500, error.body, not_found_error) from None
        except httpx.HTTPStatusError as error:
            raise self._build_http_error(
                error.response.status_code, _parse_json_body(error.response), not_found_error
            ) from None
        except (httpx.ConnectError, httpx.ConnectTimeout) as error:
            raise UnavailableError(
                f"Label Studio cannot be reached at {self.url} ({error}). Check that it is running and that "
                "the address is right. Sync resumes by itself."
            ) from None
        except httpx.HTTPError:
            raise UnavailableError(
                f"Label Studio at {self.url} timed out. Sync resumes by itself.", may_have_succeeded=True
            ) from None
        except ParsingError, ValueError, KeyError, TypeError, AttributeError:
            raise self._build_wrong_url_error() from None

    def _build_http_error(
        self, status: int, body: object, not_found_error: LabelStudioError | None
    ) -> LabelStudioError:
        detail = str(body.get("detail", "")) if isinstance(body, dict) else ""
        detail = " ".join(replace_invalid_characters(detail.replace(self._token, "…")).split())[:200]
        if status == 401 and "legacy" in detail.lower():
            return UnavailableError(
                "Label Studio has legacy tokens switched off. Enter a personal access token from its "
                "Account & Settings page, or allow legacy tokens under Organization, API Tokens Settings."
            )
        if status == 401:
            return UnavailableError(
                "Label Studio refused the token: it is wrong, expired or revoked. Enter a new one from its "
                "Account & Settings page. Sync then resumes by itself."
            )
        if status == 404 and isinstance(body, dict) and body.get("status_code") == 404:
            return not_found_error or NotFoundError(
                "Label Studio no longer has the requested object.", status=status
            )
        if status < 400 or status in {404, 405}:
            return self._build_wrong_url_error()
        if status >= 500 or status in {408, 429}:
            return UnavailableError(
                f"Label Studio at {self.url} returned HTTP {status}. If that persists, check its log. "
                "Sync resumes by itself.",
                status=status,
                may_have_succeeded=status >= 500,
            )
        return LabelStudioError(f"Label Studio refused a request ({status}). {detail}".strip(), status=status)

    def _build_wrong_url_error(self) -> UnavailableError:
        return UnavailableError(
            f"The server at {self.url} is not Label Studio's API. Check the address, http or https, and "
            "any proxy or sign-in page in front of it. Sync resumes by itself.",
            may_have_succeeded=True,
        )


def _build_filter(field: str, operator: str, value_type: str, value: object) -> dict[str, object]:
    return {"filter": f"filter:tasks:{field}", "operator": operator, "type": value_type, "value": value}


def _parse_json_body(response: httpx.Response) -> object:
    try:
        return response.json()
    except ValueError:
        return None
