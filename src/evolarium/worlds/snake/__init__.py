"""Snake."""

from functools import partial
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from evolarium.core.body import Body
from evolarium.core.scores import Metric, Trait
from evolarium.core.settings import SettingError
from evolarium.worlds.base import Rules, World, capacity
from evolarium.worlds.snake import rules, senses
from evolarium.worlds.snake.rules import Level
from evolarium.worlds.snake.scene import controls, draw
from evolarium.worlds.view import View


class Snake(World):
    """Eat apples until the snake fills the board.

    The snake starts near the centre with length 3, in a random heading, and turns left, goes straight or turns right.
    An apple lies on a uniformly drawn free cell and adds one segment. Wall and body kill, but the cell that the tail
    is leaving is free. The snake starts with one move for each cell, gains as many with each apple up to a cap, and
    starves at none. A full board wins.
    """

    presets: ClassVar = Path(__file__).with_name("presets")
    metrics: ClassVar = {"apples": Metric(), "won": Metric(share=True), "steps": Metric()}

    width: int = Field(10, ge=4, le=128, description="Playable columns.")
    height: int = Field(10, ge=4, le=128, description="Playable rows.")
    start_length: int = Field(3, ge=1, description="Segments at the start.")
    hunger_cap: Annotated[int, Field(ge=1, le=100_000)] | Literal["cells"] = Field(
        "cells", description="The most moves in hand after an apple."
    )
    senses: Literal["full", "minimal", "window"] = Field(
        "full",
        description="minimal is three blocked cells and the apple's angle; full adds more of what is in sight; "
        "window is the 5x5 cells around the head, the apple, the length, and whether the gaps to two walls are odd.",
    )
    fitness: Literal["apples", "textbook", "quick"] = Field(
        "apples",
        description="textbook is steps^2 * 2^apples below 10 apples, and then steps^2 * 2^10 * (apples - 9). "
        "quick is won + (apples - moves to the last apple / cells) / cells.",
    )

    @model_validator(mode="after")
    def _fit_the_board(self) -> Self:
        if self.start_length >= (side := min(self.width, self.height)):
            raise SettingError(
                "start_length", f"should be less than the shorter side, {side}, but got {self.start_length}."
            )
        return self

    def body(self) -> Body:
        names = {"minimal": senses.MINIMAL, "full": senses.FULL, "window": senses.WINDOW}[self.senses]
        return Body(names, ("left", "straight", "right"))

    def traits(self) -> dict[str, Trait]:
        """The shares of its moves."""
        return {"left_turns": Trait(0, 0.6), "right_turns": Trait(0, 0.6)}

    def rules(self) -> Rules:
        sense = {"minimal": senses.sense_minimal, "full": senses.sense_full, "window": senses.sense_window}[self.senses]
        return Rules(rules.reset, sense, rules.step, rules.score)

    def make_view(self) -> View:
        level = self.level()
        return View(partial(draw, level=level), 20, ("width", "height"), controls(level), together=False)

    def state_type(self) -> np.dtype:
        return rules.state_type(capacity((self.width + 2) * (self.height + 2), smallest=256))

    def level(self) -> Level:
        board = np.pad(np.full((self.height, self.width), rules.NEVER, np.int32), 1, constant_values=rules.WALL)
        rows, columns = np.indices(board.shape).reshape(2, -1) - 1
        offsets = senses.EAST + senses.SOUTH * board.shape[1]
        return Level(
            width=self.width,
            height=self.height,
            start_length=self.start_length,
            hunger_cap=self.width * self.height if self.hunger_cap == "cells" else self.hunger_cap,
            textbook_fitness=self.fitness == "textbook",
            quick_fitness=self.fitness == "quick",
            empty_board=board.ravel(),
            offsets=offsets,
            columns=columns,
            rows=rows,
            bearings=senses.bearings(self.width, self.height),
            windows=senses.windows(offsets),
            scales=senses.scales(self.width, self.height),
        )
