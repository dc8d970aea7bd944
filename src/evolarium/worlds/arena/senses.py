"""What a fighter's whiskers feel: 1 - distance / reach for the nearest thing of each kind, or 0.

A whisker starts at the fighter's centre. The senses run whisker by whisker from the left, each with `KINDS`.
"""

from collections.abc import Callable
from typing import Any

from evolarium.core.types import Array, Record
from evolarium.jit.primitives import (
    Vector,
    clamp,
    greater,
    interleave,
    load,
    multiply_add,
    root,
    unless_negative,
    zeros,
)
from evolarium.worlds.base import HALF, ONE

KINDS = ("enemy", "danger", "wall")
ENEMY, DANGER, WALL = range(3)


def _within_fan(level: Any, ahead: float, aside: float, margin: float) -> bool:
    within_sides = abs(aside) * level.fan_cosine - ahead * level.fan_sine <= margin
    farthest = level.reach + margin
    return within_sides & (ahead * ahead + aside * aside <= farthest * farthest)


def _disc(level: Any, ways: tuple[Vector, Vector], ahead: float, aside: float, radius: float) -> Vector:
    """How strongly each whisker feels it, which is below 0 if it is out of reach."""
    along = multiply_add(ahead, ways[0], aside * ways[1])
    off = aside * ways[0] - ahead * ways[1]
    depth = root(radius * radius - off * off)
    return unless_negative(along + depth, multiply_add(depth - along, ONE / level.reach, ONE))


def _wall(level: Any, ways: tuple[Vector, Vector], position: float, ahead: float, aside: float, felt: Vector) -> Vector:
    """The wall at the positive end of one axis, along which the fighter's own two axes go `ahead` and `aside`."""
    gap = (level.size * HALF - position) * (ONE / level.reach)
    if gap >= ONE:
        return felt
    towards = multiply_add(ahead, ways[0], aside * ways[1])
    return greater(felt, ONE - gap / greater(towards, gap))


def sensing(whiskers: int) -> Callable[[Record, Any, int, Array], None]:
    """The whiskers sit side by side in SIMD registers."""

    def sense(state: Record, level: Any, agent: int, senses: Array) -> None:
        bodies = state.bodies
        fighter = state.fighters[agent]
        x, y = bodies.x[agent], bodies.y[agent]
        east, south = fighter.east, fighter.south
        ways = load(level.whisker_ways[0], 0, whiskers), load(level.whisker_ways[1], 0, whiskers)
        enemy = danger = wall = zeros(whiskers)
        wall = _wall(level, ways, -x, -east, south, _wall(level, ways, x, east, -south, wall))
        wall = _wall(level, ways, -y, -south, -east, _wall(level, ways, y, south, east, wall))
        for index in range(fighter.in_sight.count):
            other = fighter.in_sight.members[index]
            across, down = bodies.x[other] - x, bodies.y[other] - y
            ahead, aside = across * east + down * south, down * east - across * south
            if _within_fan(level, ahead, aside, level.radius):
                enemy = greater(enemy, _disc(level, ways, ahead, aside, level.radius))
            if state.fighters[other].swinging:
                across, down = state.fighters[other].blade_x - x, state.fighters[other].blade_y - y
                ahead, aside = across * east + down * south, down * east - across * south
                danger = greater(danger, _disc(level, ways, ahead, aside, level.blade_radius))
        interleave(senses, 0, (clamp(enemy, ONE), clamp(danger, ONE), wall))

    return sense
