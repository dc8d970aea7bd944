"""How pandas move, eat and die. The things on the field are the spikes, ring first, and then the carrots."""

import math
from typing import Any

import numpy as np

from evolarium.core.types import Array, Record
from evolarium.jit.random import Stream, signed_unit
from evolarium.worlds import nearby
from evolarium.worlds.base import HALF, ONE, TRUNCATED, ZERO, single
from evolarium.worlds.headings import turned

NOTHING = -1
_PLACING_TRIES = 10_000  # the settings leave room, so this only rules out a hang
_PI = single(math.pi)
_FAR = single(math.inf)
_SMALL_ANGLE = single(0.2)  # below this the Taylor series are as good, in a fraction of the time
_COSINE = tuple(single([-1 / 2, 1 / 24, -1 / 720]))
_SINE = tuple(single([-1 / 6, 1 / 120]))
# What is summed over an episode is counted in whole units, which neither drift nor need float64.
UNITS_OF_LIFE = 10**9
_UNITS_OF_ACTION = single(2**24)


def state_type(pandas: int, things: int) -> np.dtype:
    reals = [(name, np.float32) for name in ("x", "y", "east", "south", "closest_square")]
    counts = [(name, np.int64) for name in ("life", "turning", "speeding", "carrots", "frames")]
    panda = np.dtype([*reals, *counts, ("alive", np.bool_)], align=True)
    fields = [("frame", np.int64), ("pandas", panda, (pandas,)), ("things", nearby.things_type(things))]
    return np.dtype(fields, align=True)


def alive(state: Record, agent: int) -> bool:
    return state.pandas[agent].alive


def _turn(panda: Record, angle: float) -> None:
    if abs(angle) < _SMALL_ANGLE:
        s = angle * angle
        cosine = ONE + s * (_COSINE[0] + s * (_COSINE[1] + s * _COSINE[2]))
        sine = angle * (ONE + s * (_SINE[0] + s * _SINE[1]))
    else:
        cosine, sine = math.cos(angle), math.sin(angle)
    panda.east, panda.south = turned(panda.east, panda.south, cosine, sine)


def _square(across: float, down: float) -> float:
    return across * across + down * down


def _nearest(
    state: Record, level: Any, x: float, y: float, spike_reach: float, carrot_reach: float
) -> tuple[float, int]:
    """The square of the distance to the nearest spike within reach, and the nearest carrot within its own."""
    things = state.things
    reach = max(spike_reach, carrot_reach)
    spike_square = _FAR
    carrot = NOTHING
    nearest = carrot_reach * carrot_reach
    top, bottom, left, right = nearby.cells_within(level.mesh, x - reach, y - reach, x + reach, y + reach)
    for row in range(top, bottom):
        for slot in nearby.slots(things, level.mesh, row, left, right):
            thing = things.order[slot]
            square = _square(things.x[thing] - x, things.y[thing] - y)
            if square <= reach * reach:
                if thing < level.first_carrot:
                    spike_square = min(spike_square, square if square <= spike_reach * spike_reach else _FAR)
                elif square < nearest:
                    carrot = int(np.int64(thing))
                    nearest = square
    return spike_square, carrot


def _free_spot(state: Record, level: Any, spread: float, from_spikes: bool, rng: Stream) -> tuple[float, float]:
    x = y = ZERO
    for _ in range(_PLACING_TRIES):
        x, y = spread * signed_unit(rng), spread * signed_unit(rng)
        crowded = from_spikes and _nearest(state, level, x, y, level.clearance, ZERO)[0] < _FAR
        for agent in range(len(state.pandas)):
            panda = state.pandas[agent]
            crowded |= panda.alive & (_square(panda.x - x, panda.y - y) < _square(level.clearance, ZERO))
        if not crowded:
            break
    return x, y


def reset(state: Record, level: Any, rng: Stream) -> None:
    things = state.things
    state.frame = 0
    for agent in range(len(state.pandas)):
        state.pandas[agent].alive = False
    for agent in range(len(state.pandas)):
        panda = state.pandas[agent]
        panda.x, panda.y = _free_spot(state, level, level.spread, False, rng)
        panda.alive = True
        panda.life = level.life_units
        panda.carrots = 0
        panda.frames = 0
        panda.east, panda.south = 1, 0
        panda.turning = 0
        panda.speeding = 0
        panda.closest_square = _FAR
        _turn(panda, _PI * signed_unit(rng))
    for spike in range(len(level.ring)):
        things.x[spike], things.y[spike] = level.ring[spike, 0], level.ring[spike, 1]
    for spike in range(len(level.ring), level.first_carrot):
        things.x[spike], things.y[spike] = _free_spot(state, level, level.spike_spread, False, rng)
    nearby.sort(things, level.mesh, range(level.first_carrot))
    for carrot in range(level.first_carrot, level.first_carrot + level.carrots):
        things.x[carrot], things.y[carrot] = _free_spot(state, level, level.spread, True, rng)
    nearby.sort(things, level.mesh, range(level.first_carrot + level.carrots))


def step(state: Record, level: Any, actions: Array, rng: Stream) -> int:
    count = len(state.pandas)
    for agent in range(count):
        panda = state.pandas[agent]
        if panda.alive:
            _turn(panda, actions[agent, 0] * level.turn_radians)
            distance = (actions[agent, 1] + ONE) * level.top_speed * HALF
            panda.x, panda.y = panda.x + distance * panda.east, panda.y + distance * panda.south
            panda.turning += int(actions[agent, 0] * _UNITS_OF_ACTION)
            panda.speeding += int(actions[agent, 1] * _UNITS_OF_ACTION)
    anyone = False
    for turn in range(count):
        panda = state.pandas[(state.frame + turn) % count]  # who gets a disputed carrot goes round
        if panda.alive:
            spike_square, carrot = _nearest(state, level, panda.x, panda.y, level.safe_distance, level.carrot_reach)
            panda.closest_square = min(panda.closest_square, spike_square)
            panda.life -= level.hunger_units
            panda.frames += 1
            if carrot != NOTHING:
                panda.life = min(panda.life + level.carrot_units, level.life_units)
                panda.carrots += 1
                state.things.x[carrot], state.things.y[carrot] = _free_spot(state, level, level.spread, True, rng)
                nearby.moved(state.things, level.mesh, carrot)
            panda.alive = spike_square > _square(level.spike_reach, ZERO) and panda.life > 0
            anyone |= panda.alive
    state.frame += 1
    return (not anyone) | TRUNCATED * (state.frame == level.frames)


def score(state: Record, level: Any, agent: int, result: Record) -> None:
    panda = state.pandas[agent]
    result.carrots = panda.carrots
    result.survived = panda.alive
    result.steps = panda.frames
    units = np.float64(max(panda.frames, 1)) * _UNITS_OF_ACTION
    result.speed = level.top_speed * (panda.speeding / units + 1) / 2
    result.turning = level.turn * panda.turning / units
    room = np.float64(math.sqrt(panda.closest_square)) - level.spike_reach
    care = min(max(room / level.margin, 0.0), 1.0) if level.margin else 1.0
    result.fitness = care * panda.carrots + level.survival_bonus * panda.alive
