"""Scenes made of scenes: a grid of boards, or two side by side."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from evolarium.core.colours import BACKGROUND, PALE_GREY, YELLOW, blend
from evolarium.core.pictures import Picture
from evolarium.core.scene import Scene, Text
from evolarium.core.types import Array
from evolarium.render.layout import joined, reach_from_centre

_GAP = 0.06  # between boards, whose longer side is 1
_OVERHANG = 0.15  # how far a shape may stick out of a board
_DIMMED = 0.4  # how much of its own colour a dimmed board keeps
_LEAST_PIXELS = 600  # along the longer side of all the grounds together
_MOST_PIXELS = 1440
_MOST_WITH_TEXT = 9  # on more boards than this, their own text is too small to read
_BLANK = 28, 32, 45  # the colour of a board that has no ground
_CORNERS = np.array([-1 - 1j, 1 - 1j, 1 + 1j, -1 + 1j])


class Board(NamedTuple):
    scene: Scene
    caption: str = ""
    marked: bool = False
    dimmed: bool = False


def fitted(scene: Scene, side: float, centre: complex = 0) -> Scene:
    """The same picture, around `centre` and with this longer side."""
    return _fitted(scene, side, centre)[0]


def _fitted(scene: Scene, side: float, centre: complex) -> tuple[Scene, Array]:
    """The fitted scene, and all of its shapes as one array, of which the scene's parts are views."""
    scale = side / max(scene.width, scene.height)
    moved = Scene(scale * scene.width, scale * scene.height, centre, scene.flat, scene.ground, scene.notes)
    shapes = joined(part for _, part in scene.parts)
    shift = centre - scale * scene.centre
    shapes["centre"] = scale * shapes["centre"] + (shift.real, -shift.imag, 0)
    shapes["size"] *= scale
    first = 0
    for look, part in scene.parts:
        moved.parts.append((look, shapes[first : first + len(part)]))
        first += len(part)
    return moved, shapes


def tiled(boards: Sequence[Board], aspect: float = 1.0) -> Scene:
    """In as many columns as suit a window of this `aspect`. Each board is one unit along its longer side."""
    width, height = np.max([_proportions(board.scene) for board in boards], axis=0).tolist()
    captions = [board.caption for board in boards]
    letter_height = _letter_height(captions)
    lines = 1 + max(caption.count("\n") for caption in captions)
    cell = complex(width + _GAP, height + _GAP + (lines + 0.3) * letter_height)
    columns = min(
        range(1, len(boards) + 1),
        key=lambda count: max(count * cell.real / aspect, math.ceil(len(boards) / count) * cell.imag),
    )
    size = complex(columns * cell.real, math.ceil(len(boards) / columns) * cell.imag)
    centres = [
        complex((index % columns + 0.5) * cell.real, index // columns * cell.imag + (height + _GAP) / 2)
        for index in range(len(boards))
    ]
    ground = _mosaic(tuple(map(_Ground.of, boards, centres)), size.real, size.imag)
    whole = Scene(size.real, size.imag, size / 2, boards[0].scene.flat, ground)
    for board, centre in zip(boards, centres, strict=True):
        _place(whole, board, centre, with_text=len(boards) <= _MOST_WITH_TEXT)
    if letter_height:
        under = np.array(centres) + 1j * (height / 2 + (lines / 2 + 0.35) * letter_height)
        longest = max(len(line) for caption in captions for line in caption.split("\n"))
        whole.text(captions, under, size=min(letter_height, 1.7 * width / longest), colour=PALE_GREY, z=0.001)
    return whole


def thumbnail(picture: Array, boards: int) -> Array:
    """The picture with about as many pixels as each of so many boards can show."""
    step = int(max(picture.shape) * math.sqrt(boards) / _MOST_PIXELS)
    return np.array(picture[::step, ::step]) if step > 1 else picture


def _letter_height(captions: Sequence[str]) -> float:
    """One or two boards are large, so their captions take a smaller share."""
    if not any(captions):
        return 0
    return 0.042 if len(captions) <= 2 else 0.14


def _place(whole: Scene, board: Board, centre: complex, *, with_text: bool) -> None:
    placed, shapes = _fitted(board.scene, side=1, centre=centre)
    if board.dimmed:
        shapes["colour"] = blend(BACKGROUND, shapes["colour"], _DIMMED)
    parts = [(look, part) for look, part in placed.parts if with_text or not isinstance(look, Text)]
    if is_cropped := not _lie_within(shapes, placed):
        parts = [(look, _cropped(part, placed, are_boxes=look == "box")) for look, part in parts]
    whole.parts += [(look, part) for look, part in parts if len(part)]
    if is_cropped and placed.flat:  # hide what still sticks out into the gap
        _frame(whole, placed, _GAP, BACKGROUND, z=0)
    if board.marked:
        _frame(whole, placed, _GAP / 2, YELLOW, z=0.001)


def _frame(whole: Scene, board: Scene, width: float, colour: tuple[int, ...], z: float) -> None:
    corners = board.centre + (_CORNERS.real * (board.width + width) + 1j * _CORNERS.imag * (board.height + width)) / 2
    whole.lines(corners, np.roll(corners, 1), width, colour, z=z)


def _proportions(scene: Scene) -> tuple[float, float]:
    longer = max(scene.width, scene.height)
    return scene.width / longer, scene.height / longer


def _lie_within(shapes: Array, scene: Scene) -> bool:
    offsets = shapes["centre"][:, :2] - (scene.centre.real, -scene.centre.imag)
    return bool((2 * abs(offsets) + shapes["size"][:, :2] <= (scene.width, scene.height)).all())


def _cropped(shapes: Array, scene: Scene, *, are_boxes: bool) -> Array:
    """An unturned box is cut at the scene's edge. Any other shape is left out if much of it lies beyond that."""
    half = np.array([scene.width / 2, scene.height / 2])
    middle = (scene.centre.real, -scene.centre.imag)
    offsets = shapes["centre"][:, :2] - middle
    reach = shapes["size"][:, :2] / 2
    cut = are_boxes & (abs(np.sin(shapes["turn"])) < 1e-6).all(axis=1)
    is_mostly_within = ((abs(offsets) <= half) & (reach_from_centre(shapes, scene) <= half + _OVERHANG)).all(axis=1)
    low, high = ((offsets + way * reach).clip(-half, half) for way in (-1, 1))
    shapes["centre"][cut, :2] = (middle + (low + high) / 2)[cut]
    shapes["size"][cut, :2] = (high - low)[cut]
    return shapes[np.where(cut, (high > low).all(axis=1), is_mostly_within)]


class _Ground(NamedTuple):
    picture: Picture | None
    centre: complex
    proportions: tuple[float, float]

    @classmethod
    def of(cls, board: Board, centre: complex) -> "_Ground":
        ground = board.scene.ground
        return cls(None if ground is None else Picture.of(ground), centre, _proportions(board.scene))


@functools.lru_cache(4)
def _mosaic(grounds: tuple[_Ground, ...], width: float, height: float) -> Array:
    """All the boards' grounds as one picture, since the browser is slow to load many."""
    finest = max((max(ground.picture.shape) for ground in grounds if ground.picture), default=1)
    scale = np.clip(4 * finest * max(width, height), _LEAST_PIXELS, _MOST_PIXELS) / max(width, height)
    sheet = Image.new("RGB", (round(width * scale), round(height * scale)), BACKGROUND)
    for picture, centre, (across, down) in grounds:
        size = max(1, round(across * scale)), max(1, round(down * scale))
        corner = (centre - complex(across, down) / 2) * scale
        tile = _resized(picture, size)
        sheet.paste(tile, (round(corner.real), round(corner.imag)), tile if tile.mode == "RGBA" else None)
    return np.asarray(sheet)


@functools.lru_cache(128)
def _resized(picture: Picture | None, size: tuple[int, int]) -> Image.Image:
    source = Image.fromarray(picture.pixels) if picture else Image.new("RGB", (1, 1), _BLANK)
    return source.resize(size, Image.Resampling.BOX)
