"""Solving one maze, with no run folder."""

import io
import itertools
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from evolarium.core.notebooks import Showable
from evolarium.core.outputs import check_output, write_output
from evolarium.engine.backend import Backend
from evolarium.engine.base import ReplayEngine
from evolarium.runs.config.sources import build_config
from evolarium.runs.evolution import Evolution
from evolarium.runs.loop import evolve
from evolarium.runs.progress import display
from evolarium.runs.store.memory import MemoryStore
from evolarium.worlds.maze import Maze, drawing
from evolarium.worlds.maze.grid import Grid, Place
from evolarium.worlds.maze.shortest import fewest_moves

PICTURE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".gif": "GIF", ".bmp": "BMP", ".pdf": "PDF"}


@dataclass(frozen=True)
class Solution(Showable):
    """The best route that evolved. If it is not `solved`, it ends where the walker came nearest."""

    grid: Grid = field(repr=False)
    route: list[Place] = field(repr=False)
    """(row, column) from the top left, start included."""
    shortest: int | None
    """The true fewest moves, by breadth-first search; None if no route exists."""
    generations: int = 0
    seconds: float = 0.0

    @property
    def solved(self) -> bool:
        """Whether the route reaches a goal."""
        return bool(self.route) and self.route[-1] in self.grid.goals

    @property
    def moves(self) -> int | None:
        """The length of the route, or None if the maze has none."""
        return len(self.route) - 1 if self.route else None

    def save_picture(self, path: str | Path, *, force: bool = False) -> None:
        """Draw the maze and the route, in the format that the name ends in."""
        check_output(Path(path), tuple(PICTURE_FORMATS), force)
        buffer = io.BytesIO()
        drawing.as_picture(self.grid, self.route).save(buffer, PICTURE_FORMATS[Path(path).suffix.lower()])
        write_output(Path(path), buffer.getvalue())


def solve(
    file: str | Path,
    *,
    start: Place | str | None = None,
    goal: Place | str | None = None,
    wall: str | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] | None = None,
    seed: int | None = None,
    progress: bool = False,
) -> Solution:
    """Evolve a route through the maze in `file`. The other arguments are as for `train`, and as in `Maze`."""
    given = {"world.file": file, "world.start": start, "world.goal": goal, "world.wall": wall, "seed": seed}
    config = build_config("maze", preset, {**(settings or {}), **{key: x for key, x in given.items() if x is not None}})
    maze = config.world
    assert isinstance(maze, Maze)
    shortest = fewest_moves(maze.level())
    if shortest is None:
        return Solution(maze.grid(), [], None)
    evolution = Evolution(config, Backend())
    with display(evolution, None, enabled=progress) as show:
        champion = evolve(evolution, MemoryStore(evolution, keeps_history=False), show).champion
    episode = evolution.matchmaker.alone.together(champion[None], evolution.matchmaker.schedule(np.uint64(0), range(1)))
    engine = evolution.matchmaker.engine
    assert isinstance(engine, ReplayEngine)
    cells = itertools.groupby(int(lane["state"]["cell"]) for lane in engine.replay(episode))
    grid = maze.grid()
    route = [divmod(cell, grid.shape[1]) for cell, _ in cells]
    return Solution(grid, route, shortest, evolution.progress.generations, evolution.progress.seconds)
