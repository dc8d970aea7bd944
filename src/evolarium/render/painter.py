"""Draws a scene with Pillow: flat-shaded faces and pictures, the farthest first."""

import functools
import math
from collections.abc import Iterator
from operator import itemgetter
from typing import TypeAlias

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from evolarium.core.colours import BACKGROUND
from evolarium.core.pictures import Picture
from evolarium.core.scene import Scene
from evolarium.core.types import Array
from evolarium.render.font import Glyph, font_file, outline
from evolarium.render.geometry import Camera, detail, footprint, mesh, quaternions, rotate
from evolarium.render.layout import Model, lay_out

_OVERSAMPLING = 2
_SUN = np.array([-0.35, -0.5, 0.79])
_FAR_OFF = 1e6  # pixels; Pillow's whole numbers overflow not far beyond
_SMALL_LETTER = 200  # pixels; letters up to this size are cached
_LARGE_PICTURE = 200  # pixels; one that is larger and upright may be moved by a pixel, unseen
_LETTER_BOX = np.array([(-0.4, -0.4), (1.2, -0.4), (1.2, 1.2), (-0.4, 1.2)])  # holds any letter of a line 1 high
_LETTER_PIXELS = 640  # along that box
_Size: TypeAlias = tuple[int, int]
_Face: TypeAlias = tuple[float, list[float], list[int], Model]  # its depth, its corners on screen and its colour


def paint(scene: Scene, side: int, aspect: float = 1) -> Image.Image:
    """A picture `side` pixels high and `aspect` times as wide, with the scoreboard in a strip below it."""
    camera = Camera.framing(scene, aspect)
    width = round(aspect * side)
    pixels = (width * _OVERSAMPLING, side * _OVERSAMPLING)
    canvas = Image.new("RGB", pixels, BACKGROUND)
    faces = [face for model, shapes in lay_out(scene).items() for face in _faces(model, shapes, scene, camera, pixels)]
    pen = ImageDraw.Draw(canvas)
    for _, polygon, colour, model in sorted(faces, key=itemgetter(0), reverse=True):
        if isinstance(model, str):
            pen.polygon(polygon, tuple(colour))
        elif isinstance(model, Glyph):
            _letter(canvas, model, polygon, tuple(colour))
        elif warped := _warped_picture(model, tuple(polygon), pixels):
            picture, corner = warped
            canvas.paste(picture, corner, picture if picture.mode == "RGBA" else None)

    strip = int(side * max(1, aspect) ** 0.5) // 14
    framed = Image.new("RGB", (width, side + strip), BACKGROUND)
    framed.paste(canvas.reduce(_OVERSAMPLING))
    if notes := scene.caption:
        font = _font(strip / 2.2)
        font = _font(max(1, font.size * min(1, 0.95 * width / font.getlength(notes))))
        ImageDraw.Draw(framed).text((width / 2, side + strip / 2), notes, "#e6e9f2", font, "mm")
    return framed


@functools.lru_cache(8)
def _font(size: float) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(font_file("DejaVuSans"), size)


def _project(points: Array, camera: Camera, pixels: _Size) -> Array:
    forward = (camera.target - camera.position) / np.linalg.norm(camera.target - camera.position)
    offsets = points - camera.position
    across = np.stack([offsets[..., 0], offsets @ np.cross(forward, [1, 0, 0])], axis=-1)
    return (pixels + pixels[1] * across / (offsets @ forward)[..., None] / math.tan(camera.field_of_view / 2)) / 2


def _faces(model: Model, shapes: Array, scene: Scene, camera: Camera, pixels: _Size) -> Iterator[_Face]:
    """The faces turned to the camera. A letter is one face with a stencil, as Pillow would thicken its trapezoids."""
    centres = shapes["centre"]
    sizes = shapes["size"]
    if isinstance(model, Glyph):
        vertices = np.pad(_LETTER_BOX, ((0, 0), (0, 1)))
        faces = np.array([range(4)])
    elif isinstance(model, str) and scene.flat and not shapes["turn"][:, 1].any():
        vertices, faces = footprint(model, detail(scene, sizes)[0])
    else:
        vertices, faces = mesh(model, *detail(scene, sizes))
    offsets = rotate(sizes[:, None] * vertices, quaternions(shapes["turn"])[:, None])
    corners = (centres[:, None] + offsets * (1, 1, not scene.flat))[:, faces]
    normals = np.cross(corners[:, :, 2] - corners[:, :, 0], corners[:, :, 3] - corners[:, :, 1])
    shape, face = np.nonzero((normals * (camera.position - corners[:, :, 0])).sum(axis=2) > 0)
    normals = normals[shape, face] / np.hypot.reduce(normals[shape, face], axis=1, keepdims=True)
    light = np.ones(len(shape)) if scene.flat else 0.62 + 0.42 * (normals @ _SUN).clip(0)
    # What lies on the ground is painted before all else, from the bottom up.
    on_ground = scene.flat | (centres[:, 2] + sizes[:, 2] < scene.width / 100)
    distances = np.linalg.norm(centres - camera.position, axis=1)
    depths = np.where(on_ground, 100 * camera.position[2] - centres[:, 2], distances)[shape]
    lit = (shapes["colour"][shape] * light[:, None]).clip(0, 255).astype(int)
    polygons = _project(corners[shape, face], camera, pixels).clip(-_FAR_OFF, _FAR_OFF).reshape(-1, 2 * faces.shape[1])
    return zip(depths.tolist(), polygons.tolist(), lit.tolist(), [model] * len(lit), strict=True)


def _letter(canvas: Image.Image, glyph: Glyph, polygon: list[float], colour: tuple[int, ...]) -> None:
    """Paint a letter. A small one is moved to the origin and rounded to half pixels, so that its stencil is cached."""
    xs, ys = polygon[::2], polygon[1::2]
    if max(max(xs) - min(xs), max(ys) - min(ys)) > _SMALL_LETTER:
        left, top = 0, 0
        warped = _warped(glyph, tuple(polygon), canvas.size)
    else:
        left, top = math.floor(min(xs)), math.floor(min(ys))
        moved = tuple(round(2 * value) / 2 for x, y in zip(xs, ys, strict=True) for value in (x - left, y - top))
        warped = _warped_letter(glyph, moved, (_SMALL_LETTER + 2,) * 2)
    if warped:
        stencil, (x, y) = warped
        canvas.paste(colour, (left + x, top + y), stencil)


def _warped(
    model: Picture | Glyph, polygon: tuple[float, ...], pixels: _Size
) -> tuple[Image.Image, tuple[int, int]] | None:
    """The picture in the perspective that takes its corners to the polygon's, and where on the canvas that goes."""
    screen = np.reshape(polygon, (4, 2))
    (left, top), (right, bottom) = np.array([screen.min(0), screen.max(0) + 1]).clip(0, pixels).astype(int).tolist()
    sides = np.linalg.norm(screen[[1, 3]] - screen[0], axis=1)
    if sides.min() < 0.1 or left == right or top == bottom:
        return None
    upright = [(left, bottom), (right, bottom), (right, top), (left, top)]
    if isinstance(model, Picture) and sides.min() > _LARGE_PICTURE and abs(screen - upright).max() <= 1.5:
        return _scaled(model, right - left, bottom - top), (left, top)
    source = _shrunk(model, *np.ceil(sides).astype(int).tolist())
    corners = np.multiply([(0, 1), (1, 1), (1, 0), (0, 0)], source.size)
    equations = [  # for the eight coefficients of a homography, which Pillow takes from (x, y) on screen to (u, v)
        row
        for (x, y), (u, v) in zip(screen - (left, top), corners, strict=True)
        for row in ([x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y])
    ]
    perspective = np.linalg.lstsq(equations, corners.ravel())[0].tolist()
    return source.transform((right - left, bottom - top), Image.Transform.PERSPECTIVE, perspective), (left, top)


_warped_picture = functools.lru_cache(16)(_warped)
_warped_letter = functools.lru_cache(512)(_warped)


def _scaled(picture: Picture, width: int, height: int) -> Image.Image:
    """Far quicker than a perspective. What is enlarged keeps its square pixels."""
    source = Image.fromarray(picture.pixels)
    return source.resize((width, height), Image.Resampling.NEAREST if width > source.width else Image.Resampling.BOX)


@functools.lru_cache(128)
def _shrunk(model: Picture | Glyph, most_width: int, most_height: int) -> Image.Image:
    picture = _stencil(model) if isinstance(model, Glyph) else Image.fromarray(model.pixels).convert("RGBA")
    return picture.resize((min(picture.width, most_width), min(picture.height, most_height)), Image.Resampling.BOX)


@functools.lru_cache(128)
def _stencil(glyph: Glyph) -> Image.Image:
    stencil = Image.new("L", (_LETTER_PIXELS, _LETTER_PIXELS))
    trapezoids = (outline(glyph)[0] - _LETTER_BOX[3]) / (_LETTER_BOX[1] - _LETTER_BOX[3]) * _LETTER_PIXELS
    for polygon in trapezoids.reshape(-1, 8).tolist():
        ImageDraw.Draw(stencil).polygon(polygon, 255)
    return stencil
