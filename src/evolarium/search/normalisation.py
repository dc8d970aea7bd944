"""Running normalisation of senses (Mania, Guy and Recht, 2018), folded into the weights that read them.

The search works as if each sense had a mean of 0 and a variance of 1. The genomes that it hands out take the senses as
they are, so playing, storing and exporting them need nothing more.
"""

from typing import NamedTuple

import numpy as np

from evolarium.core.prior import Prior
from evolarium.core.types import Array
from evolarium.jit.device import Device

_MOST_SPREADS = 8  # in a sense's whole range, or a rare event would swamp the other senses
_ROUNDING = 3e-7  # of a sense: a few steps of float32, by which even a constant may wobble
_TINIEST = 1e-30  # a smaller spread would need weights that float32 cannot hold


class _Folding(NamedTuple):
    genomes: Array
    readers: Array
    centres: Array
    gains: Array
    limit: np.float32


def unseen(senses: int) -> Array:
    """The statistics of senses that need no scaling: rows of mean, variance, least and greatest, and if only 0 or 1."""
    return np.array([[0.0], [1.0], [0.0], [1.0], [1.0]]).repeat(senses, axis=1)


def updated(statistics: Array, samples: Array, share: float) -> Array:
    """With `samples`, a row for each moment, counting for this `share`."""
    samples = samples[np.isfinite(samples).all(axis=1)].astype(float)
    if not len(samples):
        return statistics
    (mean, variance, least, greatest, switch), kept = statistics, 1 - share
    shift, low, high = samples.mean(axis=0) - mean, samples.min(axis=0), samples.max(axis=0)
    return np.array(
        [
            mean + share * shift,
            kept * variance + share * samples.var(axis=0) + kept * share * shift**2,
            np.minimum(low, kept * least + share * low),
            np.maximum(high, kept * greatest + share * high),
            np.logical_or(switch, not kept) & ((samples == 0) | (samples == 1)).all(axis=0),
        ]
    )


class Normaliser:
    def __init__(self, prior: Prior, limit: np.float32, device: Device) -> None:
        self._readers, self._limit = np.array(prior.readers, np.int64), limit
        self._senses, self._centred = prior.senses, all(reader.biases >= 0 for reader in prior.readers)
        self._fold = device.loop(_fold, "the scaling of senses")
        self.use(unseen(prior.senses))
        self.fold(np.zeros((0, len(prior.mean)), np.float32))  # compiles now, while no clock is running

    def use(self, statistics: Array) -> None:
        """A switch keeps its 0 and 1. Where few are on at a time, each then counts for more."""
        mean, variance, least, greatest, switch = statistics
        self._centres = np.where(switch, 0.0, mean * self._centred)
        squares = variance + (mean - self._centres) ** 2
        spreads = np.maximum(np.sqrt(squares), (greatest - least) / _MOST_SPREADS)
        constant = spreads <= _ROUNDING * abs(mean) + _TINIEST
        spreads = np.where(switch, 1, np.where(constant, np.maximum(abs(mean), 1), spreads))
        self._gains = np.sqrt(self._senses / max((squares / spreads**2).sum(), 1)) / spreads

    def fold(self, genomes: Array) -> Array:
        """In place, from normalised senses to the world's own, and within the limit."""
        self._fold(len(genomes), _Folding(genomes, self._readers, self._centres, self._gains, self._limit))
        return genomes

    def unfold(self, genome: Array) -> Array:
        genome = genome.astype(float)
        for at, outputs, biases in self._readers:
            weights = genome[at : at + self._senses * outputs].reshape(-1, outputs)
            if biases >= 0:
                genome[biases : biases + outputs] += (self._centres[:, None] * weights).sum(axis=0)
            weights /= self._gains[:, None]
        return genome


def _fold(row: int, worker: int, folding: _Folding) -> None:
    genomes, readers, centres, gains, limit = folding
    genome = genomes[row]
    for reader in range(len(readers)):
        at, outputs, biases = readers[reader, 0], readers[reader, 1], readers[reader, 2]
        for sense in range(len(gains)):
            weights, gain = genome[at + sense * outputs : at + (sense + 1) * outputs], np.float32(gains[sense])
            for output in range(len(weights)):
                weights[output] *= gain
            if centres[sense]:
                sums, centre = genome[biases : biases + outputs], np.float32(centres[sense])
                for output in range(len(weights)):
                    sums[output] -= centre * weights[output]
    for gene in range(len(genome)):
        genome[gene] = min(max(genome[gene], -limit), limit)
