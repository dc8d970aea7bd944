"""A world's `DESIGN` in its rules: they cannot change it, and one that blows up the physics has no score.

The engine puts the bits of each agent's design into our state, and says whether the episode `may_blow_up`. Where it
may not, as in `check`, a blow-up is an error like any other, with the user's line.
"""

import math
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from typing import Any, NoReturn

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.types import Array, Record, read_only
from evolarium.core.variables import Variables
from evolarium.jit.random import Stream
from evolarium.worlds.base import TERMINATED, Rules
from evolarium.worlds.user.branches import Copy, in_turn

CONSTANT = "A rule cannot change the design, which only evolution does. Copy it into another field of the state."
_HUGE = 1e12  # no sane simulation reaches this
_NOT_A_NUMBER = re.compile(r"NaN|infinity|math domain error|expected a (nonnegative|positive|finite|number)")
_NO_MASS = "bodies must have a mass > 0"  # as pymunk says of a part with no size


def fields(space: Variables, agents: int) -> list[Any]:
    """Those of our state."""
    flags = [("may_blow_up", bool), ("blown_up", bool, (agents,)), ("huge_at_first", np.int64)]
    return [("design", np.int64, (agents, space.length)), *flags]


class Frozen:
    """One agent's design, as Python sees it."""

    def __init__(self, values: Mapping[str, Any]) -> None:
        vars(self).update(values)

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __setattr__(self, name: str, value: Any) -> NoReturn:
        raise TypeError(CONSTANT)

    __setitem__ = __setattr__

    def __repr__(self) -> str:
        return f"Design({vars(self)})"


def frozen(records: Array) -> tuple[Frozen, ...]:
    names = records.dtype.names or ()
    columns = {
        name: read_only(records[name].copy()) if records[name].ndim > 1 else records[name].tolist() for name in names
    }
    return tuple(Frozen({name: columns[name][agent] for name in names}) for agent in range(len(records)))


def giver(space: Variables, *, of_objects: bool) -> Callable[[Record], None]:
    """It copies the designs into the user's state."""
    record_type = np.dtype([*space.fields.items()])

    def as_objects(state: Record) -> None:
        vars(state.own)["design"] = frozen(state.design.view(record_type)[:, 0])

    def as_numbers(state: Record) -> None:
        words = state.own.design.view(np.int64)
        for agent in range(len(state.design)):
            for word in range(state.design.shape[1]):
                words[agent * state.design.shape[1] + word] = state.design[agent, word]

    return as_objects if of_objects else as_numbers


def guarded(rules: Rules, own_type: np.dtype | None, scores: Iterable[str]) -> Rules:
    """`own_type` is that of the user's state, or None if that is made of objects. `scores` names a result's fields."""
    fill = in_turn(map(_setter, scores))
    own_reset = rules.reset
    own_step = rules.step
    own_score = rules.score
    count_huge = _counter(own_type) if own_type else _none
    is_changed = _is_changed if own_type else _none

    def reset(state: Record, level: Any, rng: Stream) -> None:
        for agent in range(len(state.blown_up)):
            state.blown_up[agent] = False
        own_reset(state, level, rng)
        state.huge_at_first = count_huge(state.own)  # such as an infinity that stands for "none yet"

    def step(state: Record, level: Any, actions: Array, rng: Stream) -> int:
        for agent in range(len(state.blown_up)):
            if state.blown_up[agent]:
                return TERMINATED
        return own_step(state, level, actions, rng)

    def score(state: Record, level: Any, agent: int, result: Record) -> None:
        if is_changed(state):
            raise InputError(CONSTANT)
        if not state.blown_up[agent]:
            own_score(state, level, agent, result)
        if state.blown_up[agent] or result.fitness >= _HUGE:
            fill(math.nan, result)

    def has_huge_numbers(state: Record) -> bool:
        return count_huge(state.own) > state.huge_at_first

    has_blown_up = has_huge_numbers if own_type else _arithmetic_has_failed

    def excuse(state: Record) -> bool:
        excused = state.may_blow_up and has_blown_up(state)
        for agent in range(len(state.blown_up)):
            state.blown_up[agent] |= excused
        return excused

    return rules._replace(reset=reset, step=step, score=score, excuse=excuse)


def _setter(name: str) -> Copy:
    def set_field(value: float, result: Record) -> None:
        result[name] = value

    return set_field


def _none(state: Any) -> int:
    return 0


def _is_changed(state: Record) -> bool:
    words = state.own.design.view(np.int64)
    changed = False
    for agent in range(len(state.design)):
        for word in range(state.design.shape[1]):
            changed |= words[agent * state.design.shape[1] + word] != state.design[agent, word]
    return changed


def _arithmetic_has_failed(state: Record) -> bool:
    """Objects cannot be looked into, but here Python knows which error it is."""
    error = sys.exception()
    if type(error) is AssertionError:
        return _NO_MASS in str(error)
    return isinstance(error, ArithmeticError) or (type(error) is ValueError and bool(_NOT_A_NUMBER.search(str(error))))


def _counter(kind: np.dtype) -> Callable[[Record], int]:
    """It counts a record's floats that are huge or NaN. Compiled code cannot loop over fields."""

    def both(first: Callable[[Record], int], second: Callable[[Record], int]) -> Callable[[Record], int]:
        return lambda record: first(record) + second(record)

    return reduce(both, [_none, *_field_counters(kind)])


def _field_counters(kind: np.dtype) -> Iterator[Callable[[Record], int]]:
    for name in kind.names or ():
        base = kind[name].base
        if base.kind in "fc" or (base.names and name != "design"):
            yield _field_counter(name, _counter(base) if base.names else _is_huge, is_array=bool(kind[name].shape))


def _field_counter(name: str, count: Callable[[Any], int], *, is_array: bool) -> Callable[[Record], int]:
    def in_array(record: Record) -> int:
        total = 0
        for value in record[name].flat:
            total += count(value)
        return total

    return in_array if is_array else lambda record: count(record[name])


def _is_huge(value: complex) -> int:
    return int(not abs(value) < _HUGE)
