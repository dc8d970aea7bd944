"""The page on which a person plays, by the same rules as in training."""

import secrets
from collections import deque
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.settings import choose
from evolarium.core.types import Array
from evolarium.engine.backend import Backend
from evolarium.render.replay import Backdrop, Replayer
from evolarium.runs.config.model import Config
from evolarium.runs.config.sources import build_config
from evolarium.runs.evolution import Evolution
from evolarium.runs.run import StoredRun
from evolarium.viewer.address import LOOPBACK
from evolarium.viewer.page import Page
from evolarium.viewer.server import Server
from evolarium.worlds import WORLDS
from evolarium.worlds.base import World
from evolarium.worlds.view import Controls

_RIVAL_GENERATIONS = 300
# viser's camera also listens to the arrows, and its commands hear only presses. So keep the arrows from the camera,
# drop repeats, and pass a release on as a press with Shift.
_KEY_SCRIPT = """
const ours = (event) => event.key.startsWith("Arrow") || event.key === " ";
addEventListener("keydown", (event) => { if (ours(event) && event.repeat) event.stopPropagation(); }, true);
document.documentElement.addEventListener("keydown", (event) => { if (ours(event)) event.stopPropagation(); });
addEventListener("keyup", ({ key, code }) => {
  const release = new KeyboardEvent("keydown", { key, code, shiftKey: true, bubbles: true });
  if (ours(release)) document.body.dispatchEvent(release);
});
"""


class PlayPage(Page):
    def __init__(self, server: Server, config: Config, rivals: Array, controls: Controls) -> None:
        super().__init__(server)
        self._replayer, self._rivals, self._controls = Replayer(config), rivals, controls
        self._held: set[str] = set()
        self._pressed: deque[str] = deque(maxlen=3)
        self._episode, self._due = 0, 0.0
        for key, (label, *_) in controls.keys.items():
            self._command(label, key, None, partial(self._press, key))
            self._command(f"{label} (release)", key, "shift", partial(self._held.discard, key))
        self._command("Leave", "escape", None, self._leave)
        self._command("New game", "enter", None, self._set_up)
        self._set_up()

    def _command(self, label: str, key: Any, modifier: Any, chore: Any) -> None:
        self.gui.add_command(label, hotkey=key, modifier=modifier).on_trigger(self.later(chore))

    def _set_up(self) -> None:
        self._episode += 1
        self._replay, self._begun = self._replayer.replay(self._rivals, self._episode, steered=True), False
        self._pressed.clear()
        self.say(f"{self._controls.help} Any of these starts the game. Escape leaves.")
        self.show(self._replay.scene(Backdrop()))

    def _press(self, key: str) -> None:
        self._begun = True
        self._held.add(key)
        self._pressed.append(key)

    def _leave(self) -> None:
        self.say("You have left. This tab can be closed.")
        self.server.flush()
        self.closed = True

    def frame(self, seconds: float) -> None:
        if not self._begun or self._replay.over:
            return
        ticks, self._due = divmod(self._due + seconds * self._controls.pace, 1)
        for _ in range(int(ticks)):
            self._steer()
            self._replay.advance(1)
        if ticks:
            self.show(self._replay.scene(Backdrop()))
        if self._replay.over:
            self.say("Game over. Enter sets up a new one, and Escape leaves.")

    def _steer(self) -> None:
        """A choice is made once for each press; a continuous action lasts as long as its key is down."""
        actions = self._replay.lane.actions
        if actions.ndim == 1:
            actions[0] = self._controls.keys[self._pressed.popleft()].action if self._pressed else self._controls.idle
            return
        actions[0] = 0
        for key in {*self._held, *self._pressed}:
            actions[0, self._controls.keys[key].action] += self._controls.keys[key].value
        self._pressed.clear()


def play(
    world: str,
    *,
    against: str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    host: str = LOOPBACK,
    port: int | None = None,
    browser: bool = True,
) -> None:
    """Play in the browser until Escape or Ctrl-C.

    Any other agents are copies of the champion of the run `against`, or else a `classic` population evolved on the
    spot. The games are new each time unless `seed` is given.
    """
    playable = {name: controls for name in WORLDS if (controls := _controls(name))}
    controls, seed = choose(playable, world, "The world"), secrets.randbits(32) if seed is None else seed
    config = build_config(world, controls.preset, {**(settings or {}), "seed": seed})
    config, rivals = _champion_of(against, config) if against else (config, _evolved(config))
    with Server(host, port, _KEY_SCRIPT) as server:
        page = PlayPage(server, config, rivals, controls)
        page.announce(browser)
        page.serve(page.frame)


def _controls(name: str) -> Controls | None:
    world = build_config(name, None, {}).world
    return world.make_view().controls if isinstance(world, World) else None


def _champion_of(path: str | Path, config: Config) -> tuple[Config, Array]:
    run = StoredRun.open(path)
    if config.agents == 1 or run.champion.body != config.body():
        raise InputError(
            f"{path} cannot be played against here: it needs to be a run of this world, with several agents."
        )
    return replace(config, brain=run.config.brain), np.array([run.champion.genome])


def _evolved(config: Config) -> Array:
    evolution = Evolution(config, Backend())
    for _ in range(_RIVAL_GENERATIONS if config.agents > 1 else 0):
        evolution.advance()
    return evolution.search.propose().copy()
