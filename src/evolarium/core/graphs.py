"""The space of networks that grow: what NEAT breeds and the graph brain runs.

A genome is a list of links, padded with zeros. Units are numbered in the order in which they fire: the bias is 0, then
come the inputs, hidden units have any numbers below `FIRST_OUTPUT`, and the outputs follow from there. A link's two
units make its innovation number, by which the list is sorted. So one order serves both to align two genomes and to run
one, and no crossover can make a cycle.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evolarium.core.errors import InputError
from evolarium.core.spaces import Space
from evolarium.core.types import Array, Record

LINK = np.dtype((np.record, [("target", np.float32), ("source", np.float32), ("weight", np.float32)]))
_GENES_PER_LINK = 3
BIAS = 0
"""The unit that is always 1. Every hidden and output unit has a link from it."""
_UNITS = 2**24  # float32 holds every whole number up to this
FIRST_OUTPUT = _UNITS // 2


class Frame(NamedTuple):
    """What all the networks of a space have in common."""

    inputs: int
    outputs: int
    max_hidden: int
    recurrent: bool
    """A hidden unit may feed itself or an earlier one, which then gets its value from the step before."""
    weight_limit: float


class Graphs(Space):
    """Networks with room for `max_links` links besides one from the bias and each input to each output."""

    def __init__(self, frame: Frame, max_links: int) -> None:
        room = (1 + frame.inputs) * frame.outputs + max_links
        super().__init__(_GENES_PER_LINK * room, -frame.weight_limit, max(_UNITS, frame.weight_limit), dtype=np.float32)
        self.frame = frame

    def holds(self, genome: Array) -> bool:
        if not super().holds(genome):
            return False
        frame = self.frame
        links = links_of(genome)
        targets, sources, weights = (links[field].astype(float) for field in ("target", "source", "weight"))
        if genome[_GENES_PER_LINK * len(links) :].any() or not np.isfinite(genome).all():
            return False
        hidden = np.unique(targets[targets < FIRST_OUTPUT])
        return bool(
            len(hidden) <= frame.max_hidden
            and (hidden > frame.inputs).all()
            and not (hidden % 1).any()
            and np.array_equal(targets[sources == BIAS], [*hidden, *FIRST_OUTPUT + np.arange(frame.outputs)])
            and np.isin(targets, targets[sources == BIAS]).all()
            and np.isin(sources, [*range(1 + frame.inputs), *hidden]).all()
            and (np.diff(targets * _UNITS + sources) > 0).all()
            and (frame.recurrent or (sources < targets).all())
            and (abs(weights) <= np.float32(frame.weight_limit)).all()
        )

    def checked(self, genomes: ArrayLike, what: str, *, clip: bool = False) -> Array:
        rows = super().checked(genomes, what)
        for row, genome in enumerate(rows):
            if not self.holds(genome):
                raise InputError(f"In {what}, row {row} is not a network. Only the neat search makes graph genomes.")
        return rows


def links_of(genome: Array) -> Array:
    """One genome's links as records, without the padding."""
    links = np.ascontiguousarray(genome).view(LINK)
    return links[: size(links)]


def size(links: Array) -> int:
    """How many links come before the padding."""
    count = 0
    while count < len(links) and links[count].target != 0:
        count += 1
    return count


def innovation(link: Record) -> float:
    return innovation_of(link.target, link.source)


def innovation_of(target: float, source: float) -> float:
    """The same link has the same number in every genome and generation, with no table of history to keep."""
    return np.float64(target) * _UNITS + source


def list_hidden(links: Array, hidden: Array) -> int:
    """Write the hidden units' numbers into `hidden`, as many as fit, and return how many."""
    count = 0
    for index in range(len(links)):
        if links[index].source == BIAS and 0 < links[index].target < FIRST_OUTPUT and count < len(hidden):
            hidden[count] = links[index].target
            count += 1
    return count
