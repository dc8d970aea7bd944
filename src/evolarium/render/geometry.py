"""The meshes of shapes, sprites and letters, and the camera, for both renderers."""

import functools
import math
from typing import NamedTuple

import numpy as np

from evolarium.core.scene import Kind, Scene
from evolarium.core.types import Array
from evolarium.render.font import Glyph, outline
from evolarium.render.layout import Model

_TINY = 0.015  # a shape's size, as a share of its scene's
_LARGE = 0.05
_MARGIN = 1.04  # how much more than its scene a picture takes in
_SQUARE = np.array([[(-0.5, -0.5), (0.5, -0.5), (0.5, 0.5), (-0.5, 0.5)]])


class Polyhedron(NamedTuple):
    """One unit across, around the origin. Faces have four corners, anticlockwise from outside; two may coincide."""

    vertices: Array
    faces: Array


def detail(scene: Scene, sizes: Array) -> tuple[int, int]:
    """The sides and rings that round shapes of these sizes need."""
    share = sizes[:, :2].max(initial=0) / max(scene.width, scene.height)
    if not scene.flat:
        return (6, 3) if share < _TINY else (12, 6)
    if share < _TINY:
        return 8, 2
    return (32, 4) if share > _LARGE else (16, 4)


def mesh(model: Model, sides: int, rings: int) -> Polyhedron:
    if isinstance(model, str):
        return _solid(model, sides, rings)
    corners = (outline(model)[0] if isinstance(model, Glyph) else _SQUARE).reshape(-1, 2)
    return Polyhedron(np.pad(corners, ((0, 0), (0, 1))), np.arange(len(corners)).reshape(-1, 4))


def footprint(kind: Kind, sides: int) -> Polyhedron:
    """An upright solid as it looks from straight above: one face, with as many corners as it takes."""
    sides, radius = (4, 0.5**0.5) if kind == "box" else (sides, 0.5)
    corners = radius * np.exp(2j * np.pi * (np.arange(sides) + 0.5) / sides)
    return Polyhedron(np.column_stack([corners.real, corners.imag, np.zeros(sides)]), np.arange(sides)[None])


@functools.cache
def _solid(kind: Kind, sides: int, rings: int) -> Polyhedron:
    """Each kind is a profile of (radius, height), turned about the z axis."""
    latitudes = np.linspace(-np.pi / 2, np.pi / 2, rings + 1)
    profile, sides = {
        "box": ([(0, -0.5), (0.5**0.5, -0.5), (0.5**0.5, 0.5), (0, 0.5)], 4),
        "ball": (list(zip(np.cos(latitudes) / 2, np.sin(latitudes) / 2, strict=True)), sides),
        "cone": ([(0, -0.5), (0.5, -0.5), (0, 0.5)], sides),
    }[kind]
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    vertices = [(radius * math.cos(angle), radius * math.sin(angle), z) for radius, z in profile for angle in angles]
    faces = [
        np.array([side, (side + 1) % sides, (side + 1) % sides + sides, side + sides]) + ring * sides
        for ring in range(len(profile) - 1)
        for side in range(sides)
    ]
    return Polyhedron(np.array(vertices), np.array(faces))


def quaternions(turns: Array) -> Array:
    """(w, x, y, z) for a tilt about y, and then a turn about z."""
    turn_cos, tilt_cos = np.cos(turns / 2).T
    turn_sin, tilt_sin = np.sin(turns / 2).T
    return np.column_stack([turn_cos * tilt_cos, -turn_sin * tilt_sin, turn_cos * tilt_sin, turn_sin * tilt_cos])


def rotate(vectors: Array, quaternion: Array) -> Array:
    twice = 2 * np.cross(quaternion[..., 1:], vectors)
    return vectors + quaternion[..., :1] * twice + np.cross(quaternion[..., 1:], twice)


class Camera(NamedTuple):
    position: Array
    target: Array
    field_of_view: float
    """From the top of the picture to the bottom, in radians."""

    @classmethod
    def framing(cls, scene: Scene, aspect: float) -> "Camera":
        """A flat scene from far above, so that it shows no perspective; any other from the south, at a slant."""
        field_of_view = 0.1 if scene.flat else 0.6
        elevation = math.pi / 2 - 1e-3 if scene.flat else 0.85
        tallest = 0 if scene.flat else min(scene.width, scene.height) / 12  # the height of shapes that is allowed for
        shift = 0 if scene.flat else scene.height / 14  # it aims south of the centre, since the near side looks larger
        back = np.array([0, -math.cos(elevation), math.sin(elevation)])
        up = np.array([0, math.sin(elevation), math.cos(elevation)])
        edges = shift - scene.height / 2, shift + scene.height / 2
        corners = np.array([(scene.width / 2, y, z) for y in edges for z in (0, tallest)])
        reach = np.maximum(corners[:, 0] / aspect, abs(corners @ up))
        distance = (corners @ back + _MARGIN * reach / math.tan(field_of_view / 2)).max()
        target = np.array([scene.centre.real, -scene.centre.imag - shift, 0])
        return cls(target + distance * back, target, field_of_view)
