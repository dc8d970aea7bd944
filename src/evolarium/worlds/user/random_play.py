"""Episodes of a Gymnasium environment in which the seed decides each action."""

import itertools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from gymnasium import Env

from evolarium.core.body import HOLDS
from evolarium.core.generators import seed_globals
from evolarium.core.types import Array
from evolarium.worlds.user.environment import Environment
from evolarium.worlds.user.masks import mask_reader
from evolarium.worlds.user.spaces import as_reward, converter, flattener, refuse_senses


class Step(NamedTuple):
    """What `reset` or `step` gave."""

    senses: Array
    reward: float
    observation: Any
    info: Any
    truncated: bool = False


def random_episode(world: Environment, env: Env[Any, Any], seed: int, *, by_reflex: bool = False) -> Iterator[Step]:
    """The start, and then each step of random legal actions. `by_reflex`, the same senses give the same action."""
    body = world.body()
    flat = flattener(env.observation_space, world.ignored)
    native = converter(env.action_space, body)
    read_mask = mask_reader(env, world.mask, body)
    firsts = np.array([low for low, _ in body.action_bounds] or body.first_action)

    def action(preferences: Array, last: Step) -> Any:
        if body.continuous:
            return native(firsts + preferences * np.ptp(body.action_bounds, axis=1))
        legal = preferences + read_mask(last.observation, last.info) if body.masked else preferences
        chosen = firsts + [legal[options].argmax() for options in body.choices]
        return native(chosen[0] if body.discrete else chosen)

    reflexes: dict[bytes, Array] = {}
    observation, info = _reset(env, seed)
    step = Step(np.array(flat(observation), float), 0.0, observation, info)
    yield step
    for steps, preferences in enumerate(_preferences(seed, len(body.actions))):
        if not (abs(step.senses) <= np.finfo(np.float32).max).all():
            refuse_senses(world.origin.name, env.observation_space, world.ignored, step.senses, steps)
        chosen = reflexes.setdefault(step.senses.tobytes(), preferences) if by_reflex else preferences
        observation, reward, terminated, truncated, info = env.step(action(chosen, step))
        step = Step(np.array(flat(observation), float), as_reward(reward), observation, info, bool(truncated))
        yield step
        if terminated or truncated:
            return


def _preferences(seed: int, count: int) -> Iterator[Array]:
    """A number from 0 to 1 for each action, which some episodes hold for several steps."""
    generator = np.random.default_rng([seed, 1])  # the environment's own generator starts from the seed alone
    while True:
        yield from itertools.repeat(generator.random(count), HOLDS[seed % len(HOLDS)])


def _reset(env: Env[Any, Any], seed: int) -> tuple[Any, Any]:
    seed_globals(seed)
    start = env.reset(seed=seed)
    if not (isinstance(start, tuple) and len(start) == 2):
        raise TypeError("reset should return (observation, info), not only an observation as in the old Gym API")
    return start[0], start[1]
