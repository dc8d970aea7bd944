"""From a person's keys to legal actions."""

from collections import deque

import numpy as np

from evolarium.core.body import WAIT, Body
from evolarium.core.types import Array
from evolarium.worlds.view import Controls, Key

_MOST_AHEAD = 3  # presses that wait their turn in real time


class Steering:
    def __init__(self, body: Body, controls: Controls) -> None:
        self._body = body
        self._controls = controls
        self._spans = body.spans()
        self._options = {action: span for branch, span in self._spans if branch.options for action in span}
        """The choice that each option belongs to."""
        self._held: dict[str, Key] = {}
        self.clickable: set[int] = set()
        """The actions that a click can take in this turn."""
        self.restart()

    def restart(self) -> None:
        self._pressed: deque[Key] = deque(maxlen=_MOST_AHEAD if self._controls.real_time else None)
        self._taken: list[Key] = []
        """The presses that go into the next action."""
        self._last: list[int] = []
        """The option that each choice last took."""
        self.refused: Key | None = None
        """The latest press that has had its turn, if it was illegal."""

    def press(self, name: str) -> None:
        self._held[name] = self._controls.keys[name]
        self._pressed.append(self._held[name])

    def choose(self, action: int) -> None:
        """Take an action that was clicked."""
        self._pressed.append(Key(self._body.actions[action], action))

    def forget_presses(self) -> None:
        self._pressed.clear()

    def release(self, name: str) -> None:
        self._held.pop(name, None)

    def action(self, allowed: Array) -> Array | None:
        """A value for each choice, or None if the game has to wait for a key. No press is used twice."""
        while self._pressed and self._has_room(self._pressed[0], allowed):
            key = self._pressed.popleft()
            self.refused = None if allowed[key.action] else key
            if not self.refused:
                self._taken.append(key)
        if (values := self._values(allowed)) is None:
            return None
        self._taken = []
        if self._controls.real_time and self._body.branches:  # an option with no idle one stays, like a gear
            self._last = [
                span[int(value)] for (branch, span), value in zip(self._spans, values, strict=True) if branch.options
            ]
        return np.array(values)

    def _has_room(self, key: Key, allowed: Array) -> bool:
        if not self._controls.real_time:
            return self._values(allowed) is None
        return not any(taken.action in self._options.get(key.action, ()) for taken in self._taken)

    def _values(self, allowed: Array) -> list[float] | None:
        values = [(self._option if branch.options else self._number)(span, allowed) for branch, span in self._spans]
        return None if None in values else values  # type: ignore[return-value]

    def _number(self, span: range, allowed: Array) -> float | None:
        total = sum(key.value for key in {*self._taken, *self._held.values()} if key.action in span)
        return min(max(total, -1), 1) if allowed[span.start] else 0

    def _option(self, span: range, allowed: Array) -> float | None:
        controls = self._controls
        legal = [action for action in span if allowed[action]]
        keys = [*self._held.values(), *self._taken] if controls.repeats else self._taken
        for action in (*(key.action for key in reversed(keys)), *controls.idle, *self._last):
            if action in legal:
                return action - span.start
        may_wait = self._body.discrete or not controls.real_time
        if may_wait and {*legal} & {*self.clickable, *(key.action for key in controls.keys.values())}:
            return None
        return legal[0] - span.start if legal else WAIT  # such as a pass, which is forced and needs no key
