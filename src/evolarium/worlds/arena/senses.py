"""What a fighter's whiskers feel: 1 - distance / reach for the nearest thing of each kind, or 0.

A whisker starts at the fighter's centre. The senses run whisker by whisker from the left, each with `KINDS`.
"""

import math
from typing import Any

from evolarium.core.types import Array, Record

KINDS = ("enemy", "danger", "wall")
ENEMY, DANGER, WALL = range(3)


def _within_fan(level: Any, ahead: float, aside: float, margin: float) -> bool:
    within_sides = abs(aside) * level.fan_cosine - ahead * level.fan_sine <= margin
    return within_sides & (ahead * ahead + aside * aside <= (level.reach + margin) ** 2)


def _feel_disc(level: Any, ahead: float, aside: float, radius: float, kind: int, senses: Array) -> None:
    if not _within_fan(level, ahead, aside, radius):
        return
    for whisker in range(len(senses) // 3):
        cosine, sine = level.whisker_ways[whisker, 0], level.whisker_ways[whisker, 1]
        along, off = ahead * cosine + aside * sine, aside * cosine - ahead * sine
        if abs(off) <= radius:
            depth, sense = math.sqrt(radius * radius - off * off), 3 * whisker + kind
            if along + depth >= 0:
                senses[sense] = max(senses[sense], 1 - max(along - depth, 0.0) * (1 / level.reach))


def _feel_wall(level: Any, position: float, ahead: float, aside: float, senses: Array) -> None:
    """The wall at the positive end of one axis, along which the fighter's own two axes go `ahead` and `aside`."""
    gap = (level.size / 2 - position) * (1 / level.reach)
    if gap < 1:
        for whisker in range(len(senses) // 3):
            towards = level.whisker_ways[whisker, 0] * ahead + level.whisker_ways[whisker, 1] * aside
            if towards > gap:
                senses[3 * whisker + WALL] = max(senses[3 * whisker + WALL], 1 - gap / towards)


def sense(state: Record, level: Any, agent: int, senses: Array) -> None:
    bodies, fighter = state.bodies, state.fighters[agent]
    x, y, east, south = bodies.x[agent], bodies.y[agent], fighter.east, fighter.south
    for index in range(len(senses)):
        senses[index] = 0
    _feel_wall(level, x, east, -south, senses)
    _feel_wall(level, -x, -east, south, senses)
    _feel_wall(level, y, south, east, senses)
    _feel_wall(level, -y, -south, -east, senses)
    for index in range(fighter.in_sight.count):
        other = fighter.in_sight.members[index]
        across, down = bodies.x[other] - x, bodies.y[other] - y
        _feel_disc(level, across * east + down * south, down * east - across * south, level.radius, ENEMY, senses)
        if state.fighters[other].swinging:
            across, down = state.fighters[other].blade_x - x, state.fighters[other].blade_y - y
            ahead, aside = across * east + down * south, down * east - across * south
            _feel_disc(level, ahead, aside, level.blade_radius, DANGER, senses)
