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

_TABLE_BITS = 16  # cells are kept in a hash table, and may share an entry; a uint16 holds its number
_FINEST_CELLS = 8  # in one standard deviation of a sense
_FAR_FROM_ZERO = 3  # standard deviations: the grid of such a sense is finest at its mean
_ROUNDING = 1e-6  # of a sense, by which even a constant may wobble
_BANDS = 512  # more than a float32 has
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # Knuth's multiplier for hashing
_MANY_SENSES = 96  # from so many on, they are likely to be a one-hot state or a board, where a zero says nothing
_PRIOR_VISITS = 3  # that each cell is taken to have had with no success, so that one lucky visit counts for less
_LEAST_LEARNING_RATE = 0.01


class Appraisal(NamedTuple):
    """For each genome."""

    novelty: Array
    """The sum, over its cells, of one over the number of genomes that have entered each."""
    promise: Array
    """The chance of success at its best moment, as a linear function of its cells that is learned from the others."""


class _Entered(NamedTuple):
    """The cells of moment `n` are `cells[starts[n] : starts[n + 1]]`. There are none after an episode's end."""

    cells: Array
    starts: Array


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
        most_cells = len(rows) if self._by_place else rows.size
        entered = _Entered(np.empty(most_cells, np.uint16), np.zeros(len(rows) + 1, np.int64))
        self._locate(rows, self.state["grid"].copy(), flags.copy(), entered)

        visits = self.state["visits"].copy()
        tables = _Tables(visits, self.state["values"].copy(), np.full(len(visits), -1, np.int32))
        appraisal = Appraisal(np.zeros(genomes), np.full(genomes, -np.inf))
        self._appraise(entered, succeeded, tables, appraisal)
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


def _locate_pairs(rows: Array, grid: Array, flags: Array, entered: _Entered) -> None:
    """Among many senses, two that are both zero are in no cell. The last pair always is, so every moment has one."""
    senses = rows.shape[1]
    skips_zeros = senses >= _MANY_SENSES
    count = 0
    for index in range(len(rows)):
        row = rows[index]
        if not math.isnan(row[0]):
            stage = 0
            for flag in flags:
                stage = 2 * stage + (row[flag] != 0)
            band = _band(row, grid, senses - 1)
            for pair in range(max(senses - 1, 1)):
                sense = max(senses - 2 - pair, 0)
                next_band = band
                band = 0 if skips_zeros and row[sense] == 0 else _band(row, grid, sense)
                if band or next_band:
                    key = ((stage * senses + pair) * _BANDS + band) * _BANDS + next_band
                    entered.cells[count] = _entry(np.uint64(key))
                    count += 1
        entered.starts[index + 1] = count


def _locate_places(rows: Array, grid: Array, flags: Array, entered: _Entered) -> None:
    """A cell is one standard deviation wide."""
    count = 0
    for index in range(len(rows)):
        if not math.isnan(rows[index, 0]):
            key = np.uint64(0)
            for sense in range(rows.shape[1]):
                distance = (rows[index, sense] - grid[0, sense]) * grid[1, sense] / _FINEST_CELLS
                key = key * _MIXER + np.uint64(min(max(distance + _BANDS // 2, 0), _BANDS))
            entered.cells[count] = _entry(key)
            count += 1
        entered.starts[index + 1] = count


def _entry(key: np.uint64) -> np.uint64:
    return (key * _MIXER) >> np.uint64(64 - _TABLE_BITS)


def _value(moment: Array, values: Array) -> float:
    total = 0.0
    for cell in moment:
        total += values[cell]
    return total


def _appraise(entered: _Entered, succeeded: Array, tables: _Tables, appraisal: Appraisal) -> None:
    """Promise comes before learning, so that no genome vouches for itself."""
    cells, starts = entered
    visits, values, last_entered_by = tables
    genomes = len(succeeded)
    moments = (len(starts) - 1) // genomes
    for index in range(genomes * moments):
        genome = index // moments
        moment = cells[starts[index] : starts[index + 1]]
        if len(moment):
            appraisal.promise[genome] = max(appraisal.promise[genome], _value(moment, values))

    for index in range(genomes * moments):
        genome = index // moments
        moment = cells[starts[index] : starts[index + 1]]
        error = (succeeded[genome] - _value(moment, values)) / max(len(moment), 1)
        for cell in moment:
            if last_entered_by[cell] != genome:
                last_entered_by[cell] = genome
                visits[cell] += 1
                values[cell] += error * max(1 / (visits[cell] + _PRIOR_VISITS), _LEAST_LEARNING_RATE)

    for genome in range(genomes):
        for cell in cells[starts[genome * moments] : starts[(genome + 1) * moments]]:
            if last_entered_by[cell] != genomes + genome:
                last_entered_by[cell] = genomes + genome
                appraisal.novelty[genome] += 1 / visits[cell]
