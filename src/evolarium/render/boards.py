"""Scenes made of scenes: a grid of boards, or two side by side."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image

from evolarium.core.colours import YELLOW
from evolarium.core.pictures import Picture
from evolarium.core.scene import Scene, Text
from evolarium.core.types import Array
from evolarium.render.geometry import BACKGROUND
from evolarium.render.layout import joined

_GAP, _DIMMED, _CAPTION = 0.06, 0.4, (200, 205, 220)
_LEAST_PIXELS, _MOST_PIXELS = 600, 2048  # along the whole ground
_MOST_WITH_TEXT = 9  # boards
_BLANK = (28, 32, 45)


class Board(NamedTuple):
    scene: Scene
    caption: str = ""
    marked: bool = False
    dimmed: bool = False


def fitted(scene: Scene, side: float, centre: complex = 0) -> Scene:
    """The same picture, around `centre` and with this longer side."""
    return _fitted(scene, side, centre)[0]


def _fitted(scene: Scene, side: float, centre: complex) -> tuple[Scene, Array]:
    """Also gives all of its shapes as one array, of which its parts are views."""
    scale = side / max(scene.width, scene.height)
    moved = Scene(scale * scene.width, scale * scene.height, centre, scene.flat, scene.ground, scene.notes)
    shapes, shift, first = joined(part for _, part in scene.parts), centre - scale * scene.centre, 0
    shapes["centre"] = scale * shapes["centre"] + (shift.real, -shift.imag, 0)
    shapes["size"] *= scale
    for look, part in scene.parts:
        moved.parts.append((look, shapes[first : (first := first + len(part))]))
    return moved, shapes


def tiled(boards: Sequence[Board], aspect: float = 1.0) -> Scene:
    """In as many columns as suit a window of this `aspect`. Each board is one unit along its longer side."""
    first = boards[0].scene
    width, height = np.max([_proportions(board.scene) for board in boards], axis=0).tolist()
    letters = (0.055 if len(boards) <= 2 else 0.14) * any(board.caption for board in boards)
    cell = complex(width + _GAP, height + _GAP + 1.3 * letters)
    columns = min(
        range(1, len(boards) + 1),
        key=lambda count: max(count * cell.real / aspect, -(-len(boards) // count) * cell.imag),
    )
    rows = math.ceil(len(boards) / columns)
    whole = Scene(columns * cell.real, rows * cell.imag, complex(columns * cell.real, rows * cell.imag) / 2, first.flat)
    centres = [
        complex((index % columns + 0.5) * cell.real, index // columns * cell.imag + (height + _GAP) / 2)
        for index in range(len(boards))
    ]
    grounds = tuple(_Ground.of(board, centre) for board, centre in zip(boards, centres, strict=True))
    whole.ground = _mosaic(grounds, whole.width, whole.height)
    for board, centre in zip(boards, centres, strict=True):
        placed, shapes = _fitted(board.scene, 1, centre)
        if board.dimmed:
            shapes["colour"] = _dim(shapes["colour"])
        parts = [part for part in placed.parts if len(boards) <= _MOST_WITH_TEXT or not isinstance(part[0], Text)]
        if not _lie_within(shapes, placed):
            parts = [(look, _cropped(look == "box", part, placed)) for look, part in parts]
        whole.parts += [(look, part) for look, part in parts if len(part)]
        if board.marked:
            corners = (
                centre + (np.array([-1, 1, 1, -1]) * placed.width + np.array([-1j, -1j, 1j, 1j]) * placed.height) * 0.52
            )
            whole.lines(corners, np.roll(corners, 1), _GAP / 2, YELLOW, z=0.001)
    if letters:
        captions, under = [board.caption for board in boards], np.array(centres) + 1j * (height / 2 + 0.85 * letters)
        longest = max(len(line) for caption in captions for line in caption.split("\n"))
        whole.text(captions, under, min(letters, 1.7 * width / longest), _CAPTION, z=0.001)
    return whole


def _proportions(scene: Scene) -> tuple[float, float]:
    longer = max(scene.width, scene.height)
    return scene.width / longer, scene.height / longer


def _dim(colours: Array) -> Array:
    return (_DIMMED * colours[..., :3] + (1 - _DIMMED) * np.array(BACKGROUND)).astype(np.uint8)


def _lie_within(shapes: Array, scene: Scene) -> bool:
    offsets = shapes["centre"][:, :2] - (scene.centre.real, -scene.centre.imag)
    return bool((2 * abs(offsets) + shapes["size"][:, :2] <= (scene.width, scene.height)).all())


def _cropped(are_boxes: bool, shapes: Array, scene: Scene) -> Array:
    """So that nothing reaches a neighbour. A level box is cut at the edge, and any other shape goes by its centre."""
    half, middle = np.array([scene.width / 2, scene.height / 2]), (scene.centre.real, -scene.centre.imag)
    offsets, reach = shapes["centre"][:, :2] - middle, shapes["size"][:, :2] / 2
    level = are_boxes & (abs(np.sin(shapes["turn"])) < 1e-6).all(axis=1)
    low, high = ((offsets + way * reach).clip(-half, half) for way in (-1, 1))
    shapes["centre"][level, :2], shapes["size"][level, :2] = (middle + (low + high) / 2)[level], (high - low)[level]
    return shapes[np.where(level, (high > low).all(axis=1), (abs(offsets) <= half).all(axis=1))]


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
    """All grounds as one picture, since a page is slow to take in many."""
    finest = max((max(ground.picture.shape) for ground in grounds if ground.picture), default=1)
    scale = np.clip(4 * finest * max(width, height), _LEAST_PIXELS, _MOST_PIXELS) / max(width, height)
    sheet = Image.new("RGB", (round(width * scale), round(height * scale)), BACKGROUND)
    for picture, centre, (across, down) in grounds:
        size, corner = (
            (max(1, round(across * scale)), max(1, round(down * scale))),
            (centre - complex(across, down) / 2) * scale,
        )
        source = Image.fromarray(picture.pixels).convert("RGBA") if picture else Image.new("RGBA", (1, 1), _BLANK)
        source = source.resize(size, Image.Resampling.BOX)
        sheet.paste(source, (round(corner.real), round(corner.imag)), source)
    return np.asarray(sheet)
