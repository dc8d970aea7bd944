"""How a world looks at one moment, as plain shapes. The live page and the GIF writer both draw from this.

A place on the ground is a complex number: east is 1 and south is 1j. Heights are above the ground. A heading is any
complex number that points that way. Every argument is one value, or an array with one for each shape.
"""

from dataclasses import dataclass, field
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from evolarium.core.types import Array, Record

Kind: TypeAlias = Literal["box", "ball", "cone"]
MAGENTA, YELLOW = (235, 40, 215), (255, 205, 0)


class Moment(NamedTuple):
    """What a world is given to draw."""

    state: Record
    senses: Array
    """By agent."""
    in_teams: bool = False
    steered: bool = False
    """A person controls agent 0."""
    trail: Array = np.zeros(0, int)
    """In a world with niches, those that this episode has passed through; `best_trail` is the all-time best's."""
    best_trail: Array = np.zeros(0, int)
    explored: Array | None = None
    """For each niche, whether the search has reached it."""


class Shapes(NamedTuple):
    """Shapes of one kind, in the renderers' axes: x east, y north, z up."""

    centres: Array
    sizes: Array
    turns: Array
    """(shapes, 2): the angle about z, and before that the tilt from upright towards the heading."""
    colours: Array


@dataclass
class Scene:
    """`width` by `height` around `centre` is what a camera should show: from straight above, if the scene is `flat`."""

    width: float
    height: float
    centre: complex = 0
    flat: bool = True
    ground: Array | None = None
    """RGB pixels that cover the whole width and height."""
    notes: dict[str, str] = field(default_factory=dict)
    """The scoreboard."""
    _parts: dict[Kind, list[Array]] = field(default_factory=dict)

    def add(
        self,
        kind: Kind,
        at: ArrayLike,
        size: ArrayLike,
        colour: ArrayLike,
        *,
        z: ArrayLike = 0,
        heading: ArrayLike = 1,
        tilt: ArrayLike = 0,
    ) -> None:
        """Shapes centred at `at` and `z`. `size` is (along the heading, across it, up); a cone points up."""
        places = np.atleast_1d(np.asarray(at, complex))
        rows = np.empty((len(places), 11))
        rows[:, 0], rows[:, 1], rows[:, 2], rows[:, 3:6] = places.real, -places.imag, z, size
        rows[:, 6], rows[:, 7], rows[:, 8:] = -np.angle(np.asarray(heading, complex)), tilt, colour
        self._parts.setdefault(kind, []).append(rows)

    def lines(self, start: ArrayLike, end: ArrayLike, width: ArrayLike, colour: ArrayLike, *, z: ArrayLike = 0) -> None:
        """Flat bars with square ends."""
        first, last = np.broadcast_arrays(np.atleast_1d(np.asarray(start, complex)), np.asarray(end, complex))
        thickness = np.broadcast_to(np.asarray(width, float), first.shape)
        size = np.column_stack([abs(last - first) + thickness, thickness, thickness / 20])
        self.add("box", (first + last) / 2, size, colour, z=z, heading=last - first)

    def shapes(self, kind: Kind) -> Shapes:
        rows = np.concatenate(self._parts.get(kind) or [np.zeros((0, 11))])
        return Shapes(rows[:, :3], rows[:, 3:6], rows[:, 6:8], rows[:, 8:].clip(0, 255).astype(np.uint8))


def blend(first: ArrayLike, second: ArrayLike, share: ArrayLike) -> Array:
    """Colours from `first` at a share of 0 to `second` at 1."""
    return np.add(first, np.subtract(second, first) * np.asarray(share, float)[..., None])
