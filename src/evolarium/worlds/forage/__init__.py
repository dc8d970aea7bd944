"""Forage."""

import math
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from evolarium.core.body import Body
from evolarium.core.scores import Metric, Trait
from evolarium.core.settings import SettingError
from evolarium.core.types import Array
from evolarium.worlds.base import Amount, Length, Rules, World
from evolarium.worlds.forage import rules, senses
from evolarium.worlds.forage.scene import draw, places
from evolarium.worlds.nearby import Mesh
from evolarium.worlds.view import View

_MOST_THINGS = 100_000
_MOST_COVERAGE = 1.5  # of the ground by clearances; discs dropped at random jam at 2.2


class Forage(World):
    """Pandas eat carrots to stay alive, on a field with spikes.

    Each frame a panda turns, moves and grows hungrier. A carrot within reach restores life and reappears elsewhere;
    a spike within reach, or no life left, kills. It sees the nearest thing in each sector ahead. Pandas share the
    carrots, but neither see nor block each other.
    """

    presets: ClassVar = Path(__file__).with_name("presets")
    metrics: ClassVar = {"carrots": Metric(), "survived": Metric(share=True), "steps": Metric()}
    agents_compete: ClassVar = False  # a carrot that one panda eats reappears at once

    pandas: int = Field(1, ge=1, le=2000, description="Pandas on the field.")
    carrots: int = Field(16, ge=0, le=_MOST_THINGS, description="Carrots on the field.")
    spikes: int = Field(8, ge=0, le=_MOST_THINGS, description="Spikes inside the ring.")
    size: Length = Field(164.0, description="The side of the field, which a ring of spikes borders.")
    ring_spacing: Length = Field(8.0, description="The distance between the ring's spikes.")
    spread: Length = Field(32.0, description="Pandas and carrots are placed within plus or minus this.")
    spike_spread: Length = Field(72.0, description="The inner spikes are placed within plus or minus this.")
    clearance: Amount = Field(10.0, description="Nothing is placed this near a panda, nor a carrot this near a spike.")
    frames: int = Field(1024, ge=1, le=10**9, description="The length of an episode.")
    life: Length = Field(100.0, description="Life at the start, and its cap.")
    hunger: Amount = Field(0.2, description="Life lost in each frame.")
    carrot_life: Amount = Field(30.0, description="Life that a carrot gives.")
    carrot_reach: Length = Field(math.sqrt(10), description="A carrot is eaten within this.")
    spike_reach: Length = Field(math.sqrt(20), description="A spike kills within this.")
    sight: Length = Field(50.0, description="How far a panda sees.")
    view: float = Field(180.0, gt=0, le=180, description="How wide it sees, in degrees.")
    sectors: int = Field(7, ge=1, le=64, description="Equal parts of the view, each with two senses.")
    senses: Literal["distance", "nearness"] = Field(
        "distance",
        description="A sector's nearest thing, as its distance and kind; "
        "or as 1 - distance if it is a carrot, and (1 - distance)^4 if a spike.",
    )
    turn: float = Field(10.0, ge=0, le=180, description="The most degrees turned in a frame; positive is to the right.")
    top_speed: Amount = Field(2.0, description="The distance moved in a frame when the second action is 1; -1 stands.")
    survival_bonus: Amount = Field(3.0, description="Fitness is the carrots eaten, plus this if alive at the end.")
    margin: Amount = Field(
        0.0, description="The carrots count for less in fitness if the panda came within this of a spike's reach."
    )

    @model_validator(mode="after")
    def _leave_room(self) -> Self:
        if 4 * self.size / self.ring_spacing > _MOST_THINGS:
            raise SettingError("ring_spacing", f"makes a ring of more than the limit of {_MOST_THINGS:,} spikes.")
        if not self.clearance <= self.spread <= self.size / 2 - self.clearance:
            bounds = f"{self.clearance:g} (the clearance) to {self.size / 2 - self.clearance:g} (clear of the ring)"
            raise SettingError("spread", f"should be from {bounds}, but got {self.spread:g}.")
        if not self.clearance <= self.spike_spread <= self.size / 2:
            bounds = f"{self.clearance:g} (the clearance) to {self.size / 2:g} (the ring)"
            raise SettingError("spike_spread", f"should be from {bounds}, but got {self.spike_spread:g}.")
        coverage = {
            name: count * math.pi * self.clearance**2 / (2 * spread + self.clearance) ** 2
            for name, count, spread in (
                ("pandas", self.pandas, self.spread),
                ("spikes", self.spikes, self.spike_spread),
            )
        }
        if sum(coverage.values()) > _MOST_COVERAGE:
            worst = max(coverage, key=coverage.__getitem__)
            raise SettingError(worst, "are more than fit. Use fewer, a wider spread or a smaller clearance.")
        return self

    @property
    def agents(self) -> int:
        return self.pandas

    def body(self) -> Body:
        pair = ("distance", "kind") if self.senses == "distance" else ("carrot", "spike")
        names = tuple(f"{what}_{sector + 1}" for sector in range(self.sectors) for what in pair)
        return Body(names, ("turn", "speed"), continuous=True)

    def traits(self) -> dict[str, Trait]:
        """The distance moved, and the degrees turned to the right, in the mean frame."""
        return {"speed": Trait(0, self.top_speed), "turning": Trait(-self.turn, self.turn)}

    def rules(self) -> Rules:
        return Rules(rules.reset, senses.sense, rules.step, rules.score, rules.alive)

    def make_view(self) -> View:
        featured = "pandas", "carrots", "spikes"
        return View(partial(draw, level=self.level()), featured=featured, places=places, together=self.pandas == 1)

    def state_type(self) -> np.dtype:
        return rules.state_type(self.pandas, len(self._ring()) + self.spikes + self.carrots)

    def level(self) -> Any:
        ring = self._ring()
        half_view = math.radians(self.view / 2)
        return self.numbers(
            scoring=("survival_bonus", "margin"),
            senses_nearness=self.senses == "nearness",
            safe_distance=self.spike_reach + self.margin,
            life_units=round(self.life * rules.UNITS_OF_LIFE),
            hunger_units=round(self.hunger * rules.UNITS_OF_LIFE),
            carrot_units=round(self.carrot_life * rules.UNITS_OF_LIFE),
            ring=ring,
            first_carrot=len(ring) + self.spikes,
            mesh=Mesh.over(self.size, self.sight / 3, len(ring) + self.spikes + self.carrots),
            turn_radians=math.radians(self.turn),
            view_sine=math.sin(half_view),
            view_cosine=math.sin(math.pi / 2 - half_view),  # exactly 0 for half a circle
            edge_slopes=np.tan(np.linspace(-half_view, half_view, self.sectors + 1)[1:-1]),
        )

    def _ring(self) -> Array:
        """The (x, y) of each spike, clockwise from the north-west corner."""
        sides, along = np.divmod(np.arange(0, 4 * self.size, self.ring_spacing), self.size)
        places = (along - self.size / 2 - 1j * self.size / 2) * np.array([1, 1j, -1, -1j])[sides.astype(int) % 4]
        return np.stack([places.real, places.imag], axis=1)
