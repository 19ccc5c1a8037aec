"""Parses endpoint URLs, and finds the API key of each."""

import re
from dataclasses import dataclass
from urllib.parse import parse_qsl, urlsplit

from inference.errors import InputError
from inference.runtime.models import ROLES
from inference.settings import EndpointSettings, load_role_settings

# Azure's portal shows the URL of an operation, which users paste as the base URL.
OPERATION_SUFFIX = re.compile(r"(/chat/completions|/completions|/embeddings)?/*$")


@dataclass(frozen=True)
class Address:
    base_url: str
    query: dict[str, str]
    # Host and port without credentials: the only part that messages and pages show.
    host: str

    @classmethod
    def parse(cls, url: str) -> Address:
        message = (
            "An endpoint URL must have the form http(s)://HOST[:PORT]/PATH, such as http://HOST:8000/v1."
        )
        try:
            parts = urlsplit(url.strip())
            is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        except ValueError as error:
            raise InputError(message) from error
        if not is_valid:
            raise InputError(message)
        path = OPERATION_SUFFIX.sub("", parts.path)
        host = parts.netloc.rpartition("@")[2]
        return cls(f"{parts.scheme}://{parts.netloc}{path}", dict(parse_qsl(parts.query)), host)


def get_api_key(url: str) -> str:
    """Return the key for `url`, or "" if no role is configured with that URL.

    A stored study can name an endpoint that has since been replaced. It must not receive the new one's key.
    """
    roles = [role for role in map(load_role_settings, ROLES) if role.url and role.url.rstrip("/") == url]
    if not roles:
        return ""
    secret = next((role.key for role in roles if role.key), EndpointSettings.load().endpoint_key)
    key = secret.get_secret_value() if secret else ""
    if not (key.isascii() and key.isprintable()):
        raise InputError("The endpoint's API key contains characters that are not printable ASCII.")
    return key
