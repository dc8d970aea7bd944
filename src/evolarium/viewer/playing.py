"""The page on which a person plays, by the same rules as in training."""

import secrets
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from evolarium.core.colours import BACKGROUND, YELLOW
from evolarium.core.errors import InputError
from evolarium.core.scene import Scene
from evolarium.core.settings import choose
from evolarium.engine.backend import Backend
from evolarium.render.replay import Backdrop, Replayer
from evolarium.runs.config.model import Config
from evolarium.runs.config.sources import build_config
from evolarium.runs.evolution import Evolution
from evolarium.runs.matchmaking.opponents import Opponent
from evolarium.runs.run import StoredRun, find_opponent
from evolarium.viewer import markup
from evolarium.viewer.address import LOOPBACK
from evolarium.viewer.keyboard import Keyboard
from evolarium.viewer.page import Page
from evolarium.viewer.server import Server
from evolarium.viewer.steering import Steering
from evolarium.worlds import WORLDS
from evolarium.worlds.lookup import Code, is_user_problem
from evolarium.worlds.problem import RANDOM
from evolarium.worlds.user.file import FileWorld
from evolarium.worlds.view import Controls

_RIVAL_GENERATIONS = 300  # for which the arena's other fighters evolve before the game
_MOVE_SECONDS = 0.6  # before each move of the other side, in a game that waits for the person
_CAPS = {"arrowleft": "←", "arrowright": "→", "arrowup": "↑", "arrowdown": "↓", "space": "Space"}


class PlayPage(Page):
    errors_fade = False

    def __init__(self, server: Server, keyboard: Keyboard, replayer: Replayer, controls: Controls) -> None:
        super().__init__(server)
        self._replayer = replayer
        self._controls = controls
        self._steering = Steering(replayer.body, controls)
        contest = replayer.config.contest
        self._contest = contest if contest and not contest.symmetric else None  # the arena is played without sides
        self._episode = 0
        keyboard.listen(self, self._press, self._steering.release)
        server.on_client_disconnect(lambda _: self._chores.put(self._steering.release_all))
        self.gui.add_html(_legend(controls), order=5)
        self.gui.add_html(markup.text(f"{controls.help} Enter sets up a new game, and Escape leaves."), order=6)
        self._set_up()

    def _set_up(self) -> None:
        seat = self._episode % 2 * self._replayer.config.agents // 2 if self._contest else 0
        self._episode += 1
        self._replay = self._replayer.steered(seat, self._episode)
        self._running = not self._controls.real_time
        self._due = 0.0
        self._steering.restart()
        self.show(self._replay.scene(Backdrop()))
        self._tell("Any of these starts the game:")

    def _press(self, key: str) -> None:
        if key == "enter":
            self._set_up()
        elif key == "escape":
            self.say("You have left. This tab can be closed.")
            self.server.flush()
            self._running = False
            self.closed = True
        elif self._running or not self._replay.ticks:
            self._running = True
            self._steering.press(key)

    def frame(self, seconds: float) -> None:
        if not self._running:
            return
        self._running = False  # until the ticks have been played, so that an error ends the game
        self._due += seconds
        ticks = self._replay.ticks
        stalled = self._advance()
        if (ending := self._controls.ending(self._replay.lane.state, self._replay.over)) or self._replay.over:
            verdict, score = self._outcome()
            self.show(_announce(self._replay.scene(Backdrop()), ending or verdict))
            self.say(f"{ending or verdict}{score}")
            return
        if self._replay.ticks > ticks:
            self.show(self._replay.scene(Backdrop()))
        self._running = True
        if refused := self._steering.refused:
            self.say(f'"{refused.label}" is not legal now.', error=True)
        elif stalled or not self._controls.real_time:
            self._tell("Your turn." if self._replay.lane.acting[self._replay.seat] else "Wait for your turn.")
        else:
            self._tell("")

    def _advance(self) -> bool:
        """Play the ticks that are due, and say whether the game now waits for a key."""
        replay = self._replay
        body = self._replayer.body
        while not (replay.over or self._controls.ending(replay.lane.state, False)):
            pause = self._pause()
            if self._due < pause:
                break
            if replay.lane.acting[replay.seat]:
                allowed = replay.lane.allowed[replay.seat] if body.masked else np.ones(len(body.actions), bool)
                if (action := self._steering.action(allowed)) is None:
                    self._due = pause
                    return True
                replay.lane.actions[replay.seat] = action[0] if body.discrete else action
            replay.advance(1)
            self._due -= pause
            if not pause:  # show the person's move before any other
                self._due = 0
                break
        return False

    def _pause(self) -> float:
        """The seconds before the next tick."""
        acting = self._replay.lane.acting
        tick = 1 / self._controls.pace
        if self._controls.real_time or not acting.any():
            return tick
        return 0 if acting[self._replay.seat] else max(tick, _MOVE_SECONDS)

    def _tell(self, message: str) -> None:
        side = f"You are the {'second' if self._replay.seat else 'first'} side. " if self._contest else ""
        self.say(side + message)

    def _outcome(self) -> tuple[str, str]:
        """A verdict, and the rest of its sentence."""
        results = self._replay.results()
        seat = self._replay.seat
        if not self._contest:
            names = (*self._replayer.config.world.metrics, "fitness")
            scores = ", ".join(f"{name} {_short(results[seat][name])}" for name in names)
            return "Game over", f". Your score: {scores}."
        first, second = results[self._contest.decided_by].reshape(2, -1).sum(axis=1)
        yours, theirs = (second, first) if seat else (first, second)
        verdict = "You won" if yours > theirs else "You lost" if yours < theirs else "A draw"
        return verdict, f", with {self._contest.decided_by} {_short(yours)} to {_short(theirs)}."


def _short(number: float) -> str:
    return f"{round(number, 2):z,.12g}"


def _legend(controls: Controls) -> str:
    caps: dict[str, list[str]] = {}
    for name, (label, *_) in controls.keys.items():
        caps.setdefault(label, []).append(_CAPS.get(name, name.upper()))
    return markup.keys(caps)


def _announce(scene: Scene, words: str) -> Scene:
    """Write the words on a banner across the scene."""
    span = min(scene.width, scene.height)
    top = max((shapes["centre"][:, 2].max() for _, shapes in scene.parts), default=0)
    scene.add("box", scene.centre, (0.62 * span, 0.16 * span, 0), BACKGROUND, z=top + span / 10)
    scene.text(words, scene.centre, span / 10, YELLOW)
    return scene


def play(
    world: Code,
    *,
    against: str | Path | StoredRun | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    host: str = LOOPBACK,
    port: int | None = None,
    browser: bool = True,
) -> None:
    """Play `snake`, `arena` or a world of your own that has `KEYS`, in the browser, until Escape or Ctrl-C.

    Any other agents are played by `against`: a run's champion, `random` or a name in `OPPONENTS`. Unless it is given,
    they are `random` or, in the arena, evolved on the spot. The games are new each time unless `seed` is given.
    """
    preset = None
    if isinstance(world, str | Path) and not is_user_problem(world):
        preset = choose(_presets(), world, "The world")
    config = build_config(world, preset, {**(settings or {}), "seed": secrets.randbits(32) if seed is None else seed})
    controls = config.world.key_controls()
    replayer = Replayer(config, _opponent(config, against))
    keyboard = Keyboard([*controls.keys, "enter", "escape"])
    with Server(host, port, keyboard.script) as server:
        page = PlayPage(server, keyboard, replayer, controls)
        page.announce(browser)
        page.serve(page.frame)


def _presets() -> dict[str, str]:
    """The preset for playing each built-in world that can be played."""
    views = {name: build_config(name, None, {}).world.make_view() for name in WORLDS}
    return {name: view.controls.preset for name, view in views.items() if view.controls}


def _opponent(config: Config, against: str | Path | StoredRun | None) -> str | Opponent | None:
    if against is not None:
        if (opponent := find_opponent(against, config)) is None:
            raise InputError("A person plays one agent, so give random, a name or a run for the others.")
        return opponent
    if config.agents == 1:
        return None
    if isinstance(config.world, FileWorld):
        return RANDOM
    evolution = Evolution(config, Backend())
    for _ in range(_RIVAL_GENERATIONS):
        evolution.advance()
    rivals = evolution.search.propose().copy()
    return Opponent(config.policy(), lambda key, seats: rivals)
