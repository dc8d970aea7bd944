"""A first look at a Gymnasium environment: its masks, the scales of its senses, and whether a seed decides it."""

import itertools
import logging
import time
from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from gymnasium import Env

from evolarium.core.body import HOLDS, Body
from evolarium.core.types import Array
from evolarium.worlds.user.environment import seed_globals
from evolarium.worlds.user.spaces import converter, flattener, mask_in

log = logging.getLogger(__name__)

_STEPS, _NUMBERS, _REPEATED_STEPS = 2000, 10_000_000, 10


def has_masks(env: Env[Any, Any], body: Body) -> bool:
    """Whether `reset` says which actions are legal, with a flag for each."""
    try:
        return not body.continuous and "action_mask" in (info := _reset(env, 0)[1]) and mask_in(info, body).size > 0
    except ValueError as error:
        log.warning("The masks are not used: %s.", error)
        return False


def sense_scales(env: Env[Any, Any], body: Body, ignored: Collection[str], seconds: float) -> list[tuple[float, float]]:
    """The mean and spread of each sense under random actions. A sense that is only ever 0 or 1 is left as it is."""
    deadline = time.perf_counter() + seconds

    def observe(steps: int) -> Array:
        play = itertools.islice(_random_play(env, body, ignored), steps)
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


def _random_play(env: Env[Any, Any], body: Body, ignored: Collection[str]) -> Iterator[Array]:
    """The observations of one episode after another."""
    generator, flat, native = (
        np.random.default_rng(0),
        flattener(env.observation_space, ignored),
        converter(env.action_space, body),
    )
    firsts = np.array([low for low, _ in body.action_bounds] or body.first_action)

    def action(preferences: Array, info: Any) -> Any:
        if body.continuous:
            return native(firsts + preferences * np.ptp(body.action_bounds, axis=1))
        legal = preferences + mask_in(info, body) if body.masked else preferences
        chosen = firsts + [legal[span].argmax() for span in body.choices]
        return native(chosen[0] if body.discrete else chosen)

    for episode, hold in enumerate(itertools.cycle(HOLDS)):
        observation, info = _reset(env, episode)
        yield np.array(flat(observation), float)
        for preferences in (each for _ in itertools.count() for each in [generator.random(len(body.actions))] * hold):
            observation, _, terminated, truncated, info = env.step(action(preferences, info))
            yield np.array(flat(observation), float)
            if terminated or truncated:
                break


def _reset(env: Env[Any, Any], seed: int) -> tuple[Any, Any]:
    seed_globals(seed)
    if not (isinstance(start := env.reset(seed=seed), tuple) and len(start) == 2):
        raise TypeError("reset should return (observation, info), not only an observation as in the old Gym API")
    return start[0], start[1] or {}
