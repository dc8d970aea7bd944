"""Several choices at once, by name: the engine has rows of numbers and flags, and a user's rules have records."""

from collections.abc import Callable, Iterable
from functools import reduce
from typing import Any, TypeAlias

import numpy as np

from evolarium.core.types import Array, Record
from evolarium.jit.random import Stream
from evolarium.worlds.user.declarations import Declarations

Copy: TypeAlias = Callable[[Any, Any], None]
"""`copy(source, target)`. Compiled code cannot loop over a record's fields, so each has a function of its own."""


def fields(declared: Declarations) -> list[Any]:
    """The fields of the state that hold those records."""
    if not (kinds := declared.branches):
        return []
    chosen = [(name, kind if kind in (bool, float) else int) for name, kind in kinds.items()]
    flags = [(name, bool, () if kind in (bool, float) else (len(kind),)) for name, kind in kinds.items()]
    return [
        ("chosen", _record(chosen), (declared.AGENTS,)),
        ("allowed", _record(flags), (2,)),  # the second stays false, to clear the first with
    ]


def stepping(declared: Declarations, own_step: Callable[..., Any]) -> Callable[..., Any]:
    def step(state: Record, level: Any, actions: Array, rng: Stream) -> Any:
        return own_step(state.own, level.own, actions, rng)

    if not declared.branches:
        return step
    name_them = in_turn(_naming(index, *branch) for index, branch in enumerate(declared.branches.items()))

    def step_by_name(state: Record, level: Any, actions: Array, rng: Stream) -> Any:
        for agent in range(len(actions)):
            name_them(actions[agent], state.chosen[agent])
        return own_step(state.own, level.own, state.chosen, rng)

    return step_by_name


def flagging(declared: Declarations, own_legal: Callable[..., Any]) -> Callable[..., None]:
    def flag(state: Record, level: Any, agent: int, allowed: Array) -> None:
        own_legal(state.own, level.own, agent, allowed)

    if not declared.branches:
        return flag
    spans = [(span.start, branch.name, declared.branches[branch.name]) for branch, span in declared.body().spans()]
    spread = in_turn(_spreading(*span) for span in spans)
    switches = np.array([start for start, _, kind in spans if kind is bool], int)

    def flag_by_name(state: Record, level: Any, agent: int, allowed: Array) -> None:
        state.allowed[0] = state.allowed[1]
        own_legal(state.own, level.own, agent, state.allowed[0])
        spread(state.allowed[0], allowed)
        acts = False
        for action in range(len(allowed)):
            acts |= allowed[action]
        for switch in range(len(switches)):  # whoever acts at all may leave a switch off
            allowed[switches[switch]] = acts

    return flag_by_name


def in_turn(copies: Iterable[Copy]) -> Copy:
    def both(first: Copy, second: Copy) -> Copy:
        def copy(source: Any, target: Any) -> None:
            first(source, target)
            second(source, target)

        return copy

    return reduce(both, copies)


def _naming(index: int, name: str, kind: Any) -> Copy:
    def switch(row: Array, record: Record) -> None:
        record[name] = row[index] > 0

    def number(row: Array, record: Record) -> None:
        record[name] = row[index]

    return switch if kind is bool else number


def _spreading(start: int, name: str, kind: Any) -> Copy:
    last = start + 1 if kind is bool else start  # a switch has a flag for no and then one for yes

    def one(record: Record, allowed: Array) -> None:
        allowed[last] = record[name]

    def several(record: Record, allowed: Array) -> None:
        for option in range(len(record[name])):
            allowed[start + option] = record[name][option]

    return one if kind in (bool, float) else several


def _record(fields: list[Any]) -> np.dtype:
    return np.dtype((np.record, np.dtype(fields, align=True)))
