"""What a search may learn of a world besides fitness: how genomes behave, and the states that they reach."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from evolarium.core.types import Array


class Trait(NamedTuple):
    """One axis of a behaviour descriptor: the range that a map of it covers, in equal bins."""

    low: float
    high: float
    bins: int = 20


class ProblemSpec(NamedTuple):
    """All that a search may know of a world."""

    niches: int = 0
    """How many kinds of state there are to return to; 0 unless the world is deterministic."""
    state_bytes: int = 0
    traits: Mapping[str, Trait] = {}
    noisy: bool = False
    """The same genome may score differently next time."""


class SavedStates(NamedTuple):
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
    def empty(cls, episodes: int, state_bytes: int) -> "SavedStates":
        flags, numbers = np.zeros((2, episodes), np.bool_), np.zeros((2, episodes), np.int64)
        return cls(np.zeros((episodes, state_bytes), np.uint8), flags[0], numbers[0], numbers[1], flags[1])
