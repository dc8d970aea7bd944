"""Opens the page in the user's browser, without showing its secret to other users of the machine."""

import os
import secrets
import sys
import threading
import webbrowser
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urljoin

_SOCKET_TABLES = Path("/proc/net/tcp"), Path("/proc/net/tcp6")
_ROOT = 0


class Invitation:
    """An address that leads on to the page, once, and on Linux only for this user.

    It is what the browser is started with, since anyone can read a command line. Jupyter gives the browser a private
    file instead, but a browser in a sandbox, as on Ubuntu, or across an editor's remote connection cannot open that.
    """

    def __init__(self, page_url: str) -> None:
        self._page_url = page_url
        self._path: str | None = None

    def open_in_a_browser(self) -> None:
        self._path = f"/open-{secrets.token_hex(24)}"
        threading.Thread(target=webbrowser.open, args=[urljoin(self._page_url, self._path)], daemon=True).start()

    def redeem(self, path: str, visitor: tuple[str, int], server: tuple[str, int]) -> bool:
        """Whether this request, over the connection between these two ends, uses it up."""
        if self._path is None or not secrets.compare_digest(ascii(path), ascii(self._path)):
            return False
        if sys.platform == "linux" and _owner(visitor, server) not in (os.geteuid(), _ROOT):
            return False
        self._path = None
        return True


def has_display() -> bool:
    """Without one, `webbrowser` would start a text browser that takes over the terminal."""
    return sys.platform in ("win32", "darwin") or bool({"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys())


def _owner(near: tuple[str, int], far: tuple[str, int]) -> int | None:
    """The user whose socket on this machine leads from one end to the other."""
    ends = [_as_listed(*near), _as_listed(*far)]
    for table in _SOCKET_TABLES:
        with suppress(OSError):
            for line in table.read_text("ascii").splitlines()[1:]:
                _, local, remote, _, _, _, _, user, _, inode, *_ = line.split()
                if [local, remote] == ends and int(inode):  # a closed socket has no inode, and is listed as root's
                    return int(user)
    return None


def _as_listed(host: str, port: int) -> str:
    """Linux lists an address as 32-bit words, each in the processor's byte order."""
    words = memoryview(ip_address(host).packed).cast("I")
    return "".join(f"{word:08X}" for word in words) + f":{port:04X}"
