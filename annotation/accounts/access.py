"""Role-based access control. A route that declares no role is denied to everyone."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from django.contrib.auth.models import AnonymousUser
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import resolve_url
from django.utils.deprecation import MiddlewareMixin
from django_htmx.http import HttpResponseClientRedirect
from django_htmx.middleware import HtmxDetails
from rest_framework.permissions import BasePermission
from rest_framework.request import Request as ApiRequest

from annotation.accounts.models import User

if TYPE_CHECKING:
    from rest_framework.views import APIView

PUBLIC = "public"


class Request(HttpRequest):
    """The request type of a view that has `require_role`."""

    user: User
    htmx: HtmxDetails


def require_role[View: Callable[..., Any]](role: str) -> Callable[[View], View]:
    """Return a decorator that restricts a view to `role` and the higher roles."""

    def set_role(view: View) -> View:
        view.role = role  # type: ignore[attr-defined]
        return view

    return set_role


allow_anonymous = require_role(PUBLIC)


def get_authenticated_user(request: ApiRequest) -> User:
    """Return the user of a request that has passed `RolePermission`."""
    assert isinstance(request.user, User)
    return request.user


def has_access(user: User | AnonymousUser, role: str | None) -> bool:
    """Return whether `user` may use a route that requires `role`."""
    return role == PUBLIC or (role is not None and isinstance(user, User) and user.has_role(role))


def format_permission_error(role: str | None) -> str:
    return f"This needs the {role} role. An admin can give it to you." if role else "This is open to nobody."


class RoleMiddleware(MiddlewareMixin):
    def process_view(self, request: HttpRequest, view: Callable[..., Any], *_: object) -> HttpResponse | None:
        # DRF authenticates the requests of API views later, and then calls RolePermission.
        if RolePermission in getattr(getattr(view, "cls", None), "permission_classes", ()):
            return None
        role = getattr(view, "role", None)
        if has_access(request.user, role):
            return None
        if request.user.is_authenticated:
            raise PermissionDenied(format_permission_error(role))
        if request.headers.get("HX-Request"):
            return HttpResponseClientRedirect(resolve_url("accounts:sign_in"))
        return redirect_to_login(request.get_full_path())


class RolePermission(BasePermission):
    """Enforces an API view's `role`, which its `roles` may override for an action or an HTTP method."""

    def has_permission(self, request: ApiRequest, view: APIView) -> bool:
        role = get_api_role(view, getattr(view, "action", None), request.method)
        self.message = format_permission_error(role)
        return has_access(request.user, role)


def get_api_role(view: object, action: str | None, method: str | None) -> str | None:
    roles: dict[str | None, str] = getattr(view, "roles", {})
    method = "GET" if method == "HEAD" else method
    return roles.get(action) or roles.get(method) or getattr(view, "role", None)
