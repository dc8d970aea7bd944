"""The page for watching runs."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import viser

from evolarium.runs.run import StoredRun
from evolarium.viewer.address import LOOPBACK
from evolarium.viewer.launcher import Launcher
from evolarium.viewer.page import Page
from evolarium.viewer.playback import Playback
from evolarium.viewer.server import Server
from evolarium.worlds.lookup import Code

_SHARE_BESIDE_TRAINING, _SHARE_ALONE = 0.06, 0.6
_QUIET_SECONDS = 3


class WatchPage(Page):
    def __init__(self, server: Server, *, evolve_first: bool) -> None:
        super().__init__(server)
        side = self.gui.add_panel()
        tabs = {name: side.add_tab(name) for name in (("Evolve", "Curves") if evolve_first else ("Curves", "Evolve"))}
        side.dock_left()
        side.set_width(300)
        self.playback = Playback(self, tabs["Curves"])
        self.launcher = Launcher(self, self.playback, tabs["Evolve"])
        self.say("Choose a world on the left, and press Start.")
        server.scene.on_click()(self.later(self._edit, with_event=True))

    def run(self, wanted: Callable[[], bool] = lambda: True) -> None:
        """Serve while the page is `wanted` or has a visitor. With no visitor it does no work."""

        def frame(seconds: float) -> None:
            self.launcher.frame()
            if self.server.get_clients():
                self.playback.frame(seconds)
            else:
                self.closed = not wanted()

        def busy_share() -> float:
            return (
                _SHARE_BESIDE_TRAINING
                if time.perf_counter() < self.playback.changed_at + _QUIET_SECONDS
                else _SHARE_ALONE
            )

        try:
            self.serve(frame, busy_share)
        finally:
            self.launcher.close()

    def _edit(self, click: viser.SceneClickEvent) -> None:
        """A world that takes clicks is evolved anew with the change, in a new run folder."""
        (x, y, z), (east, north, up) = click.ray_origin, click.ray_direction
        replayer = self.playback.replayer
        if replayer and up < 0 and (changes := replayer.view.click(complex(x - east * z / up, north * z / up - y))):
            world = replayer.config.world
            world = type(world)(**world.model_dump(exclude_none=True) | dict(changes))
            self.launcher.start(replace(replayer.config, world=world))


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
    run = None if path is None else StoredRun.open(path, world)  # a bad one is refused before anything listens
    with Server(host, port) as server:
        page = WatchPage(server, evolve_first=run is None)
        if run:
            page.playback.open(run)
        page.announce(browser)
        page.run()
