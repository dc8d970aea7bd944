"""Whether a loop would do in worker processes what it does in this one."""

import sys
import time
from contextlib import suppress

from evolarium.engine.parallel.shipping import UnsendableError, fingerprint
from evolarium.worlds.user.loop import Loop

_CHECKING_SHARE = 0.05  # of the time, since a loop's variables may be large
_NEGLIGIBLE_SECONDS = 0.005  # a check that is this quick is made before every batch


class SendingCheck:
    """Calling it raises `UnsendableError` if the loop draws in a window, or if its variables have changed since.

    It may count its games or keep a high score, or a callback may make it harder. Workers would have only copies.
    """

    def __init__(self, loop: Loop) -> None:
        self._loop = loop
        self._fingerprint = None
        self._next_at = 0.0
        with suppress(UnsendableError):  # which matters only if the game turns out to need workers
            self._fingerprint = fingerprint(loop)

    def __call__(self) -> None:
        name = self._loop.function_name
        if (display := sys.modules.get("pygame.display")) and display.get_surface():
            raise UnsendableError(f"{name} has a window open.")
        if (began := time.perf_counter()) < self._next_at:
            return
        if fingerprint(self._loop) != self._fingerprint:
            raise UnsendableError(
                f"Variables that {name} uses have changed, and each worker would have only a copy of them. If that "
                "does no harm, say how many workers to use, as in workers=8."
            )
        seconds = time.perf_counter() - began
        self._next_at = began + (seconds - _NEGLIGIBLE_SECONDS) / _CHECKING_SHARE
