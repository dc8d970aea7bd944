"""Draws a scene with Pillow: flat-shaded faces, the farthest shape first."""

import math

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from evolarium.core.scene import Kind, Scene
from evolarium.core.types import Array
from evolarium.render.geometry import BACKGROUND, KINDS, Camera, mesh, quaternions, rotate

_OVERSAMPLING = 2
_SUN = np.array([-0.35, -0.5, 0.79])
_MESHES = {kind: mesh(kind, sides=12) for kind in KINDS}


def paint(scene: Scene, side: int) -> Image.Image:
    """A square picture, with the scoreboard in a strip below it."""
    camera, pixels = Camera.framing(scene, aspect=1), side * _OVERSAMPLING
    picture = Image.new("RGB", (pixels, pixels), BACKGROUND)
    if scene.ground is not None:
        _lay_ground(picture, scene, scene.ground, camera)
    pen = ImageDraw.Draw(picture)
    depths, corners, colours = map(
        np.concatenate, zip(*(_faces(scene, kind, camera, pixels) for kind in KINDS), strict=True)
    )
    order = np.argsort(-depths, kind="stable")
    for polygon, colour in zip(corners[order].reshape(-1, 8).tolist(), colours[order].tolist(), strict=True):
        pen.polygon(polygon, tuple(colour))

    strip = side // 14
    framed = Image.new("RGB", (side, side + strip), BACKGROUND)
    framed.paste(picture.reduce(_OVERSAMPLING))
    notes = "    ".join(f"{name} {value}" for name, value in scene.notes.items())
    ImageDraw.Draw(framed).text((side / 2, side + strip / 2), notes, "#e6e9f2", ImageFont.load_default(strip / 2), "mm")
    return framed


def _project(points: Array, camera: Camera, pixels: int) -> Array:
    forward = (camera.target - camera.position) / np.linalg.norm(camera.target - camera.position)
    offsets = points - camera.position
    across = np.stack([offsets[..., 0], offsets @ np.cross(forward, [1, 0, 0])], axis=-1)
    return pixels / 2 * (1 + across / (offsets @ forward)[..., None] / math.tan(camera.field_of_view / 2))


def _lay_ground(picture: Image.Image, scene: Scene, ground: Array, camera: Camera) -> None:
    """Solve for the perspective that takes the ground's four corners on screen to those of its pixels."""
    unit = np.array([(0, 0), (1, 0), (1, 1), (0, 1)])
    places = scene.centre + (unit - 0.5) @ [scene.width, 1j * scene.height]
    screen = _project(np.column_stack([places.real, -places.imag, np.zeros(4)]), camera, picture.width)
    source = unit * ground.shape[1::-1]
    equations = [
        row
        for (x, y), (u, v) in zip(screen, source, strict=True)
        for row in ([x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y])
    ]
    perspective = np.linalg.solve(equations, source.ravel()).tolist()
    picture.paste(
        Image.fromarray(ground).transform(picture.size, Image.Transform.PERSPECTIVE, perspective, fillcolor=BACKGROUND)
    )


def _faces(scene: Scene, kind: Kind, camera: Camera, pixels: int) -> tuple[Array, Array, Array]:
    """For each face that can be seen: its shape's depth, its corners on screen and its colour."""
    centres, sizes, turns, colours = scene.shapes(kind)
    vertices, faces = _MESHES[kind]
    corners = (centres[:, None] + rotate(sizes[:, None] * vertices, quaternions(turns)[:, None]))[:, faces]
    normals = np.cross(corners[:, :, 2] - corners[:, :, 0], corners[:, :, 3] - corners[:, :, 1])
    shape, face = np.nonzero((normals * (camera.position - corners[:, :, 0])).sum(axis=2) > 0)
    normals = normals[shape, face] / np.linalg.norm(normals[shape, face], axis=1, keepdims=True)
    light = np.ones(len(shape)) if scene.flat else 0.62 + 0.42 * (normals @ _SUN).clip(0)
    on_ground = scene.flat | (centres[:, 2] + sizes[:, 2] < scene.width / 100)
    depths = np.where(on_ground, 1e9 - centres[:, 2], np.linalg.norm(centres - camera.position, axis=1))
    lit = (colours[shape] * light[:, None]).clip(0, 255).astype(int)
    return depths[shape], _project(corners[shape, face], camera, pixels), lit
