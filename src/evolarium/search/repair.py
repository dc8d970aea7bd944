"""Learns linear constraints on many bits, and mends the children that would break them.

Where each item must be in one bin, almost any mutation or crossover breaks a constraint, and a search stands still.
One probe for each bit, with only that bit set, gives each constraint's slopes. A line is then trusted for as long as no
score lies below it, so that it rules out no feasible genome. An equation that is written with `abs` is two such lines.
"""

from typing import NamedTuple

import numpy as np

from evolarium.core.scores import Scores
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.jit.random import Stream, below, stream, uniform
from evolarium.search.base import fitted
from evolarium.search.blas import one_thread

_LEAST_BITS = 16
_MOST_SLOPES = 2_000_000  # bits times constraints
_ROUNDING = 1e-9  # as a share of a line's size
# These are empirical.
_UNMENDED_SHARE = 0.05  # of the children, whose scores would show that a line is wrong
_RANDOM_SHARE = 0.1  # of the flips, which lead out of dead ends as in WalkSAT (Selman, Kautz and Cohen, 1994)
_SPARE_FLIPS = 50  # beyond one for each bit


class Lines(NamedTuple):
    """A genome breaks a line if `genome @ slopes + levels` is above 0 there. No slope is steeper than 1."""

    slopes: Array
    levels: Array


def _broken_line(values: Array, rng: Stream) -> int:
    """Any one, or -1."""
    chosen = -1
    seen = 0
    for line in range(len(values)):
        if values[line] > 0:
            seen += 1
            if below(rng, seen) == 0:
                chosen = line
    return chosen


def _best_flip(bits: Array, values: Array, slopes: Array, line: int, taboo: int, greedy: bool, rng: Stream) -> int:
    """Of the bits whose flip brings `line` down, any one or, if `greedy`, the one that leaves the least violation."""
    chosen = -1
    least = np.inf
    for bit in range(len(bits)):
        sign = 1 - 2 * bits[bit]
        if bit == taboo or sign * slopes[bit, line] >= 0:
            continue
        violation = _ROUNDING * uniform(rng)  # breaks ties
        if greedy:
            for other in range(len(values)):
                violation += max(values[other] + sign * slopes[bit, other], 0.0)
        if violation < least:
            chosen = bit
            least = violation
    return chosen


def _mend(rows: Array, values: Array, slopes: Array, rng: Stream) -> None:
    """The first flip is at random, since the best would only undo the mutation."""
    for row in range(len(rows)):
        if uniform(rng) < _UNMENDED_SHARE:
            continue
        bits = rows[row]
        bit = -1
        for flips in range(len(bits) + _SPARE_FLIPS):
            line = _broken_line(values[row], rng)
            if line < 0:
                break
            bit = _best_flip(bits, values[row], slopes, line, bit, flips > 0 and uniform(rng) > _RANDOM_SHARE, rng)
            if bit >= 0:
                for other in range(values.shape[1]):
                    values[row, other] += (1 - 2 * bits[bit]) * slopes[bit, other]
                bits[bit] = 1 - bits[bit]


class Repair:
    """It starts once as many genomes have been infeasible as its probes will cost."""

    def __init__(self, space: Space, *, enabled: bool = True) -> None:
        self._space = space
        genes = space.genes
        self._bits = np.flatnonzero(enabled & genes.whole & (genes.low == 0) & (genes.high == 1))
        self._blank = genes.low + genes.place  # a genome with no bit set
        self._mend = Kernel(_mend, "the repair of constraints")
        self.forget()

    @property
    def is_active(self) -> bool:
        return self.state["repair.probes"].size > 0

    def forget(self) -> None:
        self.state = {
            "repair.wasted": np.zeros(0),
            # The constraints with no bit set, and then with each. NaN is still unknown, and infinity has failed.
            "repair.probes": np.zeros((0, 0)),
            # For each constraint, the least and the most by which it has been above its line, and where it may fold.
            "repair.evidence": np.zeros((0, 0)),
        }

    def restore(self, state: dict[str, Array]) -> None:
        self.forget()
        self.state = fitted(state, self.state)

    def learn(self, genomes: Array, scores: Scores) -> None:
        constraints = scores.constraints
        bits = len(self._bits)
        if bits < _LEAST_BITS:
            return
        if not self.is_active:
            wasted = self.state["repair.wasted"].sum() + np.count_nonzero(scores.violation > 0)
            self.state["repair.wasted"] = np.array([wasted])
            if wasted >= bits and bits * constraints.shape[1] <= _MOST_SLOPES:
                self.state["repair.probes"] = np.full((bits + 1, constraints.shape[1]), np.nan)
                self.state["repair.evidence"] = np.outer([np.inf, -np.inf, np.inf], np.ones(constraints.shape[1]))
            return
        probes = self.state["repair.probes"]
        if constraints.shape[1] != probes.shape[1]:  # every call has failed
            constraints = np.full((len(genomes), probes.shape[1]), np.nan)
        if np.isnan(probes[:, 0]).any():
            numbers = self._probe_numbers(genomes)
            probes[numbers[numbers >= 0]] = np.where(np.isnan(constraints), np.inf, constraints)[numbers >= 0]
        else:
            self._weigh(genomes, constraints)

    def applied(self, genomes: Array, pending: Array, key: int) -> Array:
        """The same genomes, mended. While probes are still needed, those take their places."""
        genomes = genomes.copy()
        missing = np.flatnonzero(np.isnan(self.state["repair.probes"][:, 0]))
        if len(missing):
            numbers = np.setdiff1d(missing, self._probe_numbers(pending))[: len(genomes)]
            genomes[: len(numbers)] = self._blank
            rows = np.flatnonzero(numbers)
            genomes[rows, self._bits[numbers[rows] - 1]] = 1
            return genomes
        slopes, levels = self._trusted_lines()
        bits = genomes[:, self._bits].astype(float, order="C")
        with one_thread():
            self._mend(bits, bits @ slopes + levels, slopes, stream(key))
        genomes[:, self._bits] = bits
        return genomes

    def _probe_numbers(self, genomes: Array) -> Array:
        """0 for the blank, 1 more than its bit for another probe, and -1 for any other genome."""
        changes = np.count_nonzero(genomes != self._blank, axis=1)
        bits = genomes[:, self._bits]
        is_probe = (changes <= 1) & (changes == bits.sum(axis=1))
        return np.where(is_probe, changes * (1 + bits.argmax(axis=1)), -1)

    def _tangents(self) -> Lines:
        """Where a probe has failed, the line is flat or never broken."""
        probes = self.state["repair.probes"]
        known = np.isfinite(probes) & np.isfinite(probes[0])
        slopes = np.subtract(probes[1:], probes[0], out=np.zeros_like(probes[1:]), where=known[1:])
        return Lines(slopes, np.where(known[0], probes[0], 0))

    def _weigh(self, genomes: Array, constraints: Array) -> None:
        scored = np.isfinite(constraints).all(axis=1)
        slopes, levels = self._tangents()
        with one_thread():
            expected = genomes[scored][:, self._bits] @ slopes + levels
        least, most, fold = self.state["repair.evidence"]
        excess = constraints[scored] - expected
        self.state["repair.evidence"] = np.array(
            [
                np.vstack([least, excess]).min(axis=0),
                np.vstack([most, excess]).max(axis=0),
                np.vstack([fold, expected + excess / 2]).min(axis=0),
            ]
        )

    def _trusted_lines(self) -> Lines:
        """A constraint that rises above its line may be `abs` of it, whose other half is mirrored about the fold."""
        slopes, levels = self._tangents()
        least, most, fold = self.state["repair.evidence"]
        rounding = _ROUNDING * (abs(slopes).sum(axis=0) + abs(levels))
        trusted = (least >= -rounding) & slopes.any(axis=0)
        folded = trusted & (most > rounding) & (fold <= rounding)
        levels = np.append((levels - rounding)[trusted], (2 * fold - levels - rounding)[folded])
        slopes = np.hstack([slopes[:, trusted], -slopes[:, folded]])
        steepest = abs(slopes).max(axis=0)
        return Lines(np.ascontiguousarray(slopes / steepest), levels / steepest)
