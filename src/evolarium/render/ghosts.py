"""Several genomes in one picture. What a genome's scene has, and the leading scene lacks, is its ghost."""

import cmath
import functools
from collections import Counter
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from evolarium.core.colours import BACKGROUND, YELLOW, blend
from evolarium.core.pictures import Picture
from evolarium.core.scene import SHAPE, Look, Scene, Text
from evolarium.core.types import Array
from evolarium.render.layout import joined, reach_from_centre

Parts: TypeAlias = list[tuple[Look, Array]]
ALIVE = 0.55  # how much of a ghost shows
ENDED = 0.25
_COMING_AND_GOING = 4  # how much the number of shapes may vary, as when obstacles scroll into view
_MIDDLE = 0.75  # the share of a scrolling scene in which a body lies; what reaches farther out is scenery
_FAR_OUT = 1.5  # the same for a scene that has not scrolled, whose player may be anywhere in it
_THIN = 0.01  # of the scene's longer side; no ray is wider
_FEWEST_RAYS = 3  # one or two thin lines from one place may be a pole or a pair of legs
_LUMA = np.array([0.299, 0.587, 0.114])  # how bright red, green and blue look, by ITU-R BT.601
_RING = np.exp(2j * np.pi * np.arange(25) / 24)
_ARROW = np.array([-1 - 1j, 0, 1 - 1j]) - 1.5j
_ROW = np.dtype((np.void, SHAPE.itemsize))  # a shape as bytes, which a set can hold


class Reference:
    """A scene, made ready to be compared with many others."""

    def __init__(self, scene: Scene) -> None:
        self._scene = scene
        self._wholes = {shapes.tobytes() for _, shapes in scene.parts}
        self._rows = {row for _, shapes in scene.parts for row in shapes.view(_ROW).tolist()}

    def ghost_of(self, other: Scene) -> Parts:
        """The shapes that only `other` has, apart from scenery that scrolls with its centre, such as hills or a sun."""
        shift = other.centre - self._scene.centre
        axis = int(abs(shift.imag) > abs(shift.real))
        limit = (_MIDDLE if shift else _FAR_OUT) * (other.width, other.height)[axis] / 2
        new = (part for part in other.parts if self._is_new(*part))
        return self.lacks([part for part in new if reach_from_centre(part[1], other)[:, axis].max() < limit])

    def body_in(self, other: Scene) -> Parts:
        """Its ghost without any rays."""
        return _without_rays(self.ghost_of(other), max(other.width, other.height))

    def lacks(self, parts: Parts) -> Parts:
        """Those of the shapes that the scene does not have."""
        lacking: Parts = []
        for look, shapes in parts:
            if self._is_new(look, shapes):
                own = [row not in self._rows for row in shapes.view(_ROW).tolist()]
                if any(own):
                    lacking.append((look, shapes[own]))
        return lacking

    def _is_new(self, look: Look, shapes: Array) -> bool:
        """Text does not count, since its ghost would only be a blur."""
        return not isinstance(look, Text) and shapes.tobytes() not in self._wholes


def _without_rays(parts: Parts, span: float) -> Parts:
    """Rays are thin lines that fan out from one place. What lies at their tips goes with them."""

    def key(place: complex) -> tuple[float, float]:
        return round(place.real / span, 5), round(place.imag / span, 5)

    boxes = joined(shapes for look, shapes in parts if look == "box")
    thin = boxes[boxes["size"][:, 1] < _THIN * span]
    if len(thin) < _FEWEST_RAYS:
        return parts
    columns = thin["centre"].tolist(), thin["size"].tolist(), thin["turn"].tolist()
    lines = [
        (complex(x, y), cmath.rect((length - width) / 2, angle))
        for (x, y, _), (length, width, _), (angle, _) in zip(*columns, strict=True)
    ]
    starts = Counter(key(middle - half) for middle, half in lines)
    rays = [(middle, half) for middle, half in lines if starts[key(middle - half)] >= _FEWEST_RAYS]
    hidden = {key(place) for middle, half in rays for place in (middle, middle + half)} - starts.keys()
    bodies: Parts = []
    for look, shapes in parts:
        is_kept = [key(complex(x, y)) not in hidden for x, y, _ in shapes["centre"].tolist()]
        if any(is_kept):
            bodies.append((look, shapes[is_kept]))
    return bodies


def faded(parts: Parts, behind: Any, share: float) -> Parts:
    """Grey copies of the parts, of which this share shows against the colour `behind` them.

    Only the leader then has a colour. The grey is light on a dark ground and dark on a light one, so that it shows.
    """
    contrast = 255 * (np.dot(behind[:3], _LUMA) < 128)
    ghosts: Parts = []
    for look, shapes in parts:
        shapes = joined([shapes])
        shapes["colour"] = blend(behind, _grey(shapes["colour"], contrast), share)
        ghosts.append((_translucent(look, contrast, share) if isinstance(look, Picture) else look, shapes))
    return ghosts


def _grey(colours: Array, contrast: int) -> Array:
    return ((colours[..., :3] @ _LUMA + contrast) / 2)[..., None].repeat(3, axis=-1)


def overlaid(scene: Scene, ghosts: Parts, own: Parts) -> Scene:
    """The scene, the ghosts over it, and over them `own`: the shapes of the genome that stands out."""
    whole = Scene(scene.width, scene.height, scene.centre, scene.flat, scene.ground, dict(scene.notes))
    words = [part for part in scene.parts if isinstance(part[0], Text)]
    others = [part for part in scene.parts if not isinstance(part[0], Text)]
    whole.parts = [*others, *ghosts, *(_raised(own, ghosts) if scene.flat else own), *words]
    return whole


def point_at(scene: Scene, own: Parts) -> None:
    """Draw an arrow above the shapes."""
    shapes = joined(shapes for _, shapes in own)
    x, y, _ = shapes["centre"].T
    radii = shapes["size"][:, :2].min(axis=1) / 2
    span = max(scene.width, scene.height)
    arrow = complex(x.mean(), -(y + radii).max()) + span / 80 * _ARROW
    _mark(scene, arrow, width=span / 150, z=_top(scene.parts))


def ring_the_top(scene: Scene, own: Parts) -> None:
    """Draw a ring around the top one of the shapes that can be seen."""
    shapes = joined(shapes for _, shapes in own)[::-1]
    heights = np.where(shapes["size"].any(axis=1), shapes["centre"][:, 2], -np.inf)
    x, y, z = shapes["centre"][heights.argmax()]
    ring(scene, complex(x, -y), _top(scene.parts) if scene.flat else z)


def ring(scene: Scene, place: complex, z: float = 0) -> None:
    span = max(scene.width, scene.height)
    corners = place + span / 28 * _RING
    _mark(scene, corners, width=span / 250, z=z)


def _mark(scene: Scene, corners: Array, width: float, z: float) -> None:
    """A yellow line with a dark edge, which shows on any colour."""
    scene.lines(corners[:-1], corners[1:], 2.2 * width, BACKGROUND, z=z)
    scene.lines(corners[:-1], corners[1:], width, YELLOW, z=z if scene.flat else z + width)


def belong_together(scenes: Sequence[Scene]) -> bool:
    """Whether these moments of a world differ only in where things are. If things pile up, ghosts would be a muddle."""
    counts = [sum(len(shapes) for look, shapes in scene.parts if not isinstance(look, Text)) for scene in scenes]
    grounds = {None if scene.ground is None else Picture.of(scene.ground) for scene in scenes}
    return len(grounds) == 1 and (scroll(scenes) or 0 < max(counts) <= min(counts) + _COMING_AND_GOING)


def scroll(scenes: Sequence[Scene]) -> bool:
    """Whether the centre of a world's scene moves, as when it follows a runner."""
    return len({scene.centre for scene in scenes}) > 1


def background(scene: Scene) -> Any:
    """The colour of an early box that covers most of the scene, or else the median colour of the ground."""
    for look, shapes in scene.parts[:3]:
        if look == "box" and len(shapes) == 1 and shapes["size"][0, :2].prod() > scene.width * scene.height / 2:
            return shapes["colour"][0]
    if (ground := scene.ground) is None:
        return BACKGROUND
    return np.median(ground[:: 1 + len(ground) // 16, :: 1 + ground.shape[1] // 16, :3], axis=(0, 1))


def _top(parts: Parts) -> float:
    return max((shapes["centre"][:, 2].max() for _, shapes in parts), default=-np.inf)


def _raised(own: Parts, ghosts: Parts) -> Parts:
    """Copies that lie above all ghosts, and in the same order among themselves."""
    lowest = min((shapes["centre"][:, 2].min() for _, shapes in own), default=0)
    lift = max(0, _top(ghosts) - lowest)
    copies = [(look, shapes.copy()) for look, shapes in own]
    for _, shapes in copies:
        shapes["centre"][:, 2] += lift
    return copies


@functools.lru_cache(64)
def _translucent(picture: Picture, contrast: int, share: float) -> Picture:
    pixels = picture.pixels
    opacity = pixels[..., 3] if pixels.shape[2] == 4 else np.full(pixels.shape[:2], 255)
    return Picture.of(np.dstack([_grey(pixels, contrast), share * opacity]).astype(np.uint8))
