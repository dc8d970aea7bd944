"""A viser server made safe: on our own socket, closed to other sites and other users, and with no share link."""

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http import HTTPStatus
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import rich
import viser
import websockets.asyncio.server
from websockets.http11 import Request

from evolarium.core.errors import InputError
from evolarium.viewer import address
from evolarium.viewer.browser import Invitation

_REFUSAL = "Open the whole address that Evolarium printed. It ends in a secret that is new at each start.\n"
_FILES = "page.js", "keys.js", "page.css"
_swapping = threading.Lock()


class Server(viser.ViserServer):
    """It answers only at `url`, which ends in a secret."""

    def __init__(self, host: str = address.LOOPBACK, port: int | None = None) -> None:
        listener = address.listen(host, port)
        guarded = threading.Event()
        self.url = address.url(listener)
        self.invitation = Invitation(self.url)
        self._told: dict[str, viser.LabelHandle] = {}

        def serve_guarded(handler: Any, *_address: Any, process_request: Any, **options: Any) -> Any:
            def guard(connection: Any, request: Any) -> Any:
                if answer := self._turn_away(connection, request, host):
                    return answer
                request.headers.pop("Accept-Encoding", None)  # so that the page can be added to
                return _finished(process_request(connection, Request("/", request.headers)))

            guarded.set()
            return serve(handler, sock=listener, process_request=guard, **options)

        # viser has no hook for any of this, so step in where it hands over to websockets.
        with _swapping, _quiet():
            serve = websockets.asyncio.server.serve
            vars(websockets.asyncio.server)["serve"] = serve_guarded
            try:
                super().__init__(address.LOOPBACK, 0, label="Evolarium", verbose=False)  # it never learns of `host`
            finally:
                vars(websockets.asyncio.server)["serve"] = serve
        if not guarded.is_set():
            self.stop()
            listener.close()
            raise InputError(f"The viewer cannot be guarded with viser {viser.__version__}. Install Evolarium again.")
        self.gui.configure_theme(dark_mode=True, show_logo=False, show_share_button=False, brand_color=(60, 150, 255))

    def tell(self, name: str, value: object) -> None:
        """Give page.js a value. As a hidden label, it also reaches a later visitor and goes into a recording."""
        text = json.dumps(value)
        if name not in self._told:
            self._told[name] = self.scene.add_label(f"/told-{name}", text, visible=False)
        elif self._told[name].text != text:
            self._told[name].text = text

    def _turn_away(self, connection: Any, request: Request, host: str) -> Any:
        """The answer to any request that is not for the page itself, with its secret."""
        if address.is_ours(request.headers.get("Host", ""), request.headers.get("Origin"), host):
            if address.is_page(request.path, self.url):
                return None
            if self.invitation.redeem(request.path, connection.remote_address[:2], connection.local_address[:2]):
                answer = connection.respond(HTTPStatus.SEE_OTHER, "")
                answer.headers["Location"] = urlsplit(self.url).path
                return answer
        return connection.respond(HTTPStatus.FORBIDDEN, _REFUSAL)

    def request_share_url(self, verbose: bool = True) -> None:
        """A share link would put the page on the internet, and any client may ask for one."""

    def stop(self) -> None:
        with _quiet():
            super().stop()

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def dressed(page: bytes, markup: str = "") -> bytes:
    """viser's page with our own style and scripts, and any `markup` beside it."""
    script, keys, style = (Path(__file__).with_name(name).read_text("utf-8") for name in _FILES)
    arguments = json.dumps(["Evolarium", style, markup]).replace("<", r"\u003c")  # so that no text ends the script
    return page + f"<script>{script}{keys}dress(...{arguments});</script>".encode()


def _finished(response: Any) -> Any:
    if response is not None and response.headers.get("Content-Type", "").startswith("text/html"):
        response.body = dressed(response.body)
        del response.headers["Content-Length"]
        response.headers.update({"Content-Length": str(len(response.body)), "X-Frame-Options": "DENY"})
    return response


@contextmanager
def _quiet() -> Iterator[None]:
    """viser prints banners on standard output, which is kept for results."""
    console = rich.get_console()
    was_quiet = console.quiet
    console.quiet = True
    try:
        yield
    finally:
        console.quiet = was_quiet
