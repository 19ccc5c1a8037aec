"""The web server's socket, and the URLs and host names that reach it."""

import errno
import ipaddress
import socket

import psutil

from inference.errors import InputError


def bind_socket(host: str, port: int) -> socket.socket:
    """Return a bound socket that does not listen yet. Raises InputError if the address is unusable."""
    if not host.strip():  # To a socket, that would mean every interface.
        raise InputError("--host is empty. Give 127.0.0.1, or 0.0.0.0 to let other machines in.")
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except (OSError, TypeError) as error:  # A host that cannot be encoded gives a TypeError.
        listener.close()
        if isinstance(error, OSError) and error.errno == errno.EADDRINUSE:
            raise InputError(f"Port {port} is in use. Choose another with --port.") from error
        raise InputError(f"Cannot listen on {host!r}, port {port}: {error}") from error
    return listener


def get_local_url(listener: socket.socket) -> str:
    """Return a URL that reaches `listener` from this machine."""
    host, port = listener.getsockname()[:2]
    return f"http://{_format_host({'0.0.0.0': '127.0.0.1', '::': '::1'}.get(host, host))}:{port}"


def get_default_public_url(listener: socket.socket) -> str:
    """Return the URL for links if DIFFERENTIA_PUBLIC_URL is unset."""
    host, port = listener.getsockname()[:2]
    if ipaddress.ip_address(host).is_unspecified:
        return f"http://{socket.gethostname()}:{port}"
    return get_local_url(listener)


def get_allowed_hosts(listener: socket.socket) -> list[str]:
    """Return the valid Host headers for `listener`. Any other may come from DNS rebinding."""
    host = listener.getsockname()[0]
    if not ipaddress.ip_address(host).is_unspecified:
        return [_format_host(host)]
    return [socket.gethostname()] + [
        _format_host(address.address)
        for addresses in psutil.net_if_addrs().values()
        for address in addresses
        if address.family in {socket.AF_INET, socket.AF_INET6}
    ]


def _format_host(host: str) -> str:
    return f"[{host}]" if ":" in host else host
