"""A first look at a Gymnasium environment: its senses and actions, their scales, and whether a seed decides it."""

import itertools
import logging
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Env, spaces

from evolarium.core.body import Body
from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.worlds.user.environment import seed_globals

log = logging.getLogger(__name__)

MAX_SENSES = 100_000
_STEPS, _NUMBERS, _REPEATED_STEPS = 2000, 10_000_000, 10
_HOLDS = (1, 4, 16)  # steps for which an action is repeated: a jitter alone goes nowhere


def body_of(env: Env[Any, Any], name: str, reach: float) -> Body:
    observed, acted = env.observation_space, env.action_space
    if not observed.is_np_flattenable:
        raise InputError(f"{name} observes {observed}, which does not flatten to a fixed length.")
    if not 1 <= (count := spaces.flatdim(observed)) <= MAX_SENSES:
        raise InputError(f"{name} observes {count:,} numbers; the limit is {MAX_SENSES:,}.")
    senses = tuple(f"observation_{index}" for index in range(count))
    if isinstance(acted, spaces.Discrete):
        first = int(acted.start)
        return Body(senses, tuple(f"action_{first + index}" for index in range(int(acted.n))), first_action=first)
    if not isinstance(acted, spaces.Box):
        raise InputError(f"{name} acts in {acted}, but only Discrete and Box actions can be evolved.")
    low, high, dtype = acted.low.ravel().astype(float), acted.high.ravel().astype(float), np.dtype(acted.dtype)
    # In place of infinity, people write a type's largest number.
    endless, reach = (min(1e30, float(np.finfo(dtype.name).max)), reach) if dtype.kind == "f" else (2e9, np.ceil(reach))
    low = np.where(low > -endless, low, np.minimum(-reach, high - 2 * reach))
    high = np.where(high < endless, high, np.maximum(reach, low + 2 * reach))
    bounds = tuple(zip(low.tolist(), high.tolist(), strict=True))
    actions = tuple(f"action_{index}" for index in range(len(bounds)))
    return Body(senses, actions, continuous=True, action_bounds=bounds, action_dtype=dtype.name)


def sense_scales(env: Env[Any, Any], body: Body, seconds: float) -> list[tuple[float, float]]:
    """The mean and spread of each sense under random actions. A sense that is only ever 0 or 1 is left as it is."""
    deadline = time.perf_counter() + seconds

    def observe(steps: int) -> Array:
        play = itertools.islice(_random_play(env, body), steps)
        return np.array([next(play), *itertools.takewhile(lambda _: time.perf_counter() < deadline, play)])

    first, seen = observe(_REPEATED_STEPS), observe(min(_STEPS, _NUMBERS // len(body.senses)))
    if not np.isfinite(seen).all():
        raise ValueError(f"observation {np.argmin(np.isfinite(seen).all(axis=0))} is not finite")
    if not np.allclose(first[: len(seen)], seen[: len(first)]):
        log.warning(
            "The same seed and actions gave different observations, so this run cannot be repeated. Have reset call "
            "super().reset(seed=seed), draw only on self.np_random, and keep nothing from the episode before."
        )
    switch, centres, spreads = np.isin(seen, (0, 1)).all(axis=0), seen.mean(axis=0), seen.std(axis=0)
    spreads = np.where(spreads > 1e-6 * abs(centres), spreads, np.maximum(abs(centres), 1))
    scales = zip(np.where(switch, 0, centres), np.where(switch, 1, spreads), strict=True)
    return [(float(f"{centre:.7g}"), float(f"{spread:.4g}")) for centre, spread in scales]


def _random_play(env: Env[Any, Any], body: Body) -> Iterator[Array]:
    """The observations of one episode after another."""
    generator, shape = np.random.default_rng(0), env.action_space.shape

    def random_action() -> Any:
        if body.continuous:
            return body.native(generator.uniform(*np.transpose(body.action_bounds))).reshape(shape)
        return body.first_action + int(generator.integers(len(body.actions)))

    for episode, hold in enumerate(itertools.cycle(_HOLDS)):
        seed_globals(episode)
        if not (isinstance(start := env.reset(seed=episode), tuple) and len(start) == 2):
            raise TypeError("reset should return (observation, info), not only an observation as in the old Gym API")
        yield np.array(spaces.flatten(env.observation_space, start[0]), float)
        for action in (action for _ in itertools.count() for action in [random_action()] * hold):
            observation, _, terminated, truncated, _ = env.step(action)
            yield np.array(spaces.flatten(env.observation_space, observation), float)
            if terminated or truncated:
                break
