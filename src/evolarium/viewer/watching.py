"""The page for watching runs."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import viser

from evolarium.core.errors import InputError
from evolarium.core.outputs import readable
from evolarium.render.generation import GenerationReplay
from evolarium.viewer import markup
from evolarium.viewer.address import LOOPBACK
from evolarium.viewer.controls import Controls
from evolarium.viewer.downloads import Downloads
from evolarium.viewer.launcher import Launcher
from evolarium.viewer.page import Page, assign
from evolarium.viewer.playback import Playback
from evolarium.viewer.server import Server
from evolarium.viewer.state import State
from evolarium.worlds.lookup import Code

_SHARE_BESIDE_TRAINING = 0.06  # of one core, which drawing may take while the run evolves
_SHARE_ALONE = 0.6
_LOOK_SECONDS = 0.4  # between two looks at the run's folder
_RELOAD_SECONDS = 8  # for a visitor to come back in


class WatchPage(Page):
    def __init__(self, server: Server, state: State) -> None:
        super().__init__(server)
        self.state = state
        self.visited = threading.Event()
        self._opened = state.followed
        """The run that any message is about."""
        side = self.gui.add_panel()
        self._status = self.gui.add_html("", order=1)
        with side.add_tab("Evolution"):
            folder = self.gui.add_folder("A new run", expand_by_default=state.followed is None)
            self._pictures = self.gui.add_html("")
            self._curves = self.gui.add_html("")
            self._design_history = self.gui.add_html("")
        side.dock_left()
        side.set_width(300)
        self._playback = Playback(self, state)
        self._launcher = Launcher(self, state, folder)
        self._parts = self._launcher, Controls(self, state, self._playback), Downloads(self, state, self._playback)
        server.scene.on_click()(self.later(self._click, with_event=True))

    def run(self, wanted: Callable[[], bool] = lambda: True) -> None:
        """Serve while the page is `wanted` or has a visitor. With no visitor it does no work."""
        visited_at = -float("inf")

        def frame(seconds: float) -> None:
            nonlocal visited_at
            if self.server.get_clients():
                self.visited.set()
                self._frame(seconds)
                visited_at = time.perf_counter()
            elif not wanted() and time.perf_counter() > visited_at + _RELOAD_SECONDS:
                self.closed = True

        def busy_share() -> float:
            followed = self.state.followed
            return _SHARE_BESIDE_TRAINING if followed and not followed.at_rest else _SHARE_ALONE

        self._draw_parts()
        follower = threading.Thread(target=self._follow, daemon=True)
        follower.start()
        try:
            self.serve(frame, busy_share)
        finally:
            self.closed = True
            self._launcher.close()
            follower.join()

    def _follow(self) -> None:
        """The status and the curves have a thread of their own, so that no slow replay holds them up."""
        while not self.closed:
            followed = self.state.followed
            if self.server.get_clients():
                for each in filter(None, {followed, self.state.selection.beside}):
                    each.look()
                if followed and self.state.is_stopped(followed):
                    followed.judge()
            self._draw_status()
            deadline = time.perf_counter() + _LOOK_SECONDS
            while time.perf_counter() < deadline and self.state.followed is followed and not self.closed:
                time.sleep(0.05)

    def _draw_status(self) -> None:
        if (followed := self.state.followed) is None:
            status = markup.text("Start a new run, or choose one that you have made.")
        elif followed.replaced:
            status = markup.text(f"{readable(followed.path)} is gone, or cannot be read.", error=True)
        else:
            halt = self.state.halt_of(followed)
            headline = self.state.headline(followed)
            status = markup.status(readable(followed.path), followed.glance, headline, halt.failure if halt else "")
        assign(self._status, content=status)
        assign(self._curves, content=followed.curves if followed else "")

    def _frame(self, seconds: float) -> None:
        if (followed := self.state.followed) and followed.replaced:
            with suppress(InputError):
                self.state.open(followed.path)
            return
        if followed is not self._opened:
            self._opened = followed
            self.say("")
        self.state.begin_a_story_if_due()
        try:
            self._playback.frame(seconds)
        finally:  # a world that fails in every frame must not leave the controls dead
            self._draw_parts()
        chosen = self.state.selection
        assign(self._pictures, content=followed.pictures(chosen.generation, chosen.member) if followed else "")
        assign(self._design_history, content=followed.design_history() if followed else "")

    def _draw_parts(self) -> None:
        for part in self._parts:
            part.draw()

    def _click(self, click: viser.SceneClickEvent) -> None:
        """A click picks an agent. If it also changes the world, as in a maze, a new run starts in the changed one."""
        followed = self.state.followed
        group = self._playback.group
        place = self.stage.place_of(click)
        if not (followed and followed.can_be_shown and place is not None) or self.state.selection.beside:
            return
        replay = group.shown[0].replay if group else None
        replayer = followed.replayer(followed)
        if not replayer or (isinstance(replay, GenerationReplay) and not replay.as_ghosts):
            return
        self._playback.watch_nearest(place)
        if changes := replayer.view.click(place):
            world = type(replayer.config.world)(**replayer.config.world.model_dump(exclude_none=True) | dict(changes))
            self._launcher.start_changed(replace(replayer.config, world=world))


def watch(
    path: str | Path | None = None,
    *,
    world: Code | None = None,
    host: str = LOOPBACK,
    port: int | None = None,
    browser: bool = True,
) -> None:
    """Show a run in the browser until Ctrl-C, following it if it is still evolving. With none, offer to start one.

    `world` is as for `load`.
    """
    state = State()
    if path is not None:  # a bad one is refused before anything listens
        state.open(Path(path), world)
        assert state.followed
        if not state.followed.can_be_shown:
            raise InputError(state.followed.config.world.why_unloaded)
        state.followed.replayer(state.followed)
    with Server(host, port) as server:
        page = WatchPage(server, state)
        page.announce(browser)
        page.run()
