"""Gives each stage of a task a linear policy of its own, inside an ordinary network.

A stage is one way in which some flags among the senses are on or off, such as `carrying`. Its expert is a few hidden
units, which large weights from those flags hold at -1 in every other stage.
"""

import numpy as np

from evolarium.core.prior import Mixture, Prior
from evolarium.core.trajectories import rows_of
from evolarium.core.types import Array
from evolarium.search.cells import NO_FLAGS

_GATE = 32.0  # more than an expert's own sum. A larger one would round that sum differently in exports
_MOST_SWITCHES = 8  # senses that are 0 or 1 by turns: more are a board or a one-hot state, and mark no stages
_MOST_CHANGES = 3  # of a flag, in an episode in which it changes at all
_FEW_SWITCHES = 2  # are taken however often they change, as whose turn it is does
_NO_STAGES: dict[str, Array] = {"flags": NO_FLAGS, "stages": np.zeros((0, 0), np.uint8)}


class Experts:
    """Flags and stages are added as they are met, and each stage keeps its expert."""

    def __init__(self, prior: Prior, mixture: Mixture) -> None:
        self._reader = prior.readers[0]
        self._mixture = mixture
        self.state: dict[str, Array] = {**_NO_STAGES, "may_be_flags": np.ones(prior.senses, bool)}

    @property
    def flags(self) -> Array:
        return self.state["flags"]

    def observe(self, trajectories: Array) -> None:
        """Take on any new stages in these, and any new flags for whose stages there are experts left.

        If a flag turns out to have other values too, as a count does, all are chosen afresh.
        """
        if not self.state["may_be_flags"].any():
            return
        rows = rows_of(trajectories)
        may_be_flags = self.state["may_be_flags"] & ((rows == 0) | (rows == 1)).all(axis=0)
        self.state = (
            self.state | {"may_be_flags": may_be_flags} | ({} if may_be_flags[self.flags].all() else _NO_STAGES)
        )
        self._take(self.flags, self.state["stages"], rows)
        for flag in _flags_among(np.flatnonzero(may_be_flags & (np.ptp(rows, axis=0) > 0)), trajectories):
            if flag not in self.flags:
                usually_on = rows[:, flag].mean() > 0.5
                stages = np.insert(self.state["stages"], len(self.flags), usually_on, axis=1)
                self._take(np.append(self.flags, flag), stages, rows)

    def gates(self) -> Array:
        """The weights to add to a genome that takes the senses as they are."""
        at, width, biases = self._reader
        units = self._mixture.units
        stages = self.state["stages"].repeat(units, axis=0).astype(np.float32)
        gates = np.zeros(len(self._mixture.mean), np.float32)
        gates[biases : biases + width] = -_GATE
        gates[biases : biases + len(stages)] = -_GATE * stages.sum(axis=1)
        for flag, is_on in zip(self.flags, stages.T, strict=True):
            gates[at + flag * width :][: len(stages)] = _GATE * (2 * is_on - 1)
        return gates

    def _take(self, flags: Array, known: Array, rows: Array) -> None:
        """Use these flags, with the `known` stages and those in `rows`, unless that makes too many."""
        if not len(flags):
            return
        bits = 1 << np.arange(len(flags))
        met = np.flatnonzero(np.bincount((rows[:, flags] != 0) @ bits))
        numbers = np.array([*dict.fromkeys([*(known @ bits).tolist(), *met.tolist()])])
        if len(numbers) <= self._mixture.experts:
            self.state = self.state | {"flags": flags, "stages": (numbers[:, None] & bits > 0).astype(np.uint8)}


def _flags_among(switches: Array, trajectories: Array) -> list[int]:
    """Those of these senses that may mark stages, with those that change least often first."""
    if len(switches) > _MOST_SWITCHES or len(switches) == trajectories.shape[-1]:
        return []
    changes = (abs(np.diff(trajectories[..., switches], axis=-2)) == 1).sum(axis=-2)
    rates = changes.sum(axis=(0, 1)) / np.maximum(np.count_nonzero(changes, axis=(0, 1)), 1)
    order = rates.argsort(kind="stable")
    return switches[order[(rates[order] <= _MOST_CHANGES) | (len(switches) <= _FEW_SWITCHES)]].tolist()
