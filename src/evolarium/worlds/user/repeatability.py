"""Whether the seed and the actions alone decide an episode of a Gymnasium environment, and what to do if not.

Making an environment is slow, so each worker plays all its episodes in one copy. That is right only if `reset` leaves
nothing of the episodes before.
"""

import itertools
import logging
import pickle
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from enum import Enum, auto
from typing import Any, NoReturn, TypeAlias

import numpy as np
from gymnasium import Env, wrappers

from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.worlds.user.environment import Copies, Environment, seed_globals
from evolarium.worlds.user.random_play import Step, random_episode
from evolarium.worlds.user.spaces import layers_of

log = logging.getLogger(__name__)

Trace: TypeAlias = Array
"""An episode, with a row for each step: the senses and then the reward."""
Play: TypeAlias = Callable[[Env[Any, Any]], list[Trace]]
"""Plays the same few episodes in whichever copy it is given."""

_WHOLE_EPISODES, _WHOLE_STEPS = 20, 1000
_OPENINGS, _OPENING_STEPS = 200, 3  # what one episode leaves to the next mostly shows at once
_SECONDS_FOR_EACH = 0.4  # of those two kinds
_MOST_NUMBERS = 2_000_000  # in the traces of each kind
WARM_UP = 2
"""The episodes after which a used copy should act like a new one, if it remembers only the last."""
_CONFIRMATIONS = 8  # so that rare luck of its own is not taken for memory
_ROUNDING = 1e-3  # a relative difference
_MOST_NAMED = 4
_NORMALISERS = {
    wrappers.NormalizeObservation: "Evolarium scales observations itself, and saves the scales with the brain",
    wrappers.NormalizeReward: "evolution does not need rewards to be scaled, and the report is then of the true return",
}
_UNSEEDED = (
    "The same seed and actions gave different episodes in new copies of %s, so this run cannot be repeated. Have reset "
    "call super().reset(seed=seed), draw only on self.np_random, and share nothing between copies."
)


class Cause(Enum):
    """Why the same episode went differently."""

    LUCK = auto()
    """New copies differ too."""
    LEFTOVER = auto()
    """The last episode leaves something behind, such as its last action."""
    ROUNDING = auto()
    """The differences start in the last digits, as when a simulator keeps its contacts in another order."""
    MEMORY = auto()
    """It depends on all the episodes so far."""


def refuse_normalisers(world: Environment, env: Env[Any, Any]) -> None:
    for layer, (kind, instead) in itertools.product(layers_of(env), _NORMALISERS.items()):
        if isinstance(layer, kind) and layer.update_running_mean:
            raise InputError(
                f"{type(layer).__name__} keeps running averages that reset does not clear, so a champion would score "
                f"differently in a new copy of {world.origin.name}. Leave that wrapper out: {instead}."
            )


def copies_needed(world: Environment) -> Copies:
    """Play some episodes in a new copy and again in the opposite order, and go by what differs."""
    with closing(world.make()) as env:
        traces = _first_episodes(world, env)

        def replay(copy: Env[Any, Any], seeds: Sequence[int] = range(len(traces))) -> list[Trace]:
            return [_trace(itertools.islice(random_episode(world, copy, seed), len(traces[seed]))) for seed in seeds]

        if _same(replay(env, range(len(traces))[::-1]), traces[::-1]):
            with closing(world.make()) as twin:
                if _same(replay(twin, [0]), traces[:1]):
                    return "checked"
        cause = diagnose(world, env, replay)
        if cause is Cause.MEMORY:
            refuse_memory(world, env)
        if cause is Cause.LUCK:
            log.warning(_UNSEEDED, world.origin.name)
            return "unchecked"
        log.warning(
            "An episode of %s depends on what was played before it, so each will be played in a new copy.%s",
            world.origin.name,
            _what_is_kept(world, env),
        )
        return "fresh"


def diagnose(world: Environment, used: Env[Any, Any], play: Play) -> Cause:
    """Why `used` has not played as a new copy does."""

    def in_a_new_copy() -> list[Trace]:
        with closing(world.make()) as env:
            return play(env)

    expected = in_a_new_copy()
    for _ in range(_CONFIRMATIONS):
        if not _same(in_a_new_copy(), expected):
            return Cause.LUCK
        traces = play(used)
        if _same(traces[WARM_UP:], expected[WARM_UP:]):
            return Cause.LEFTOVER
        if all(map(_parts_by_rounding, traces[WARM_UP:], expected[WARM_UP:])):
            return Cause.ROUNDING
    return Cause.MEMORY


def refuse_memory(world: Environment, used: Env[Any, Any]) -> NoReturn:
    raise InputError(
        f"{world.origin.name} remembers earlier episodes: with the same seed and actions, a used copy gave other "
        f"observations or rewards than a new one. So a champion's score would not hold.{_what_is_kept(world, used)} "
        "Have reset clear what is kept, draw only on self.np_random, and leave out any wrapper that normalises. Or "
        'start each episode in a new copy, with --set world.copies=fresh or settings={"world.copies": "fresh"}.'
    )


def _first_episodes(world: Environment, env: Env[Any, Any]) -> list[Trace]:
    """Whole episodes and then only openings, from seed 0 on. A slow or large environment plays fewer."""
    traces: list[Trace] = []
    affordable = _MOST_NUMBERS // len(world.body().senses)
    for episodes, longest in ((_WHOLE_EPISODES, _WHOLE_STEPS), (_OPENINGS, _OPENING_STEPS)):
        deadline = time.perf_counter() + _SECONDS_FOR_EACH
        steps_left = min(_WHOLE_STEPS, affordable)
        for number in range(episodes):
            steps = []
            for step in itertools.islice(random_episode(world, env, len(traces)), 1 + min(longest, steps_left)):
                steps.append(step)
                if len(steps) > _OPENING_STEPS and time.perf_counter() > deadline:
                    break
            traces.append(_trace(steps))
            steps_left -= len(steps)
            if steps_left <= 0 or (number >= 1 and time.perf_counter() > deadline):
                break
    return traces


def _trace(steps: Iterable[Step]) -> Trace:
    return np.array([np.append(step.senses, step.reward) for step in steps])


def _same(ones: Sequence[Trace], others: Sequence[Trace]) -> bool:
    return all(np.array_equal(one, other, equal_nan=True) for one, other in zip(ones, others, strict=True))


def _parts_by_rounding(one: Trace, other: Trace) -> bool:
    """Whether the first step that differs, if any does, differs only a little."""
    for row, other_row in zip(one, other, strict=False):
        if not np.array_equal(row, other_row, equal_nan=True):
            return np.allclose(row, other_row, rtol=_ROUNDING, atol=_ROUNDING**2, equal_nan=True)
    return len(one) == len(other)


def _what_is_kept(world: Environment, used: Env[Any, Any]) -> str:
    """A sentence that names the attributes in which it differs from a new copy after `reset`, if any can be found."""
    with closing(world.make()) as new, closing(world.make()) as twin:
        ours, fresh, again = map(_attributes_after_reset, (used, new, twin))
    names = [name for name in ours if ours[name] != fresh.get(name) == again.get(name)]
    return f" After reset, it differs from a new copy in {', '.join(names[:_MOST_NAMED])}." if names else ""


def _attributes_after_reset(env: Env[Any, Any]) -> dict[str, bytes]:
    seed_globals(0)
    env.reset(seed=0)
    attributes = {}
    for layer in layers_of(env):
        if isinstance(layer, wrappers.RecordEpisodeStatistics):  # which keeps only a log
            continue
        for name, value in vars(layer).items():
            if not isinstance(value, Env):
                with suppress(Exception):  # not everything can be pickled
                    attributes[f"{type(layer).__name__}.{name}"] = pickle.dumps(value)
    return attributes
