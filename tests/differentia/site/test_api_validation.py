"""The REST API refuses names that it does not know, and honours `if_unchanged`."""

import re

from annotation.voting.services.campaigns import get_or_create_default_campaign
from differentia.site.api_schema import get_schema


def test_every_operation_names_an_unknown_filter_or_field(api_as):
    api = api_as("admin")
    for path, path_item in get_schema()["paths"].items():
        url = re.sub(r"\{\w+\}", "999999", path)
        for method, operation in path_item.items():
            response = api.generic(method.upper(), f"{url}?misspelt=1")
            assert (response.status_code, list(response.json())) == (400, ["misspelt"]), (method, path)
            if method == "get":
                continue
            media_types = operation.get("requestBody", {}).get("content", ["application/json"])
            body_format = "json" if "application/json" in media_types else "multipart"
            response = getattr(api, method)(url, {"misspelt": 1}, format=body_format)
            # PUT and PATCH look up the resource first, since they accept its read-only fields.
            if not (response.status_code == 404 and method in {"put", "patch"}):
                assert (response.status_code, list(response.json())) == (400, ["misspelt"]), (method, path)


def test_an_unknown_nested_field_is_named_with_its_position(api_as):
    question = {"subject": {"hypothesis": "is short", "text": "Hi"}}
    url = f"/api/campaigns/{get_or_create_default_campaign().pk}/questions/"
    api = api_as("admin")
    errors = api.post(url, {"questions": [question, question | {"gold": "yes"}]}).json()
    assert list(errors) == ["questions.1.gold"]
    assert "gold_answer" in errors["questions.1.gold"][0]
    assert api.post(url, {"questions": [question]}).status_code < 300


def test_an_update_may_send_back_read_only_fields_but_not_change_them(api_as, make_user):
    api, url = api_as("admin"), f"/api/users/{make_user().pk}/"
    user = api.get(url).json()
    assert api.put(url, user | {"role": "analyst"}).json()["role"] == "analyst"
    assert api.patch(url, user | {"role": "curator"}).json()["role"] == "curator"
    assert api.patch(url, {"username": "other"}).json() == {"username": ["This field is read-only."]}
    assert list(api.put(url, user | {"rol": "admin"}).json()) == ["rol"]


def test_if_unchanged_refuses_an_update_that_is_based_on_an_old_value(api_as, make_user):
    api, url = api_as("admin"), f"/api/users/{make_user('analyst').pk}/"
    assert api.patch(url, {"role": "curator", "if_unchanged": {"role": "analyst"}}).status_code == 200
    conflict = api.patch(url, {"role": "admin", "if_unchanged": {"role": "analyst"}})
    assert conflict.status_code == 409
    assert "role: was “analyst”, is now “curator”." in conflict.json()["detail"]
    assert api.get(url).json()["role"] == "curator"
    for invalid_precondition in ({"rol": "curator"}, "curator"):
        assert list(api.patch(url, {"if_unchanged": invalid_precondition}).json()) == ["if_unchanged"]
