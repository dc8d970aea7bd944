"""Rules that run as they are written, uncompiled, on a state that is an ordinary object."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from evolarium.core.body import Body
from evolarium.core.errors import InputError, blame
from evolarium.core.generators import seed_globals
from evolarium.core.types import Array
from evolarium.jit.random import Stream
from evolarium.worlds.user.assigned import variables
from evolarium.worlds.user.declarations import Declarations
from evolarium.worlds.user.functions import OPPONENT, Functions
from evolarium.worlds.user.generator import Generator
from evolarium.worlds.user.records import Field
from evolarium.worlds.user.scripts import check_form


class State:
    """All that changes in an episode."""

    def __repr__(self) -> str:
        return f"State({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


def as_written(rules: Functions, body: Body, prepare: Callable[[], None] | None) -> Functions:
    """If `load` assigned variables of the rules, `prepare` puts those back before each rule."""
    own_reset = rules["reset"]
    own_step = rules["step"]

    @functools.wraps(own_reset)
    def reset(state: State, level: Any, rng: Stream) -> None:
        seed_globals(int(rng[0]) >> 32)
        own_reset(state, level, rng.view(Generator))

    @functools.wraps(own_step)
    def step(state: State, level: Any, actions: Array, rng: Stream) -> Any:
        # The rules may keep this array. And one float32 would narrow every number that it is added to.
        actions = actions.astype(float) if actions.dtype == np.float32 else actions.copy()
        return own_step(state, level, actions, rng.view(Generator))

    opponents = {name: _opponent(name, rule, body) for name, rule in rules.items() if name.startswith(OPPONENT)}
    rules = rules | opponents | {"reset": reset, "step": step}
    if body.branches:
        rules |= {name: _explaining_branches(rules[name], body) for name in rules.keys() & {"step", "legal"}}
    return {name: _after(prepare, rule) for name, rule in rules.items()} if prepare else rules


def _opponent(name: str, own: Callable[..., Any], body: Body) -> Callable[..., Any]:
    @functools.wraps(own)
    def play(state: State, level: Any, agent: int, rng: Stream) -> Any:
        action = own(state, level, agent, rng.view(Generator))
        check_form(name.removeprefix(OPPONENT), own, body, action)
        return action

    return play


def _explaining_branches(rule: Callable[..., Any], body: Body) -> Callable[..., Any]:
    names = ", ".join(branch.name for branch in body.branches)
    hint = f"Since ACTIONS is a dict, the rules use actions[agent].NAME and allowed.NAME, where NAME is one of {names}."

    @functools.wraps(rule)
    def call(*arguments: Any) -> Any:
        try:
            return rule(*arguments)
        except Exception as error:
            if re.search(r"^    .*\b(actions?|allowed)\b", problem := str(blame(error)), re.MULTILINE):
                raise InputError(f"{problem}\n{hint}") from error
            raise

    return call


def _after(prepare: Callable[[], None], rule: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(rule)
    def call(*arguments: Any) -> Any:
        prepare()
        return rule(*arguments)

    return call


def state_maker(declared: Declarations, rules: Functions) -> Callable[[], Any]:
    """Makes the state that `reset` gets: an object with the fields of `STATE`, if any, all zero."""
    if not declared.state_fields:
        return State
    return Field(declared.layout, constants=[*_arrays_in([*variables(rules).values()])]).zero


def _arrays_in(values: Sequence[Any]) -> Iterator[Array]:
    for value in values:
        if isinstance(value, np.ndarray):
            yield value
        elif isinstance(value, list | tuple | dict):
            yield from _arrays_in([*value.values()] if isinstance(value, dict) else value)
