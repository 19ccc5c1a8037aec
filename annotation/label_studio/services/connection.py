"""Tests, saves and removes the connection to Label Studio."""

from django.views.decorators.debug import sensitive_variables

from annotation.label_studio.client.credentials import Credentials, normalize_token, normalize_url
from annotation.label_studio.client.rest import open_client
from annotation.label_studio.encryption import decrypt_token, encrypt_token
from annotation.label_studio.local_server import LocalServer
from annotation.label_studio.models import CONNECTION_ID, Connection, Project
from annotation.label_studio.selectors.connection import (
    get_connection,
    get_credentials,
    get_server_url,
    is_set_by_environment,
)
from annotation.label_studio.settings import TOKEN_VARIABLE, URL_VARIABLE
from inference.errors import InputError

CHECK_TIMEOUT_SECONDS = 10


def update_connection(**fields: object) -> None:
    """Set `fields` on the connection's row, and create the row if it is missing."""
    Connection.objects.get_or_create(pk=CONNECTION_ID)
    Connection.objects.filter(pk=CONNECTION_ID).update(**fields)


def request_sync() -> None:
    """Make the next poll sync without waiting for its interval."""
    update_connection(is_sync_requested=True)


def check_connection() -> str:
    """Test the connection and store the outcome. Return the account's e-mail address, or raise InputError."""
    try:
        account = _fetch_account_email(get_credentials())
    except InputError as error:
        update_connection(error=str(error))
        raise
    update_connection(error="", account=account, is_sync_requested=True)
    return account


@sensitive_variables()
def save_connection(url: str, token: str) -> None:
    """Save `url` and `token` if Label Studio accepts them, and otherwise raise InputError.

    `token` is always required, so that a saved token is never sent to a new URL.
    """
    _require_editable_connection()
    credentials = Credentials(normalize_url(url), normalize_token(token))
    _store_credentials(credentials, account=_fetch_account_email(credentials), is_local=False)


def connect_local_server(server: LocalServer) -> None:
    """Save the credentials of `server`. Raise InputError if an external server is already connected."""
    connection = get_connection()
    is_external = connection.url and not connection.is_local and connection.url != server.url
    if is_set_by_environment() or is_external:
        raise InputError(
            f"Differentia is connected to the Label Studio at {get_server_url()}. To use a local one "
            f"instead, first disconnect that on the Label Studio page, or unset {URL_VARIABLE}."
        )
    _store_credentials(Credentials(server.url, server.token), account=server.username, is_local=True)


def clear_connection() -> None:
    """Remove the URL and the token. Votes and projects are kept, so that reconnecting resumes the sync."""
    _require_editable_connection()
    update_connection(url="", encrypted_token="", account="", error="", is_local=False)


@sensitive_variables()
def reencrypt_token(former_key: str) -> None:
    """Encrypt the token with SECRET_KEY, if a restored backup has it encrypted with `former_key`."""
    ciphertext = get_connection().encrypted_token
    if not decrypt_token(ciphertext) and (token := decrypt_token(ciphertext, former_key)):
        update_connection(encrypted_token=encrypt_token(token))


def _fetch_account_email(credentials: Credentials) -> str:
    with open_client(credentials, CHECK_TIMEOUT_SECONDS) as client:
        return client.get_account_email()


def _store_credentials(credentials: Credentials, *, account: str, is_local: bool) -> None:
    update_connection(
        url=credentials.url,
        encrypted_token=encrypt_token(credentials.token),
        account=account,
        is_local=is_local,
        error="",
        is_sync_requested=True,
    )
    # This forces a full sync, which also updates each project's webhook URL.
    Project.objects.update(compared_at=None)


def _require_editable_connection() -> None:
    if is_set_by_environment():
        raise InputError(f"The connection is set by {URL_VARIABLE} and {TOKEN_VARIABLE}. Change it there.")
