"""A test of a user's world against the contract."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from evolarium.brains.chance import act_at_random, random_policy
from evolarium.core.errors import InputError
from evolarium.core.scene import Moment
from evolarium.core.types import Array
from evolarium.engine.backend import Backend
from evolarium.engine.stepper import Stepper
from evolarium.jit.checked import loops
from evolarium.jit.random import Purpose, derive, stream_key
from evolarium.runs.config.sources import build_config
from evolarium.runs.evolution import Evolution
from evolarium.worlds.base import World

_EPISODES, _UNCOMPILED_TICKS = 12, 1000
_UNCOMPILED_SECONDS = 5  # long loops are then left to compiled code, which tells them from endless ones sooner
_LARGE_SENSE = 100


def check(world: str | Path, *, settings: dict[str, Any] | None = None) -> list[str]:
    """Test a world against the contract: raise `InputError` at the first breach, or return any advice.

    It plays uncompiled with random and with unchanging actions, and then compiled with random brains.
    """
    config = build_config(world, None, settings or {})
    if not isinstance(config.world, World):
        raise InputError(f"check is for a world's .py file. For {world}, use gymnasium.utils.env_checker.")
    largest = np.zeros(len(config.world.body().senses))
    with loops.at_most(_UNCOMPILED_SECONDS):
        _check_uncompiled(config.world, largest)
    evolution = Evolution(config, Backend())
    genomes, alone = evolution.search.propose()[:32], evolution.matchmaker.alone
    schedule = evolution.matchmaker.schedule(stream_key(0, 0, Purpose.TEST), range(4))
    outcomes, again = (alone.play(genomes[::way].copy(), schedule).values for way in (1, -1))
    if not np.array_equal(outcomes, again[::-1], equal_nan=True):
        raise InputError("The same genome and seed scored differently. Keep all that changes in the state.")
    for name, values in zip(config.world.score_columns().names, outcomes.T, strict=True):
        if np.isnan(values).any():
            raise InputError(f"result.{name} was NaN. Look for 0/0.")
        if config.world.deterministic and (values != values[0]).any():
            raise InputError(f"The world is declared deterministic, but result.{name} depends on rng.")
    advice = [
        f"The sense {name} reached {size:.3g}. Brains learn best from senses near -1 to 1."
        for name, size in zip(config.world.body().senses, largest, strict=True)
        if size > _LARGE_SENSE
    ]
    if np.ptp(outcomes[..., 0]) == 0:
        advice.append(f"Every random brain had fitness {outcomes[0, 0, 0]:g}. Evolution needs some to do better.")
    return advice


def _check_uncompiled(world: World, largest: Array) -> None:
    """`largest` is given the largest size of each sense."""
    stepper, names, view = Stepper(world, compiled=False), world.body().senses, world.make_view()
    for episode in range(_EPISODES):
        ticks = []
        for state in _episode(world, stepper, episode):
            ticks.append(state)
            senses = stepper.senses.reshape(-1, len(names))
            for sense in np.flatnonzero(~np.isfinite(senses).all(axis=0)):
                raise InputError(f"The sense {names[sense]} was not a finite number, after {len(ticks) - 1} steps.")
            largest[:] = np.maximum(largest, abs(senses).max(axis=0))
            if len(ticks) <= 2:
                view.draw(Moment(stepper.states[0], stepper.senses))
        view.draw(Moment(stepper.states[0], stepper.senses))
        if episode < 2 and ticks != list(_episode(world, stepper, episode)):
            raise InputError(
                "The same seed and actions gave different episodes. Take random numbers only from rng, and keep all "
                "that changes in the state."
            )


def _episode(world: World, stepper: Stepper, number: int) -> Iterator[int]:
    """A hash of each tick. Even episodes act at random, and odd ones hold one action."""
    random, ended = random_policy(world.body()), 0
    stepper.reset(derive(0, number))
    for tick in range(_UNCOMPILED_TICKS // world.agents):
        yield hash(stepper.senses.tobytes() + stepper.results.tobytes())
        if ended:
            return
        seed = number * _UNCOMPILED_TICKS + (0 if number % 2 else tick)
        act_at_random(random, seed, stepper.acting, stepper.allowed, stepper.actions)
        ended = stepper.step()
