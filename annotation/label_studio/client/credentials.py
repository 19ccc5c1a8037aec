"""Normalizes a server URL and a token as users paste them."""

import re
from dataclasses import dataclass, field

import httpx
from django.views.decorators.debug import sensitive_variables

from inference.errors import InputError

MAX_URL_LENGTH = 500


@dataclass(frozen=True)
class Credentials:
    url: str
    token: str = field(repr=False)


def normalize_url(url: str) -> str:
    """Return the server's base URL, given the URL of any of its pages. Raise InputError if it is invalid."""
    error = InputError(
        "Label Studio's address must look like https://HOST[:PORT][/PREFIX], with no name or password in it."
    )
    try:
        parsed_url = httpx.URL(url.strip())
        host = parsed_url.host.encode("idna")
    except httpx.InvalidURL, UnicodeError:
        raise error from None
    has_valid_port = parsed_url.port is None or 0 < parsed_url.port < 2**16
    if parsed_url.scheme not in {"http", "https"} or not host or parsed_url.userinfo or not has_valid_port:
        raise error
    path = parsed_url.raw_path.decode().partition("?")[0]
    prefix = re.sub(r"/(api|projects|user|organization)(/.*)?$", "", path).rstrip("/")
    base_url = f"{parsed_url.scheme}://{parsed_url.netloc.decode()}{prefix}"
    if len(base_url) > MAX_URL_LENGTH:
        raise error
    return base_url


@sensitive_variables()
def normalize_token(token: str) -> str:
    """Return `token` without whitespace or an authorization scheme. Raise InputError if it is malformed."""
    token = re.sub(r"^(Token|Bearer)\s+", "", token.strip())
    if not re.fullmatch(r"[\w.=+/-]{6,4000}", token, re.ASCII):
        raise InputError("The token is malformed. Copy one from Label Studio's Account & Settings page.")
    return token
