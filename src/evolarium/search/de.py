"""Adaptive differential evolution, after JADE (Zhang and Sanderson, 2009) and SHADE (Tanabe and Fukunaga, 2013)."""

from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from evolarium.core.scores import ProblemSpec, Scores
from evolarium.core.settings import Share
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.jit.device import Device
from evolarium.jit.random import Purpose
from evolarium.search.base import MAX_POPULATION, Search, SearchSettings
from evolarium.search.merits import at_least, best_first, merits_of
from evolarium.search.population import PopulationSearch
from evolarium.search.relaxation import Relaxed

_MEMORIES = 6  # SHADE's H: the recent generations whose successful F and CR are remembered
_LEADING_SHARE = 0.15  # JADE's p: the best share, which children move towards
_RATE_SPREAD = 0.1  # of each child's F and CR around a remembered pair, as in JADE


class DE(SearchSettings):
    """Differential evolution for numbers. Each genome has one child, which takes its place unless it is worse.

    A child moves from its parent towards one of the best, and along the difference between two others.
    """

    population: int = Field(50, ge=4, le=MAX_POPULATION, description="Genomes in each generation.")
    weight: Annotated[float, Field(gt=0, le=2)] | Literal["auto"] = Field(
        "auto", description="F, the share of each difference that a child moves by. auto follows what has worked."
    )
    crossover_rate: Share | Literal["auto"] = Field(
        "auto", description="CR, the chance that each gene moves. auto follows what has worked."
    )

    def start(
        self, space: Space, *, seed: int = 0, spec: ProblemSpec | None = None, device: Device | None = None
    ) -> Search:
        self._require_numbers(space)
        noisy = bool(spec and spec.noisy)
        return Relaxed.if_needed(space, lambda reals, _: DifferentialEvolution(self, reals, seed, noisy))


class DifferentialEvolution(PopulationSearch):
    """With noise, every other generation scores the parents again."""

    def __init__(self, settings: DE, space: Space, seed: int, noisy: bool) -> None:
        super().__init__(space, settings.population, seed)
        self._settings = settings
        self._noisy = noisy
        self.restart()

    def restart(self, genome: Array | None = None) -> None:
        genes = self.space.genes
        rng = np.random.default_rng(self._key(Purpose.FIRST_GENOMES))
        genomes = rng.uniform(genes.first_low, genes.first_high, (self.population, self.space.length))
        genomes = genomes.clip(genes.low, genes.high).astype(self.space.dtype)
        self.state = {
            "genomes": genomes,
            "parents": genomes,
            "merits": np.full((self.population, 2), -np.inf),
            "replaced": genomes,  # the parent that each had before, for more varied differences
            "rates": np.zeros((2, self.population)),  # each child's F and CR; 0 when the parents are being scored
            "memories": np.full((2, _MEMORIES), 0.5),
        }
        if genome is not None:
            self.begin_with(genome[None])

    def change_problem(self) -> None:
        """Score the parents again."""
        self.state |= {"genomes": self.state["parents"], "rates": np.zeros((2, self.population))}

    def _learn(self, scores: Scores) -> None:
        state = dict(self.state)
        merits = merits_of(scores)
        were_children = state["rates"].any()
        if were_children:
            won = at_least(merits, state["merits"])
            state["memories"] = self._remembered(won & (merits != state["merits"]).any(axis=1))
            state["replaced"] = np.where(won[:, None], state["parents"], state["replaced"])
            state["parents"] = np.where(won[:, None], state["genomes"], state["parents"])
            merits = np.where(won[:, None], merits, state["merits"])
        order = best_first(merits)
        self.recommended = state["parents"][order[0]].copy()
        self.state = state | {"merits": merits}
        if self._noisy and were_children:
            self.change_problem()
        else:
            self._breed(order)

    def _remembered(self, improved: Array) -> Array:
        """The oldest memory gives way to the Lehmer mean of the F and CR of the children that `improved`."""
        memories = self.state["memories"]
        rates = self.state["rates"][:, improved]
        if not improved.any():
            return memories
        return np.column_stack([memories[:, 1:], (rates**2).sum(axis=1) / rates.sum(axis=1).clip(1e-9)])

    def _breed(self, order: Array) -> None:
        """By the strategy current-to-pbest/1, with binomial crossover."""
        count = self.population
        parents = self.state["parents"]
        rng = np.random.default_rng(self._key())
        weights, rates = self.state["memories"][:, rng.integers(_MEMORIES, size=count)]
        weights = abs(weights + _RATE_SPREAD * rng.standard_cauchy(count)).clip(1e-3, 1)
        rates = (rates + _RATE_SPREAD * rng.standard_normal(count)).clip(0, 1)
        if self._settings.weight != "auto":
            weights[:] = self._settings.weight
        if self._settings.crossover_rate != "auto":
            rates[:] = self._settings.crossover_rate
        rows = np.arange(count)
        leaders = order[rng.integers(max(2, round(_LEADING_SHARE * count)), size=count)]
        first = (rows + rng.integers(1, count, size=count)) % count
        second = (first + rng.integers(1, 2 * count, size=count)) % (2 * count)
        difference = parents[first] - np.concatenate([parents, self.state["replaced"]])[second]
        mutants = parents + weights[:, None] * (parents[leaders] - parents + difference)
        inside = mutants.clip(self.space.genes.low, self.space.genes.high)
        mutants = np.where(inside == mutants, mutants, (inside + parents) / 2)  # only halfway to a bound
        moves = rng.random(parents.shape) < rates[:, None]
        moves[rows, rng.integers(self.space.length, size=count)] = True
        children = np.where(moves, mutants, parents).astype(self.space.dtype, copy=False)
        self.state |= {"genomes": children, "rates": np.array([weights, rates])}
