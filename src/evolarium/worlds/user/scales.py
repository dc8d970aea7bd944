"""Fits a brain to senses that come in the user's own units: their scales, and a size for the network."""

import logging
import math
from typing import Annotated, Any, TypeAlias

import numpy as np
from pydantic import Field

from evolarium.core.body import Body
from evolarium.core.settings import SettingError
from evolarium.core.types import Array
from evolarium.worlds.problem import Tables

log = logging.getLogger(__name__)

_ROUNDING_NOISE = 1e-12  # a spread below this share of the centre is no variation
_SPARE_HIDDEN = 4  # the default brain has at least this many more hidden units than outputs
_HIDDEN_MULTIPLE = 4
_MOST_HIDDEN = 256

SenseScales: TypeAlias = Annotated[
    tuple[tuple[float, float], ...] | None,
    Field(description="A [centre, spread] for each sense, measured in random play unless given; [] for none."),
]


def check_scales(scales: SenseScales, senses: int) -> None:
    if scales and (len(scales) != senses or any(spread <= 0 for _, spread in scales)):
        raise SettingError("sense_scales", f"should be {senses} pairs of a centre and a positive spread.")


def scales_of(seen: Array, names: tuple[str, ...]) -> list[tuple[float, float]]:
    """The mean and spread of each column of senses. One that is only ever 0 or 1 is left as it is."""
    centres = seen.mean(axis=0)
    spreads = seen.std(axis=0)
    varies = spreads > _ROUNDING_NOISE * abs(centres)
    is_blurred = varies & (spreads < np.spacing(np.float32(abs(centres))))
    for sense in np.flatnonzero(is_blurred)[:1]:
        log.warning(
            "%s varies by about %.2g around %.9g. A brain works in float32, which cannot hold so small a difference. "
            "Subtract its usual value from it.",
            names[sense],
            spreads[sense],
            centres[sense],
        )
    spreads = np.where(varies & ~is_blurred, spreads, np.maximum(abs(centres), 1))
    is_switch = np.isin(seen, (0, 1)).all(axis=0)
    scales = zip(np.where(is_switch, 0, centres), np.where(is_switch, 1, spreads), strict=True)
    return [(float(f"{centre:.9g}"), float(f"{spread:.4g}")) for centre, spread in scales]


def small_brain(body: Body, given: Tables) -> dict[str, Any]:
    """Steps in Python are dear, and a small network needs fewer. `given` is the user's config."""
    if given.get("brain", {}).get("name", "mlp") != "mlp":
        return {}
    hidden = len(body.outputs) + _SPARE_HIDDEN
    return {"brain.hidden": [min(math.ceil(hidden / _HIDDEN_MULTIPLE) * _HIDDEN_MULTIPLE, _MOST_HIDDEN)]}
