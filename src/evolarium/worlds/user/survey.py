"""A first look at a Gymnasium environment, which finds the settings that the user has not given."""

import itertools
import logging
import math
import time
from contextlib import closing
from typing import Any

import numpy as np
from gymnasium import Env

from evolarium.core.errors import InputError
from evolarium.core.settings import SettingError
from evolarium.worlds.problem import Tables
from evolarium.worlds.user.cycles import end_of_cycles
from evolarium.worlds.user.environment import Environment
from evolarium.worlds.user.masks import TO_IGNORE, finder, refuse_a_hidden_mask, usual_places
from evolarium.worlds.user.random_play import random_episode
from evolarium.worlds.user.repeatability import copies_needed, refuse_normalisers
from evolarium.worlds.user.scales import scales_of, small_brain
from evolarium.worlds.user.spaces import parts_that_are_no_numbers
from evolarium.worlds.user.time_limits import own_time_limit, wrapped_limit

log = logging.getLogger(__name__)

_STEPS = 2000  # the most steps from which the senses' scales are measured
_NUMBERS = 10_000_000  # and the most numbers
_STEPS_TO_SHOW_A_MASK = 20
_SHARE_OF_A_RUN = 0.1  # that the survey may take, if the run has a time limit
_LEAST_SECONDS = 1.0
# Shares of the survey's time. Measuring the scales also gets whatever the others leave.
_LIMIT_SHARE = 0.25
_CHECK_SHARE = 0.3
_CYCLES_SHARE = 0.2
_LEAST_SCALES_SHARE = 0.25


def defaults_for(kind: type[Environment], given: Tables) -> dict[str, Any]:
    """The settings that suit this environment, in view of the config that the user has `given`."""
    settings = {key: value for key, value in given["world"].items() if key in kind.model_fields}
    limit = given.get("stop", {}).get("seconds")
    seconds = max(_SHARE_OF_A_RUN * limit, _LEAST_SECONDS) if isinstance(limit, int | float) else math.inf
    world, found = _survey(kind, settings, seconds)
    defaults = {f"world.{key}": value for key, value in found.items()} | small_brain(world.body(), given)
    threshold = kind.registration.reward_threshold  # which holds only for the registered time limit
    if threshold is not None and world.time_limit == (kind.registration.max_episode_steps or world.time_limit):
        defaults["stop.target"] = float(threshold)
    return defaults


def _survey(kind: type[Environment], given: Tables, seconds: float) -> tuple[Environment, Tables]:
    """The world with the settings that it needs, and which those are. This takes about `seconds` at most."""
    found: Tables = {}
    deadline = time.perf_counter() + seconds
    plain = kind.with_only_arguments(given)
    with plain.running(), closing(plain.make()) as env:
        if "ignored" not in given and (ignored := parts_that_are_no_numbers(env.observation_space)):
            log.warning("The brain does not see %s, since a network takes only numbers.", ", ".join(ignored))
            found["ignored"] = ignored
        world = kind(**given | found)
        if "copies" not in given:
            refuse_normalisers(world, env)
        if given.get("masked", True) and (world.masked or "masked" not in given):
            found |= _mask_settings(world, env, named="mask" in given)
            world = world.changed(found)
        found |= _limit_settings(world, env, seconds * _LIMIT_SHARE)
        world = world.changed(found)
        if "copies" not in given:
            found["copies"] = copies_needed(world, seconds * _CHECK_SHARE)
        if "cycles_until" not in given:
            found["cycles_until"] = end_of_cycles(world, seconds * _CYCLES_SHARE)
        if world.sense_scales is None:
            left = deadline - time.perf_counter()
            found["sense_scales"] = _sense_scales(world, max(left, seconds * _LEAST_SCALES_SHARE))
    return world, found


def _mask_settings(world: Environment, env: Env[Any, Any], named: bool) -> Tables:
    """Some environments give a mask only from their first step on."""
    for step in itertools.islice(random_episode(world, env, 0), _STEPS_TO_SHOW_A_MASK):
        for place in [world.mask] if named else usual_places(env, step.observation, step.info):
            if finder(env, place)(step.observation, step.info) is None:
                continue
            if world.body().continuous:
                raise InputError(f"{place} is a mask, but actions in a Box cannot be forbidden. {TO_IGNORE}")
            return {"masked": True, "mask": place}
    if named and not world.masked:
        raise SettingError("mask", f"is {world.mask}, but {world.origin.name} has nothing there.")
    refuse_a_hidden_mask(env)
    return {}


def _limit_settings(world: Environment, env: Env[Any, Any], seconds: float) -> Tables:
    if world.max_steps and (inner := wrapped_limit(env)) and inner < world.max_steps:
        log.warning("world.max_steps cannot lift the TimeLimit of %d steps inside %s.", inner, world.origin.name)
    if world.max_steps or world.registered_limit:
        return {}
    limit = own_time_limit(world, env, time.perf_counter() + seconds)
    return {"max_steps": limit} if limit else {}


def _sense_scales(world: Environment, seconds: float) -> list[tuple[float, float]]:
    """Those of the senses under random actions."""
    names = world.body().senses
    deadline = time.perf_counter() + seconds
    rows = []
    with closing(world.make()) as env:
        steps = (step for seed in itertools.count() for step in random_episode(world, env, seed))
        for step in itertools.islice(steps, min(_STEPS, _NUMBERS // len(names))):
            rows.append(step.senses)
            if len(rows) > 1 and time.perf_counter() > deadline:
                break
    seen = np.array(rows)
    seen = seen[np.isfinite(seen).all(axis=1)]  # the observation that ends an episode is never sensed
    return scales_of(seen, names)
