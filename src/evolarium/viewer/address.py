"""Where the page listens, and whom it answers."""

import ipaddress
import secrets
import socket
from urllib.parse import urlsplit

from evolarium.core.errors import InputError

LOOPBACK = "127.0.0.1"
_USUAL_PORT = 8080


def listen(host: str, port: int | None) -> socket.socket:
    """With no port given, the usual one, or any that is free."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, _USUAL_PORT if port is None else port), family=family)
    except (OSError, OverflowError) as error:
        if port is None:
            return listen(host, 0)
        cause = str(getattr(error, "strerror", None) or error).partition(" (")[0]
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}. Choose another --port or --host.") from None


def url(listener: socket.socket) -> str:
    """The page's address. Its path is a new secret, which the page's WebSocket sends too, as it uses the same path."""
    host, port = listener.getsockname()[:2]
    secret = secrets.token_hex(nbytes=24)
    host = LOOPBACK if ipaddress.ip_address(host).is_unspecified else host
    return f"http://[{host}]:{port}/{secret}" if ":" in host else f"http://{host}:{port}/{secret}"


def is_page(target: str, url: str) -> bool:
    """Whether a request is for `url`."""
    path = target.partition("?")[0].removesuffix("/")
    return secrets.compare_digest(ascii(path), ascii(urlsplit(url).path))


def is_ours(host_header: str, origin: str | None, host: str) -> bool:
    """Whether a request comes from our own page.

    A browser lets any site open a WebSocket to any address, but says which site it was. And a site can point its own
    name at this machine, so names that we were not given are refused.
    """
    try:
        name = urlsplit(f"//{host_header}").hostname or ""
        if name not in ("localhost", host.lower()):
            ipaddress.ip_address(name)
        return origin is None or urlsplit(origin).netloc == host_header
    except ValueError:
        return False
