"""Opens each kind of page that an admin can reach by links, and every route."""

import re
from collections import Counter, deque
from urllib.parse import urldefrag, urljoin, urlsplit

from django.db import connection
from django.test import Client
from django.test.html import parse_html
from django.urls import Resolver404, URLResolver, get_resolver, resolve

from annotation.accounts.models import User
from annotation.ui.conflicts import STATE_FIELD
from annotation.ui.forms import get_request_forms
from support.forms import find_elements, get_post_forms

PATH_PARAMETER = re.compile(r"\(\?P<\w+>[^)]*\)|<(?:(\w+):)?\w+>")
MAX_URLS_PER_ROUTE = 6
# A button with one of these names changes the state that its page shows.
STATEFUL_BUTTON_NAMES = {"action", "choice", "status"}
# These forms create a row, so their initial values are suggestions and overwrite nothing.
CREATING_FORMS = {"SampleForm", "StudyForm"}


def crawl_pages(client):
    """Yield (URL, response) for the pages that links lead to from the home page."""
    queue, seen_urls, route_counts = deque(["/"]), {"/"}, Counter()
    while queue:
        url = queue.popleft()
        response = client.get(url, follow=True)
        yield url, response
        if response.streaming or "Content-Disposition" in response or url.startswith("/api/"):
            continue
        for link in find_elements(parse_html(f"<main>{response.text}</main>"), "a"):
            target = urldefrag(urljoin(url, dict(link.attributes).get("href") or "")).url
            if urlsplit(target).scheme or target in seen_urls:
                continue
            seen_urls.add(target)
            try:
                route = resolve(urlsplit(target).path).route
            except Resolver404:
                route = target
            route_counts[route, bool(urlsplit(target).query)] += 1
            if route_counts[route, bool(urlsplit(target).query)] <= MAX_URLS_PER_ROUTE:
                queue.append(target)


def find_form_problems(response):
    """Yield a message for each form of the page that could overwrite a newer value unnoticed."""
    request = response.wsgi_request
    for form in get_request_forms(request):
        name = type(form).__name__
        if hasattr(form, "state_input"):
            is_rendered = any(f'name="{field.html_name}"' in response.text for field in form)
            if is_rendered and form.state_input not in response.text:
                yield f"{name}: the template lacks {{{{ form.state_input }}}}"
        elif name in CREATING_FORMS or hasattr(form, "instance"):
            continue
        elif not request.GET and any(form.initial.values()):
            yield f"{name}: pass stored values to build_form as current=, not initial="
    for form in get_post_forms(response):
        input_names = {dict(field.attributes).get("name") for field in find_elements(form, "input")}
        button_names = {dict(button.attributes).get("name") for button in find_elements(form, "button")}
        if button_names & STATEFUL_BUTTON_NAMES and STATE_FIELD not in input_names:
            yield f"the form with the buttons {sorted(filter(None, button_names))} lacks {{% state_input %}}"


def list_example_paths(patterns, parameter_value, prefix="/"):
    """Yield a path for each URL pattern, with `parameter_value` for each of its parameters."""
    for pattern in patterns:
        path = prefix + PATH_PARAMETER.sub(parameter_value, str(pattern.pattern)).strip("^$")
        if isinstance(pattern, URLResolver):
            yield from list_example_paths(pattern.url_patterns, parameter_value, path)
        else:
            yield path


def read_body(response):
    return b"".join(response.streaming_content) if response.streaming else response.content


def crawl_site():
    """As the user `admin`, GET the linked pages, and every route with id 1. Return the statuses by URL.

    The database session is read-only meanwhile, so a view that writes returns 500.
    """
    client = Client(raise_request_exception=False, headers={"Host": "localhost"})
    client.force_login(User.objects.get(username="admin"), "django.contrib.auth.backends.ModelBackend")
    connection.connection.execute("SET default_transaction_read_only = on")
    page_statuses, route_statuses, form_problems = {}, {}, set()
    for url, response in crawl_pages(client):
        page_statuses[url] = response.status_code
        read_body(response)
        if response.status_code == 200 and not response.streaming and "Content-Disposition" not in response:
            form_problems |= {
                f"{response.resolver_match.view_name}: {problem}" for problem in find_form_problems(response)
            }
    for path in list_example_paths(get_resolver().url_patterns, "1"):
        read_body(response := client.get(path))
        route_statuses[path] = response.status_code
    assert connection.connection.execute("SHOW transaction_read_only").fetchone() == ("on",)
    connection.connection.execute("RESET default_transaction_read_only")
    return {"pages": page_statuses, "routes": route_statuses, "form_problems": sorted(form_problems)}
