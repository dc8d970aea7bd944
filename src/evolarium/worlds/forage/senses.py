"""What a panda sees: for each sector from left to right, how far its nearest thing is, and of what kind."""

import math
from typing import Any

import numpy as np

from evolarium.core.types import Array, Record
from evolarium.worlds import nearby
from evolarium.worlds.base import ONE, ZERO

SPIKE = -ONE
CARROT = ONE


def sense(state: Record, level: Any, agent: int, senses: Array) -> None:
    panda = state.pandas[agent]
    things = state.things
    sectors = len(senses) // 2
    x, y = panda.x, panda.y
    east, south = panda.east, panda.south
    sight = level.sight
    for sector in range(sectors):
        senses[2 * sector] = 1  # holds the square of the distance until the end
        senses[2 * sector + 1] = 0
    # The box around the half disc ahead: towards a side that the panda has its back to, only its flanks reach out.
    top, bottom, left, right = nearby.cells_within(
        level.mesh,
        x - sight * (ONE if east < ZERO else abs(south)),
        y - sight * (ONE if south < ZERO else abs(east)),
        x + sight * (ONE if east > ZERO else abs(south)),
        y + sight * (ONE if south > ZERO else abs(east)),
    )
    east, south = east / sight, south / sight
    for row in range(top, bottom):
        for slot in nearby.slots(things, level.mesh, row, left, right):
            thing = things.order[slot]
            across, down = things.x[thing] - x, things.y[thing] - y
            ahead, aside = across * east + down * south, down * east - across * south
            square = ahead * ahead + aside * aside
            if (square < ONE) & (ahead * level.view_sine >= abs(aside) * level.view_cosine):
                sector = 0
                for edge in range(sectors - 1):
                    sector += aside >= ahead * level.edge_slopes[edge]
                place = np.uint64(2 * sector)
                nearest = senses[place]
                kind = senses[place + np.uint64(1)]
                seen = SPIKE if thing < level.first_carrot else CARROT
                senses[place] = min(nearest, square)
                senses[place + np.uint64(1)] = seen if square < nearest else kind
    for sector in range(sectors):
        senses[2 * sector] = math.sqrt(senses[2 * sector])
    if level.senses_nearness:
        _as_nearness(senses)


def _fourth_power(value: float) -> float:
    square = value * value
    return square * square


def _as_nearness(senses: Array) -> None:
    """The same sight, as the nearness of a carrot and of a spike. A network need not then multiply two senses.

    A spike's is raised to a power, since it matters only in the last few units.
    """
    for sector in range(len(senses) // 2):
        nearness = ONE - senses[2 * sector]
        kind = senses[2 * sector + 1]
        senses[2 * sector] = nearness if kind == CARROT else ZERO
        senses[2 * sector + 1] = _fourth_power(nearness) if kind == SPIKE else ZERO


def distances_and_kinds(level: Any, senses: Array) -> tuple[Array, Array]:
    """What each sector sees, from either form of the senses."""
    if not level.senses_nearness:
        return senses[0::2], senses[1::2]
    carrots, spikes = senses[0::2], senses[1::2] ** (1 / 4)
    return 1 - carrots - spikes, np.sign(carrots - spikes)
