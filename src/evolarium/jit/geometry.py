"""Rays, overlaps and angles for a world's rules.

As in a `Scene` and in pictures, x is east and y is south. Angles are in radians: 0 is east, and pi / 2 is south.
A ray whose start or angle is not finite has the length NaN. Our code has no index checks, so these guard their own.
"""

import math

import numpy as np

from evolarium.core.types import Array
from evolarium.jit.checked.operations import number

_FRACTION_BITS = 38  # which leaves room for 33 million rows
_ONE = 2.0**_FRACTION_BITS
_MISS_FACTOR = 2


def wrap_angle(angle: float) -> float:
    """The same direction, from -pi to pi. `wrap_angle(target - heading)` is the shorter turn."""
    return angle * 1.0 if -math.pi <= angle < math.pi else (angle + math.pi) % math.tau - math.pi


def circles_overlap(x1: float, y1: float, radius1: float, x2: float, y2: float, radius2: float) -> bool:
    """Whether two circles overlap. Shapes that only touch do not."""
    return _is_within(x1 - x2, y1 - y2, radius1 + radius2)


def boxes_overlap(
    x1: float, y1: float, width1: float, height1: float, x2: float, y2: float, width2: float, height2: float
) -> bool:
    """Whether two upright boxes overlap. Each is given by its centre and size, as in a `Scene`."""
    return abs(x1 - x2) < (width1 + width2) / 2 and abs(y1 - y2) < (height1 + height2) / 2


def circle_box_overlap(
    x: float, y: float, radius: float, box_x: float, box_y: float, width: float, height: float
) -> bool:
    """Whether a circle overlaps an upright box, which is given by its centre and size."""
    east, south = abs(x - box_x) - width / 2, abs(y - box_y) - height / 2
    return (east < 0 and south < 0) or _is_within(0.0 if east < 0 else east, 0.0 if south < 0 else south, radius)


def _is_within(east: float, south: float, distance: float) -> bool:
    return distance > 0 and 1.0 * east * east + 1.0 * south * south < 1.0 * distance * distance


def raycast_grid(walls: Array, x: float, y: float, angle: float, max_distance: float = math.inf) -> float:
    """How far a ray goes before it enters a cell that is not zero, or leaves the grid; at most `max_distance`.

    `walls[row, column]` covers x from `column` to `column + 1`, and y from `row` to `row + 1`.
    """
    if not abs(x) + abs(y) + abs(angle) < math.inf:
        return math.nan
    rows, columns = walls.shape
    if not (0 <= x < columns and 0 <= y < rows):
        return 0.0
    if walls[int(y), int(x)]:
        return 0.0
    east, south = math.cos(angle), math.sin(angle)
    if abs(east) >= abs(south):
        return _across_columns(walls, x, y, east, south, max_distance * 1.0)
    return _across_columns(walls.T, y, x, south, east, max_distance * 1.0)


def _across_columns(walls: Array, x: float, y: float, east: float, south: float, limit: float) -> float:
    """Walks a ray that is nearer to horizontal than to vertical, one column at a time."""
    rows, columns = walls.shape
    column = int(x)
    gap = 1 / abs(east)
    step, first, left = (1, column + 1 - x, columns - column) if east > 0 else (-1, x - column, column + 1)
    # The height is in fixed point, so that rounding cannot skip a row, and a level ray stays level.
    rise = int(south * gap * _ONE)
    height = int(y * _ONE) + int(first * rise)
    crossed = 0
    reach = limit * abs(east) - first + 1
    last = int(max(reach, 0.0)) if reach < left - 1 else left - 1
    while True:
        row = height >> _FRACTION_BITS
        if not 0 <= row < rows or walls[np.uint64(row), np.uint64(column)]:
            return min(((row + (south < 0)) - y) / south, (first + crossed) * gap, limit)
        column += step
        if crossed == last or walls[np.uint64(row), np.uint64(column)]:
            return min((first + crossed) * gap, limit)
        height += rise
        crossed += 1


def raycast_segments(segments: Array, x: float, y: float, angle: float, max_distance: float | None = None) -> float:
    """How far a ray goes before it crosses a segment; at most `max_distance`. Each segment is (x1, y1, x2, y2).

    With no `max_distance`, a ray that crosses none gives twice the distance to the farthest end of any segment. That
    is more than any hit, and can still be a sense. To test a line of sight, give the distance to the target.
    """
    if not abs(x) + abs(y) + abs(angle) < math.inf:
        return math.nan
    if max_distance is not None:
        return _to_nearest_segment(segments, x, y, angle, max_distance * 1.0)
    distance = _to_nearest_segment(segments, x, y, angle, math.inf)
    return distance if distance < math.inf else _beyond_all(segments, x, y)


def _beyond_all(segments: Array, x: float, y: float) -> float:
    largest = 0.0
    for segment in segments:
        for end in (0, 2):
            east, south = number(segment[end]) - x, number(segment[end + 1]) - y
            largest = max(largest, 1.0 * east * east + 1.0 * south * south)
    return _MISS_FACTOR * math.sqrt(largest) if largest else 1.0  # 0 would mean a hit


def _to_nearest_segment(segments: Array, x: float, y: float, angle: float, limit: float) -> float:
    east, south = math.cos(angle), math.sin(angle)
    nearest = limit
    for segment in segments:
        if len(segment) != 4:
            raise ValueError("Each segment should be four numbers: x1, y1, x2, y2.")
        x1 = number(segment[0]) - x
        y1 = number(segment[1]) - y
        x2 = number(segment[2]) - x
        y2 = number(segment[3]) - y
        # An end's side of the ray depends on that end alone, so no ray slips between two segments that share it.
        side1 = east * y1 - south * x1
        side2 = east * y2 - south * x2
        if side1 <= 0 <= side2 or side2 <= 0 <= side1:
            ahead1 = east * x1 + south * y1
            ahead2 = east * x2 + south * y2
            if side1 != side2:
                distance = ahead1 + (ahead2 - ahead1) * side1 / (side1 - side2)
            else:  # it lies along the ray
                distance = 0.0 if ahead1 * ahead2 <= 0 else min(ahead1, ahead2)
            if 0 <= distance < nearest:
                nearest = distance
    return nearest
