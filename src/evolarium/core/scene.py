"""How a world looks at one moment: shapes, sprites and text. The live page and the GIF writer both draw from this."""

import reprlib
from collections.abc import Mapping
from typing import Any, Literal, NamedTuple, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike

from evolarium.core.colours import rgba
from evolarium.core.errors import InputError, suggest
from evolarium.core.pictures import Picture, as_pixels
from evolarium.core.types import Array, Record

Kind: TypeAlias = Literal["box", "ball", "cone"]
Align: TypeAlias = Literal["left", "centre", "right"]
KINDS: tuple[Kind, ...] = get_args(Kind)
MOST_LETTERS = 2000
LARGEST = 1e24
_MEANT = {  # what to suggest for a kind of shape that we do not have
    **dict.fromkeys(("sphere", "circle", "disc", "disk", "dot", "ellipse", "oval", "point", "cylinder"), "ball"),
    **dict.fromkeys(("cube", "square", "rect", "rectangle", "block", "tile"), "box"),
    **dict.fromkeys(("triangle", "pyramid", "arrow"), "cone"),
    **dict.fromkeys(("line", "lines"), "the method lines"),
    **dict.fromkeys(("text", "label"), "the method text"),
    **dict.fromkeys(("sprite", "image", "picture"), "the method sprite"),
}


class Moment(NamedTuple):
    """What a world is given to draw."""

    state: Record
    senses: Array
    """A row for each agent."""
    in_teams: bool = False
    steered: bool = False
    """A person controls agent 0."""
    trail: Array = np.zeros(0, int)
    """In a world with niches, those that this episode has passed through; `best_trail` is the all-time best's."""
    best_trail: Array = np.zeros(0, int)
    explored: Array | None = None
    """For each niche, whether the search has reached it."""
    watched: int | None = None
    """The agent whose brain is shown, which a world with several should mark."""
    ghost: bool = False
    """It will be drawn faintly into another genome's scene, so only its agent matters."""
    over: bool = False
    """The episode has ended, so the senses are those from before its last step."""
    tiny: bool = False
    """It is one of very many boards, on which no detail can be seen."""


class Text(NamedTuple):
    words: str
    align: Align


Look: TypeAlias = Kind | Picture | Text
SHAPE = np.dtype([("centre", float, 3), ("size", float, 3), ("turn", float, 2), ("colour", np.uint8, 3)])
"""In the renderers' axes: x east, y north, z up. `turn` is the angle about z, and before that the tilt from upright."""


class Scene:
    """A picture of a world, `width` by `height` around `centre`: seen from straight above, if it is `flat`.

    A place is a complex number, in which 1 is east and 1j is south, or a tuple (x, y). A heading is an angle in radians
    from east towards south, or a complex number that points that way. A colour is a name, a hex string, or red, green
    and blue. Each argument is one value, or has one for each place. What has a greater `z`, or else comes later, is
    on top. `ground` is a picture or a colour beneath it all, and `notes` is the scoreboard.
    """

    def __init__(
        self,
        width: float,
        height: float,
        centre: Any = 0,
        flat: bool = True,
        ground: Any = None,
        notes: Mapping[str, Any] | None = None,
    ) -> None:
        self.width = width
        self.height = height
        self.centre = centre
        self.flat = flat
        self.ground = ground
        self.notes: Any = {} if notes is None else notes
        self.parts: list[tuple[Look, Array]] = []
        """The shapes of each look, in the order in which they were drawn."""
        self._top = 0.0  # the greatest height so far
        self._check()

    @property
    def ground(self) -> Any:
        return self._ground

    @ground.setter
    def ground(self, picture: Any) -> None:
        self._ground = None if picture is None else as_pixels(picture)

    @property
    def caption(self) -> str:
        """As much of the scoreboard as fits on one line."""
        return "    ".join(f"{name} {note}" for name, note in self.notes.items())[:200].replace("\n", " ")

    def add(
        self,
        kind: Kind,
        at: ArrayLike,
        size: ArrayLike,
        colour: ArrayLike = "white",
        *,
        z: ArrayLike = 0,
        heading: ArrayLike = 0,
        tilt: ArrayLike = 0,
    ) -> None:
        """Shapes centred at `at` and `z`. `size` is a number, or (along the heading, across it, up). Cones point up."""
        if not isinstance(kind, str) or kind not in KINDS:
            hint = f"Did you mean {meant}?" if (meant := _MEANT.get(str(kind).lower())) else suggest(str(kind), KINDS)
            raise InputError(f"There is no kind of shape {reprlib.repr(kind)}. {hint}")
        places = _places(at, "at")
        self._keep(kind, self._shapes(places, _sides(size, places, (1, 1, 1)), colour, z, heading, tilt))

    def lines(
        self, start: ArrayLike, end: ArrayLike, width: ArrayLike, colour: ArrayLike = "white", *, z: ArrayLike = 0
    ) -> None:
        """Flat bars with square ends."""
        first = _places(start, "start")
        last = _places(end, "end")
        if first.size == 1:
            first = np.broadcast_to(first.ravel()[0], last.shape)
        way = _each(last, first, "end") - first
        thickness = abs(_each(_numbers(width, "width"), first, "width"))
        sides = np.stack([abs(way) + thickness, thickness, thickness / 20], axis=-1)
        self._keep("box", self._shapes(first + way / 2, sides, colour, z, way))

    def sprite(
        self, picture: Any, at: ArrayLike, size: ArrayLike, *, z: ArrayLike | None = None, heading: ArrayLike = 0
    ) -> None:
        """A picture, from a file's path or an array, whose right edge leads along the heading.

        `size` is its width, or (width, height). With no `z`, it lies on top of all that has been drawn so far.
        """
        pixels = as_pixels(picture)
        places = _places(at, "at")
        sides = _sides(size, places, (1, pixels.shape[0] / pixels.shape[1], 0)) * (1, 1, 0)
        self._keep(Picture.of(pixels), self._shapes(places, sides, colour=255, z=z, heading=heading))

    def text(
        self,
        text: Any,
        at: ArrayLike,
        size: ArrayLike,
        colour: ArrayLike = "white",
        *,
        align: Align = "centre",
        z: ArrayLike | None = None,
        heading: ArrayLike = 0,
    ) -> None:
        """Words or numbers, in lines that are `size` high. With no `z`, they lie on top of all that is drawn so far."""
        if str(align) not in get_args(Align):
            raise InputError(f"align cannot be {reprlib.repr(align)}. {suggest(str(align), get_args(Align))}")
        places = _places(at, "at")
        sides = abs(_each(_numbers(size, "size"), places, "size"))[..., None] * (1, 1, 0)
        shapes = self._shapes(places, sides, colour, z, heading)
        for index, words in enumerate(map(_printed, _each(np.asarray(text, object), places, "text").flat)):
            if len(words) > MOST_LETTERS:
                raise InputError(f"The text has {len(words):,} letters, past the limit of {MOST_LETTERS:,}.")
            self._keep(Text(words, align), shapes[index : index + 1])

    def finish(self) -> Self:
        """Check what may have been assigned since the scene was made, and turn the notes into text."""
        self._check()
        self.notes = {_printed(name): _printed(note) for name, note in self.notes.items()}
        return self

    def _check(self) -> None:
        for name in ("width", "height"):
            side = _numbers(getattr(self, name), f"A scene's {name}")
            if side.ndim or side <= 0:
                raise InputError(f"A scene's {name} should be a number above 0, but is {side}.")
            setattr(self, name, float(side))
        if (centre := _places(self.centre, "centre")).size != 1:
            raise InputError(f"A scene's centre should be one place, but is {reprlib.repr(self.centre)}.")
        if not isinstance(self.notes, Mapping):
            raise InputError(f'notes should be a dict such as {{"score": 3}}, but is {reprlib.repr(self.notes)}.')
        self.centre = complex(centre.item())

    def _shapes(self, places: Array, sides: Array, colour: Any, z: Any, heading: Any, tilt: Any = 0) -> Array:
        shapes = np.empty(places.shape, SHAPE)
        if places.size:
            colours = rgba(colour)
            turns = _numbers(heading, "heading", or_complex=True)
            if (colours[..., 3] < 255).any():
                raise InputError("Only a sprite can be transparent. Give a colour with no alpha.")
            centres = shapes["centre"]
            centres[..., 0] = places.real
            centres[..., 1] = -places.imag
            centres[..., 2] = self._top if z is None else _each(_numbers(z, "z"), places, "z")
            shapes["size"] = sides
            shapes["colour"] = _each(colours[..., :3], places, "colour", 3)
            shapes["turn"][..., 0] = -_each(np.angle(turns) if turns.dtype.kind == "c" else turns, places, "heading")
            shapes["turn"][..., 1] = _each(_numbers(tilt, "tilt"), places, "tilt")
        return shapes.ravel()

    def _keep(self, look: Look, shapes: Array) -> None:
        if len(shapes):
            tops = shapes["centre"][:, 2] + (0 if self.flat else shapes["size"][:, 2] / 2)
            self._top = max(self._top, tops.max())
            self.parts.append((look, shapes))


def _numbers(given: Any, name: str, *, or_complex: bool = False) -> Array:
    """The argument of this `name`, as an array of finite numbers."""
    if type(given) in (int, float) and abs(given) < LARGEST:  # the usual case, and a generation has thousands
        return np.array(given, float)
    try:
        values = np.asarray(given)
    except ValueError:
        raise InputError(f"{name} mixes single numbers and rows, or rows of different lengths.") from None
    if values.dtype.kind not in ("biufc" if or_complex else "biuf"):
        wanted = "numbers" if or_complex else "real numbers"
        raise InputError(f"{name} should be {wanted}, but is {reprlib.repr(given)}.")
    values = values if values.dtype.kind == "c" else values.astype(float)
    if not (fine := abs(values) < LARGEST).all():
        raise InputError(f"{name} should be finite and below {LARGEST:g}, but has {values[~fine][0]}.")
    return values


def _each(values: Array, places: Array, name: str, *width: int) -> Array:
    """A value, or a row of `width` values, for each place. For a grid of places, they may be a grid or one list."""
    shape = (*places.shape, *width)
    if values.shape == shape:
        return values
    if values.ndim == len(width):
        return np.full(shape, values)
    try:
        return values.reshape(shape) if values.size == np.prod(shape) else np.broadcast_to(values, shape)
    except ValueError:
        given, wanted = (
            " x ".join(map(str, dims)) for dims in (values.shape[: values.ndim - len(width)], places.shape)
        )
        raise InputError(
            f"{name} has {given} values, but there are {wanted} places. Give one, or one for each."
        ) from None


def _places(given: Any, name: str) -> Array:
    """Complex numbers, from those or from (x, y) pairs."""
    values = np.atleast_1d(_numbers(given, name, or_complex=True))
    if values.dtype.kind == "c":
        return values
    if values.shape[-1] == 2:
        return np.atleast_1d(values @ [1, 1j])
    if values.ndim > 1 or (isinstance(given, tuple) and len(given) == 3):
        raise InputError(f"{name} should be places such as x + 1j * y or (x, y), with any height given as z.")
    return values + 0j


def _sides(size: Any, places: Array, proportions: tuple[float, float, float]) -> Array:
    """Three sides for each place. A tuple is the sides of all, and a list as long as the places is a size for each."""
    sides = abs(_numbers(size, "size"))
    shared = isinstance(size, tuple) and sides.shape in ((2,), (3,))
    if not shared and (sides.shape == places.shape or not sides.ndim or sides.shape[-1] not in (1, 2, 3)):
        sides = _each(sides, places, "size")[..., None]
    if sides.shape[-1] == 2:
        sides = np.concatenate([sides, sides.min(axis=-1, keepdims=True)], axis=-1)
    return _each(sides * proportions if sides.shape[-1] == 1 else sides, places, "size", 3)


def _printed(value: Any) -> str:
    """Floats get four digits, or all that are before the point."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, list | tuple):
        return ", ".join(map(_printed, value))
    if isinstance(value, float | complex):
        return f"{value:z.0f}" if 1000 <= abs(value) < 1e15 else f"{value:z.4g}"
    return str(value).encode(errors="replace").decode()
