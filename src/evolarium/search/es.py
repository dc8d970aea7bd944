"""An evolution strategy: mirrored sampling, rank fitness and Adam (after Salimans et al., 2017)."""

from typing import Annotated

import numpy as np
from pydantic import Field

from evolarium.core.scores import ProblemSpec
from evolarium.core.settings import Share
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.jit.random import Purpose, Stream, below, normal, stream
from evolarium.search.base import MAX_POPULATION, Search, SearchSettings, shared_ranks

_NOISE_OFFSETS = 1 << 17
_MOMENTUM, _MEMORY = 0.9, 0.999  # Adam's two decay rates


class ES(SearchSettings):
    """An evolution strategy for real genes. It moves one centre up the gradient of fitness, and recommends that.

    Genomes come in mirrored pairs around the centre. In an odd population the last is the centre itself.
    """

    population: int = Field(256, ge=2, le=MAX_POPULATION, description="Genomes in each generation.")
    sigma: Annotated[float, Field(gt=0, le=1e30)] = Field(0.1, description="How far genomes lie from the centre.")
    learning_rate: Annotated[float, Field(gt=0, le=1e30)] = Field(
        0.05, description="About the most that a gene of the centre moves in a generation."
    )
    half_life: int = Field(
        0, ge=0, description="Learning rate and decay halve in this many generations; 0 keeps them level."
    )
    decay: Share = Field(0.0, description="The share by which the centre shrinks towards 0 in each generation.")

    def start(self, space: Space, *, seed: int = 0, spec: ProblemSpec | None = None) -> Search:
        self._require_reals(space)
        return EvolutionStrategy(self, space, seed)


class EvolutionStrategy(Search):
    """Each direction is a window on one table of normal numbers, since drawing them afresh costs more than playing."""

    def __init__(self, settings: ES, space: Space, seed: int) -> None:
        super().__init__(space, settings.population, seed)
        self._settings = settings
        self._noise = np.empty(_NOISE_OFFSETS + space.length, np.float32)
        Kernel(_fill_normal, "the evolution strategy")(self._noise, stream(self._key(Purpose.NOISE)))
        self._scatter = Kernel(_scatter, "the evolution strategy")
        self._weigh = Kernel(_weigh, "the evolution strategy")
        self.restart()
        self._weigh.prepare(self.state["centre"], self.state["centre"], self._noise, stream(0))
        self._propose()

    def restart(self, genome: Array | None = None) -> None:
        genes = self.space.genes
        start = below(stream(self._key(Purpose.FIRST_GENOMES)), _NOISE_OFFSETS)
        # Normal about the middle of the first range, which spans six standard deviations.
        spread = np.clip(self._noise[start : start + self.space.length] / 6 + 0.5, 0, 1)
        centre = (
            genes.first_low + spread * (genes.first_high - genes.first_low) if genome is None else genome.astype(float)
        )
        self.state = {
            "centre": centre,
            "mean": np.zeros_like(centre),
            "square": np.zeros_like(centre),
            "age": np.array(0),
        }

    def _propose(self) -> Array:
        genomes = np.empty((self.population, self.space.length), self.space.dtype)
        genes = self.space.genes
        typed = (values.astype(genomes.dtype) for values in (self.state["centre"], genes.low, genes.high))
        self._scatter(genomes, *typed, np.float32(self._settings.sigma), self._noise, stream(self._key()))
        return genomes

    def _learn(self, fitness: Array) -> None:
        ranks = shared_ranks(fitness)[: self.population // 2 * 2] / self.population
        gradient = np.zeros(self.space.length)
        self._weigh(gradient, ranks[0::2] - ranks[1::2], self._noise, stream(self._key()))

        age = int(self.state["age"]) + 1
        mean = _MOMENTUM * self.state["mean"] + (1 - _MOMENTUM) * gradient
        square = _MEMORY * self.state["square"] + (1 - _MEMORY) * gradient**2
        direction = mean / (1 - _MOMENTUM**age) / (np.sqrt(square / (1 - _MEMORY**age)) + 1e-8)
        settings = self._settings
        cooling = 0.5 ** (age / settings.half_life) if settings.half_life else 1.0
        centre = self.state["centre"] + cooling * (
            settings.learning_rate * direction - settings.decay * self.state["centre"]
        )
        centre = np.clip(centre, self.space.genes.low, self.space.genes.high)
        self.state = {"centre": centre, "mean": mean, "square": square, "age": np.array(age)}
        self.best = centre.astype(self.space.dtype)


def _fill_normal(noise: Array, rng: Stream) -> None:
    for index in range(len(noise)):
        noise[index] = normal(rng)


def _scatter(genomes: Array, centre: Array, low: Array, high: Array, sigma: float, noise: Array, rng: Stream) -> None:
    for pair in range(len(genomes) // 2):
        direction = noise[below(rng, _NOISE_OFFSETS) :]
        for row, reach in ((2 * pair, sigma), (2 * pair + 1, -sigma)):
            for gene in range(len(centre)):
                genomes[row, gene] = min(max(centre[gene] + reach * direction[gene], low[gene]), high[gene])
    if len(genomes) % 2:
        for gene in range(len(centre)):
            genomes[-1, gene] = centre[gene]


def _weigh(gradient: Array, leads: Array, noise: Array, rng: Stream) -> None:
    """Sum the directions that `_scatter` drew from the same stream, each by its pair's lead."""
    for lead in leads:
        direction = noise[below(rng, _NOISE_OFFSETS) :]
        for gene in range(len(gradient)):
            gradient[gene] += lead * direction[gene]
