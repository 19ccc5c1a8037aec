"""The menu. An AppConfig lists its `navigation` as (section, label, URL name). The views give the roles."""

from dataclasses import dataclass
from functools import cache, partial

from django.apps import apps
from django.http import HttpRequest
from django.urls import resolve, reverse

from annotation.accounts.access import has_access

SECTIONS = ["Analyse", "Curate", "Crowd", "Models", "Manage"]


@dataclass(frozen=True)
class Link:
    section: str
    label: str
    url: str
    role: str | None


def get_menu_context(request: HttpRequest) -> dict[str, object]:
    """A context processor. `menu` is a callable, so only a template that renders it builds it."""
    return {"menu": partial(_build_menu, request)}


def _build_menu(request: HttpRequest) -> dict[str, object]:
    links = [link for link in _collect_links() if has_access(request.user, link.role)]
    matching_urls = [link.url for link in links if request.path.startswith(link.url)]
    return {"links": links, "current": max(matching_urls, key=len, default=None)}


@cache
def _collect_links() -> list[Link]:
    links = []
    for app in apps.get_app_configs():
        for section, label, name in getattr(app, "navigation", []):
            url = reverse(name)
            links.append(Link(section, label, url, getattr(resolve(url).func, "role", None)))
    return sorted(links, key=lambda link: SECTIONS.index(link.section))
