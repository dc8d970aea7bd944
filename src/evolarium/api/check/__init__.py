"""A test of a user's world against the contract."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from evolarium.api.check.obstacles import obstacles
from evolarium.core.errors import InputError
from evolarium.core.scene import Moment
from evolarium.core.types import Array
from evolarium.engine.backend import Backend
from evolarium.engine.plain import unless_stuck
from evolarium.engine.stepper import SHARES_THINGS, Stepper, shares_things_between_episodes
from evolarium.jit.checked import loops
from evolarium.jit.random import Purpose, stream_key
from evolarium.render.painter import paint
from evolarium.runs.centring import centred
from evolarium.runs.config.model import Config as Config
from evolarium.runs.config.sources import build_config
from evolarium.runs.evolution import Evolution
from evolarium.runs.preparing import uncompiled_or_as_written
from evolarium.search.adaptive import Adaptive
from evolarium.worlds.base import World
from evolarium.worlds.lookup import Code
from evolarium.worlds.user.file import FileWorld

_EPISODES = 12
_UNCOMPILED_TICKS = 1000
_UNCOMPILED_SECONDS = 5  # long loops are then left to compiled code, which tells them from endless ones sooner
_EPISODES_PLAYED_TWICE = 2
_COMPILED_GENOMES = 32
_COMPILED_EPISODES = 4
_LARGE_SENSE = 100
_FRAME_SIDE = 64  # in pixels
_RUNS_AS_PYTHON = "It runs as plain Python. Compiled rules are often 100 times as quick, and need these changes."


@dataclass
class _Seen:
    """What the uncompiled episodes came across."""

    largest_senses: Array
    ever_allowed: Array
    ticks: int = 0
    standstill: bool = False
    """Nobody could move, and the state did not change either."""


def check(world: Code, *, settings: dict[str, Any] | None = None) -> list[str]:
    """Test a world against the contract: raise `InputError` at the first breach, or return any advice.

    It plays uncompiled with random and with unchanging actions, draws that, and then plays with random brains. If the
    world runs as plain Python, the advice ends with all that keeps it from compiling, the dearest first.
    """
    config = build_config(world, None, settings or {})
    if config.world.runs_its_own_loop:
        raise InputError("A loop of your own needs no check. Train it with --generations 1.")
    if not isinstance(config.world, World):
        raise InputError(f"check is for a world's .py file. For {world}, use gymnasium.utils.env_checker.")
    body = config.world.body()
    seen = _Seen(np.zeros(len(body.senses)), np.zeros(len(body.actions), bool))
    uncompiled_or_as_written(config, partial(_check_uncompiled, config.world, seen))
    evolution = Evolution(centred(config), Backend())
    by_genome = _check_with_brains(evolution)
    fitness = by_genome.ravel()
    advice = [
        f"The sense {name} reached {size:.3g}. This search needs senses near -1 to 1."
        for name, size in zip(body.senses, seen.largest_senses, strict=True)
        if size > _LARGE_SENSE and not isinstance(config.search, Adaptive)  # which scales them
    ]
    if not (seen.largest_senses.any() or config.world.has_only_a_design):
        advice.append("Every sense was always 0. Write each into its place, as in senses[0] = state.x.")
    advice += [
        f"In random play, legal never allowed {branch.name}. Set its flag wherever it may be used."
        for branch, span in body.spans()
        if not seen.ever_allowed[span].any()
    ]
    if seen.standstill:
        advice.append(
            "There came a tick from which nobody could move, and nothing changed. Have step return True there."
        )
    if blown_up := np.isnan(fitness).sum():
        advice.append(f"Random designs blew up the physics in {blown_up} of {len(fitness)} episodes. Those rank last.")
    elif np.ptp(fitness) == 0:
        explores = isinstance(config.search, Adaptive) and evolution.matchmaker.spec().has_trajectories
        outlook = "The search will explore until some do better." if explores else "Evolution needs some to do better."
        advice.append(f"Every random genome had fitness {fitness[0]:g}. {outlook}")
    elif _may_have_no_luck(config.world, by_genome):
        advice.append("No design's fitness depended on luck. If none can, set DETERMINISTIC = True to evolve sooner.")
    if shares_things_between_episodes(config.world):
        advice.append(f"Only one of its episodes can be shown at a time. {SHARES_THINGS}")
    if isinstance(config.world, FileWorld):
        advice += _advice_on_the_file(config.world)
    return advice


def _advice_on_the_file(world: FileWorld) -> list[str]:
    advice = []
    if world.declared.KEYS:
        try:
            world.key_controls()
        except InputError as error:
            advice.append(f"It cannot be played by hand. {error}")
    return advice if world.compilable else [*advice, _RUNS_AS_PYTHON, *obstacles(world)]


def _may_have_no_luck(world: World, fitness: Array) -> bool:
    """For a design with no brain, which is then searched in a better way."""
    is_taken_as_lucky = world.has_only_a_design and world.agents == 1 and not world.deterministic
    return is_taken_as_lucky and not np.ptp(fitness, axis=1).any()


def _check_with_brains(evolution: Evolution) -> Array:
    """Play some random brains, and return their fitness, with a row for each."""
    config = evolution.config
    genomes = evolution.search.propose()[:_COMPILED_GENOMES]
    matchmaker = evolution.matchmaker
    schedule = matchmaker.schedule(stream_key(0, 0, Purpose.TEST), range(_COMPILED_EPISODES))
    outcomes = matchmaker.alone.play(genomes.copy(), schedule).values
    in_reverse = matchmaker.alone.play(genomes[::-1].copy(), schedule).values
    if not np.array_equal(outcomes, in_reverse[::-1], equal_nan=True):
        raise InputError("The same genome and seed scored differently. Keep all that changes in the state.")
    for name, values in zip(config.world.score_columns().names, outcomes.T, strict=True):
        if np.isnan(values).all() if config.world.design_space() else np.isnan(values).any():
            raise InputError(f"result.{name} was NaN. Look for 0/0.")
        if config.world.deterministic and not np.array_equal(values, values[[0] * len(values)], equal_nan=True):
            raise InputError(f"The world is declared deterministic, but result.{name} depends on rng.")
    if matchmaker.yardsticks:
        matchmaker.yardsticks.play(genomes, schedule)
    return (matchmaker.sides.play(genomes, schedule).values if matchmaker.sides else outcomes)[..., 0]


def _check_uncompiled(world: World, seen: _Seen) -> None:
    with loops.at_most(_UNCOMPILED_SECONDS) as heartbeat:
        unless_stuck(partial(_play_uncompiled, world, seen, heartbeat), lambda: seen.ticks)


def _play_uncompiled(world: World, seen: _Seen, heartbeat: Callable[[], None]) -> None:
    stepper = Stepper(world, compiled=False)
    names = world.body().senses
    view = world.make_view()
    most_ticks = _UNCOMPILED_TICKS // world.agents
    can_stand_still = world.body().masked and world.compilable  # objects cannot be compared
    for episode in range(_EPISODES):
        ticks = []
        waited_in = None
        for tick in stepper.play_at_random(episode, most_ticks):
            heartbeat()
            ticks.append(tick)
            seen.ticks += 1
            senses = stepper.senses.reshape(-1, len(names))
            state = stepper.states[0]
            seen.largest_senses = np.maximum(seen.largest_senses, abs(senses).max(axis=0))
            seen.ever_allowed |= stepper.allowed.any(axis=0)
            waits_in = state.own.tobytes() if can_stand_still and not stepper.acting.any() else None
            if waits_in is not None and waits_in == waited_in and not stepper.ending:
                seen.standstill = True
                break
            waited_in = waits_in
            if len(ticks).bit_count() == 1:  # after 1, 2, 4, 8... ticks
                view.draw(Moment(state, stepper.senses))
        scene = view.draw(Moment(stepper.states[0], stepper.senses))
        if episode < _EPISODES_PLAYED_TWICE:
            paint(scene, _FRAME_SIDE)
            if ticks != list(itertools.islice(stepper.play_at_random(episode, most_ticks), len(ticks))):
                raise InputError(
                    "The same seed and actions gave different episodes. Take random numbers only from rng, or from "
                    "random and np.random, and have reset set up all that changes."
                )
