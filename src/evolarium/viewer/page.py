"""What the watching and the playing page share: a stage, a scoreboard, and one thread that does all the work."""

import math
import queue
import sys
import time
from collections.abc import Callable
from typing import Any

from evolarium.core.errors import InputError, NoSolutionError
from evolarium.core.scene import Scene
from evolarium.viewer import markup
from evolarium.viewer.browser import has_display
from evolarium.viewer.server import Server
from evolarium.viewer.stage import Stage

_FRAME_SECONDS = 1 / 30
_BUSY_SHARE = 0.5  # of one core, which drawing may take
_LONGEST_PAUSE = 0.8  # in seconds, between two frames
_ERROR_SECONDS = 8  # for which an error stays, if errors fade


class Page:
    errors_fade = True
    """Whether an error message goes by itself, when the visitor does something else or after a while."""

    def __init__(self, server: Server) -> None:
        self.server = server
        self.gui = server.gui
        self.stage = Stage(server)
        self.closed = False
        self._chores: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self.gui.main_panel.dock_right()
        self.gui.main_panel.set_width(340)
        self._message = self.gui.add_html("", order=2)
        self._scoreboard = self.gui.add_html("", order=4)
        self._error_at = math.inf

    def later(self, chore: Callable[..., object], *, with_event: bool = False) -> Callable[[Any], Any]:
        """A handler for a control, which leaves the chore for `serve`. viser calls only coroutines in order."""

        async def handle(event: Any) -> None:
            if event.client is not None:  # None when we set the control ourselves
                self._chores.put((lambda: chore(event)) if with_event else chore)

        return handle

    def say(self, message: str, *, error: bool = False) -> None:
        self._error_at = math.inf
        assign(self._message, content=markup.text(message, error=error))

    def headline(self, words: str) -> None:
        """Write in the strip above the world, which is there only while it has words."""
        self.server.tell("headline", words)

    def show(self, scene: Scene) -> None:
        self.stage.show(scene)
        assign(self._scoreboard, content=markup.scoreboard(scene.notes))

    def clear(self) -> None:
        self.show(Scene(1, 1))

    def announce(self, browser: bool) -> None:
        print(f"The viewer is at {self.server.url}", file=sys.stderr, flush=True)
        if browser and has_display():
            self.server.invitation.open_in_a_browser()

    def serve(self, frame: Callable[[float], None], busy_share: Callable[[], float] = lambda: _BUSY_SHARE) -> None:
        """Call `frame` with the seconds since the last, until `closed`. Slow frames come less often."""
        last = time.perf_counter()
        while not self.closed:
            started = time.perf_counter()
            worked = time.thread_time()
            try:
                if started > self._error_at + _ERROR_SECONDS:
                    self.say("")
                while not self._chores.empty():
                    if self._error_at < math.inf:  # the error was about the visitor's previous step
                        self.say("")
                    self._chores.get()()
                frame(min(started - last, _LONGEST_PAUSE))
            except (InputError, NoSolutionError) as error:
                self.say(str(error), error=True)
                self._error_at = time.perf_counter() if self.errors_fade else math.inf
            self.stage.notice_windows()
            last = started
            pause = min((time.thread_time() - worked) / busy_share(), _LONGEST_PAUSE)
            time.sleep(max(0.0, started + _FRAME_SECONDS - time.perf_counter()))
            while time.perf_counter() < started + pause and self._chores.empty():
                time.sleep(_FRAME_SECONDS / 2)


def assign(handle: Any, **properties: Any) -> None:
    """Set only the properties that differ, since each is a message to every visitor."""
    for name, value in properties.items():
        if getattr(handle, name) != value:
            setattr(handle, name, value)
