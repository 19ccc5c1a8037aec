import pytest
from django.test import Client

from annotation.accounts.services import issue_token


class UnreadableBody:
    def read(self, *_):
        raise AssertionError("The body was read.")

    readline = read


def post_upload_headers(client, path, size, **headers):
    """Post an upload of this size, whose body fails the test if anything reads it."""
    content_type = "multipart/form-data; boundary=x"
    environ = {"CONTENT_TYPE": content_type, "CONTENT_LENGTH": str(size), "wsgi.input": UnreadableBody()}
    client.cookies["differentia_csrf"] = "a" * 32
    client.handler.enforce_csrf_checks = True
    return client.generic("POST", path, headers=headers, **environ)


@pytest.mark.parametrize(
    ("role", "size", "statuses"),
    [(None, 10**7, (403, 401)), ("crowdworker", 10**7, (403, 403)), ("admin", 3 * 10**9, (413, 413))],
)
def test_an_upload_is_refused_before_it_is_read(db, client_as, make_user, role, size, statuses):
    page_client = client_as(role) if role else Client()
    token = issue_token(make_user(role), "test")[1] if role else "unknown"
    page_response = post_upload_headers(page_client, "/sign-in/", size)
    api_response = post_upload_headers(Client(), "/api/work/1/answer/", size, Authorization=f"Bearer {token}")
    assert (page_response.status_code, api_response.status_code) == statuses
    assert ("1,000 MB" if role == "admin" else "analyst") in api_response.json()["detail"]


@pytest.fixture
def frozen_clock(monkeypatch):
    monkeypatch.setattr("annotation.accounts.throttling.time", type("Clock", (), {"time": lambda: 30}))


def test_the_page_rate_limit_is_per_user(client_as, monkeypatch, frozen_clock):
    monkeypatch.setattr("annotation.accounts.request_limits.REQUESTS_PER_MINUTE", 2)
    first, second = client_as("analyst"), client_as("analyst")
    assert [client.get("/jobs/").status_code for client in (first, first, first, second)] == [
        200,
        200,
        429,
        200,
    ]


def test_sign_ins_are_limited_to_60_per_minute_per_address(db, frozen_clock):
    responses = [Client().post("/sign-in/", {"username": f"name{index}"}) for index in range(61)]
    assert [response.status_code for response in responses[-2:]] == [200, 429]
    assert responses[-1]["Retry-After"] == "60"
