"""An evolution strategy with mirrored sampling and rank fitness.

Steps of a given size are taken by Adam (Salimans et al., 2017). Others follow the natural gradient, in the separable
form of Schaul et al. (2011).
"""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from evolarium.core.scores import ProblemSpec, Scores
from evolarium.core.settings import Share
from evolarium.core.spaces import Reals, Space
from evolarium.core.types import Array
from evolarium.jit.device import Device
from evolarium.search.base import MAX_POPULATION, Search, SearchSettings, shared_ranks
from evolarium.search.distribution import DistributionSearch
from evolarium.search.mirrored import MirroredSearch, leads_of, utility
from evolarium.search.normalisation import ScaleSenses
from evolarium.search.pairing import Paired, RetryShare, can_pair, leads_over_partners
from evolarium.search.relaxation import Relaxed
from evolarium.search.ties import UntilItSucceeds

# Adam's decay rates and epsilon, as Kingma and Ba (2015) give them.
_MOMENTUM = 0.9
_MEMORY = 0.999
_EPSILON = 1e-8
# What auto stands for in a network.
_SIGMA_OF_WEIGHTS = 0.1
_RATE_OF_WEIGHTS = 0.05
# For Reals, as shares of a gene's first range.
_FIRST_SIGMA = 1 / 4
_FIRST_SIGMA_AT_A_GENOME = 1 / 50
_MOST_SIGMA = 1 / 2
_PLATEAU_GROWTH = 1.2  # of sigma
_NATURAL_RATE = 0.75  # in sigmas
_AVERAGED_PART = 10  # the centre is averaged over one part in so many of the half life

StepSize = Annotated[float, Field(gt=0, le=1e30)] | Literal["auto"]


class ES(SearchSettings):
    """An evolution strategy for real genes. It moves one centre up the gradient of fitness, and recommends that.

    Genomes come in mirrored pairs around the centre. In an odd population the last is the centre itself.
    With a `retry_share`, each pair plays episodes of its own, and a genome is compared only with its partner.
    """

    portable: ClassVar = True

    population: int = Field(256, ge=2, le=MAX_POPULATION, description="Genomes in each generation.")
    sigma: StepSize = Field(
        "auto", description="How far genomes lie from the centre. auto adapts to Reals, and is 0.1 for a network."
    )
    learning_rate: StepSize = Field(
        "auto",
        description="About the most that a gene of the centre moves in a generation. "
        "auto adapts to Reals, and is 0.05 for a network.",
    )
    half_life: int = Field(
        0,
        ge=0,
        description="Learning rate and decay halve in this many generations, and the centre is averaged over a tenth "
        "as many; 0 does neither.",
    )
    decay: Share = Field(0.0, description="The share by which the centre shrinks towards 0 in each generation.")
    ranked: bool = Field(
        True,
        description="Go by ranks. With false and a learning_rate, go by the fitness itself, so that a rare disaster "
        "weighs more than a mishap.",
    )
    retry_share: RetryShare = 0.0
    scale_senses: ScaleSenses = "auto"
    explore: bool = Field(False, description="If most first genomes tie, rank ties by novelty until some succeed.")

    def start(
        self, space: Space, *, seed: int = 0, spec: ProblemSpec | None = None, device: Device | None = None
    ) -> Search:
        self._require_reals(space)
        device = device or Device()
        search: Search
        if self.retry_share and can_pair(spec):
            search = Paired(PairedStrategy(self, space, seed, device), self.retry_share)
        else:
            search = Relaxed.if_needed(space, lambda reals, _: EvolutionStrategy(self, reals, seed, device))
        return UntilItSucceeds(search) if self.explore and spec and spec.has_trajectories else search

    def normalises_senses(self, *, by_default: bool) -> bool:
        return by_default if self.scale_senses == "auto" else self.scale_senses == "always"


class EvolutionStrategy(MirroredSearch, DistributionSearch):
    _age = "age"

    def __init__(self, settings: ES, space: Space, seed: int, device: Device) -> None:
        super().__init__(space, settings.population, seed, device, bounds=space)
        self._settings = settings
        self._sigma = settings.sigma
        self._rate = settings.learning_rate
        if not isinstance(space, Reals):  # a network's weights have a scale of their own, whatever their bounds
            self._sigma = _SIGMA_OF_WEIGHTS if self._sigma == "auto" else self._sigma
            self._rate = _RATE_OF_WEIGHTS if self._rate == "auto" else self._rate
        self._range = space.genes.first_high - space.genes.first_low
        self.restart()

    def restart(self, genome: Array | None = None) -> None:
        genes = self.space.genes
        # Normal about the middle of the first range, which spans six standard deviations.
        spread = np.clip(self._first_direction() / 6 + 0.5, 0, 1)
        centre = genes.first_low + spread * self._range if genome is None else genome.astype(float)
        self.state = {
            "centre": centre,
            "average": centre,
            "mean": np.zeros_like(centre),
            "square": np.zeros_like(centre),
            "age": np.array(0),
        }
        if self._sigma == "auto":
            self.state["sigma"] = self._range * (_FIRST_SIGMA if genome is None else _FIRST_SIGMA_AT_A_GENOME)

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        """Up to format 2, a run stored the average only as `best`."""
        super().restore({"average": best.astype(float)} | state, best, generation)

    def _move_to(self, genome: Array) -> None:
        halved = {"sigma": self.state["sigma"] / 2} if self._sigma == "auto" else {}
        self.restart(genome)
        self.state |= halved

    def _sigmas(self) -> Array:
        return self.state["sigma"] if self._sigma == "auto" else np.full(self.space.length, self._sigma, np.float32)

    def _sample(self) -> Array:
        return self._pairs(self._sigmas())

    def _update(self, fitness: Array) -> Array:
        settings = self._settings
        ranks = shared_ranks(fitness)[: self.population // 2 * 2] / self.population
        state = self.state | {"age": np.array(self.state["age"] + 1)}
        age = int(state["age"])
        cosine = 0.0
        if self._rate == "auto":
            gradient = self._gradient(leads_of(utility(ranks)))
            cosine = _cosine(gradient, state["mean"])
            # Momentum carries the centre along a valley, as far as the gradient can be trusted, until it overshoots.
            momentum = self.population / (self.population + len(gradient) / 2) if cosine > 0 else 0.0
            state["mean"] = gradient + momentum * state["mean"]
            move = _NATURAL_RATE * self._sigmas() * state["mean"]
        else:
            weights = ranks if settings.ranked else _standardised(fitness)
            move = self._rate * _adam(state, self._gradient(leads_of(weights)), age)
        if self._sigma == "auto":
            state["sigma"] = np.minimum(state["sigma"] * self._growth(ranks, cosine), self._range * _MOST_SIGMA)
        self.state = state
        cooling = 0.5 ** (age / settings.half_life) if settings.half_life else 1.0
        averaged_generations = max(min(age, settings.half_life) / _AVERAGED_PART, 1)
        return self._step(cooling * (move - settings.decay * state["centre"]), newest_share=1 / averaged_generations)

    def _growth(self, ranks: Array, cosine: float) -> Array | float:
        """A gene's sigma grows if the genomes that went far along it did well, and all grow on a plateau.

        A pair or two say too little about that, so they go by the `cosine` between one move and the next.
        """
        if not np.ptp(ranks):
            return _PLATEAU_GROWTH
        population = self.population
        length = self.space.length
        steps = (self._sample()[: len(ranks)] - self.state["centre"]) / self.state["sigma"].clip(1e-300)  # as bounded
        gradient = np.einsum("i,ij,ij->j", utility(ranks), steps, steps)
        gradient += np.median(gradient) * length**1.5 / (length + population)  # many genes together are surer than one
        return np.exp(min(0.25, (population / length) ** 0.5 / 20) * gradient + cosine / (2 * population))


class PairedStrategy(EvolutionStrategy):
    """Only a genome's lead over its partner counts, since one pair's episodes are easier than another's."""

    def _guide(self, scores: Scores, fitness: Array) -> Array:
        return leads_over_partners(_of_whole_pairs(fitness))


def _adam(state: dict[str, Array], gradient: Array, age: int) -> Array:
    """Adam's step at a learning rate of 1. It brings the moments in `state` up to date."""
    state["mean"] = _MOMENTUM * state["mean"] + (1 - _MOMENTUM) * gradient
    state["square"] = _MEMORY * state["square"] + (1 - _MEMORY) * gradient**2
    return state["mean"] / (1 - _MOMENTUM**age) / (np.sqrt(state["square"] / (1 - _MEMORY**age)) + _EPSILON)


def _cosine(one: Array, other: Array) -> float:
    return (one * other).sum() / (np.sqrt((one**2).sum() * (other**2).sum()) or 1)


def _of_whole_pairs(fitness: Array) -> Array:
    """The fitness of the genomes that have a partner. NaN and infinity have no size, so with those it gives ranks."""
    return (fitness if np.isfinite(fitness).all() else shared_ranks(fitness))[: len(fitness) // 2 * 2]


def _standardised(fitness: Array) -> Array:
    values = _of_whole_pairs(fitness)
    values = values / (abs(values).max() or 1)  # or their squares might overflow
    return values / (values.std() or 1)
