"""The arena."""

import math
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import Field, model_validator

from evolarium.core.body import Body, Instinct, Whiskers
from evolarium.core.scores import Metric
from evolarium.core.settings import SettingError
from evolarium.core.types import Array
from evolarium.worlds.arena import rules, senses
from evolarium.worlds.arena.chaser import chase
from evolarium.worlds.arena.scene import CONTROLS, PACE, draw, places
from evolarium.worlds.base import Amount, Length, Rules, World
from evolarium.worlds.nearby import Mesh
from evolarium.worlds.problem import Contest
from evolarium.worlds.view import View

_MOST_POINTS = 1000  # along a side of the starting grid
_SLACK = 0.19  # of the whiskers' reach. With more, the lists of neighbours are longer, but are made less often
_INSTINCTS = (
    Instinct("left", 0, -1),
    Instinct("right", 0, 1),
    Instinct("forward", 1, 1),
    Instinct("backward", 1, -1),
    Instinct("swing", 2, 1),
)


class Arena(World):
    """Fighters with swords and whiskers share a walled floor.

    All sense, and then all act: each turns, steps and may start a swing, which sweeps from left to right and then
    needs time to recover. Overlapping fighters are pushed apart. A swinging blade kills any other fighter that it
    touches, so two can kill each other. A turn or move counts past a third, and a swing past 0.
    """

    presets: ClassVar = Path(__file__).with_name("presets")
    metrics: ClassVar = {"kills": Metric(), "survived": Metric(share=True)}
    contest: ClassVar = Contest(
        "kills", symmetric=True, random_brain="reflex", level_for=lambda level: level._replace(teams=True)
    )
    scripts: ClassVar = {"chaser": chase}

    fighters: int = Field(30, ge=2, le=2000, description="Fighters in a round; even, since matches have two teams.")
    size: Length = Field(28.0, description="The side of the floor.")
    spacing: Length = Field(
        4.0, description="Fighters start on a grid of points this far apart, and as far from walls."
    )
    ticks: int = Field(360, ge=1, le=10**9, description="The length of a round, at 60 ticks a second.")
    radius: Length = Field(0.5, description="A fighter's radius.")
    turn: float = Field(4.0, ge=0, le=180, description="Degrees turned in a tick.")
    forward: Amount = Field(0.09, description="The distance of a step forward.")
    backward: Amount = Field(0.06, description="The distance of a step backward.")
    swing_ticks: int = Field(15, ge=1, le=10_000, description="The length of a swing.")
    recovery_ticks: int = Field(60, ge=0, le=10**9, description="The wait after a swing.")
    swing_arc: float = Field(
        60.0, ge=0, le=180, description="A swing goes from this many degrees left to as far right."
    )
    blade_reach: Amount = Field(1.2, description="From a fighter's centre to its blade's.")
    blade_radius: Length = Field(0.5, description="The blade is a disc of this radius.")
    whiskers: int = Field(5, ge=1, le=31, description="Whiskers, spread evenly over the fan.")
    fan: float = Field(45.0, ge=0, le=90, description="The outermost whiskers point this many degrees to each side.")
    reach: Length = Field(6.0, description="The farthest that a whisker can feel.")
    kill_points: Amount = Field(4.0, description="Fitness for a kill.")
    spree_points: Amount = Field(1.0, description="More for each earlier kill in the round.")
    move_points: Amount = Field(1.0, description="Fitness for having moved at all.")
    ticks_a_point: int = Field(120, ge=1, le=10**9, description="Staying alive this long earns 1.")

    @model_validator(mode="after")
    def _leave_room(self) -> Self:
        if self.fighters % 2:
            raise SettingError("fighters", f"should be even, to make two teams, but got {self.fighters}.")
        if self.spacing < 2 * self.radius:
            raise SettingError(
                "spacing", f"should be at least a fighter's width, {2 * self.radius:g}, but got {self.spacing:g}."
            )
        if self._grid > _MOST_POINTS:
            raise SettingError("size", f"should be at most {_MOST_POINTS:,} times the spacing, but got {self.size:g}.")
        if self.fighters > self._grid**2:
            needed = (math.isqrt(self.fighters - 1) + 2) * self.spacing
            raise SettingError(
                "fighters", f"are more than the {self._grid**2} starting points. Set world.size to {needed:g}."
            )
        return self

    @property
    def agents(self) -> int:
        return self.fighters

    @property
    def _grid(self) -> int:
        return max(0, int(self.size / self.spacing + 1e-9) - 1)

    def body(self) -> Body:
        names = tuple(f"{kind}_{whisker + 1}" for whisker in range(self.whiskers) for kind in senses.KINDS)
        whiskers = Whiskers(self.whiskers, senses.KINDS, self.reach, _INSTINCTS)
        return Body(names, ("turn", "move", "swing"), continuous=True, whiskers=whiskers)

    def rules(self) -> Rules:
        return Rules(rules.reset, senses.sensing(self.whiskers), rules.step, rules.score, rules.alive)

    def make_view(self) -> View:
        return View(partial(draw, level=self.level()), PACE, ("fighters", "size"), CONTROLS, places=places)

    def state_type(self) -> np.dtype:
        return rules.state_type(self.fighters)

    def level(self) -> Any:
        slack = _SLACK * self.reach
        blade = self.blade_reach + self.blade_radius
        stride = max(self.forward, self.backward)
        # How far round the whiskers can get before the slack is used, and the neighbours are listed again.
        sweep = math.radians(min(self.fan + self.turn * np.floor(slack / (2 * stride) + 1e-6), 180) if stride else 180)
        return self.numbers(
            scoring=("kill_points", "spree_points", "move_points"),
            slack=slack,
            feeling_range=self.reach + max(self.radius, blade) + slack,
            touching_range=self.radius + max(self.radius, blade) + slack,
            sweep_cosine=math.cos(sweep),
            sweep_sine=math.sin(sweep),
            teams=False,
            grid=self._grid,
            mesh=Mesh.over(self.size, self.reach, self.fighters),
            turns=_fanned(self.turn, 3),
            strides=np.array([-self.backward, 0, self.forward]),
            fan_cosine=math.cos(math.radians(self.fan)),
            fan_sine=math.sin(math.radians(self.fan)),
            whisker_ways=_fanned(self.fan, self.whiskers).T.copy(),
            blade_path=_fanned(self.swing_arc, self.swing_ticks) * self.blade_reach,
        )


def _fanned(degrees: float, count: int) -> Array:
    """(ahead, to the right) of `count` unit vectors, from `degrees` left to as far right. One alone points ahead."""
    angles = np.radians(np.linspace(-degrees, degrees, count) * (count > 1))
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)
