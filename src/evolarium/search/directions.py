"""The random directions of an evolution strategy, one for each mirrored pair of genomes.

Each is a window on one table of normal numbers, since drawing them afresh costs more than playing. A pair's window
depends only on a key and its number, so any thread can find it again.
"""

from typing import NamedTuple

import numpy as np

from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.jit.device import Device
from evolarium.jit.random import Stream, derive, normal, stream

_WINDOW_BITS = 17
_PAIRS_A_SUM = 64
_LABEL = "the evolution strategy"


class Directions:
    def __init__(self, space: Space, key: np.uint64, device: Device) -> None:
        self._space = space
        self._device = device
        self._table = np.empty(2**_WINDOW_BITS + space.length, np.float32)
        Kernel(_fill_normal, _LABEL)(self._table, stream(key))
        self._noise = device.put(self._table)
        self._bounds = device.put((space.genes.low.astype(space.dtype), space.genes.high.astype(space.dtype)))
        self._runs = -(-space.length // device.genes_a_turn)
        self._scatter = device.loop(_scatter, _LABEL)
        self._weigh = device.loop(_weigh, _LABEL)
        self.weigh(np.zeros(0), key)  # compiles now, while no clock is running

    def one(self, key: np.uint64) -> Array:
        return self._table[_window(key, 0) :][: self._space.length]

    def scatter(self, population: int, centre: Array, sigma: Array, key: np.uint64) -> Array:
        """A population whose pairs lie on both sides of the centre. If it is odd, the last is the centre itself."""
        genomes = self._device.empty((population, self._space.length), self._space.dtype)
        scattering = _Scattering(genomes, *self._device.put((centre, sigma)), *self._bounds)
        self._scatter((population + 1) // 2 * self._runs, (scattering, self._windows(key)))
        return genomes

    def weigh(self, leads: Array, key: np.uint64) -> Array:
        """The sum of the directions that `scatter` took from this key, each times its pair's lead."""
        sums = self._device.empty((-(-len(leads) // _PAIRS_A_SUM), self._space.length), np.float32)
        self._weigh(len(sums) * self._runs, (sums, self._device.put(leads.astype(np.float32)), self._windows(key)))
        return np.asarray(sums).sum(axis=0, dtype=np.float64)

    def _windows(self, key: np.uint64) -> "_Windows":
        return _Windows(self._noise, key, self._runs, self._device.genes_a_turn)


class _Windows(NamedTuple):
    """One turn of a loop takes one of the `runs` of neighbouring genes, which are `run` long."""

    table: Array
    key: np.uint64
    runs: int
    run: int


class _Scattering(NamedTuple):
    genomes: Array
    centre: Array
    sigma: Array
    low: Array
    high: Array


def _fill_normal(noise: Array, rng: Stream) -> None:
    for index in range(len(noise)):
        noise[index] = normal(rng)


def _window(key: np.uint64, pair: int) -> int:
    return int(np.int64(derive(key, pair) >> 64 - _WINDOW_BITS))


def _scatter(turn: int, worker: int, arguments: tuple[_Scattering, _Windows]) -> None:
    (genomes, centre, sigma, low, high), (table, key, runs, run) = arguments
    pair = turn // runs
    start = turn % runs * run
    direction = table[_window(key, pair) :]
    for row in range(2 * pair, min(2 * pair + 2, len(genomes))):
        side = np.float32(-1 if row % 2 else row + 1 < len(genomes))
        for gene in range(np.uint64(start), np.uint64(min(start + run, len(centre)))):
            genomes[row, gene] = min(max(centre[gene] + side * sigma[gene] * direction[gene], low[gene]), high[gene])


def _weigh(turn: int, worker: int, arguments: tuple[Array, Array, _Windows]) -> None:
    sums, leads, (table, key, runs, run) = arguments
    part = turn // runs
    start = turn % runs * run
    total = sums[part, start : start + run]
    for gene in range(len(total)):
        total[gene] = 0
    for pair in range(part * _PAIRS_A_SUM, min((part + 1) * _PAIRS_A_SUM, len(leads))):
        lead = leads[pair]
        direction = table[_window(key, pair) + start :]
        for gene in range(len(total)):
            total[gene] += lead * direction[gene]
