"""Novelty and promise rank the genomes that fitness cannot tell apart, so exploring fades as successes come."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.search.base import Search, as_scores, fitted, shared_ranks
from evolarium.search.cells import NO_FLAGS, Cells
from evolarium.search.mirrored import finite
from evolarium.search.wrapper import Wrapper

_NOVELTY_WEIGHT = 0.3  # beside promise, which says nothing before the first success
_ENOUGH_SUCCESSES = 0.1  # the share of genomes, of late
_NEWEST_SHARE = 0.1  # that the last generation has in that


class Plan(NamedTuple):
    """How one attempt explores."""

    floor: float = -math.inf
    """Fitness counts only above this, until enough genomes get there."""
    plain: bool = False
    """Otherwise it has gains and experts, and may take risks: no fitness counts as less than the first median."""
    seeks_novelty: bool = True


class _Marks(NamedTuple):
    floor: float
    """Any fitness below this counts as this."""
    first: float = math.nan
    """The median of the first generation. A success is more than both."""
    best: float = -math.inf
    successes: float = 0.0


class TieBreaker:
    def __init__(self, plan: Plan) -> None:
        self._novelty_weight = _NOVELTY_WEIGHT * plan.seeks_novelty
        self._takes_risks = not plan.plain
        self._marks = _Marks(plan.floor)
        self._cells = Cells(by_place=bool(plan.plain) and plan.floor > -math.inf)

    @property
    def state(self) -> dict[str, Array]:
        return self._cells.state | {"marks": np.array(self._marks)}

    def restore(self, state: Mapping[str, Array]) -> None:
        self._marks = _Marks(*fitted(state, self.state)["marks"].tolist())
        self._cells.state = fitted(state, self._cells.state)

    @property
    def has_a_floor(self) -> bool:
        return self._marks.floor > -math.inf

    @property
    def is_succeeding(self) -> bool:
        return self._marks.successes > _ENOUGH_SUCCESSES

    def forget_the_scores(self) -> None:
        self._marks = _Marks(floor=-math.inf)

    def drop_the_floor(self) -> None:
        self._marks = self._marks._replace(floor=-math.inf)

    def ranks(self, fitness: Array, trajectories: Array, flags: Array = NO_FLAGS) -> Array:
        """Numbers that rise with fitness, then with the stages entered, and then with novelty and promise.

        A stage is one way in which the senses `flags` are on or off. The best successes yet stay equal.
        """
        floor, first, best, successes = self._marks
        first = _median(fitness) if math.isnan(first) else first
        best = max(best, fitness.max())
        succeeded = fitness > max(floor, first)
        self._marks = _Marks(floor, first, best, successes + _NEWEST_SHARE * (succeeded.mean() - successes))
        if self.is_succeeding:
            self.drop_the_floor()
        least = max(floor, first) if self._takes_risks else floor
        levels = np.unique(np.maximum(fitness, least), return_inverse=True)[1]
        stages = _stages_entered(trajectories, flags)
        levels = levels * (stages.max() + 1) + stages
        is_best = succeeded & (fitness == best)
        if is_best.all():
            return 2.0 * levels
        novelty, promise = self._cells.appraise(trajectories, levels > _median(levels), flags)
        secondary = shared_ranks(self._novelty_weight * shared_ranks(novelty) + shared_ranks(promise)) / len(fitness)
        return 2 * levels + np.where(is_best, 0, secondary)


class UntilItSucceeds(Wrapper):
    """Breaks ties for any search whose first generation is mostly tied, until enough genomes do better than those."""

    def __init__(self, inner: Search) -> None:
        super().__init__(inner)
        self.centres = inner.centres
        self._ties = TieBreaker(Plan(plain=True))
        self.own_state = self._ties.state | {"exploring": np.array(False)}

    @property
    def wants_trajectories(self) -> bool:
        return bool(self.own_state["exploring"])

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        super().restore(state, best, generation)
        self._ties.restore(state)

    def _learn(self, scores: Scores) -> None:
        fitness = finite(scores.fitness)
        if scores.trajectories is None:
            exploring = not self.generation and is_mostly_tied(fitness)
        else:
            scores = as_scores(self._ties.ranks(fitness, scores.trajectories))
            exploring = not self._ties.is_succeeding
        self.own_state = self._ties.state | {"exploring": np.array(exploring)}
        super()._learn(scores)


def _stages_entered(trajectories: Array, flags: Array) -> Array:
    """How many, for each genome."""
    if not len(flags):
        return np.zeros(len(trajectories), np.int64)
    stages = (trajectories[..., flags] * 2.0 ** np.arange(len(flags))).sum(axis=-1).reshape(len(trajectories), -1)
    return np.count_nonzero(np.diff(np.sort(stages), axis=1) > 0, axis=1) + 1


def upper_level(fitness: Array) -> float:
    """What one genome in eight reaches."""
    return float(np.sort(fitness)[len(fitness) * 7 // 8])


def is_mostly_tied(fitness: Array) -> bool:
    """Whether the better half are equal, but for a lucky few."""
    return _median(fitness) == upper_level(fitness)


def _median(fitness: Array) -> float:
    """The lower of the two in the middle."""
    return float(np.sort(fitness)[(len(fitness) - 1) // 2])
