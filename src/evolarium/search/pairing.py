"""Gives each mirrored pair of genomes episodes of its own, and has those that went worst played again.

A failure in one episode of fifty is otherwise drowned by the other forty-nine.
"""

from typing import Annotated

import numpy as np
from pydantic import Field

from evolarium.core.scores import ProblemSpec, Scores
from evolarium.core.types import Array
from evolarium.search.base import Search
from evolarium.search.wrapper import Wrapper

_PAIR_BITS = 24  # room for more pairs than a population can have
_MOST_AGE = 30  # generations, so that episodes which nobody can win do not pile up

RetryShare = Annotated[
    float, Field(ge=0, le=0.5, description="The share of pairs that replay the episodes which have lately gone worst.")
]


def can_pair(spec: ProblemSpec | None) -> bool:
    """It takes a network that has luck in its episodes, and no rivals who evolve with it."""
    return bool(spec and spec.prior and spec.noisy and not (spec.relative or spec.same_episodes))


def leads_over_partners(fitness: Array) -> Array:
    """One pair's episodes may be easier than another's, but a genome's lead over its partner is its own."""
    return fitness - fitness.reshape(-1, 2)[:, ::-1].ravel()


class Paired(Wrapper):
    """A pair's episodes have a number, made from the generation and the pair that first played them."""

    def __init__(self, inner: Search, retry_share: float) -> None:
        super().__init__(inner)
        self.centres = inner.centres
        self._retry_share = retry_share
        self.own_state = {"retries": np.zeros(0, np.int64)}

    @property
    def pair_episodes(self) -> Array:
        numbers = (self.generation << _PAIR_BITS) + np.arange((self.population + 1) // 2)
        retries = self.own_state["retries"][: len(numbers)]
        numbers[: len(retries)] = retries
        return numbers

    def _learn(self, scores: Scores) -> None:
        self.own_state = {"retries": self._worst_episodes(scores.fitness)}
        super()._learn(scores)

    def _worst_episodes(self, fitness: Array) -> Array:
        """Those of the pairs that did worst, if that is worse than the median."""
        totals = fitness[:-1:2] + fitness[1::2]
        order = np.argsort(totals, kind="stable")
        worst = order[: int(self._retry_share * len(totals))]
        numbers = self.pair_episodes[worst]
        young = self.generation - (numbers >> _PAIR_BITS) < _MOST_AGE
        return numbers[young & (totals[worst] < totals[order[len(order) // 2]])]
