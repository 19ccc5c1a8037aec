"""URL and token validation, and connection failures against a stub server."""

import psutil
import pytest

from annotation.label_studio import local_server
from annotation.label_studio.client.credentials import Credentials, normalize_token, normalize_url
from annotation.label_studio.encryption import encrypt_token
from annotation.label_studio.selectors.connection import get_connection, get_credentials
from annotation.label_studio.selectors.status import get_status
from annotation.label_studio.services.connection import (
    clear_connection,
    connect_local_server,
    reencrypt_token,
    save_connection,
    update_connection,
)
from annotation.label_studio.settings import LocalServerSettings
from annotation.label_studio.sync.runner import run_sync, run_sync_if_due
from inference.errors import InputError
from support.fault_proxy import build_responder, run_fault_proxy
from support.processes import find_free_port

TOKEN = "0123456789abcdef0123456789abcdef01234567"


@pytest.fixture
def stub_server(db):
    with run_fault_proxy(f"http://127.0.0.1:{find_free_port()}") as proxy:
        yield proxy


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (" http://localhost:8080/ ", "http://localhost:8080"),
        ("HTTPS://Labels.example.org/projects/3/data?tab=2#x", "https://labels.example.org"),
        ("https://example.org/studio/api/", "https://example.org/studio"),
        ("https://example.org/user/account", "https://example.org"),
        ("http://[::1]:8080", "http://[::1]:8080"),
    ],
)
def test_the_url_of_any_page_is_normalized_to_the_base_url(url, expected):
    assert normalize_url(url) == expected


@pytest.mark.parametrize(
    "url",
    [
        "",
        "localhost:8080",
        "file:///x",
        "javascript:alert(1)",
        "http://",
        "http://a:b@host",
        "http://h:99999",
        "http://h:x",
        "http://h\x00",
        "http://a..b",
        "http://h/" + "x" * 600,
    ],
)
def test_invalid_urls_are_rejected(url):
    with pytest.raises(InputError, match="must look like"):
        normalize_url(url)


def test_a_token_loses_its_scheme_and_a_malformed_one_is_not_echoed():
    assert normalize_token(f" Token {TOKEN}\n") == TOKEN
    with pytest.raises(InputError) as error:
        normalize_token(f"{TOKEN}\r\nX-Other: é")
    assert TOKEN not in str(error.value)


@pytest.mark.parametrize(
    ("responder", "remedy"),
    [
        (build_responder(200), "not Label Studio's API"),
        (build_responder(200, ["a list"]), "not Label Studio's API"),
        (build_responder(302), "not Label Studio's API"),
        (build_responder(404), "not Label Studio's API"),
        (build_responder(401, {"detail": "Invalid token."}), "Enter a new one"),
        (build_responder(403, {"detail": f"No {TOKEN}\0 here"}), "refused a request"),
        (build_responder(503), "check its log"),
    ],
)
def test_a_connection_that_fails_its_test_is_not_saved(stub_server, responder, remedy):
    stub_server.add_fault("", responder)
    with pytest.raises(InputError, match=remedy) as error:
        save_connection(stub_server.url, TOKEN)
    assert TOKEN not in str(error.value)
    assert len(stub_server.request_lines) == 1
    assert not get_status().configured


def test_an_outage_shows_in_the_status_and_clears_on_recovery(stub_server):
    update_connection(url=f"http://127.0.0.1:{find_free_port()}", encrypted_token=encrypt_token(TOKEN))
    run_sync_if_due()
    assert "cannot be reached" in get_status().error

    stub_server.add_fault("whoami", build_responder(200, {"email": "admin@example.com"}))
    update_connection(url=stub_server.url, tried_at=None)
    run_sync_if_due()
    assert (get_status().error, get_status().account) == ("", "admin@example.com")


def test_the_environment_overrides_the_saved_connection(db, monkeypatch):
    with pytest.raises(InputError, match="not connected"):
        run_sync()
    update_connection(url="http://127.0.0.1:1", encrypted_token=encrypt_token("saved-token"))
    monkeypatch.setenv("LABEL_STUDIO_URL", "http://127.0.0.1:2/")
    with pytest.raises(InputError, match="LABEL_STUDIO_API_KEY is not"):
        get_credentials()

    monkeypatch.setenv("LABEL_STUDIO_API_KEY", TOKEN)
    assert get_credentials() == Credentials("http://127.0.0.1:2", TOKEN)
    assert TOKEN not in repr(get_credentials())
    with pytest.raises(InputError, match="Change it there"):
        clear_connection()


@pytest.mark.parametrize("port", ["http", "-1", "65536"])
def test_an_invalid_port_names_its_variable(monkeypatch, port):
    monkeypatch.setenv("DIFFERENTIA_LABEL_STUDIO_PORT", port)
    with pytest.raises(InputError, match="DIFFERENTIA_LABEL_STUDIO_PORT is invalid"):
        LocalServerSettings.load()


def test_a_saved_token_is_decrypted_only_with_the_secret_key(stub_server, settings):
    stub_server.add_fault("whoami", build_responder(200, {"email": "admin@example.com"}))
    save_connection(stub_server.url, TOKEN)
    assert TOKEN not in str(vars(get_connection()))
    assert get_credentials().token == TOKEN

    former_key, settings.SECRET_KEY = settings.SECRET_KEY, "another"
    run_sync_if_due()
    assert "Enter it again" in get_status().error
    reencrypt_token("a third")
    reencrypt_token(former_key)
    assert get_credentials().token == TOKEN


def test_a_local_server_replaces_only_an_earlier_local_one(db, tmp_path):
    for port in (1, 2):
        server = local_server.LocalServer(f"http://127.0.0.1:{port}", "admin", "password", TOKEN, tmp_path)
        connect_local_server(server)
        assert get_credentials().url == server.url

    update_connection(url="http://127.0.0.1:3", is_local=False)
    with pytest.raises(InputError, match="first disconnect"):
        connect_local_server(server)


@pytest.mark.label_studio
def test_the_local_server_keeps_its_secrets_private_and_stays_on_loopback(server):
    port = int(server.url.rpartition(":")[2])
    (process,) = (child for child in psutil.Process().children() if str(port) in child.cmdline())
    listening = {socket.laddr for socket in process.net_connections() if socket.status == psutil.CONN_LISTEN}
    assert listening == {("127.0.0.1", port)}
    assert not {server.token, server.password} & set(process.cmdline())
    assert server.credentials_file.stat().st_mode & 0o077 == 0

    data_directory = server.credentials_file.parent
    with (
        pytest.raises(InputError, match="cannot listen"),
        local_server.run_label_studio(data_directory, port),
    ):
        pass
