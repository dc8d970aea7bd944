"""A user's `OPPONENTS` as the engine's scripts, held to the legal actions."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from evolarium.core.body import WAIT, Body
from evolarium.core.errors import InputError, at_definition
from evolarium.core.types import Array, Record
from evolarium.jit.random import Stream
from evolarium.worlds.problem import Script
from evolarium.worlds.user.branches import Copy, in_turn


def script(name: str, opponent: Callable[..., Any], body: Body) -> Script:
    spans = np.array(body.span_table())
    masked = body.masked
    illegal = str(_refusal(name, opponent, body, "an action that is not legal"))

    def is_legal(value: float, allowed: Array, branch: int) -> bool:
        start = spans[branch, 0]
        options = spans[branch, 1]
        if not options:
            return abs(value) <= 1 and (not masked or allowed[start] or value == 0)
        if not 0 <= value < options:
            for option in range(options if masked and value == WAIT else 0):
                if allowed[start + option]:
                    return False
            return masked and value == WAIT
        return value == int(value) and (not masked or allowed[start + int(value)])

    def choose(
        state: Record, level: Any, agent: int, senses: Array, allowed: Array, actions: Array, rng: Stream
    ) -> None:
        action = opponent(state.own, level.own, agent, rng)
        if action is None or not is_legal(float(action), allowed, 0):
            raise InputError(illegal)
        actions[agent] = int(action)

    if body.discrete:
        return choose
    fill = in_turn(map(_taking, range(len(spans)))) if len(spans) > 1 else _alone

    def steer(
        state: Record, level: Any, agent: int, senses: Array, allowed: Array, actions: Array, rng: Stream
    ) -> None:
        fill(opponent(state.own, level.own, agent, rng), actions[agent])
        for branch in range(len(spans)):
            if not spans[branch, 1]:
                actions[agent, branch] = min(max(actions[agent, branch], -1), 1)
            if not is_legal(actions[agent, branch], allowed, branch):
                raise InputError(illegal)

    return steer


def check_form(name: str, opponent: Callable[..., Any], body: Body, returned: Any) -> None:
    count = len(body.spans())
    parts = returned if count > 1 and isinstance(returned, tuple | list | np.ndarray) else [returned]
    if len(parts) != count or not all(isinstance(part, int | float | np.number | np.bool_) for part in parts):
        with np.printoptions(legacy="1.25"):  # True, and not np.True_
            raise _refusal(name, opponent, body, f"{returned!r:.80}")


def _refusal(name: str, opponent: Callable[..., Any], body: Body, returned: str) -> InputError:
    names = [branch.name for branch, _ in body.spans()]
    form = f"a tuple of ({', '.join(names)})" if len(names) > 1 else "one number"
    wanted = f"Have it return {'the index of a legal action' if body.discrete else form}."
    return at_definition(inspect.unwrap(opponent), f"the opponent {name} returned {returned}.", wanted)


def _alone(value: float, row: Array) -> None:
    row[0] = value


def _taking(index: int) -> Copy:
    def copy(values: Any, row: Array) -> None:
        row[index] = values[index]

    return copy
