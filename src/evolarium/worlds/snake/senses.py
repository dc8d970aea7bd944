"""What the snake senses. Left, ahead and right are the snake's own."""

import numpy as np

from evolarium.core.types import Array, Record
from evolarium.worlds.base import ONE, ZERO, single
from evolarium.worlds.snake.rules import WALL, Level, blocked, turned


def _name(cells: int, positive: str, negative: str) -> str:
    return f"{abs(cells)}{negative if cells < 0 else positive}"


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
_HEAD_AND_NECK = ((0, 0), (-1, 0))
_SQUARE = [(ahead, right) for ahead in range(-2, 3) for right in range(-2, 3) if (ahead, right) not in _HEAD_AND_NECK]
WINDOW = (
    *("apple_is_ahead", "apple_is_right", "apple_ahead", "apple_right", "odd_gap_ahead", "odd_gap_right", "length"),
    *(f"blocked_{_name(ahead, 'ahead', 'behind')}_{_name(right, 'right', 'left')}" for ahead, right in _SQUARE),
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


def windows(offsets: Array) -> Array:
    """For each heading, what to add to the head's number to get each cell of the square around it."""
    ahead, right = np.array(_SQUARE).T
    return np.outer(offsets, ahead) + np.outer(np.roll(offsets, -1), right)


def _apple_offset(state: Record, level: Level) -> tuple[int, int]:
    apple = np.uint64(state.apple)
    head = np.uint64(state.head)
    return level.columns[apple] - level.columns[head], level.rows[apple] - level.rows[head]


def _apple_ahead_and_right(state: Record, level: Level) -> tuple[float, float]:
    heading = state.heading & 3
    east, south = _apple_offset(state, level)
    across, down = np.float32(east) * level.scales[0], np.float32(south) * level.scales[1]
    return _EAST[heading] * across + _SOUTH[heading] * down, _EAST[heading] * down - _SOUTH[heading] * across


def _gap(state: Record, level: Level, quarters: int) -> int:
    """The cells between the head and the wall, so many quarter turns to the right."""
    head = np.uint64(state.head)
    column, row = level.columns[head], level.rows[head]
    return (row, level.width - 1 - column, level.height - 1 - row, column)[turned(state.heading, quarters)]


def neighbour(state: Record, level: Level, side: int) -> int:
    return state.head + level.offsets[turned(state.heading, side - 1)]


def sense_minimal(state: Record, level: Level, agent: int, senses: Array) -> None:
    for side in range(3):
        senses[side] = blocked(state, neighbour(state, level, side))
    east, south = _apple_offset(state, level)
    senses[3] = level.bearings[np.uint64(state.heading), np.uint64(south + level.height), np.uint64(east + level.width)]


def sense_full(state: Record, level: Level, agent: int, senses: Array) -> None:
    head = state.head
    heading = state.heading & 3
    for side in range(3):
        cell = neighbour(state, level, side)
        senses[side] = blocked(state, cell)
        senses[7 + side] = state.entered[np.uint64(cell)] == WALL
    ahead = level.offsets[heading]
    right = level.offsets[turned(heading, 1)]
    senses[3] = blocked(state, head + ahead - right)
    senses[4] = blocked(state, head + ahead + right)
    senses[5] = blocked(state, head - ahead + right)
    senses[6] = blocked(state, head - ahead - right)
    senses[10], senses[11] = _apple_ahead_and_right(state, level)
    for compass in range(4):
        senses[12 + compass] = heading == compass
    senses[16] = np.float32(level.columns[np.uint64(head)]) * level.scales[2] - ONE
    senses[17] = np.float32(level.rows[np.uint64(head)]) * level.scales[3] - ONE
    senses[18] = np.float32(state.length) * level.scales[4] - ONE


def sense_window(state: Record, level: Level, agent: int, senses: Array) -> None:
    """Odd and even gaps let a snake treat rows and columns as one-way streets, and so leave no single cell cut off."""
    ahead, right = _apple_ahead_and_right(state, level)
    senses[0] = int(ahead > ZERO) - int(ahead < ZERO)
    senses[1] = int(right > ZERO) - int(right < ZERO)
    senses[2] = ahead
    senses[3] = right
    for quarters in range(2):
        senses[4 + quarters] = 2 * (_gap(state, level, quarters) & 1) - 1
    senses[6] = np.float32(state.length) * level.scales[4] - ONE
    last = len(level.empty_board) - 1
    for place in range(level.windows.shape[1]):
        # A cell beyond the wall is wall too: its number wraps round to the opposite one, or is held at a corner.
        cell = min(max(state.head + level.windows[state.heading & 3, place], 0), last)
        senses[7 + place] = blocked(state, cell)
