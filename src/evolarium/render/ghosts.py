"""Several genomes in one picture. What a genome's scene has, and the leading scene lacks, is its ghost."""

import functools
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from evolarium.core.colours import YELLOW, blend
from evolarium.core.pictures import Picture
from evolarium.core.scene import SHAPE, Look, Scene, Text
from evolarium.core.types import Array
from evolarium.render.geometry import BACKGROUND
from evolarium.render.layout import joined

Parts: TypeAlias = list[tuple[Look, Array]]
_ALIVE = 0.55  # how much of its own colour a ghost keeps
_ENDED = 0.25
_COMING_AND_GOING = 4  # how much the number of shapes may vary, as when obstacles scroll into view
_RING = np.exp(2j * np.pi * np.arange(25) / 24)
_ROW = np.dtype((np.void, SHAPE.itemsize))  # a shape as bytes, which a set can hold


class Reference:
    """A scene, made ready to be compared with many others."""

    def __init__(self, scene: Scene) -> None:
        self._wholes = {shapes.tobytes() for _, shapes in scene.parts}
        self._rows = {row for _, shapes in scene.parts for row in shapes.view(_ROW).tolist()}

    def lacks(self, other: Scene) -> Parts:
        """The shapes that only `other` has. Text would only be a blur."""
        parts: Parts = []
        for look, shapes in other.parts:
            if not isinstance(look, Text) and shapes.tobytes() not in self._wholes:
                own = [row not in self._rows for row in shapes.view(_ROW).tolist()]
                if any(own):
                    parts.append((look, shapes[own]))
        return parts


def faded(parts: Parts, behind: Any, *, ended: bool) -> Parts:
    """Copies of the parts, faded towards the colour that is `behind` them."""
    share = _ENDED if ended else _ALIVE
    ghosts: Parts = []
    for look, shapes in parts:
        shapes = joined([shapes])
        shapes["colour"] = blend(behind, shapes["colour"], share)
        ghosts.append((_translucent(look, share) if isinstance(look, Picture) else look, shapes))
    return ghosts


def overlaid(scene: Scene, ghosts: Parts, own: Parts) -> Scene:
    """The scene, the ghosts over it, and over them `own`: the fittest genome's shapes, which get a ring."""
    whole = Scene(scene.width, scene.height, scene.centre, scene.flat, scene.ground, dict(scene.notes))
    words = [part for part in scene.parts if isinstance(part[0], Text)]
    whole.parts = [*(part for part in scene.parts if not isinstance(part[0], Text)), *_by_look(ghosts), *own, *words]
    if own:
        shapes = joined(shapes for _, shapes in own)[::-1]
        heights = np.where(shapes["size"].any(axis=1), shapes["centre"][:, 2], -np.inf)
        x, y, z = shapes["centre"][heights.argmax()]  # of the top one that can be seen
        span = max(scene.width, scene.height)
        ring = complex(x, -y) + span / 28 * _RING
        whole.lines(ring[:-1], ring[1:], width=span / 250, colour=YELLOW, z=z)
    return whole


def belong_together(scenes: Sequence[Scene]) -> bool:
    """Whether these moments of a world differ only in where things are. If things pile up, ghosts would be a muddle."""
    counts = [sum(len(shapes) for look, shapes in scene.parts if not isinstance(look, Text)) for scene in scenes]
    grounds = {None if scene.ground is None else Picture.of(scene.ground) for scene in scenes}
    return len(grounds) == 1 and 0 < max(counts) <= min(counts) + _COMING_AND_GOING


def background(scene: Scene) -> Any:
    """The colour of an early box that covers most of the scene, or else the median colour of the ground."""
    for look, shapes in scene.parts[:3]:
        if look == "box" and len(shapes) == 1 and shapes["size"][0, :2].prod() > scene.width * scene.height / 2:
            return shapes["colour"][0]
    if (ground := scene.ground) is None:
        return BACKGROUND
    return np.median(ground[:: 1 + len(ground) // 16, :: 1 + ground.shape[1] // 16, :3], axis=(0, 1))


def _by_look(parts: Parts) -> Parts:
    by_look: dict[Look, list[Array]] = {}
    for look, shapes in parts:
        by_look.setdefault(look, []).append(shapes)
    return [(look, joined(each)) for look, each in by_look.items()]


@functools.lru_cache(64)
def _translucent(picture: Picture, share: float) -> Picture:
    pixels = picture.pixels
    opacity = pixels[..., 3] if pixels.shape[2] == 4 else np.full(pixels.shape[:2], 255)
    return Picture.of(np.dstack([pixels[..., :3], (share * opacity).astype(np.uint8)]))
