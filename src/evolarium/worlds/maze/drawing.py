"""A maze and a route, drawn in the terminal or as a picture."""

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from rich.text import Text

from evolarium.core.types import Array
from evolarium.worlds.maze.grid import Grid, Place, widened

if TYPE_CHECKING:
    from PIL.Image import Image

_FLOOR, _WALL, _ROUTE, _START, _GOAL = range(5)  # where a shrunk maze merges tiles, the greatest shows
_LETTERS = " #*SG"
_STYLES = ("", "grey42 on grey42", "yellow1 on yellow1", "bold white on green4", "bold white on red3")
_COLOURS = np.array([(255, 255, 255), (38, 42, 56), (255, 196, 0), (20, 170, 60), (225, 35, 35)], np.uint8)
_PICTURE_SIDE = 900


def as_text(grid: Grid, route: Sequence[Place], width: int) -> Text:
    """Two characters for a tile where `width` allows, then one; a wider maze is shrunk to show the route's course."""
    tiles = _tiles(grid, route)
    shrink = -(-tiles.shape[1] // width)
    if 2 * tiles.shape[1] <= width:
        tiles = tiles.repeat(2, axis=1)
    elif shrink > 1:
        rows, columns = np.arange(0, tiles.shape[0], 2 * shrink), np.arange(0, tiles.shape[1], shrink)
        highest, lowest = (
            merge.reduceat(merge.reduceat(tiles, rows), columns, axis=1) for merge in (np.maximum, np.minimum)
        )
        tiles = np.where(highest > _WALL, highest, lowest)  # but floor wins over wall, or all would be wall
    text = Text(no_wrap=True)
    for row in tiles.tolist():
        for tile, run in itertools.groupby(row):
            text.append(_LETTERS[tile] * len(list(run)), _STYLES[tile])
        text.append("\n")
    if shrink > 1:
        text.append(f"Shrunk {shrink} times to fit. --picture FILE draws every wall.\n", "dim")
    return text


def as_picture(grid: Grid, route: Sequence[Place]) -> "Image":
    from PIL import Image

    tiles = _tiles(grid, route)
    scale = max(1, min(32, _PICTURE_SIDE // max(tiles.shape)))
    if not grid.thin or scale < 3:
        return Image.fromarray(_COLOURS[tiles.repeat(scale, axis=0).repeat(scale, axis=1)])
    line = scale // 3
    return Image.fromarray(_COLOURS[widened(tiles, wall=line, cell=2 * scale - line)])


def _tiles(grid: Grid, route: Sequence[Place]) -> Array:
    tiles = np.where(grid.tiles, _WALL, _FLOOR).astype(np.uint8)
    path = np.array([grid.tile_of(place) for place in route], int).reshape(-1, 2)
    tiles[*path.T] = _ROUTE
    if grid.thin:
        tiles[*((path[1:] + path[:-1]) // 2).T] = _ROUTE
    for tile, places in ((_GOAL, grid.goals), (_START, [grid.start] if grid.start else [])):
        for place in places:
            tiles[grid.tile_of(place)] = tile
    return tiles
