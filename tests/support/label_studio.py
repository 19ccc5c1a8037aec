"""A client for a real Label Studio that performs an annotator's actions."""

import secrets

import httpx


def build_result(*choices):
    return [
        {"from_name": "answer", "to_name": "text", "type": "choices", "value": {"choices": list(choices)}}
    ]


class LabelStudioUser:
    def __init__(self, url, token, email):
        self.url, self.token, self.email = url, token, email
        self.http = httpx.Client(
            base_url=f"{url}/api/", headers={"Authorization": f"Token {token}"}, trust_env=False, timeout=60
        )
        self.id = self.call_api("GET", "current-user/whoami")["id"]

    def call_api(self, method, path, json=None, **params):
        response = self.http.request(method, path, json=json, params=params)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text[:500]}"
        return response.json() if response.content else None

    def invite_user(self, name):
        email = f"{name}@example.com"
        path = f"/user/signup/?token={self.call_api('GET', 'invite')['token']}"
        with httpx.Client(base_url=self.url, trust_env=False, timeout=60) as browser:
            browser.get(path)
            form = {"email": email, "password": secrets.token_hex(12), "how_find_us": "Other"}
            signup_response = browser.post(
                path, data={**form, "csrfmiddlewaretoken": browser.cookies["csrftoken"]}
            )
            assert signup_response.status_code == 302
            return LabelStudioUser(self.url, browser.get("/api/current-user/token").json()["token"], email)

    def list_tasks(self, project_id):
        return self.call_api("GET", "tasks/", project=project_id, fields="all", page_size=1000)["tasks"]

    def get_next_task_id(self, project_id):
        """Return the id of the next task in the queue, or None. Label Studio locks it for this user."""
        response = self.http.get(f"projects/{project_id}/next/")
        return None if response.status_code == 404 else response.raise_for_status().json()["id"]

    def submit_annotation(self, task_id, *choices, **fields):
        body = {"result": build_result(*choices) if choices else [], "lead_time": 2.5, **fields}
        return self.call_api("POST", f"tasks/{task_id}/annotations/", body)["id"]

    def skip_task(self, task_id):
        return self.submit_annotation(task_id, was_cancelled=True)

    def edit_annotation(self, annotation_id, *choices, **fields):
        self.call_api("PATCH", f"annotations/{annotation_id}/", {"result": build_result(*choices), **fields})

    def delete_annotation(self, annotation_id):
        self.call_api("DELETE", f"annotations/{annotation_id}/")
