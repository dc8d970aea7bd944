"""One attempt of the portfolio: what describes it, and the search that makes it."""

from enum import IntEnum
from typing import NamedTuple

import numpy as np

from evolarium.core.spaces import Kind, Space
from evolarium.core.types import Array
from evolarium.jit.device import Device
from evolarium.search.base import MAX_POPULATION, Search
from evolarium.search.cma import CMA, CMAES
from evolarium.search.de import DE
from evolarium.search.enumeration import Enumeration
from evolarium.search.ga import GA
from evolarium.search.local import LocalSearch
from evolarium.search.merits import Merit
from evolarium.search.relaxation import Relaxed
from evolarium.search.screening import ScreenedGA
from evolarium.search.surrogate import SurrogateCMAES


class Method(IntEnum):
    """Stored runs depend on these numbers."""

    INITIAL = 0
    """Scores the user's initial genomes."""
    CMA = 1
    LARGE_CMA = 2
    """A large population sees past local optima."""
    POLISH = 3
    """CMA-ES on the numbers of the best genome, with short steps."""
    LOCAL_SEARCH = 4
    REFINEMENT = 5
    """Local search from the best genome."""
    ANNEALING = 6
    DE = 7
    GA = 8
    OTHER_CHOICE = 9
    """CMA-ES on the numbers of the best genome, with another option for one of its choices."""
    BAYESIAN = 10
    ENUMERATION = 11
    SQP = 12

    @property
    def is_cma(self) -> bool:
        return self in (Method.CMA, Method.LARGE_CMA) or self.keeps_choices

    @property
    def keeps_choices(self) -> bool:
        return self in (Method.POLISH, Method.OTHER_CHOICE)

    @property
    def is_local_search(self) -> bool:
        return self in (Method.LOCAL_SEARCH, Method.REFINEMENT)

    def __str__(self) -> str:
        if self.is_cma:
            return "cma"
        return "local search" if self.is_local_search else self.name.lower()


class Attempt(NamedTuple):
    """One run of one method. Stored runs hold its fields as numbers, in this order."""

    method: Method
    population: int
    evaluations: int = 0
    """The most that it may take; 0 is no limit."""
    patience: int = 0
    """The fewest evaluations in which it has to show progress."""
    from_the_best: bool = False
    surrogate: bool = False
    """CMA-ES also evolves on a model of the function, and the GA picks its children by one."""
    number: int = 0
    """How many attempts came before it."""
    sigma: float = 0.0
    """The first step size of CMA-ES."""

    @classmethod
    def restored(cls, stored: Array) -> "Attempt":
        method, population, evaluations, patience, from_the_best, surrogate, number = map(int, stored[:-1])
        if not 1 <= population <= MAX_POPULATION:
            raise ValueError("the saved state does not fit the search")
        sigma = float(stored[-1])
        return cls(Method(method), population, evaluations, patience, from_the_best > 0, surrogate > 0, number, sigma)

    def start(self, space: Space, seed: int, device: Device, best: Array, merit: Merit) -> Search:
        """`best` has a row for the best genome so far or, for `INITIAL`, for each initial genome."""
        if self.method.is_cma:
            return self._start_cma(space, seed, best)
        if self.method is Method.BAYESIAN:
            from evolarium.search.bayesian import BayesianSearch  # only now, since SciPy is slow to import

            return BayesianSearch(space, self.population, seed, self.evaluations)
        if self.method is Method.SQP:
            return self._start_sqp(space, seed, best[0])
        if self.method is Method.ENUMERATION:
            return Enumeration(space, self.population, best[0])
        if self.method is Method.GA and self.surrogate:
            return ScreenedGA(space, self.population, seed, device)
        if self.method in (Method.DE, Method.GA):
            settings = DE if self.method is Method.DE else GA
            return settings(population=self.population).start(space, seed=seed, device=device)
        cooling = self.evaluations // self.population if self.method is Method.ANNEALING else 0
        search = LocalSearch(space, self.population, seed, cooling)
        if self.method is Method.INITIAL:
            search.begin_with(best)
        elif self.from_the_best:
            search.go_on_from(best[0], merit)
        return search

    def _start_sqp(self, space: Space, seed: int, best: Array) -> Search:
        """It cannot move whole genes. So half of its restarts are from the best genome, with one of those changed."""
        from evolarium.search.sqp import SQP  # only now, since SciPy is slow to import

        search = SQP(space, self.population, seed)
        other = _anywhere(space, seed)
        movable = np.flatnonzero(space.genes.whole & (space.genes.kind != Kind.ITEM) & (other != best))
        if self.from_the_best:
            search.restart(best)
        elif len(movable) and seed % 2:
            search.restart(
                np.where(np.arange(space.length) == np.random.default_rng(seed).choice(movable), other, best)
            )
        return search

    def _start_cma(self, space: Space, seed: int, best: Array) -> Search:
        kind = SurrogateCMAES if self.surrogate else CMAES
        # Unchecked, since the population may be past the limit of the setting.
        settings = CMA.model_construct(population=self.population, sigma=self.sigma)
        around = best[0] if self.method.keeps_choices else None
        search = Relaxed.if_needed(
            space, lambda reals, relaxation: kind(settings, reals, seed, relaxation, once=True), around
        )
        if self.from_the_best:
            search.restart(best[0])
        elif self.method is Method.CMA and self.number:
            search.restart(_anywhere(space, seed))  # by itself it starts near the middle
        return search


def _anywhere(space: Space, seed: int) -> Array:
    return LocalSearch(space, population=1, seed=seed).propose()[0]
