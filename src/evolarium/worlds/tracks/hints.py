"""How a user says which part of a picture is the road."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evolarium.core.colours import rgba
from evolarium.core.errors import InputError
from evolarium.core.types import Array

_NEAR_ENOUGH = 60  # levels from 0 to 255, so that "grey" names most greys


class Point(NamedTuple):
    x: int
    y: int


class Colour(NamedTuple):
    levels: Array
    """As in a canvas."""

    def matches(self, colour: Array) -> bool:
        return bool(abs(self.levels - colour).max() <= _NEAR_ENOUGH)


def read_hint(road: str | Sequence[float] | None) -> Colour | Point | None:
    if isinstance(road, str):
        if re.fullmatch(r"[\s(\[]*\d+(\s*,\s*\d+)+[\s)\]]*", road):
            return read_hint([int(number) for number in re.findall(r"\d+", road)])
        road = "#0000" if road == "transparent" else road or None
    if road is None:
        return None
    try:
        if np.shape(road) == (2,):
            return Point(*map(int, road))
        *levels, alpha = rgba(road).reshape(4)
    except (ValueError, TypeError, OverflowError):
        raise InputError(
            f'road should be a colour, such as "grey" or "#5a5a5e", or a point, such as "120,45", but is {road!r:.80}.'
        ) from None
    return Colour(np.array([*levels, 255]) * alpha / 255)
