"""A first look at a world's senses, for any that lie far from zero.

A network can scale such a sense, but its float32 sums would round the differences away. So it subtracts a centre first.
"""

import contextlib
import copy
import io
import logging
import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

import numpy as np

from evolarium.brains.mlp import MLP
from evolarium.core.types import Array, Record
from evolarium.engine.backend import Backend
from evolarium.engine.base import ReplayEngine
from evolarium.engine.observing import observer
from evolarium.engine.uncompiled import uncompiled
from evolarium.engine.workspace import sensed_rows
from evolarium.jit.checked import loops
from evolarium.runs.config.model import Config
from evolarium.runs.matchmaking import Matchmaker
from evolarium.worlds.base import World

log = logging.getLogger(__name__)

_KEY = np.uint64(0)  # the centres are the world's, whatever the run's seed
_FAR = 1000  # standard deviations from zero
_FAR_WITHOUT_BIASES = 10
_TICKS = (1000, *[5] * 23)  # of each episode: one shows what changes slowly, and the others what differs from the start
_MOST_ROWS = 16  # of one tick
_FEW_STEPS = 16  # from one float32 to the next, in a standard deviation
_MOST_ROUNDING = 0.05  # of a standard deviation
_FLOAT64_NOISE = 1e-13  # of a value: less than this is what rounding does to a constant
_UNCOMPILED_SECONDS = 0.2
_LONGEST_TICK = 0.5  # seconds


class _StuckError(Exception):
    """A tick has not ended."""


def centred(config: Config, backend: str = "cpu") -> Config:
    """The config for a new run, with `brain.sense_centres` if the world needs some and none are given."""
    if getattr(config.world, "sense_limit", 0) < _FAR:
        return config
    with Backend(backend="python" if backend == "python" else "cpu", workers=1) as here:
        matchmaker = Matchmaker(config, here)  # which also finds out whether the rules compile
        if not isinstance(config.brain, MLP):
            return config
        try:
            means, spreads = _means_and_spreads(_sample(matchmaker))
        except (_StuckError, loops.EndlessLoopError):
            return config  # the run will meet that loop too, under its time limit and with a folder to be saved in
        coarse = (means != 0) & (spreads < _FEW_STEPS * np.spacing(abs(means).astype(np.float32)))
        if coarse.any():
            with contextlib.suppress(_StuckError):  # a tick that only just ended in time may not do so again
                _warn_of_lost_differences(matchmaker, coarse)
    limit = _FAR if config.brain.biases else _FAR_WITHOUT_BIASES
    far = abs(means) > np.where(spreads > 0, limit * spreads, _FAR)
    if config.brain.sense_centres is not None or not far.any():
        return config
    centres = np.zeros(len(means))
    centres[far] = [*map(_round_number, means[far], spreads[far])]
    return with_centres(config, tuple(centres.tolist()))


def with_centres(config: Config, centres: tuple[float, ...] | None) -> Config:
    if not isinstance(config.brain, MLP):
        return config
    return replace(config, brain=config.brain.model_copy(update={"sense_centres": centres}))


def _sample(matchmaker: Matchmaker) -> Array:
    """Rows of senses. Rules often set a value only in `step`, so a 0 that is seen only before the first is left out."""
    moments = [(_rows_in(lane.senses, lane), bool(lane.ticks)) for lane in _moments(matchmaker)]
    rows = np.concatenate([senses for senses, _ in moments])
    begun = np.concatenate([np.full(len(senses), stepped) for senses, stepped in moments])
    if begun.any():
        set_in_step = (rows[~begun] == 0).all(axis=0) & (rows[begun] != 0).all(axis=0)
        rows[np.ix_(~begun, set_in_step)] = rows[begun][0, set_in_step]
    return rows


def _moments(matchmaker: Matchmaker) -> Iterator[Record]:
    """Some ticks in the episodes of random networks, further apart as an episode goes on."""
    engine = cast(ReplayEngine, matchmaker.engine)
    generator = np.random.default_rng(0)
    for trial, ticks in enumerate(_TICKS):
        genome = generator.standard_normal((1, matchmaker.space.length), np.float32)
        batch = matchmaker.alone.together(genome, matchmaker.schedule(_KEY, range(trial, trial + 1)))
        lanes = engine.replay(batch)
        for tick in range(ticks // matchmaker.config.agents + 1):
            lane = _next_tick(lanes)
            if not lane.playing:
                break
            if math.isqrt(tick) ** 2 == tick:
                yield lane


def _next_tick(lanes: Iterator[Record]) -> Record:
    with loops.at_most(_LONGEST_TICK):
        return next(lanes)
    raise _StuckError


def _rows_in(senses: Array, lane: Record) -> Array:
    rows = sensed_rows(senses, lane.acting, lane.allowed)
    return rows[:: 1 + len(rows) // _MOST_ROWS]


def _means_and_spreads(rows: Array) -> tuple[Array, Array]:
    rows = rows[np.isfinite(rows).all(axis=1)].astype(float)
    if not len(rows):
        return np.zeros(rows.shape[1]), np.zeros(rows.shape[1])
    differences = rows - rows[0]  # so that a constant has a spread of exactly 0
    return rows[0] + differences.mean(axis=0), differences.std(axis=0)


def _round_number(mean: float, spread: float) -> float:
    """The one with the fewest digits that is within half a standard deviation."""
    roundings = (float(f"{mean:.{digits}g}") for digits in range(1, 18))
    return next(number for number in roundings if abs(number - mean) <= spread / 2)


def _warn_of_lost_differences(matchmaker: Matchmaker, suspects: Array) -> None:
    """In float32 such a sense looks like a constant, so the rules fill the senses again as float64, uncompiled."""
    world = cast(World, matchmaker.config.world)
    observe = uncompiled(observer(world.rules(), world.body(), sighted=True))
    level: Any = matchmaker.levels[-1]
    samples = [np.zeros((0, len(suspects)))]
    with loops.at_most(_UNCOMPILED_SECONDS) as heartbeat, contextlib.redirect_stdout(io.StringIO()):
        for lane in _moments(matchmaker):
            senses = np.zeros(lane.senses.shape)
            state = copy.copy(lane.state)
            for agent in range(world.agents):
                observe(state, level, agent, senses, lane.allowed.copy(), lane.actions.copy())
                heartbeat()
            samples.append(_rows_in(senses, lane))
    rows = np.concatenate(samples)
    means, spreads = _means_and_spreads(rows)
    _, rounding = _means_and_spreads(rows - rows.astype(np.float32))
    lost = suspects & (spreads > _FLOAT64_NOISE * abs(means)) & (rounding > _MOST_ROUNDING * spreads)
    if lost.any():
        first, *others = np.flatnonzero(lost).tolist()
        names = world.body().senses
        centre = f"{_round_number(means[first], spreads[first]):,.15g}".replace(",", "_")
        log.warning(
            "The sense %s varies by only about %.2g around %s. A brain gets its senses as float32, which cannot hold "
            "such differences. Subtract %s from it in the rules.%s",
            names[first],
            spreads[first],
            centre,
            centre,
            f" The same goes for {', '.join(names[sense] for sense in others):.200}." if others else "",
        )
