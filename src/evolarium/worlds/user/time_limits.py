"""The time limit of a Gymnasium environment whose registration has none."""

import inspect
import itertools
import logging
import re
import time
from contextlib import closing
from typing import Any

import numpy as np
from gymnasium import Env
from gymnasium.wrappers import TimeLimit

from evolarium.worlds.user.environment import USUAL_MAX_STEPS, Environment
from evolarium.worlds.user.random_play import random_episode
from evolarium.worlds.user.spaces import layers_of

log = logging.getLogger(__name__)

_NAME_OF_A_LIMIT = re.compile(
    r"max\w*(steps|frames|turns)|(step|time)_limit|episode_(len|steps)|horizon", re.IGNORECASE
)
_LONGEST_TRIED = 20_000  # steps; fewer than a generation whose episodes are all cut off
_LONGEST_STATED = 1_000_000  # a larger number stands for no limit


def own_time_limit(world: Environment, env: Env[Any, Any], deadline: float) -> int | None:
    """The limit that `env`, which is from `world.make`, has by itself, if ours would cut it short."""
    limit = wrapped_limit(env) or _stated_limit(env) or _limit_in_play(world, deadline)
    if limit is None:
        log.info("An episode is cut off after %d steps. For longer ones, set world.max_steps.", USUAL_MAX_STEPS)
    return limit if limit and limit > USUAL_MAX_STEPS else None


def wrapped_limit(env: Env[Any, Any]) -> int | None:
    """That of the user's own `TimeLimit`. The outermost one is ours."""
    _ours, *limits = (layer._max_episode_steps for layer in layers_of(env) if isinstance(layer, TimeLimit))
    return min(limits, default=None)


def _stated_limit(env: Env[Any, Any]) -> int | None:
    """The environment ends its own episodes, so it does no harm to take a number that is too large."""
    inner = env.unwrapped
    members = dict(inspect.getmembers_static(inner)) | (inner.spec.kwargs if inner.spec else {})
    values = [value for name, value in members.items() if _NAME_OF_A_LIMIT.search(name)]
    limits = [int(value) for value in values if isinstance(value, int | np.integer) and value <= _LONGEST_STATED]
    return max((limit for limit in limits if limit > USUAL_MAX_STEPS), default=None)


def _limit_in_play(world: Environment, deadline: float) -> int | None:
    """The step at which a random episode is truncated, or at which two both end, as at the end of some data."""
    lengths = set()
    with closing(world.model_copy(update={"max_steps": _LONGEST_TRIED}).make()) as env:
        for seed in range(2):
            steps = 0
            for step in itertools.islice(random_episode(world, env, seed), 1, None):
                steps += 1
                if steps == _LONGEST_TRIED or time.perf_counter() > deadline:
                    return None
                if step.truncated:
                    return steps
            if steps <= USUAL_MAX_STEPS:
                return None
            lengths.add(steps)
    return steps if len(lengths) == 1 else None
