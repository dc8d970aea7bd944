"""The page on which a person plays, by the same rules as in training."""

import secrets
from collections.abc import Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import viser

from evolarium.core.errors import InputError
from evolarium.core.settings import choose
from evolarium.core.types import Array
from evolarium.engine.backend import Backend
from evolarium.render.replay import Backdrop, Replayer
from evolarium.runs.config.model import Config
from evolarium.runs.config.sources import build_config
from evolarium.runs.evolution import Evolution
from evolarium.runs.matchmaking.opponents import Opponent
from evolarium.runs.run import StoredRun, find_opponent
from evolarium.viewer import markup
from evolarium.viewer.address import LOOPBACK
from evolarium.viewer.aiming import AIMING_KEYS, Aim
from evolarium.viewer.narration import Narrator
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
_PAGE_KEYS = {"enter": "New game", "escape": "Leave"}


class PlayPage(Page):
    errors_fade = False

    def __init__(self, server: Server, replayer: Replayer, controls: Controls) -> None:
        super().__init__(server)
        self._replayer = replayer
        self._controls = controls
        self._steering = Steering(replayer.body, controls)
        self._narrator = Narrator(replayer, controls)
        self._episode = 0
        self._pressed_by: dict[str, int | None] = {}
        """The visitor who last pressed each key."""
        keys = controls.keys or AIMING_KEYS
        self._listen_to([*keys, *_PAGE_KEYS])
        server.scene.on_click()(self.later(self._click, with_event=True))
        server.on_client_disconnect(lambda client: self._chores.put(partial(self._let_go, client.client_id)))
        self.gui.add_html(markup.buttons({name: key.label for name, key in keys.items()}), order=1)
        self.gui.add_html(markup.buttons(_PAGE_KEYS), order=5)
        self.gui.add_html(markup.text(controls.help), order=6)
        self._set_up()

    def _listen_to(self, keys: list[str]) -> None:
        """keys.js sends each press and release as the value of a hidden control."""
        values = {f"{way} {key}": (way, key) for way in ("down", "up") for key in keys}
        control = self.gui.add_button_group("Keys", [*values], visible=False)

        async def hear(event: viser.GuiEvent[Any]) -> None:
            if control.value in values:
                self._chores.put(partial(self._note_a_key, *values[control.value], event.client_id))

        control.on_click(hear)
        self.server.tell("keys", {"names": keys, "control": control._impl.uuid})

    def _note_a_key(self, way: str, key: str, visitor: int | None) -> None:
        if way == "down":
            self._pressed_by[key] = visitor
            self._press(key)
        else:
            self._steering.release(key)

    def _let_go(self, visitor: int) -> None:
        """A visitor who has gone sends no releases."""
        for key, presser in self._pressed_by.items():
            if presser == visitor:
                self._steering.release(key)

    def _set_up(self) -> None:
        seat = self._episode % 2 * self._replayer.config.agents // 2 if self._narrator.contest else 0
        self._episode += 1
        self._replay = self._replayer.steered(seat, self._episode)
        self._running = not self._controls.real_time
        self._due = 0.0
        self._steering.restart()
        self._take_aim()
        self._draw()
        self._tell("Any of the game's keys starts it.")

    @property
    def _is_my_turn(self) -> bool:
        return not self._replay.over and bool(self._replay.lane.acting[self._replay.seat])

    @property
    def _allowed(self) -> Array:
        body = self._replayer.body
        return self._replay.lane.allowed[self._replay.seat] if body.masked else np.ones(len(body.actions), bool)

    def _press(self, key: str) -> None:
        if key == "enter":
            self._set_up()
        elif key == "escape":
            self.say("You have left. This tab can be closed.")
            self.server.flush()
            self._running = False
            self.closed = True
        elif not self._controls.keys:
            self._play_aimed(self._aim.press(key))
        elif (self._running or not self._replay.ticks) and (self._controls.real_time or self._is_my_turn):
            self._running = True
            self._steering.press(key)

    def _click(self, click: viser.SceneClickEvent) -> None:
        if (place := self.stage.place_of(click)) is not None:
            self._play_aimed(self._aim.click(place))

    def _play_aimed(self, action: int | None) -> None:
        if action is not None:
            self._steering.choose(action)
            self._aim = Aim({})  # so that a second click on the same board is no second move
        elif self._aim.moves:
            self._draw()

    def _take_aim(self) -> None:
        draw = self._controls.draw_action
        legal = np.flatnonzero(self._allowed).tolist() if self._is_my_turn else []
        self._aim = Aim({action: draw(self._replay.lane.state, action) for action in legal} if draw else {})
        self._steering.clickable = {move.action for move in self._aim.moves}

    def _draw(self) -> None:
        scene = self._replay.scene(Backdrop())
        self._aim.draw_on(scene)
        self.show(scene)

    def run(self) -> None:
        self.serve(self._frame)

    def _frame(self, seconds: float) -> None:
        if not self._running:
            return
        self._running = False  # until the ticks have been played, so that an error ends the game
        self._due += seconds
        ticks = self._replay.ticks
        stalled = self._advance()
        if self._replay.ticks > ticks:
            self._draw()
        if self._replay.over or self._controls.ending(self._replay.lane.state, False):
            verdict, explanation = self._narrator.outcome(self._replay)
            self._tell(verdict + ".")
            self.say(explanation)
            return
        self._running = True
        if refused := self._steering.refused:
            self.say(f'"{refused.label}" is not legal now.', error=True)
        else:
            self._tell(self._situation(stalled))

    def _situation(self, stalled: bool) -> str:
        if not self._replay.is_alive:
            return "You are out, and the others play on."
        if self._controls.real_time and not stalled:
            return "Go!"
        if not self._is_my_turn:
            return "Wait for your turn."
        if self._aim.overlap:
            return "Your turn: aim with a click, and click the move to play it."
        return "Your turn: click the board." if self._aim.moves else "Your turn."

    def _advance(self) -> bool:
        """Play the ticks that are due, and say whether the game now waits for a key."""
        replay = self._replay
        while not (replay.over or self._controls.ending(replay.lane.state, False)):
            pause = self._pause()
            if self._due < pause:
                break
            if self._is_my_turn:
                if (action := self._steering.action(self._allowed)) is None:
                    self._due = pause
                    return True
                replay.lane.actions[replay.seat] = action[0] if self._replayer.body.discrete else action
            replay.advance(1)
            self._take_aim()
            self._due -= pause
            if not pause:  # show the person's move before any other
                self._due = 0
                if self._replayer.config.agents > 1:  # a second tap would answer a move that they have not seen
                    self._steering.forget_presses()
                break
        return False

    def _pause(self) -> float:
        """The seconds before the next tick."""
        tick = 1 / self._controls.pace
        if self._controls.real_time or not self._replay.lane.acting.any():
            return tick
        return 0 if self._is_my_turn else max(tick, _MOVE_SECONDS)

    def _tell(self, words: str) -> None:
        self.headline(f"{self._narrator.who(self._replay.seat)} {words}".strip())
        self.say("")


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
    """Play `snake`, `arena` or a world of your own with `KEYS` or `draw_action`, until Escape or Ctrl-C.

    Any other agents are played by `against`: a run's champion, `random` or a name in `OPPONENTS`. Unless it is given,
    they are `random` or, in the arena, evolved on the spot. The games are new each time unless `seed` is given.
    """
    replayer, controls = prepare(world, against, settings, secrets.randbits(32) if seed is None else seed)
    with Server(host, port) as server:
        page = PlayPage(server, replayer, controls)
        page.announce(browser)
        page.run()


def prepare(
    world: Code, against: str | Path | StoredRun | None, settings: Mapping[str, Any] | None, seed: int
) -> tuple[Replayer, Controls]:
    """All that can be refused, before anything listens."""
    preset = None
    if isinstance(world, str | Path) and not is_user_problem(world):
        preset = choose(_presets(), world, "The world")
    config = build_config(world, preset, {**(settings or {}), "seed": seed})
    controls = config.world.key_controls()
    return Replayer(config, _opponent(config, against)), controls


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
