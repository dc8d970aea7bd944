"""Letters as flat meshes, which are sharp at any size and take any colour. The font is the one Matplotlib ships."""

import functools
import unicodedata
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evolarium.core.scene import Text
from evolarium.core.types import Array

_EM = 100  # the font's size in pixels; curves are cut into straight pieces within about a pixel of the true line
_LINE = 1.15  # the height of a line, in ems
_HALF_CAPITAL = 0.365  # half the height of DejaVu's capitals, in ems


class Glyph(NamedTuple):
    number: int


def font_file(name: str = "DejaVuSans-Bold") -> str:
    import matplotlib

    return str(Path(matplotlib.get_data_path(), "fonts", "ttf", f"{name}.ttf"))


@functools.lru_cache(4096)
def typeset(text: Text) -> list[tuple[Glyph, complex]]:
    """Each letter, and where its baseline starts, east and north of the text's place."""
    lines = unicodedata.normalize("NFC", text.words).expandtabs(4).splitlines()
    placed = []
    for number, line in enumerate(lines):
        glyphs = [Glyph(_font().get_char_index(ord(letter))) for letter in line]
        starts = np.cumsum([0, *(outline(glyph)[1] for glyph in glyphs)])
        starts = starts - starts[-1] * {"left": 0, "centre": 0.5, "right": 1}[text.align]  # the last is the width
        baseline = (len(lines) - 1) / 2 - number - _HALF_CAPITAL / _LINE
        placed += [
            (glyph, x + 1j * baseline) for glyph, x in zip(glyphs, starts, strict=False) if len(outline(glyph)[0])
        ]
    return placed


@functools.cache
def outline(glyph: Glyph) -> tuple[Array, float]:
    """The trapezoids that fill a letter, as (trapezoids, 4 corners, 2), and its width, where a line is 1 high."""
    from matplotlib.ft2font import LoadFlags
    from matplotlib.path import Path as Curves

    width = _font().load_glyph(glyph.number, LoadFlags.NO_HINTING).linearHoriAdvance / 2**16
    points, codes = _font().get_path()
    rings = Curves(points, codes).to_polygons() if len(points) else []
    edges = np.array([edge for ring in rings for edge in pairwise(np.asarray(ring))]).reshape(-1, 2, 2)
    return _trapezoids(edges) / (_EM * _LINE), width / (_EM * _LINE)


def _trapezoids(edges: Array) -> Array:
    """Cut the outline into level strips at each corner, and fill them by the nonzero winding rule."""
    trapezoids = []
    for low, high in pairwise(np.unique(edges[..., 1])):
        (x0, y0), (x1, y1) = edges[(edges[..., 1].min(1) <= low) & (edges[..., 1].max(1) >= high)].transpose(1, 2, 0)
        below, above = (x0 + (x1 - x0) * (y - y0) / (y1 - y0) for y in (low, high))
        order = np.argsort(below + above)
        for (left, right), winding in zip(pairwise(order), np.sign(y1 - y0)[order].cumsum(), strict=False):
            if winding:
                trapezoids.append([(below[left], low), (below[right], low), (above[right], high), (above[left], high)])
    return np.array(trapezoids).reshape(-1, 4, 2)


@functools.cache
def _font() -> Any:
    from matplotlib.ft2font import FT2Font

    font = FT2Font(font_file())
    font.set_size(_EM, 72)  # at 72 dots an inch, a point is a pixel
    return font
