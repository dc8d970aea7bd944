"""How fighters move, push and kill. Each phase is finished for all before the next, so a fighter's index is no help.

The floor's middle is (0, 0), x runs east and y south; a right turn is from east towards south.
"""

import math
from typing import Any

import numpy as np

from evolarium.core.types import Array, Record
from evolarium.jit.random import Stream, below, between
from evolarium.worlds import nearby
from evolarium.worlds.arena import neighbours
from evolarium.worlds.base import HALF, ONE, TRUNCATED, ZERO, single
from evolarium.worlds.headings import turned

_FIRM = single(1 / 3)  # a turn or a move weaker than this is none


def state_type(fighters: int) -> np.dtype:
    reals = [(name, np.float32) for name in ("east", "south", "blade_x", "blade_y", "push_x", "push_y")]
    counts = [(name, np.int32) for name in ("swing", "kills", "died_at")]
    flags = [(name, np.bool_) for name in ("alive", "swinging", "struck", "moved")]
    group = neighbours.list_type(fighters)
    fighter = np.dtype([*reals, *counts, *flags, ("in_sight", group), ("in_reach", group)], align=True)
    fields = [
        ("tick", np.int64),
        ("slack", np.float32),
        ("living", group),
        ("fighters", fighter, (fighters,)),
        ("bodies", nearby.things_type(fighters)),
    ]
    return np.dtype(fields, align=True)


def alive(state: Record, agent: int) -> bool:
    return state.fighters[agent].alive


def reset(state: Record, level: Any, rng: Stream) -> None:
    count = len(state.fighters)
    bodies = state.bodies
    state.tick = 0
    points = level.grid * level.grid
    placed = 0
    for point in range(points):  # each point is taken with the chance that makes every choice of points as likely
        if below(rng, points - point) < count - placed:
            other = below(rng, placed + 1)
            bodies.x[placed], bodies.y[placed] = bodies.x[other], bodies.y[other]
            bodies.x[other] = (point % level.grid - (level.grid - 1) / 2) * level.spacing
            bodies.y[other] = (point // level.grid - (level.grid - 1) / 2) * level.spacing
            placed += 1
    for agent in range(count):
        fighter = state.fighters[agent]
        heading = between(rng, 0.0, 2 * math.pi)
        fighter.east, fighter.south = math.cos(heading), math.sin(heading)
        fighter.swing = fighter.kills = 0
        fighter.alive = True
        fighter.swinging = False
        fighter.struck = False
        fighter.moved = False
    neighbours.relist(state, level)


def _firmly(action: float) -> int:
    return int(action > _FIRM) - int(action < -_FIRM)


def _act(state: Record, level: Any, agent: int, actions: Array) -> None:
    fighter = state.fighters[agent]
    turn = _firmly(actions[agent, 0])
    move = _firmly(actions[agent, 1])
    cosine, sine = level.turns[np.uint64(turn + 1), 0], level.turns[np.uint64(turn + 1), 1]
    fighter.east, fighter.south = east, south = turned(fighter.east, fighter.south, cosine, sine)
    distance = level.strides[np.uint64(move + 1)]
    _shift(state, level, agent, distance * east, distance * south)
    fighter.moved |= move != 0
    swing = 0 if fighter.swing == level.swing_ticks + level.recovery_ticks else fighter.swing
    fighter.swing = swing + ((swing > 0) | (actions[agent, 2] > ZERO))
    fighter.swinging = (fighter.swing > 0) & (fighter.swing <= level.swing_ticks)


def _shift(state: Record, level: Any, agent: int, east: float, south: float) -> None:
    bodies = state.bodies
    edge = level.size * HALF - level.radius
    bodies.x[agent] = min(max(bodies.x[agent] + east, -edge), edge)
    bodies.y[agent] = min(max(bodies.y[agent] + south, -edge), edge)


def _feel_pushes(state: Record, level: Any, agent: int) -> float:
    """Each of two overlapping fighters gives way by half the overlap. Returns at least the length of the push."""
    bodies = state.bodies
    fighter = state.fighters[agent]
    reach = level.radius + level.radius
    fighter.push_x = fighter.push_y = ZERO
    for index in range(fighter.in_reach.count):
        other = fighter.in_reach.members[index]
        east, south = bodies.x[agent] - bodies.x[other], bodies.y[agent] - bodies.y[other]
        square = east * east + south * south
        if (square < reach * reach) & (square > ZERO):
            share = (reach / math.sqrt(square) - ONE) * HALF
            fighter.push_x += share * east
            fighter.push_y += share * south
    return abs(fighter.push_x) + abs(fighter.push_y)


def _strike(state: Record, level: Any, agent: int) -> bool:
    bodies = state.bodies
    fighter = state.fighters[agent]
    reach = level.radius + level.blade_radius
    ahead, aside = level.blade_path[fighter.swing - 1, 0], level.blade_path[fighter.swing - 1, 1]
    fighter.blade_x = x = bodies.x[agent] + ahead * fighter.east - aside * fighter.south
    fighter.blade_y = y = bodies.y[agent] + ahead * fighter.south + aside * fighter.east
    half = len(state.fighters) // 2
    hit = False
    for index in range(fighter.in_reach.count):
        other = fighter.in_reach.members[index]
        across, down = bodies.x[other] - x, bodies.y[other] - y
        if across * across + down * down <= reach * reach:
            hit = state.fighters[other].struck = True
            fighter.kills += not level.teams or (agent < half) != (other < half)
    return hit


def _use_slack(state: Record, level: Any, farthest_move: float) -> None:
    state.slack -= farthest_move + farthest_move
    if state.slack < ZERO:
        neighbours.relist(state, level)


def step(state: Record, level: Any, actions: Array, rng: Stream) -> int:
    living = state.living.members
    count = state.living.count
    for index in range(count):
        _act(state, level, living[index], actions)
    _use_slack(state, level, max(level.forward, level.backward))
    farthest = ZERO
    for index in range(count):
        farthest = max(farthest, _feel_pushes(state, level, living[index]))
    if farthest:
        for index in range(count):
            fighter = state.fighters[living[index]]
            _shift(state, level, living[index], fighter.push_x, fighter.push_y)
        _use_slack(state, level, farthest)
    deaths = False
    for index in range(count):
        if state.fighters[living[index]].swinging:
            deaths |= _strike(state, level, living[index])
    if deaths:
        for index in range(count):
            fighter = state.fighters[living[index]]
            if fighter.struck:
                fighter.alive = False
                fighter.swinging = False
                fighter.died_at = state.tick
        neighbours.relist(state, level)
    state.tick += 1
    return (state.living.count == 0) | TRUNCATED * (state.tick == level.ticks)


def score(state: Record, level: Any, agent: int, result: Record) -> None:
    fighter = state.fighters[agent]
    result.kills = fighter.kills
    result.survived = fighter.alive
    spree = fighter.kills * (fighter.kills - 1) // 2
    for_kills = level.kill_points * fighter.kills + level.spree_points * spree
    ticks_alive = state.tick if fighter.alive else fighter.died_at
    points = for_kills + level.move_points * fighter.moved + ticks_alive // level.ticks_a_point
    result.fitness = fighter.kills if level.teams else points
