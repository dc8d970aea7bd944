"""How pandas move, eat and die. The things on the field are the spikes, ring first, and then the carrots."""

import math
from typing import Any

import numpy as np

from evolarium.core.types import Array, Record
from evolarium.jit.random import Stream, between
from evolarium.worlds import nearby
from evolarium.worlds.base import TRUNCATED

NOTHING = -1
_PLACING_TRIES = 10_000  # the settings leave room, so this only rules out a hang
_SMALL_ANGLE = 0.2  # below this the Taylor series are good to 1e-13, in a fraction of the time
_EMPTY = 1e-9  # life is spent in steps that do not sum exactly


def state_type(pandas: int, things: int) -> np.dtype:
    reals = [(name, np.float64) for name in ("x", "y", "east", "south", "life", "walked", "turned")]
    panda = np.dtype([*reals, ("carrots", np.int64), ("frames", np.int64), ("alive", np.bool_)], align=True)
    fields = [("frame", np.int64), ("pandas", panda, (pandas,)), ("things", nearby.things_type(things))]
    return np.dtype(fields, align=True)


def alive(state: Record, agent: int) -> bool:
    return state.pandas[agent].alive


def _turn(panda: Record, angle: float) -> None:
    if abs(angle) < _SMALL_ANGLE:
        s = angle * angle
        cosine = 1 + s * (-1 / 2 + s * (1 / 24 + s * (-1 / 720 + s * (1 / 40320))))
        sine = angle * (1 + s * (-1 / 6 + s * (1 / 120 + s * (-1 / 5040 + s * (1 / 362880)))))
    else:
        cosine, sine = math.cos(angle), math.sin(angle)
    panda.east, panda.south = panda.east * cosine - panda.south * sine, panda.south * cosine + panda.east * sine


def _touching(
    state: Record, level: Any, x: float, y: float, spike_reach: float, carrot_reach: float
) -> tuple[bool, int]:
    """Whether a spike is within its reach, and the nearest carrot within its own."""
    things, reach = state.things, max(spike_reach, carrot_reach)
    spiked, carrot, nearest = False, NOTHING, carrot_reach * carrot_reach
    top, bottom, left, right = nearby.cells_within(level.mesh, x - reach, y - reach, x + reach, y + reach)
    for row in range(top, bottom):
        for slot in nearby.slots(things, level.mesh, row, left, right):
            thing = things.order[slot]
            square = (things.x[thing] - x) ** 2 + (things.y[thing] - y) ** 2
            if square < reach * reach:
                if thing < level.first_carrot:
                    spiked |= square < spike_reach * spike_reach
                elif square < nearest:
                    carrot, nearest = int(np.int64(thing)), square
    return spiked, carrot


def _free_spot(state: Record, level: Any, spread: float, from_spikes: bool, rng: Stream) -> tuple[float, float]:
    x = y = 0.0
    for _ in range(_PLACING_TRIES):
        x, y = between(rng, -spread, spread), between(rng, -spread, spread)
        crowded = from_spikes and _touching(state, level, x, y, level.clearance, 0.0)[0]
        for agent in range(len(state.pandas)):
            panda = state.pandas[agent]
            crowded |= panda.alive & ((panda.x - x) ** 2 + (panda.y - y) ** 2 < level.clearance**2)
        if not crowded:
            break
    return x, y


def reset(state: Record, level: Any, rng: Stream) -> None:
    things, state.frame = state.things, 0
    for agent in range(len(state.pandas)):
        state.pandas[agent].alive = False
    for agent in range(len(state.pandas)):
        panda = state.pandas[agent]
        panda.x, panda.y = _free_spot(state, level, level.spread, False, rng)
        panda.alive, panda.life, panda.carrots, panda.frames = True, level.life, 0, 0
        panda.east, panda.south, panda.walked, panda.turned = 1.0, 0.0, 0.0, 0.0
        _turn(panda, between(rng, 0.0, 2 * math.pi))
    for spike in range(len(level.ring)):
        things.x[spike], things.y[spike] = level.ring[spike, 0], level.ring[spike, 1]
    for spike in range(len(level.ring), level.first_carrot):
        things.x[spike], things.y[spike] = _free_spot(state, level, level.spike_spread, False, rng)
    nearby.sort(things, level.mesh, level.first_carrot)
    for carrot in range(level.first_carrot, level.first_carrot + level.carrots):
        things.x[carrot], things.y[carrot] = _free_spot(state, level, level.spread, True, rng)
    nearby.sort(things, level.mesh, level.first_carrot + level.carrots)


def step(state: Record, level: Any, actions: Array, rng: Stream) -> int:
    count = len(state.pandas)
    for agent in range(count):
        panda = state.pandas[agent]
        if panda.alive:
            _turn(panda, float(actions[agent, 0]) * level.turn_radians)
            distance = (float(actions[agent, 1]) + 1) * level.top_speed / 2
            panda.x, panda.y = panda.x + distance * panda.east, panda.y + distance * panda.south
            panda.walked, panda.turned = panda.walked + distance, panda.turned + actions[agent, 0]
    anyone = False
    for turn in range(count):
        panda = state.pandas[(state.frame + turn) % count]  # who gets a disputed carrot goes round
        if panda.alive:
            spiked, carrot = _touching(state, level, panda.x, panda.y, level.spike_reach, level.carrot_reach)
            panda.life -= level.hunger
            panda.frames += 1
            if carrot != NOTHING:
                panda.life, panda.carrots = min(panda.life + level.carrot_life, level.life), panda.carrots + 1
                state.things.x[carrot], state.things.y[carrot] = _free_spot(state, level, level.spread, True, rng)
                nearby.moved(state.things, level.mesh, carrot)
            panda.alive = not spiked and panda.life > _EMPTY
            anyone |= panda.alive
    state.frame += 1
    return (not anyone) | TRUNCATED * (state.frame == level.frames)


def score(state: Record, level: Any, agent: int, result: Record) -> None:
    panda = state.pandas[agent]
    result.carrots, result.survived, result.steps = panda.carrots, panda.alive, panda.frames
    result.speed, result.turning = panda.walked / max(panda.frames, 1), level.turn * panda.turned / max(panda.frames, 1)
    result.fitness = panda.carrots + level.survival_bonus * panda.alive
