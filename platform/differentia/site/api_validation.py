"""The checks that every REST request passes before its view: unknown names, and `if_unchanged`."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from django.http import QueryDict
from rest_framework.exceptions import ValidationError
from rest_framework.permissions import SAFE_METHODS, BasePermission
from rest_framework.renderers import JSONRenderer
from rest_framework.request import Request

from annotation.ui.conflicts import ConflictError, format_change
from differentia.site.api_schema import PRECONDITION_FIELD, Schema, get_alternatives, get_operation

if TYPE_CHECKING:
    from rest_framework.views import APIView

MAX_REPORTED_NAMES = 20

type Errors = Iterator[tuple[str, str]]


class RequestValidation(BasePermission):
    """A permission class, because that is the hook that DRF runs for every view after authentication."""

    def has_permission(self, request: Request, view: APIView) -> bool:
        body = {} if request.method in SAFE_METHODS else request.data
        if not (body or request.query_params) or request.resolver_match is None:
            return True
        operation = get_operation(request.resolver_match.route, request.method or "")
        if operation is None:
            return True  # The view answers 405, or describes itself for OPTIONS.
        errors = [*_find_query_errors(request, operation), *_find_body_errors(request, view, body, operation)]
        if errors:
            raise ValidationError({name: [message] for name, message in errors[:MAX_REPORTED_NAMES]})
        if isinstance(body, Mapping) and PRECONDITION_FIELD in body:
            _check_precondition(body[PRECONDITION_FIELD], _get_resource(view))
        return True


def _find_query_errors(request: Request, operation: Schema) -> Errors:
    known_names = [
        parameter["name"] for parameter in operation.get("parameters", []) if parameter["in"] == "query"
    ]
    for name in request.query_params:
        if name not in known_names:
            yield name, _format_unknown("query parameter", known_names)


def _find_body_errors(request: Request, view: APIView, body: Any, operation: Schema) -> Errors:
    if isinstance(body, QueryDict):
        # A form spells nested values as `name.key` and `name[0]`.
        body = {re.split(r"[.\[]", key)[0]: value for key, value in body.items()}
        body.pop("csrfmiddlewaretoken", None)
    if not isinstance(body, Mapping):
        return  # The view's serializer reports it.
    body = {name: value for name, value in body.items() if name != PRECONDITION_FIELD}
    schemas = [media["schema"] for media in operation.get("requestBody", {}).get("content", {}).values()]
    errors = list(_find_unknown_fields(body, schemas[0] if schemas else {"properties": {}}))
    # A program may send back the read-only fields of what it has read. A PATCH must not try to change one.
    resource = _get_resource(view) if errors and request.method in {"PUT", "PATCH"} else {}
    for name, message in errors:
        if name not in resource:
            yield name, message
        elif request.method == "PATCH" and body[name] != resource[name]:
            yield name, "This field is read-only."


def _find_unknown_fields(value: object, schema: Schema, prefix: str = "") -> Errors:
    alternatives = get_alternatives(schema)
    if isinstance(value, list):
        for item_schema in [plain["items"] for plain in alternatives if "items" in plain][:1]:
            for index, item in enumerate(value):
                if isinstance(item, Mapping | list):
                    yield from _find_unknown_fields(item, item_schema, f"{prefix}{index}.")
    elif isinstance(value, Mapping) and all("properties" in plain for plain in alternatives):
        fields = {name: field for plain in alternatives for name, field in plain["properties"].items()}
        for name, item in value.items():
            if name not in fields:
                yield f"{prefix}{name}", _format_unknown("field", fields)
            elif isinstance(item, Mapping | list):
                yield from _find_unknown_fields(item, fields[name], f"{prefix}{name}.")


def _format_unknown(kind: str, known_names: Iterable[str]) -> str:
    names = ", ".join(sorted(known_names))
    return f"Unknown {kind}. " + (f"The known ones are: {names}." if names else "This operation takes none.")


def _get_resource(view: Any) -> dict[str, Any]:
    """Return the JSON representation of the resource that the view's URL names, or {} if it has none."""
    if hasattr(view, "get_resource"):
        data = view.get_resource()
    elif getattr(view, "lookup_field", None) in view.kwargs:
        data = view.get_serializer(view.get_object()).data
    else:
        return {}
    return dict(json.loads(JSONRenderer().render(data)))


def _check_precondition(expected: object, resource: dict[str, Any]) -> None:
    if not isinstance(expected, Mapping) or not expected.keys() <= resource.keys():
        names = ", ".join(sorted(resource)) or "it has none"
        raise ValidationError(
            {PRECONDITION_FIELD: [f"Expected an object of the resource's fields: {names}."]}
        )
    changes = [
        format_change(name, old, resource[name]) for name, old in expected.items() if old != resource[name]
    ]
    if changes:
        raise ConflictError(" ".join(["Nothing was saved, because the resource has changed.", *changes]))
