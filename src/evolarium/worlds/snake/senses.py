"""What the snake senses. Left, ahead and right are the snake's own."""

import numpy as np

from evolarium.core.types import Array, Record
from evolarium.worlds.base import ONE, single
from evolarium.worlds.snake.rules import WALL, Level, blocked, turned

_SIDES = ("left", "ahead", "right")
_BLOCKED = tuple(f"blocked_{side}" for side in _SIDES)
MINIMAL = (*_BLOCKED, "apple_angle")
FULL = (
    *_BLOCKED,
    *("blocked_ahead_left", "blocked_ahead_right", "blocked_behind_right", "blocked_behind_left"),
    *(f"wall_{side}" for side in _SIDES),
    *("apple_ahead", "apple_right"),
    *("heading_north", "heading_east", "heading_south", "heading_west"),
    *("column", "row", "length"),
)

EAST, SOUTH = np.array([0, 1, 0, -1]), np.array([-1, 0, 1, 0])
"""For each heading, how far a move goes east and south."""
_EAST, _SOUTH = single([EAST, SOUTH])


def bearings(width: int, height: int) -> Array:
    """The apple's angle over pi, positive to the right, by [heading, rows south + height, columns east + width]."""
    south, east = np.mgrid[-height : height + 1, -width : width + 1]
    angles = [np.arctan2(x * south - y * east, x * east + y * south) for x, y in zip(EAST, SOUTH, strict=True)]
    return (np.array(angles) / np.pi).astype(np.float32)


def scales(width: int, height: int) -> tuple[float, ...]:
    """What the apple's two distances, the column, the row and the length are multiplied by."""
    return tuple(single([1 / width, 1 / height, 2 / (width - 1), 2 / (height - 1), 2 / (width * height)]))


def _apple_offset(state: Record, level: Level) -> tuple[int, int]:
    apple = np.uint64(state.apple)
    head = np.uint64(state.head)
    return level.columns[apple] - level.columns[head], level.rows[apple] - level.rows[head]


def _neighbour(state: Record, level: Level, side: int) -> int:
    return state.head + level.offsets[turned(state.heading, side - 1)]


def sense_minimal(state: Record, level: Level, agent: int, senses: Array) -> None:
    for side in range(3):
        senses[side] = blocked(state, _neighbour(state, level, side))
    east, south = _apple_offset(state, level)
    senses[3] = level.bearings[np.uint64(state.heading), np.uint64(south + level.height), np.uint64(east + level.width)]


def sense_full(state: Record, level: Level, agent: int, senses: Array) -> None:
    head = state.head
    heading = state.heading & 3
    for side in range(3):
        cell = _neighbour(state, level, side)
        senses[side] = blocked(state, cell)
        senses[7 + side] = state.entered[np.uint64(cell)] == WALL
    ahead = level.offsets[heading]
    right = level.offsets[turned(heading, 1)]
    senses[3] = blocked(state, head + ahead - right)
    senses[4] = blocked(state, head + ahead + right)
    senses[5] = blocked(state, head - ahead + right)
    senses[6] = blocked(state, head - ahead - right)
    east, south = _apple_offset(state, level)
    across, down = np.float32(east) * level.scales[0], np.float32(south) * level.scales[1]
    senses[10] = _EAST[heading] * across + _SOUTH[heading] * down
    senses[11] = _EAST[heading] * down - _SOUTH[heading] * across
    for compass in range(4):
        senses[12 + compass] = heading == compass
    senses[16] = np.float32(level.columns[np.uint64(head)]) * level.scales[2] - ONE
    senses[17] = np.float32(level.rows[np.uint64(head)]) * level.scales[3] - ONE
    senses[18] = np.float32(state.length) * level.scales[4] - ONE
