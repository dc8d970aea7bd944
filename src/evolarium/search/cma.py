"""CMA-ES (Hansen and Ostermeier, 2001), by the `cmaes` library."""

from contextlib import AbstractContextManager
from typing import Annotated, Any

import numpy as np
from pydantic import Field
from threadpoolctl import ThreadpoolController

from evolarium.core.scores import ProblemSpec
from evolarium.core.settings import SettingError
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.jit.random import Purpose
from evolarium.search.base import MAX_POPULATION_GENES, Search, SearchSettings, shared_ranks

_LEARNED = ("_mean", "_sigma", "_C", "_p_sigma", "_pc", "_g", "_funhist_values")  # the library saves only by pickle


class CMA(SearchSettings):
    """CMA-ES for real genes. It learns the size and shape of its steps, and so homes in on a smooth optimum exactly.

    It recommends its centre. Once it has converged, it starts again from another place.
    """

    population: int = Field(32, ge=4, le=10_000, description="Genomes in each generation.")
    sigma: Annotated[float, Field(gt=0, le=1000)] = Field(
        0.25, description="The first steps, as a share of the range of a random gene."
    )
    diagonal_above: int = Field(
        150, ge=1, le=2000, description="With more genes than this it learns each one's step, but not how they relate."
    )

    def start(self, space: Space, *, seed: int = 0, spec: ProblemSpec | None = None) -> Search:
        self._require_reals(space)
        if space.length <= self.diagonal_above and self.population * space.length**2 > MAX_POPULATION_GENES // 4:
            raise SettingError("population", f"is too large for {space.length:,} related genes. Lower diagonal_above.")
        return CMAES(self, space, seed)


class CMAES(Search):
    """It works in units of each gene's first range, and without bounds: those are mirrors, which fold genomes in."""

    _points: Array | None

    def __init__(self, settings: CMA, space: Space, seed: int) -> None:
        super().__init__(space, settings.population, seed)
        self._settings, genes, self._libraries = settings, space.genes, ThreadpoolController()
        self._origin, self._unit = (
            genes.first_low,
            np.where(genes.first_high > genes.first_low, genes.first_high - genes.first_low, 1.0),
        )
        self.restart()

    def restart(self, genome: Array | None = None) -> None:
        import cmaes

        anywhere = np.random.default_rng(self._key(Purpose.FIRST_GENOMES)).uniform(0.25, 0.75, self.space.length)
        centre = anywhere if genome is None else (genome - self._origin) / self._unit
        kind = cmaes.SepCMA if self.space.length > self._settings.diagonal_above else cmaes.CMA
        self._cma: Any = kind(centre, self._settings.sigma, population_size=self.population)
        self._cma._cmu = min(self._cma._cmu, 1 - self._cma._c1)  # SepCMA's passes 1 in a large population
        self._cma._funhist_values[:] = 0
        self._take_state()

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        super().restore(state, best, generation)
        for name in _LEARNED:
            setattr(self._cma, name, state[name].copy() if state[name].ndim else state[name].item())
        self._cma._B = self._cma._D = self._points = None

    def _take_state(self) -> None:
        self.state = {name: np.array(getattr(self._cma, name)) for name in _LEARNED}
        self._points = None

    def _sample(self) -> Array:
        """All at once: the library's `ask` would multiply two whole matrices for each genome."""
        if self._points is None:
            steps = np.random.default_rng(self._key()).standard_normal((self.population, self.space.length))
            axes = self._cma._eigen_decomposition()
            steps = (steps * axes[1]) @ axes[0].T if isinstance(axes, tuple) else steps * axes  # full, or diagonal
            self._points = self._cma.mean + self._cma._sigma * steps
        return self._points

    def _propose(self) -> Array:
        with self._one_thread():
            return self._genomes(self._sample())

    def _learn(self, fitness: Array) -> None:
        with self._one_thread():
            # Ranks, since the library's test for a flat landscape knows nothing of the scale of fitness.
            self._cma.tell(list(zip(self._sample(), -shared_ranks(fitness), strict=True)))
            self.best = self._genomes(self._cma.mean)
            self._take_state()
            if self._cma.should_stop():
                self.restart()

    def _one_thread(self) -> AbstractContextManager[object]:
        """BLAS's threads would spin while the episodes need the cores, and their number would change the rounding."""
        return self._libraries.limit(limits=1, user_api="blas")

    def _genomes(self, points: Array) -> Array:
        low, high = self.space.genes.low, self.space.genes.high
        values, width = self._origin + points * self._unit, np.where(high > low, high - low, 1.0)
        folded = high - abs((values - low) % (2 * width) - width)
        return np.where((low <= values) & (values <= high), values, folded.clip(low, high)).astype(self.space.dtype)
