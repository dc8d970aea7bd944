"""Whether the seed and the actions alone decide an episode of a Gymnasium environment, and what to do if not.

Making an environment is slow, so each worker plays all its episodes in one copy. That is right only if `reset` leaves
nothing of the episodes before.
"""

import inspect
import itertools
import logging
import pickle
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing, suppress
from enum import Enum, auto
from typing import Any, TypeAlias

import cloudpickle
import numpy as np
from gymnasium import Env, wrappers
from gymnasium.envs.registration import EnvSpec

from evolarium.core.errors import InputError
from evolarium.core.generators import seed_globals
from evolarium.core.types import Array
from evolarium.worlds.user.environment import Copies, Environment
from evolarium.worlds.user.random_play import Step, random_episode
from evolarium.worlds.user.spaces import layers_of

log = logging.getLogger(__name__)

Trace: TypeAlias = Array
"""An episode, with a row for each step: the senses and then the reward."""
Play: TypeAlias = Callable[[Env[Any, Any]], list[Trace]]
"""Plays the same few episodes in whichever copy it is given."""
Attributes: TypeAlias = dict[tuple[int, str], bytes]
"""Pickled, by the depth of the wrapper that has each, and its name."""

# Two kinds of episode are compared: whole ones, and many openings, since what one episode leaves to the next mostly
# shows at once. The limits on time and size hold for each kind.
_WHOLE_EPISODES = 20
_WHOLE_STEPS = 1000
_OPENINGS = 200
_OPENING_STEPS = 3
_PROCESSOR_SECONDS = 0.4
_CLOCK_SECONDS = 3.0
_MOST_NUMBERS = 2_000_000
WARM_UP = 2
"""The episodes after which a used copy should act like a new one, if it remembers only the last."""
_CONFIRMATIONS = 8  # so that rare luck of its own is not taken for memory
_MOST_NAMED = 4
_ONLY_WATCHING = (wrappers.RecordEpisodeStatistics, wrappers.PassiveEnvChecker)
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
    """Something harmless is left: the last action, say, or the order in which a simulator keeps its contacts."""


def refuse_normalisers(world: Environment, env: Env[Any, Any]) -> None:
    for layer, (kind, instead) in itertools.product(layers_of(env), _NORMALISERS.items()):
        if isinstance(layer, kind) and layer.update_running_mean:
            raise InputError(
                f"{type(layer).__name__} keeps running averages that reset does not clear, so a champion would score "
                f"differently in a new copy of {world.origin.name}. Leave that wrapper out: {instead}."
            )


def copies_needed(world: Environment, seconds: float) -> Copies:
    """Play some episodes in a new copy and again in the opposite order, in about so many `seconds` at most."""
    with closing(world.make()) as env:
        traces = _first_episodes(world, env, seconds / 2)

        def replay(copy: Env[Any, Any], seeds: Sequence[int] = range(len(traces))) -> list[Trace]:
            return [_trace(itertools.islice(random_episode(world, copy, seed), len(traces[seed]))) for seed in seeds]

        if _same(replay(env, range(len(traces))[::-1]), traces[::-1]):
            with closing(world.make()) as twin:
                if _same(replay(twin, [0]), traces[:1]):
                    return "checked"
        cause = diagnose(world, env, replay)
    if cause is Cause.LUCK:
        log.warning(_UNSEEDED, world.origin.name)
        return "unchecked"
    log.warning("An episode of %s depends on the one before, so each will be played in a new copy.", world.origin.name)
    return "fresh"


def diagnose(world: Environment, used: Env[Any, Any], play: Play) -> Cause:
    """Why `used` has not played as a new copy does. State that builds up is refused.

    A counter that is kept only for a log must not be blamed. So whatever `used` has kept is put into a new copy, to
    see whether that changes its episodes.
    """

    def in_a_new_copy(attributes: Attributes) -> list[Trace]:
        with closing(world.make()) as env:
            layers = [*layers_of(env)]
            for (depth, name), pickled in attributes.items():
                vars(layers[depth])[name] = pickle.loads(pickled)
            return play(env)

    expected = in_a_new_copy({})
    kept = _kept_by(world, used)
    for _ in range(_CONFIRMATIONS):
        if not _same(in_a_new_copy({}), expected):
            return Cause.LUCK
        if not kept or _same(in_a_new_copy(kept)[WARM_UP:], expected[WARM_UP:]):
            return Cause.LEFTOVER
    owners = [type(layer).__name__ for layer in layers_of(used)]
    names = [f"{owners[depth]}.{name}" for depth, name in kept]
    raise InputError(
        f"{world.origin.name} remembers earlier episodes, in {', '.join(names[:_MOST_NAMED])}. With the same seed and "
        "actions, a used copy gave other observations or rewards than a new one, so a champion's score would not hold. "
        "Have reset clear what is kept, draw only on self.np_random, and leave out any wrapper that normalises. Or "
        'start each episode in a new copy, with --set world.copies=fresh or settings={"world.copies": "fresh"}.'
    )


def _first_episodes(world: Environment, env: Env[Any, Any], seconds: float) -> list[Trace]:
    """Whole episodes and then only openings, from seed 0 on. A slow or large environment plays fewer."""
    traces: list[Trace] = []
    affordable = _MOST_NUMBERS // len(world.body().senses)
    for episodes, longest in ((_WHOLE_EPISODES, _WHOLE_STEPS), (_OPENINGS, _OPENING_STEPS)):
        is_late = _deadline(seconds / 2)
        steps_left = min(_WHOLE_STEPS, affordable)
        for number in range(episodes):
            steps = []
            for step in itertools.islice(random_episode(world, env, len(traces)), 1 + min(longest, steps_left)):
                steps.append(step)
                if len(steps) > _OPENING_STEPS and is_late():
                    break
            traces.append(_trace(steps))
            steps_left -= len(steps)
            if steps_left <= 0 or (number >= 1 and is_late()):
                break
    return traces


def _deadline(seconds: float) -> Callable[[], bool]:
    """In processor time, so that a busy machine finds the same; but the clock never goes on past `seconds`."""
    by_processor = time.thread_time() + _PROCESSOR_SECONDS
    by_clock = time.perf_counter() + min(seconds, _CLOCK_SECONDS)
    return lambda: time.thread_time() > by_processor or time.perf_counter() > by_clock


def _trace(steps: Iterable[Step]) -> Trace:
    return np.array([np.append(step.senses, step.reward) for step in steps])


def _same(ones: Sequence[Trace], others: Sequence[Trace]) -> bool:
    return all(np.array_equal(one, other, equal_nan=True) for one, other in zip(ones, others, strict=True))


def _kept_by(world: Environment, used: Env[Any, Any]) -> Attributes:
    """The attributes in which `used` differs after `reset` from two new copies that agree with each other."""
    with closing(world.make()) as new, closing(world.make()) as twin:
        ours, fresh, again = map(_attributes_after_reset, (used, new, twin))
    return {key: value for key, value in ours.items() if value != fresh.get(key) == again.get(key)}


def _attributes_after_reset(env: Env[Any, Any]) -> Attributes:
    seed_globals(0)
    env.reset(seed=0)
    attributes = {}
    for depth, layer in enumerate(layers_of(env)):
        if isinstance(layer, _ONLY_WATCHING):
            continue
        for name, value in vars(layer).items():
            if not (isinstance(value, Env | EnvSpec) or inspect.ismethod(value)):
                with suppress(Exception):  # a simulator's own objects mostly cannot be pickled
                    pickle.loads(pickled := cloudpickle.dumps(value))
                    attributes[depth, name] = pickled
    return attributes
