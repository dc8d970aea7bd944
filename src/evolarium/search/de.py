"""Differential evolution, in the adaptive form of Zhang and Sanderson (2009) and Tanabe and Fukunaga (2013)."""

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
from evolarium.search.relaxation import Relaxed

_MEMORIES, _LEADING_SHARE = 6, 0.15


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


class DifferentialEvolution(Search):
    """Where there is luck, every other generation scores the parents again."""

    def __init__(self, settings: DE, space: Space, seed: int, noisy: bool) -> None:
        super().__init__(space, settings.population, seed)
        self._settings, self._noisy = settings, noisy
        self.restart()

    def restart(self, genome: Array | None = None) -> None:
        genes, rng = self.space.genes, np.random.default_rng(self._key(Purpose.FIRST_GENOMES))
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

    def begin_with(self, genomes: Array) -> None:
        self.state["genomes"][: len(genomes)] = genomes

    def change_problem(self) -> None:
        self.state |= {"genomes": self.state["parents"], "rates": 0 * self.state["rates"]}

    def _propose(self) -> Array:
        return self.state["genomes"]

    def _learn(self, scores: Scores) -> None:
        state, merits = dict(self.state), merits_of(scores)
        were_children = state["rates"].any()
        if were_children:
            won = at_least(merits, state["merits"])
            state["memories"] = self._remembered(won & (merits != state["merits"]).any(axis=1))
            state["replaced"] = np.where(won[:, None], state["parents"], state["replaced"])
            state["parents"] = np.where(won[:, None], state["genomes"], state["parents"])
            merits = np.where(won[:, None], merits, state["merits"])
        order = best_first(merits)
        self.recommended, self.state = state["parents"][order[0]].copy(), state | {"merits": merits}
        if self._noisy and were_children:
            self.change_problem()
        else:
            self._breed(order)

    def _remembered(self, improved: Array) -> Array:
        """The oldest memory gives way to the rates of the children that improved. Large ones count for more."""
        memories, rates = self.state["memories"], self.state["rates"][:, improved]
        if not improved.any():
            return memories
        return np.column_stack([memories[:, 1:], (rates**2).sum(axis=1) / rates.sum(axis=1).clip(1e-9)])

    def _breed(self, order: Array) -> None:
        state, settings, count, genes = self.state, self._settings, self.population, self.space.genes
        rng, parents, rows = np.random.default_rng(self._key()), state["parents"], np.arange(count)
        weights, rates = state["memories"][:, rng.integers(_MEMORIES, size=count)]
        weights = abs(weights + 0.1 * rng.standard_cauchy(count)).clip(1e-3, 1)
        rates = (rates + 0.1 * rng.standard_normal(count)).clip(0, 1)
        for chosen, setting in ((weights, settings.weight), (rates, settings.crossover_rate)):
            if setting != "auto":
                chosen[:] = setting
        leaders = order[rng.integers(max(2, round(_LEADING_SHARE * count)), size=count)]
        first = (rows + rng.integers(1, count, size=count)) % count
        second = (first + rng.integers(1, 2 * count, size=count)) % (2 * count)
        difference = parents[first] - np.concatenate([parents, state["replaced"]])[second]
        mutants = parents + weights[:, None] * (parents[leaders] - parents + difference)
        inside = mutants.clip(genes.low, genes.high)
        mutants = np.where(inside == mutants, mutants, (inside + parents) / 2)
        moves = rng.random(parents.shape) < rates[:, None]
        moves[rows, rng.integers(self.space.length, size=count)] = True
        children = np.where(moves, mutants, parents).astype(self.space.dtype, copy=False)
        self.state |= {"genomes": children, "rates": np.array([weights, rates])}
