"""Read-only client for the submissions in Prolific's API (https://docs.prolific.com/api-reference)."""

import re
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import httpx
from django.views.decorators.debug import sensitive_variables

from annotation.voting.settings import PROLIFIC_TOKEN_VARIABLE, ProlificSettings
from inference.errors import InputError

API_URL = "https://api.prolific.com/api/v1"
TIMEOUT_SECONDS = 10


class ProlificError(InputError):
    """Prolific is unreachable, refused the token, or sent an unexpected response."""


class Submission(NamedTuple):
    participant_id: str
    study_id: str
    status: str


def is_configured() -> bool:
    return bool(_get_token())


def normalize_status(status: str) -> str:
    """Return `status` in snake case. Prolific uses spaces, hyphens or underscores, as in “TIMED-OUT”."""
    return re.sub(r"[^a-z]+", "_", status.strip().lower())[:30]


def get_submission(submission_id: str) -> Submission | None:
    """Return the submission, or None if the token's account has none with this id. Raise ProlificError."""
    body = _get_json(f"submissions/{submission_id}/")
    return None if body is None else _parse_submission(body, body.get("study_id"))


def list_submissions(study_id: str) -> dict[str, Submission]:
    """Return a study's submissions by id. The result is empty if the account has no such study."""
    rows = (_get_json(f"studies/{study_id}/submissions/") or {"results": []}).get("results")
    if not (isinstance(rows, list) and all(isinstance(row, dict) for row in rows)):
        raise ProlificError(f"Prolific’s response for study {study_id} has no list of 'results'.")
    return {str(row.get("id")).lower(): _parse_submission(row, study_id) for row in rows}


def _parse_submission(body: dict[str, Any], study_id: object) -> Submission:
    if not (isinstance(body.get("status"), str) and isinstance(study_id, str)):
        raise ProlificError("Prolific sent a submission without 'status' or 'study_id'.")
    # A single submission has `participant`, and a row of a list has `participant_id`.
    participant_id = str(body.get("participant") or body.get("participant_id") or "")
    return Submission(participant_id.lower(), study_id.lower(), normalize_status(body["status"]))


def _get_token() -> str:
    return ProlificSettings.load().prolific_token.get_secret_value()


@sensitive_variables()
def _get_json(path: str) -> dict[str, Any] | None:
    try:
        response = httpx.get(
            f"{API_URL}/{path}",
            headers={"Authorization": f"Token {_get_token()}"},
            timeout=TIMEOUT_SECONDS,
        )
        body = response.json() if response.is_success else None
    except (httpx.HTTPError, ValueError) as error:
        # The exception's text can quote a malformed Authorization header.
        host = urlsplit(API_URL).hostname
        raise ProlificError(f"The request to {host} failed ({type(error).__name__}).") from None
    if response.status_code in (400, 404):
        return None
    if response.status_code in (401, 403):
        raise ProlificError(
            f"Prolific refused the token in {PROLIFIC_TOKEN_VARIABLE} (HTTP {response.status_code})."
        )
    if not isinstance(body, dict):
        raise ProlificError(f"Prolific sent an unexpected response (HTTP {response.status_code}).")
    return body
