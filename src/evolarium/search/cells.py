"""Says how novel and how promising an episode was, from the cells of sense space that it entered.

Each two neighbouring senses make a grid, as in tile coding (Sutton and Barto, 2018). Its cells double in size with
their distance from zero, since a sense is often the way to something, and getting ever nearer to that should count.
"""

import math
from typing import NamedTuple

import numpy as np

from evolarium.core.trajectories import rows_of
from evolarium.core.types import Array
from evolarium.jit import Kernel

NO_FLAGS = np.zeros(0, np.int64)

_TABLE_BITS = 16  # cells are kept in a hash table, and may share an entry
_FINEST_CELLS = 8  # in one standard deviation of a sense
_FAR_FROM_ZERO = 3  # standard deviations: the grid of such a sense is finest at its mean
_ROUNDING = 1e-6  # of a sense, by which even a constant may wobble
_BANDS = 512  # more than a float32 has
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # Knuth's multiplier for hashing
_NOWHERE = -1
_PRIOR_VISITS = 3  # that each cell is taken to have had with no success, so that one lucky visit counts for less
_LEAST_LEARNING_RATE = 0.01


class Appraisal(NamedTuple):
    """For each genome."""

    novelty: Array
    """The sum, over its cells, of one over the number of genomes that have entered each."""
    promise: Array
    """The chance of success at its best moment, as a linear function of its cells that is learned from the others."""


class _Tables(NamedTuple):
    visits: Array
    values: Array
    last_entered_by: Array


class Cells:
    """The first trajectories that it is shown give each sense its origin and its scale.

    `by_place`, all the senses make one even grid instead. That tells the corners of a maze apart, as pairs do not.
    """

    def __init__(self, *, by_place: bool = False) -> None:
        self._by_place = by_place
        self.state: dict[str, Array] = {
            "grid": np.zeros((2, 0), np.float32),
            "visits": np.zeros(0, np.int32),
            "values": np.zeros(0),
        }
        self._locate = Kernel(_locate_places if by_place else _locate_pairs, "exploring")
        self._appraise = Kernel(_appraise, "exploring")

    def appraise(self, trajectories: Array, succeeded: Array, flags: Array) -> Appraisal:
        """Learn from these, which are by (genome, trial, moment, sense).

        Each way in which the senses `flags` are on or off has grids of its own.
        """
        if not self.state["grid"].size:
            size = 2**_TABLE_BITS
            grid = _grid(rows_of(trajectories))
            self.state = {"grid": grid, "visits": np.zeros(size, np.int32), "values": np.zeros(size)}
        genomes, *_, senses = trajectories.shape
        rows = np.require(trajectories.reshape(-1, senses), requirements=["C", "W"])
        cells = np.full((len(rows), 1 if self._by_place else max(senses - 1, 1)), _NOWHERE, np.int32)
        self._locate(rows, self.state["grid"].copy(), flags.copy(), cells)

        visits = self.state["visits"].copy()
        tables = _Tables(visits, self.state["values"].copy(), np.full(len(visits), -1, np.int32))
        appraisal = Appraisal(np.zeros(genomes), np.full(genomes, -np.inf))
        self._appraise(cells.reshape(genomes, -1, cells.shape[1]), succeeded, tables, appraisal)
        self.state = self.state | {"visits": tables.visits, "values": tables.values}
        return appraisal


def _grid(rows: Array) -> Array:
    """For each sense, its origin, and how many of the finest cells make one unit."""
    means = rows.mean(axis=0, dtype=float)
    spreads = rows.std(axis=0, dtype=float)
    spreads = np.where(spreads > _ROUNDING * abs(means), spreads, np.maximum(abs(means), 1))
    origins = np.where(abs(means) > _FAR_FROM_ZERO * spreads, means, 0)
    return np.array([origins, _FINEST_CELLS / spreads], np.float32)


def _band(row: Array, grid: Array, sense: int) -> int:
    """The two beside the origin are 1 and -1."""
    distance = (row[sense] - grid[0, sense]) * grid[1, sense]
    band = math.frexp(abs(distance) + np.float32(1))[1]
    return band if distance >= 0 else -band


def _locate_pairs(rows: Array, grid: Array, flags: Array, cells: Array) -> None:
    senses = rows.shape[1]
    for index in range(len(rows)):
        row = rows[index]
        if math.isnan(row[0]):
            continue
        stage = 0
        for flag in flags:
            stage = 2 * stage + (row[flag] != 0)
        band = _band(row, grid, senses - 1)
        for pair in range(cells.shape[1]):
            next_band = band
            band = _band(row, grid, max(senses - 2 - pair, 0))
            key = ((stage * senses + pair) * _BANDS + band) * _BANDS + next_band
            cells[index, pair] = _entry(np.uint64(key))


def _locate_places(rows: Array, grid: Array, flags: Array, cells: Array) -> None:
    """A cell is one standard deviation wide."""
    for index in range(len(rows)):
        if math.isnan(rows[index, 0]):
            continue
        key = np.uint64(0)
        for sense in range(rows.shape[1]):
            distance = (rows[index, sense] - grid[0, sense]) * grid[1, sense] / _FINEST_CELLS
            key = key * _MIXER + np.uint64(min(max(distance + _BANDS // 2, 0), _BANDS))
        cells[index, 0] = _entry(key)


def _entry(key: np.uint64) -> np.uint64:
    return (key * _MIXER) >> np.uint64(64 - _TABLE_BITS)


def _value(moment: Array, values: Array) -> float:
    total = 0.0
    for cell in moment:
        total += values[cell]
    return total


def _appraise(cells: Array, succeeded: Array, tables: _Tables, appraisal: Appraisal) -> None:
    """`cells` is by (genome, moment, pair). Promise comes before learning, so that no genome vouches for itself."""
    visits, values, last_entered_by = tables
    genomes = len(cells)
    for genome in range(genomes):
        for moment in cells[genome]:
            if moment[0] != _NOWHERE:
                appraisal.promise[genome] = max(appraisal.promise[genome], _value(moment, values))

    for genome in range(genomes):
        for moment in cells[genome]:
            if moment[0] == _NOWHERE:
                continue
            error = (succeeded[genome] - _value(moment, values)) / len(moment)
            for cell in moment:
                if last_entered_by[cell] != genome:
                    last_entered_by[cell] = genome
                    visits[cell] += 1
                    values[cell] += error * max(1 / (visits[cell] + _PRIOR_VISITS), _LEAST_LEARNING_RATE)

    for genome in range(genomes):
        for moment in cells[genome]:
            for cell in moment:
                if cell != _NOWHERE and last_entered_by[cell] != genomes + genome:
                    last_entered_by[cell] = genomes + genome
                    appraisal.novelty[genome] += 1 / visits[cell]
