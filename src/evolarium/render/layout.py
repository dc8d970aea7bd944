"""A scene as both renderers take it: its shapes by mesh, with the ground as a sprite and text as letters."""

from collections import defaultdict
from collections.abc import Iterable
from typing import TypeAlias

import numpy as np

from evolarium.core.colours import BACKGROUND
from evolarium.core.pictures import Picture
from evolarium.core.scene import SHAPE, Kind, Look, Scene, Text
from evolarium.core.types import Array
from evolarium.render.font import Glyph, typeset

Model: TypeAlias = Kind | Picture | Glyph
_DEPTH = 0.02  # of the scene's size: too little to show as perspective, and enough for a depth buffer
_OVERHANG = 0.01  # of half the scene's size; an outline on its edge is no reason to hide anything
_FEWEST_LAYERS = 500  # so that a few shapes do not spread over the whole of that depth


def lay_out(scene: Scene) -> dict[Model, Array]:
    """In a flat scene, each height is replaced by a small one that only says what lies on top of what."""
    ground = _ground(scene)
    if not (parts := [*ground, *scene.parts]):
        return {}
    if scene.flat and scene.parts:
        parts += _surround(scene)
    shapes = joined(part for _, part in parts)
    calls = np.repeat(np.arange(len(parts)), [len(part) for _, part in parts])  # the part that each shape is from
    heights = shapes["centre"][:, 2]
    span = max(scene.width, scene.height)
    if scene.flat:
        heights[: len(ground)] = heights.min()
        heights[:] = span * _layers(heights, calls)
    else:
        thin = (shapes["size"][:, 2] == 0) & (calls >= len(ground))
        heights[thin] += span * _layers(heights[thin], calls[thin]) / 10
    return _by_model(parts, shapes)


def _by_model(parts: list[tuple[Look, Array]], shapes: Array) -> dict[Model, Array]:
    """`shapes` are those of all the parts, in order. A text's one shape is repeated for each of its letters."""
    rows: defaultdict[Model, list[int]] = defaultdict(list)
    offsets: defaultdict[Model, list[complex]] = defaultdict(list)
    first = 0
    for look, part in parts:
        if isinstance(look, Text):
            for glyph, offset in typeset(look):
                rows[glyph].append(first)
                offsets[glyph].append(offset)
        else:
            rows[look] += range(first, first + len(part))
        first += len(part)
    models = {model: shapes[indices] for model, indices in rows.items()}
    for model, shifts in offsets.items():
        letters = models[model]
        shift = np.multiply(shifts, letters["size"][:, 0] * np.exp(1j * letters["turn"][:, 0]))
        letters["centre"][:, :2] += np.column_stack([shift.real, shift.imag])
    return models


def joined(parts: Iterable[Array]) -> Array:
    """The shapes of all the parts, as one new array. `np.concatenate` is far slower on records."""
    return np.frombuffer(bytearray().join(part.tobytes() for part in parts), SHAPE)


def reach_from_centre(shapes: Array, scene: Scene) -> Array:
    """How far each shape reaches from the scene's centre, at the most: (shapes, 2), across and down."""
    turns = shapes["turn"][:, :1]
    sides = shapes["size"][:, :2]
    extents = abs(np.cos(turns)) * sides + abs(np.sin(turns)) * sides[:, ::-1]
    return abs(shapes["centre"][:, :2] - (scene.centre.real, -scene.centre.imag)) + extents / 2


def _surround(scene: Scene) -> list[tuple[Look, Array]]:
    """Four boxes that hide what sticks out past the scene's edges, such as the rest of a course that scrolls."""
    shapes = joined(part for _, part in scene.parts)
    half = np.array([scene.width, scene.height]) / 2
    beyond = (reach_from_centre(shapes, scene) - half).max()
    if beyond <= _OVERHANG * half.max():
        return []
    side = 2 * (half.max() + beyond)
    boxes = np.zeros(4, SHAPE)
    boxes["centre"] = scene.centre.real, -scene.centre.imag, shapes["centre"][:, 2].max()
    boxes["centre"][:, :2] += (half + side / 2) * [(1, 0), (-1, 0), (0, 1), (0, -1)]
    boxes["size"][:, :2] = side
    boxes["colour"] = BACKGROUND
    return [("box", boxes)]


def _ground(scene: Scene) -> list[tuple[Look, Array]]:
    if scene.ground is None:
        return []
    shape = (scene.centre.real, -scene.centre.imag, 0), (scene.width, scene.height, 0), 0, 255
    return [(Picture.of(scene.ground), np.array([shape], SHAPE))]


def _layers(heights: Array, calls: Array) -> Array:
    """Small heights in the same order as these, for the depth buffer to tell apart.

    The step between shapes shrinks as there are more of them, so a further step lies between those of different calls.
    """
    order = np.argsort(heights, kind="stable")
    new_call = np.diff(calls[order], prepend=-1) != 0
    steps = 1 / max(len(order), _FEWEST_LAYERS) + new_call / max(new_call.sum(), _FEWEST_LAYERS)
    return (_DEPTH * steps.cumsum())[order.argsort()]
