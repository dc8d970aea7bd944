"""A trajectory is what one agent sensed in an episode: a row for each of some moments, and NaN after the last.

The first ticks each have a moment of their own, and later ones share. So a row holds the last tick of its moment, and
no limit on the episode's length need be known.
"""

import math

import numpy as np

from evolarium.core.types import Array

_MOST_NUMBERS = 2**25  # in the trajectories of one generation


def moment_of(tick: int) -> int:
    """The ticks 0, 1, 2, 100 and 1,000 are in the moments 0, 1, 2, 26 and 90."""
    return int(math.sqrt(np.float32(9 * (tick + 2)))) - 4  # a GPU is slow in float64


def moments_for(ticks: float, episodes: int, senses: int) -> int:
    """How many to keep of each of so many episodes, whose mean length is `ticks`."""
    return max(1, min(moment_of(int(2 * ticks)) + 1, _MOST_NUMBERS // (episodes * senses)))


def blank(*shape: int) -> Array:
    return np.full(shape, np.nan, np.float32)


def note(trajectory: Array, tick: int, senses: Array) -> None:
    trajectory[min(moment_of(tick), len(trajectory) - 1)] = senses


def rows_of(trajectories: Array) -> Array:
    """All that was sensed in them."""
    rows = trajectories.reshape(-1, trajectories.shape[-1])
    return rows[~np.isnan(rows[:, 0])]


def ends_of(trajectories: Array) -> Array:
    """What was sensed last in each."""
    last = (~np.isnan(trajectories[..., :1])).sum(axis=-2, keepdims=True) - 1
    return np.take_along_axis(trajectories, last, axis=-2)[..., 0, :]
