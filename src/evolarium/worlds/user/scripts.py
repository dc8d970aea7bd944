"""A user's `OPPONENTS` as the engine's scripts, held to the legal actions."""

from collections.abc import Callable
from typing import Any

import numpy as np

from evolarium.core.body import Body
from evolarium.core.errors import InputError, at_definition
from evolarium.core.types import Array, Record
from evolarium.jit.random import Stream
from evolarium.worlds.problem import Script
from evolarium.worlds.user.branches import Copy, in_turn


def script(name: str, opponent: Callable[..., Any], body: Body) -> Script:
    spans = np.array([(span.start, branch.options) for branch, span in body.spans()])
    masked, illegal = body.masked, str(refusal(name, opponent, body, "an action that is not legal"))

    def is_legal(value: float, allowed: Array, branch: int) -> bool:
        start, options = spans[branch, 0], spans[branch, 1]
        if not options:
            return abs(value) <= 1 and (not masked or allowed[start] or value == 0)
        if not 0 <= value < options:
            return masked and value == -1 and not allowed[start : start + options].any()
        return value == int(value) and (not masked or allowed[start + int(value)])

    def choose(
        state: Record, level: Any, agent: int, senses: Array, allowed: Array, actions: Array, rng: Stream
    ) -> None:
        action = opponent(state.own, level.own, agent, rng)
        if action is None or not is_legal(action + 0.0, allowed, 0):
            raise InputError(illegal)
        actions[agent] = action + 0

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


def refusal(name: str, opponent: Callable[..., Any], body: Body, returned: str) -> InputError:
    names = [branch.name for branch, _ in body.spans()]
    form = f"a tuple of ({', '.join(names)})" if len(names) > 1 else "one number"
    wanted = f"Have it return {'the index of a legal action' if body.discrete else form}."
    return at_definition(opponent, f"the opponent {name} returned {returned}.", wanted)


def _alone(value: float, row: Array) -> None:
    row[0] = value


def _taking(index: int) -> Copy:
    def copy(values: Any, row: Array) -> None:
        row[index] = values[index]

    return copy
