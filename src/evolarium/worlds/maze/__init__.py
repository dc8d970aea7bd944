"""Mazes."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import BeforeValidator, Field, model_validator

from evolarium.core.body import Body
from evolarium.core.errors import InputError, NoSolutionError
from evolarium.core.numerals import split_numbers
from evolarium.core.scores import Metric, Trait
from evolarium.worlds.base import Rules, World, capacity
from evolarium.worlds.maze import rules
from evolarium.worlds.maze.grid import Grid, Place
from evolarium.worlds.maze.rules import GOAL, Level
from evolarium.worlds.maze.scene import draw, toggled
from evolarium.worlds.maze.shortest import fewest_moves
from evolarium.worlds.maze.source import Source, parse
from evolarium.worlds.problem import Tables
from evolarium.worlds.view import View

NO_ROUTE = "No route leads from the start to a goal."
_DIRECTIONS = ("north", "east", "south", "west")
_SOURCES = ({"file"}, {"layout"}, {"width", "height"})  # the settings of each way to give a maze


def _row_and_column(value: Any) -> Place:
    try:
        row, column = (int(str(number)) for number in split_numbers(value))
    except (TypeError, ValueError):
        raise ValueError("should be ROW,COL, as in 0,5") from None
    return row, column


_GivenPlace = Annotated[Place, BeforeValidator(_row_and_column)]


class Maze(World, Source):
    """Walk from the start to a goal.

    Each turn the walker tries north, east, south or west, and it senses which of those are open. A wall or the edge
    spends the turn. The walk ends at a goal, or when the brain has no more moves. `moves` counts the cells walked.
    """

    presets: ClassVar = Path(__file__).with_name("presets")
    metrics: ClassVar = {"solved": Metric(share=True), "moves": Metric(lower_is_better=True)}
    deterministic: ClassVar = True

    start: _GivenPlace | None = Field(None, description="ROW,COL from 0 at the top left, in place of the maze's own.")
    goal: _GivenPlace | None = Field(None, description="ROW,COL, in place of the maze's own goals.")
    allow_revisits: bool = Field(True, description="Otherwise a visited cell is like a wall.")
    walls_end: bool = Field(False, description="A wall ends the walk, and does not only spend a turn.")
    fitness: Literal["distance", "chip"] = Field(
        "distance",
        description="1 / (1 + Manhattan distance to a goal), or x*y + x + y from the bottom left, plus 64 at the goal.",
    )

    @classmethod
    def overlay_table(cls, table: Tables, changes: Tables, folder: Path) -> Tables:
        """A maze from one source replaces a maze from another. A file may lie beside the config that names it."""
        if (beside := folder / str(changes.get("file", ""))).is_file():
            changes = changes | {"file": beside}
        unused = [keys for keys in _SOURCES if not keys & changes.keys()]
        replaced = set[str]().union(*unused) if len(unused) < len(_SOURCES) else set()
        return {key: value for key, value in table.items() if key not in replaced} | changes

    @model_validator(mode="before")
    @classmethod
    def _embed_the_maze(cls, values: dict[str, Any]) -> dict[str, Any]:
        source = Source(**{key: value for key, value in values.items() if key in Source.model_fields})
        return {key: value for key, value in values.items() if key not in Source.model_fields} | {
            "layout": source.as_layout()
        }

    @model_validator(mode="after")
    def _check_start_and_goals(self) -> Self:
        grid = self.grid()
        rows, columns = grid.shape
        for name, mark, places in (("start", "S", [grid.start] if grid.start else []), ("goal", "G", grid.goals)):
            fix = f"--{name} ROW,COL (the setting world.{name}), counting from 0 at the top left"
            if not places:
                how = f"{mark} in text, green and red dots in a picture, or just two gaps in the border"
                raise InputError(f"The maze has no {name}. Mark it ({how}), or give {fix}.")
            for row, column in places:
                if not (0 <= row < rows and 0 <= column < columns):
                    raise InputError(
                        f"The {name} {row},{column} is outside the {rows} x {columns} maze. Correct {fix}."
                    )
                if grid.solid[row, column]:
                    raise InputError(
                        f"The {name} {row},{column} is in a wall. Correct {fix}, or name the wall with --wall."
                    )
        if self.fitness == "chip" and (grid.start, grid.goals) != ((rows - 1, 0), ((0, columns - 1),)):
            corners = f"the start at the bottom left ({rows - 1},0) and the goal at the top right (0,{columns - 1})"
            raise InputError(f"The chip's fitness needs {corners}. Move them, or use another preset.")
        return self

    def grid(self) -> Grid:
        grid = parse(str(self.layout))
        return replace(grid, start=self.start or grid.start, goals=(self.goal,) if self.goal else grid.goals)

    def body(self) -> Body:
        return Body(tuple(f"open_{direction}" for direction in _DIRECTIONS), _DIRECTIONS)

    def traits(self) -> dict[str, Trait]:
        """Where the walk ends."""
        rows, columns = self.grid().shape
        return {"column": Trait(-0.5, columns - 0.5, columns), "row": Trait(rows - 0.5, -0.5, rows)}

    def rules(self) -> Rules:
        return Rules(rules.reset, rules.sense, rules.step, rules.score, niche=rules.niche)

    def niches(self) -> int:
        return self.grid().solid.size

    def make_view(self) -> View:
        hint = "Click in the maze to add or remove a wall. It is then solved again, as a new run."
        scene = partial(draw, grid=self.grid())
        return View(scene, pace=12, featured=("width",), click=self._toggle_wall, hint=hint, together=True)

    def _toggle_wall(self, place: complex) -> dict[str, str] | None:
        if (grid := toggled(self.grid(), place)) is None:
            return None
        changes = {"layout": grid.to_text()}
        if fewest_moves(self.model_copy(update=changes).level()) is None:
            raise InputError("That wall would block the only route.")
        return changes

    def state_type(self) -> np.dtype:
        visited_bytes = 4 if self.allow_revisits else capacity(self.niches() // 8 + 1, smallest=256)
        return rules.state_type(visited_bytes)

    def level(self) -> Level:
        grid = self.grid()
        rows, columns = grid.shape
        cells = grid.exits()
        goals = np.array(grid.goals)
        cells[*goals.T] |= GOAL
        return Level(
            rows=rows,
            columns=columns,
            start=int(np.ravel_multi_index(grid.start or (0, 0), grid.shape)),
            cells=cells.ravel(),
            offsets=np.array([-columns, 1, columns, -1]),
            goals=goals,
            most_turns=10_000 + 8 * cells.size,  # only a brain that never runs out of moves meets this
            allow_revisits=self.allow_revisits,
            walls_end=self.walls_end,
            chip_fitness=self.fitness == "chip",
        )

    def check_solvable(self) -> None:
        if fewest_moves(self.level()) is None:
            raise NoSolutionError(NO_ROUTE)
