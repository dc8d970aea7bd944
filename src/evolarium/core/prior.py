"""What a network can tell a search about its genes, without either knowing the other."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evolarium.core.types import Array


class Reader(NamedTuple):
    """A layer that reads the senses. From gene `at`, each sense has a row of `outputs` weights."""

    at: int
    outputs: int
    biases: int
    """The gene at which its biases start, or -1 if it has none."""


class Mixture(NamedTuple):
    """A network as linear experts, each of which has so many `units` of its only hidden layer.

    While the units of all other experts are at -1, the outputs are those of the remaining one.
    """

    experts: int
    units: int
    mean: Array
    step: Array


class Prior(NamedTuple):
    """Each array has one entry for each gene, and holds for senses that have a mean of 0 and a variance of 1."""

    mean: Array
    spread: Array
    """A good first genome is normal, with this mean and standard deviation."""
    step: Array
    """Changes of these sizes each have about the same effect."""
    senses: int = 0
    readers: tuple[Reader, ...] = ()
    limit: float = math.inf
    """The largest size that a gene may have, whatever the senses."""
    has_a_design: bool = False
    """The last genes are the body's, and not the network's."""
    mixture: Mixture | None = None


def joined(parts: Sequence[Prior]) -> Prior:
    """For genes that lie end to end."""
    mean, spread, step = np.hstack([np.reshape((part.mean, part.spread, part.step), (3, -1)) for part in parts])
    return Prior(mean, spread, step)
