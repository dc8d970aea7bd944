"""Colours as users give them: names, hex strings and numbers."""

import functools
import reprlib
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from evolarium.core.errors import InputError, suggest
from evolarium.core.types import Array

BACKGROUND = 20, 23, 33
MAGENTA = 235, 40, 215
YELLOW = 255, 205, 0
PALE_GREY = 200, 205, 220
_FORMS = 'Give a name such as "gold", a string such as "#ffcd00", or red, green and blue such as (255, 205, 0).'


def rgba(colours: Any) -> Array:
    """Red, green, blue and alpha from 0 to 255, as (..., 4). Floats that are all at most 1 are scaled up to that."""
    if isinstance(colours, str):
        return np.array(_named(colours))
    if type(colours) is tuple and len(colours) == 3 and all(type(one) is int and 0 <= one < 256 for one in colours):
        return np.array((*colours, 255.0))  # only a quick way for the usual case
    if isinstance(colours, list | tuple) and not all(np.isscalar(one) and not isinstance(one, str) for one in colours):
        mixed = [rgba(one) for one in colours]
        if len({one.shape for one in mixed}) > 1:
            raise InputError("The rows of colours differ in length.")
        return np.array(mixed)
    values = np.atleast_1d(colours)
    if values.dtype.kind == "U":
        names, indices = np.unique(values, return_inverse=True)
        return rgba(names.tolist())[indices.reshape(values.shape)]
    if values.dtype.kind not in "biuf" or values.shape[-1] not in (1, 3, 4) or not np.isfinite(values).all():
        raise InputError(f"{reprlib.repr(colours)} is not a colour. {_FORMS}")
    full = np.full((*values.shape[:-1], 4), 255.0)
    full[..., : max(3, values.shape[-1])] = values * (255 if values.dtype.kind in "bf" and (values <= 1).all() else 1)
    return full.clip(0, 255)


@functools.lru_cache(1024)
def _named(name: str) -> tuple[int, ...]:
    from PIL import ImageColor

    try:
        return (*ImageColor.getrgb(name if "(" in name else name.replace(" ", "").replace("_", "")), 255)[:4]
    except ValueError:
        nearest = suggest(name, ImageColor.colormap)
        raise InputError(f"{name[:40]!r} is not a colour. {nearest if nearest.endswith('?') else _FORMS}") from None


def blend(first: ArrayLike, second: ArrayLike, share: ArrayLike) -> Array:
    """Colours from `first` at a share of 0 to `second` at 1."""
    return np.add(first, np.subtract(second, first) * np.asarray(share, float)[..., None])
