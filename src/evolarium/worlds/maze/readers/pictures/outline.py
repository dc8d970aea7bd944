"""Where in the page a maze's outer wall may be."""

import itertools
from collections.abc import Iterator

import numpy as np

from evolarium.core.types import Array
from evolarium.worlds.maze.readers.pictures.ink import large_shapes, windings

_SHAPES = 5  # two gaps cut the walls in two, and there may be a frame, a rule or the edge of the page
_STRAIGHT = 0.55  # of each side, since a gap can take a third of it


def outlines(drawn: Array, angle: float) -> Iterator[Array]:
    """The corners, clockwise from the top left, of each four-sided figure that some of the large shapes make."""
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    reach = sum(drawn.shape)
    shapes = large_shapes(drawn, _SHAPES)
    silhouettes = [_silhouette(pixels @ turn + reach, 2 * reach) for pixels in shapes]
    winding = windings(drawn, shapes)
    needed = {int(np.argmax(winding))} if max(winding, default=0) > 0 else set()  # that one is surely of the maze
    seen: list[Array] = []
    for count in range(len(silhouettes), 0, -1):
        for group in itertools.combinations(range(len(shapes)), count):
            corners = _corners(np.min([silhouettes[index] for index in group], axis=0)) if needed <= {*group} else None
            if corners is not None and all(abs(corners - other).max() > 2 for other in seen):
                seen.append(corners)
                yield (corners - reach) @ turn.T


def _silhouette(points: Array, size: int) -> Array:
    """The outermost point at each step along the top, left, bottom and right. The last two are negated."""
    sides = np.full((4, size), np.inf)
    for side, depths in enumerate((*points.T, *-points.T)):
        np.minimum.at(sides[side], np.rint(points[:, 1 - side % 2]).astype(int), depths - 0.5)
    return sides


def _corners(silhouette: Array) -> Array | None:
    lines = [line for side in silhouette if (line := _line(side)) is not None]
    if len(lines) < 4:
        return None
    top = lines[0]
    left = lines[1]
    bottom = -lines[2]
    right = -lines[3]
    pairs = (top, left), (top, right), (bottom, right), (bottom, left)
    corners = np.array([np.linalg.solve([[1, -row[0]], [-col[0], 1]], [row[1], col[1]]) for row, col in pairs])
    return corners if min(*corners[2] - corners[0], *(corners[3] - corners[1]) * [1, -1]) > 8 else None


def _line(side: Array) -> Array | None:
    """The slope and offset of a straight line that most of the side lies on, and that little stands out from."""
    steps = np.flatnonzero(np.isfinite(side))
    if len(steps) < 12:
        return None
    depths = side[steps]
    tolerance = 1.2 + len(steps) / 300
    first, second = np.linspace(0, len(steps) - 1, 12).astype(int)[np.array(np.triu_indices(12, 1))]
    slopes = (depths[second] - depths[first]) / (steps[second] - steps[first])
    misses = depths - depths[first, None] - slopes[:, None] * (steps - steps[first, None])
    scores = (abs(misses) < tolerance).mean(axis=1) - 2 * (misses < -2 * tolerance).mean(axis=1)
    scores[abs(slopes) > 0.4] = 0
    if scores.max() < _STRAIGHT:
        return None
    near = abs(misses[scores.argmax()]) < tolerance
    return np.polyfit(steps[near], depths[near], 1)
