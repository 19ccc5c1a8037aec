"""Fixtures that drive Chromium through Playwright."""

import shutil
import threading

import pytest
from django.conf import settings
from django.core.servers.basehttp import ThreadedWSGIServer
from django.db import connections
from playwright.sync_api import expect, sync_playwright

CHROMIUM_ARGUMENTS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]

# The default of 5 s is too short while another worker trains a model. Actions already wait 30 s.
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    executable = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if executable is None:
        pytest.skip("Chromium is not on the PATH")
    with pytest.MonkeyPatch.context() as monkeypatch, sync_playwright() as playwright:
        # Playwright runs an event loop in this thread, so Django would reject synchronous queries.
        monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        browser = playwright.chromium.launch(executable_path=executable, args=CHROMIUM_ARGUMENTS)
        yield browser
        browser.close()
        # Django keeps separate connections for that loop, and cannot close them once it has ended.
        connections.close_all()


def wait_for_live_requests():
    """Join the live server's request threads, which could deadlock with the flush of the database."""
    for thread in threading.enumerate():
        server = getattr(getattr(thread, "_target", None), "__self__", None)
        if isinstance(server, ThreadedWSGIServer):
            thread.join(30)
            assert not thread.is_alive(), "A connection to the live server is still open"


@pytest.fixture
def new_page(browser):
    """Return a function that opens a page in a new context.

    A script error or CSP violation fails the test.
    """
    errors = []

    def open_page(**options):
        page = browser.new_context(**options).new_page()
        page.on("pageerror", lambda error: errors.append(error))
        page.on(
            "console",
            lambda message: "Content Security Policy" in message.text and errors.append(message.text),
        )
        return page

    yield open_page
    for context in browser.contexts:
        context.close()
    wait_for_live_requests()
    assert not errors


@pytest.fixture
def page_as(live_server, client_as, new_page):
    """Return a function that opens a page on the live server, signed in as a user or with a role."""

    def open_page(user_or_role, **options):
        client = client_as(user_or_role)
        page = new_page(base_url=live_server.url, **options)
        name = settings.SESSION_COOKIE_NAME
        page.context.add_cookies(
            [{"name": name, "value": client.cookies[name].value, "url": live_server.url}]
        )
        page.user = client.user
        return page

    return open_page
