"""The notice that tells users when an action sends their texts to a model endpoint."""

from typing import Any

from django import template

from inference.errors import InputError
from inference.runtime.endpoints.address import Address
from inference.runtime.endpoints.usage import get_max_requests
from inference.runtime.models import get_base_models

register = template.Library()


@register.inclusion_tag("ui/endpoint_notice.html", name="endpoint_notice")
def get_endpoint_notice(*roles: str) -> dict[str, Any]:
    """`{% endpoint_notice "generator" "verifier" %}` renders nothing unless one of `roles` is an endpoint."""
    models = get_base_models()
    roles_by_host: dict[str, list[str]] = {}
    try:
        for role in roles:
            if url := getattr(models, role).endpoint:
                roles_by_host.setdefault(Address.parse(url).host, []).append(role)
        return {"roles_by_host": list(roles_by_host.items()), "max_requests": get_max_requests()}
    except InputError as error:
        return {"configuration_error": str(error)}
