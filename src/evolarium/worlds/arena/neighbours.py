"""Who is near whom. Fighters are slow, so lists made with a little slack stay true for several ticks."""

from typing import Any

import numpy as np

from evolarium.core.types import Record
from evolarium.worlds import nearby


def list_type(fighters: int) -> np.dtype:
    return np.dtype([("count", np.int64), ("members", np.uint16, (fighters,))], align=True)


def relist(state: Record, level: Any) -> None:
    """List the living, and for each those that it could feel and those that it could touch, until the slack is used."""
    bodies = state.bodies
    count = len(state.fighters)
    far = max(level.feeling_range, level.touching_range)
    state.living.count = 0
    state.slack = level.slack
    for agent in range(count):
        state.living.members[state.living.count] = agent  # with no branch: the next takes its place if it is dead
        state.living.count += state.fighters[agent].alive
    living = state.living.members[: state.living.count]
    nearby.sort(bodies, level.mesh, living)
    for agent in living:
        fighter = state.fighters[agent]
        x, y = bodies.x[agent], bodies.y[agent]
        east, south = fighter.east, fighter.south
        in_sight = 0
        in_reach = 0
        top, bottom, left, right = nearby.cells_within(level.mesh, x - far, y - far, x + far, y + far)
        for row in range(top, bottom):
            for slot in nearby.slots(bodies, level.mesh, row, left, right):
                other = bodies.order[slot]
                across, down = bodies.x[other] - x, bodies.y[other] - y
                square = across * across + down * down
                present = other != agent
                ahead, aside = across * east + down * south, down * east - across * south
                in_sweep = (
                    abs(aside) * level.sweep_cosine - ahead * level.sweep_sine <= level.feeling_range - level.reach
                )
                fighter.in_sight.members[np.uint64(in_sight)] = fighter.in_reach.members[np.uint64(in_reach)] = other
                in_sight += present & in_sweep & (square <= level.feeling_range * level.feeling_range)
                in_reach += present & (square <= level.touching_range * level.touching_range)
        fighter.in_sight.count = in_sight
        fighter.in_reach.count = in_reach
