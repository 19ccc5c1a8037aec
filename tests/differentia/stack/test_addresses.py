import socket
from types import SimpleNamespace

import pytest

from differentia.stack import addresses
from inference.errors import InputError


def create_fake_listener(host):
    return SimpleNamespace(getsockname=lambda: (host, 8000))


def test_a_specific_address_allows_only_itself_as_host():
    assert addresses.get_default_public_url(create_fake_listener("::1")) == "http://[::1]:8000"
    assert addresses.get_allowed_hosts(create_fake_listener("::1")) == ["[::1]"]


def test_the_wildcard_address_allows_only_the_machines_names():
    listener = create_fake_listener("0.0.0.0")
    assert addresses.get_local_url(listener) == "http://127.0.0.1:8000"
    assert addresses.get_default_public_url(listener) == f"http://{socket.gethostname()}:8000"
    assert {socket.gethostname(), "127.0.0.1"} <= set(addresses.get_allowed_hosts(listener))
    assert "*" not in addresses.get_allowed_hosts(listener)


@pytest.mark.parametrize("host", [" ", "a\0b"])
def test_a_malformed_host_is_refused(host):
    with pytest.raises(InputError):
        addresses.bind_socket(host, 0)
