"""How a maze looks, and what a click does to it."""

from dataclasses import replace

import numpy as np

from evolarium.core.colours import MAGENTA, YELLOW
from evolarium.core.scene import Moment, Scene
from evolarium.core.types import Array
from evolarium.worlds.maze.grid import Grid, widened

_COLOURS = np.array([(34, 40, 56), (48, 74, 112), (190, 198, 218)], np.uint8)  # floor, explored, wall
_WALL = np.uint8(2)
_START_COLOUR = 50, 210, 110
_GOAL_COLOUR = 240, 60, 60
_WALKER_COLOUR = 255, 255, 255
_MOST_PIXELS = 2048


def _ground(grid: Grid, explored: Array) -> tuple[Array, float]:
    """The maze's pixels, and how far thin outer walls make them reach beyond its cells."""
    if not grid.thin:
        return _COLOURS.take(np.where(grid.tiles, _WALL, explored.view(np.uint8)), axis=0), 0.0
    explored = np.pad(explored.repeat(2, axis=0).repeat(2, axis=1), ((0, 1), (0, 1)), "edge")
    tiles = np.where(grid.tiles, _WALL, explored.view(np.uint8))
    cell = max(1, min(6, _MOST_PIXELS // max(grid.shape) - 1))
    return _COLOURS.take(widened(tiles, wall=1, cell=cell), axis=0), 1 / (cell + 1)


def draw(moment: Moment, grid: Grid) -> Scene:
    rows, columns = grid.shape
    explored = np.zeros(grid.shape, bool) if moment.explored is None else moment.explored.reshape(grid.shape)
    ground, rim = _ground(grid, explored)
    scene = Scene(columns + rim, rows + rim, complex(columns - 1, rows - 1) / 2, ground=ground)

    bold = max(1, max(grid.shape) / 60)  # so that a route through a large maze can still be seen
    for trail, width, colour, z in ((moment.best_trail, 0.4, YELLOW, 0.03), (moment.trail, 0.18, MAGENTA, 0.06)):
        corners = _corners(trail % columns + 1j * (trail // columns))
        scene.lines(corners[:-1], corners[1:], width * bold, colour, z=z * bold)
    row, column = divmod(int(moment.state.cell), columns)
    for places, size, colour, z in (
        ([grid.start], 0.7, _START_COLOUR, 0.1),
        (grid.goals, 0.7, _GOAL_COLOUR, 0.1),
        ([(row, column)], 0.45, _WALKER_COLOUR, 0.2),
    ):
        scene.add("ball", np.array(places) @ [1j, 1], size * bold, colour, z=z * bold)
    scene.notes = {"moves": f"{moment.state.moves:,}", "goal": "reached" if (row, column) in grid.goals else "not yet"}
    return scene


def _corners(path: Array) -> Array:
    """The ends of a path, and the places where it turns."""
    if len(path) < 3:
        return path
    return path[np.concatenate([[True], np.diff(path, 2) != 0, [True]])]


def toggled(grid: Grid, place: complex) -> Grid | None:
    """The maze with the wall nearest to `place` put in or taken out; None if there is none to change."""
    row, column = round(place.imag), round(place.real)
    if not (0 <= row < grid.shape[0] and 0 <= column < grid.shape[1]):
        return None
    tile = grid.tile_of((row, column))
    if grid.thin:
        off = place - complex(column, row)
        down, across = (0, int(np.sign(off.real))) if abs(off.real) > abs(off.imag) else (int(np.sign(off.imag)), 0)
        if not (0 <= row + down < grid.shape[0] and 0 <= column + across < grid.shape[1]) or not off:
            return None
        tile = (tile[0] + down, tile[1] + across)
    elif tile == grid.start or tile in grid.goals:
        return None
    tiles = grid.tiles.copy()
    tiles[tile] ^= True
    return replace(grid, tiles=tiles)
