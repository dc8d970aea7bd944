"""Compares two calls for one genome, to see whether a function is noisy, or has changed since its run began."""

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.types import Array

FIRST_CHECK = 16
"""The calls that come before the first check for noise."""
CHECK_GROWTH = 8
"""Each later check comes after this many times as many, so that all together cost next to nothing."""
_RELATIVE = 1e-6  # sums that threads or a GPU add up in another order differ by less
_OF_THE_SCALE = 1e-12  # the same for a score that has come close to 0


class NoiseError(InputError):
    """A function that was taken to be exact has scored one genome differently."""

    def __init__(self, before: Array, now: Array) -> None:
        super().__init__(before, now)

    @property
    def finding(self) -> str:
        return f"The function is noisy: for one genome it gave {difference(*self.args)}."

    def __str__(self) -> str:
        return f"{self.finding} Call minimize, maximize or pareto with resume=True."


def agree(before: Array, now: Array, scale: Array) -> bool:
    """Rows of scores. `before` may lack the last columns, and `scale` has the typical sizes of the first ones."""
    sizes = np.resize(np.append(scale, np.zeros(len(before))), len(before))
    if len(now) < len(before):
        return False
    return bool(np.isclose(before, now[: len(before)], _RELATIVE, _OF_THE_SCALE * sizes, equal_nan=True).all())


def difference(before: Array, now: Array) -> str:
    pairs = zip(before.tolist(), now.tolist(), strict=False)
    unequal = (f"{first:.7g} and then {second:.7g}" for first, second in pairs if first != second)
    return next(unequal, "other constraints")


def typical_sizes(values: Array) -> Array:
    """For each column, the least above 0, since others may be penalties. It is empty if there are none at all."""
    sizes = np.fmin.reduce(abs(values), where=values != 0, initial=np.inf)
    return np.nan_to_num(sizes, posinf=0) if np.isfinite(sizes).any() else sizes[:0]
