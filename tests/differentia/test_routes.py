"""Walks every route, so that none can be added without a role."""

import re
import subprocess
import sys

import pytest
from django.core.management import call_command
from django.http import HttpResponse
from django.test import Client
from django.urls import get_resolver, path, resolve
from rest_framework.response import Response
from rest_framework.test import APIClient
from rest_framework.views import APIView

from annotation.accounts.access import PUBLIC, get_api_role
from annotation.accounts.models import Role
from support.crawl import list_example_paths
from support.processes import ROOT

PUBLIC_PREFIXES = (
    "/sign-in/",
    "/sign-out/",
    "/welcome/",
    "/join/",
    "/api/schema/",
    "/api/docs/",
    "/label-studio/webhook/",
)


def list_routes():
    """Yield (path, HTTP method, role, is_api) for every route."""
    for url in list_example_paths(get_resolver().url_patterns, "999999"):
        view = resolve(url).func
        if not hasattr(view, "cls"):
            yield from ((url, method, getattr(view, "role", None), False) for method in ("GET", "POST"))
            continue
        actions = getattr(view, "actions", None) or {
            method: None for method in ("get", "post", "put", "patch", "delete") if hasattr(view.cls, method)
        }
        for method, action in list(actions.items()):
            if method in view.cls.http_method_names:
                yield (
                    url,
                    method.upper(),
                    get_api_role(view.cls(**view.initkwargs), action, method.upper()),
                    True,
                )


def test_every_route_names_a_role_and_only_the_known_ones_are_public():
    assert [route for route in list_routes() if route[2] is None] == []
    assert [
        url for url, _, role, _ in list_routes() if role == PUBLIC and not url.startswith(PUBLIC_PREFIXES)
    ] == []


def test_anonymous_requests_are_refused_on_every_private_route(db):
    for url, method, role, is_api in list_routes():
        if role != PUBLIC:
            response = APIClient().generic(method, url)
            assert response.status_code == 401 if is_api else response.url.startswith("/sign-in/"), url


@pytest.mark.parametrize("user_role", Role.values)
def test_a_role_reaches_its_routes_and_no_others(user_role, client_as, api_as):
    api = api_as(user_role)
    page_client = client_as(api.user)
    for url, method, role, is_api in list_routes():
        if role != PUBLIC:
            status = (api if is_api else page_client).generic(method, url).status_code
            assert (status != 403) == api.user.has_role(role), f"{method} {url} gave {status}"
            assert status < 500, f"{method} {url}"


class ViewWithoutRole(APIView):
    def get(self, request):
        return Response()


def test_a_route_without_a_role_is_denied_even_to_admins(client_as, settings):
    class Urls:
        urlpatterns = (path("page/", lambda request: HttpResponse()), path("api/", ViewWithoutRole.as_view()))

    client = client_as("admin")
    settings.ROOT_URLCONF = Urls
    assert client.get("/page/").status_code == client.get("/api/").status_code == 403


def test_pages_forbid_inline_scripts(db):
    assert "default-src 'self'" in Client().get("/sign-in/")["Content-Security-Policy"]


def test_the_schema_is_valid_and_complete(tmp_path):
    call_command("spectacular", "--validate", "--fail-on-warn", "--file", tmp_path / "schema.yml")
    assert "/api/jobs/{id}/" in (tmp_path / "schema.yml").read_text()


def test_the_web_process_loads_no_model_library():
    code = "import sys, differentia.wsgi, differentia.urls; print(*sys.modules)"
    module_names = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout
    assert not {"torch", "transformers", "onnxruntime", "sklearn", "pandas"} & set(module_names.split())


def test_every_post_form_carries_the_token_that_makes_it_idempotent():
    templates = [path for root in ("annotation", "platform") for path in (ROOT / root).rglob("*.html")]
    forms = [
        (path.name, form)
        for path in templates
        for form in re.findall(r'<form[^>]*method="post".*?</form>', path.read_text(), re.DOTALL)
    ]
    assert len(forms) > 40
    assert [name for name, form in forms if "{% csrf_token %}" not in form] == []


def test_only_the_shared_script_reloads_a_page_for_htmx():
    sources = [path for root in ("annotation", "platform") for path in (ROOT / root).rglob("*.py")]
    assert [path for path in sources if re.search("HX-Refresh|ClientRefresh", path.read_text())] == []
