"""What a fighter's whiskers feel: 1 - distance / reach for the nearest thing of each kind, or 0.

A whisker starts at the fighter's centre. The senses run whisker by whisker from the left, each with `KINDS`.
"""

import math
from typing import Any

from evolarium.kernels.types import Array, Record
from evolarium.worlds import nearby

KINDS = ("enemy", "danger", "wall")
ENEMY, DANGER, WALL = range(3)


def _feel_disc(level: Any, ahead: float, aside: float, radius: float, kind: int, senses: Array) -> None:
    beyond_the_fan = abs(aside) * level.fan_cosine - ahead * level.fan_sine > radius
    if beyond_the_fan | (ahead * ahead + aside * aside > (level.reach + radius) ** 2):
        return
    for whisker in range(len(senses) // 3):
        cosine, sine = level.whisker_ways[whisker, 0], level.whisker_ways[whisker, 1]
        along, off = ahead * cosine + aside * sine, aside * cosine - ahead * sine
        if abs(off) <= radius:
            depth, sense = math.sqrt(radius * radius - off * off), 3 * whisker + kind
            if along + depth >= 0:
                senses[sense] = max(senses[sense], 1 - max(along - depth, 0.0) / level.reach)


def sense(state: Record, level: Any, agent: int, senses: Array) -> None:
    bodies, fighter, wall = state.bodies, state.fighters[agent], level.size / 2
    x, y, east, south = bodies.x[agent], bodies.y[agent], fighter.east, fighter.south
    west_end = east_end = north_end = south_end = 0.0
    for whisker in range(len(senses) // 3):
        cosine, sine = level.whisker_ways[whisker, 0] * level.reach, level.whisker_ways[whisker, 1] * level.reach
        across, down = cosine * east - sine * south, cosine * south + sine * east
        west_end, east_end = min(west_end, across), max(east_end, across)
        north_end, south_end = min(north_end, down), max(south_end, down)
        felt = 0.0  # the share of the whisker that is beyond a wall
        if abs(x + across) > wall:
            felt = (abs(x + across) - wall) / abs(across)
        if abs(y + down) > wall:
            felt = max(felt, (abs(y + down) - wall) / abs(down))
        senses[3 * whisker + ENEMY], senses[3 * whisker + DANGER], senses[3 * whisker + WALL] = 0, 0, felt

    margin = max(level.radius, level.blade_reach + level.blade_radius)
    top, bottom, left, right = nearby.cells_within(
        level.mesh, x + west_end - margin, y + north_end - margin, x + east_end + margin, y + south_end + margin
    )
    for row in range(top, bottom):
        for slot in nearby.slots(bodies, level.mesh, row, left, right):
            other = bodies.order[slot]
            if other == agent:
                continue
            across, down = bodies.x[other] - x, bodies.y[other] - y
            _feel_disc(level, across * east + down * south, down * east - across * south, level.radius, ENEMY, senses)
            if state.fighters[other].swinging:
                across, down = state.fighters[other].blade_x - x, state.fighters[other].blade_y - y
                ahead, aside = across * east + down * south, down * east - across * south
                _feel_disc(level, ahead, aside, level.blade_radius, DANGER, senses)
