"""Episodes that start from a saved state: what an exploring search and the engine pass between them."""

from typing import NamedTuple

import numpy as np

from evolarium.kernels.types import Array


class Terrain(NamedTuple):
    """All that a search may know of a deterministic world with a behaviour descriptor."""

    niches: int
    state_bytes: int


class Trips(NamedTuple):
    """One row for each episode. The search sets `states` and `resumed`; the engine then sets all but `resumed`."""

    states: Array
    """(episodes, bytes): where the episode starts, and afterwards where it stopped."""
    resumed: Array
    """False starts the episode from `reset`, whatever `states` holds."""
    steps: Array
    niches: Array
    ended: Array
    """True if the world ended the episode, so that nothing can go on from there."""

    @classmethod
    def empty(cls, episodes: int, state_bytes: int) -> "Trips":
        flags, numbers = np.zeros((2, episodes), np.bool_), np.zeros((2, episodes), np.int64)
        return cls(np.zeros((episodes, state_bytes), np.uint8), flags[0], numbers[0], numbers[1], flags[1])
