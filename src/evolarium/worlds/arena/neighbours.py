"""Who is near whom. Fighters are slow, so lists made with a little slack stay true for several ticks."""

from typing import Any

import numpy as np

from evolarium.core.types import Record
from evolarium.worlds import nearby


def list_type(fighters: int) -> np.dtype:
    return np.dtype([("count", np.int64), ("members", np.uint16, (fighters,))], align=True)


def _add(group: Record, member: int, belongs: bool) -> None:
    group.members[np.uint64(group.count)] = member
    group.count += belongs


def relist(state: Record, level: Any) -> None:
    """List the living, and for each those that it could feel and those that it could touch, until the slack is used."""
    bodies, count, far = state.bodies, len(state.fighters), max(level.feeling_range, level.touching_range)
    nearby.sort(bodies, level.mesh, count)
    state.living.count, state.slack = 0, level.slack
    for agent in range(count):
        fighter, x, y = state.fighters[agent], bodies.x[agent], bodies.y[agent]
        if not fighter.alive:
            continue
        _add(state.living, agent, True)
        fighter.in_sight.count = fighter.in_reach.count = 0
        east, south = fighter.east, fighter.south
        top, bottom, left, right = nearby.cells_within(level.mesh, x - far, y - far, x + far, y + far)
        for row in range(top, bottom):
            for slot in nearby.slots(bodies, level.mesh, row, left, right):
                other = bodies.order[slot]
                across, down = bodies.x[other] - x, bodies.y[other] - y
                square, present = across * across + down * down, state.fighters[other].alive & (other != agent)
                ahead, aside = across * east + down * south, down * east - across * south
                in_sweep = (
                    abs(aside) * level.sweep_cosine - ahead * level.sweep_sine <= level.feeling_range - level.reach
                )
                _add(fighter.in_sight, other, present & in_sweep & (square <= level.feeling_range**2))
                _add(fighter.in_reach, other, present & (square <= level.touching_range**2))
