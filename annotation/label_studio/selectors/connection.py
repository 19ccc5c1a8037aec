"""The server URL and token. Environment variables override the stored connection."""

from django.views.decorators.debug import sensitive_variables

from annotation.label_studio.client.credentials import Credentials, normalize_token, normalize_url
from annotation.label_studio.encryption import decrypt_token
from annotation.label_studio.models import CONNECTION_ID, Connection
from annotation.label_studio.settings import TOKEN_VARIABLE, URL_VARIABLE, ConnectionSettings
from inference.errors import InputError

NOT_CONNECTED_MESSAGE = (
    "Label Studio is not connected. Enter its address and a token on the Label Studio page, "
    f"or set {URL_VARIABLE} and {TOKEN_VARIABLE}."
)


def get_connection() -> Connection:
    """Return the stored connection, or an unsaved empty one."""
    return Connection.objects.filter(pk=CONNECTION_ID).first() or Connection()


def is_set_by_environment() -> bool:
    return bool(ConnectionSettings.load().url)


def is_configured() -> bool:
    return is_set_by_environment() or bool(get_connection().url)


def get_server_url() -> str:
    """Return the server's base URL for display, or "" if it is unset or invalid."""
    try:
        return normalize_url(ConnectionSettings.load().url or get_connection().url)
    except InputError:
        return ""


@sensitive_variables()
def get_credentials() -> Credentials:
    """Return the URL and the token. Raise InputError if either is missing, invalid or undecryptable."""
    settings = ConnectionSettings.load()
    if settings.url:
        if not (token := settings.token.get_secret_value()):
            raise InputError(f"{URL_VARIABLE} is set, but {TOKEN_VARIABLE} is not.")
        return Credentials(normalize_url(settings.url), normalize_token(token))
    connection = get_connection()
    if not connection.url:
        raise InputError(NOT_CONNECTED_MESSAGE)
    if not (token := decrypt_token(connection.encrypted_token)):
        raise InputError(
            "The saved token was encrypted with another secret key. Enter it again on the Label Studio page, "
            "or give every process the DIFFERENTIA_SECRET_KEY that it was saved with."
        )
    return Credentials(connection.url, token)
