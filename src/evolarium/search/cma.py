"""CMA-ES, as in Hansen's tutorial (2016), and its diagonal form (Ros and Hansen, 2008).

The symbols and the numbers of the equations are the tutorial's.
"""

import math
from contextlib import AbstractContextManager, nullcontext
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field

from evolarium.core.scores import ProblemSpec, Scores
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.jit.device import Device
from evolarium.jit.random import Purpose, derive
from evolarium.search import lagrangian
from evolarium.search.base import Search, SearchSettings, ranking
from evolarium.search.blas import one_thread
from evolarium.search.distribution import DistributionSearch
from evolarium.search.normalisation import ScaleSenses
from evolarium.search.relaxation import Relaxation, Relaxed

_THREADED_ABOVE = 30_000  # multiplications in a product of matrices, below which no BLAS uses threads
_LAZY_ABOVE = 50  # genes, above which the covariance is decomposed only every few generations
_FINEST = 1e-20  # the shortest steps of a single attempt, which near 0 could otherwise shrink to 1e-100
_UP_TO_DATE = np.zeros((0, 0))


class CMA(SearchSettings):
    """CMA-ES for numbers. It learns the size and shape of its steps, and so homes in on a smooth optimum exactly.

    It recommends its centre. Once it has converged, it starts again from another place.
    """

    population: int = Field(32, ge=4, le=10_000, description="Genomes in each generation.")
    sigma: Annotated[float, Field(gt=0, le=1000)] = Field(
        0.25, description="The first steps, as a share of the range of a random gene."
    )
    diagonal_above: int = Field(
        150, ge=1, le=2000, description="With more genes than this it learns each one's step, but not how they relate."
    )
    scale_senses: ScaleSenses = "auto"

    def start(
        self, space: Space, *, seed: int = 0, spec: ProblemSpec | None = None, device: Device | None = None
    ) -> Search:
        self._require_numbers(space)
        return Relaxed.if_needed(space, lambda reals, relaxation: CMAES(self, reals, seed, relaxation))

    def normalises_senses(self, *, by_default: bool) -> bool:
        return by_default if self.scale_senses == "auto" else self.scale_senses == "always"


class LearningRates(NamedTuple):
    """How much each rank counts, and how fast the paths, the step size and the covariance are learned."""

    weights: Array
    mu_eff: float
    c_sigma: float
    c_c: float
    c_1: float
    c_mu: float


def _rates(n: int, population: int, diagonal: bool) -> LearningRates:
    mu = population // 2
    weights = np.log((mu + 1 if diagonal else (population + 1) / 2) / np.arange(1, population + 1))  # eq. 49
    good = weights[:mu] / weights[:mu].sum()
    bad = weights[mu:]
    mu_eff = 1 / float(good @ good)
    c_1 = 2 / ((n + 1.3) ** 2 + mu_eff)  # eq. 57
    if diagonal:
        c_mu = 2 / mu_eff / (n + 2**0.5) ** 2 + (1 - 1 / mu_eff) * min(1, (2 * mu_eff - 1) / ((n + 2) ** 2 + mu_eff))
        return LearningRates(
            weights=good,
            mu_eff=mu_eff,
            c_sigma=(mu_eff + 2) / (n + mu_eff + 3),
            c_c=4 / (n + 4),
            c_1=c_1,
            c_mu=min(1 - c_1, c_mu * (n + 2) / 3),  # a diagonal has less to learn, and so learns faster
        )
    c_mu = min(1 - c_1 - 1e-8, 2 * (mu_eff - 2 + 1 / mu_eff) / ((n + 2) ** 2 + mu_eff))  # eq. 58
    alpha = min(
        1 + c_1 / c_mu,  # eq. 50
        1 + 2 * bad.sum() ** 2 / (bad @ bad) / (mu_eff + 2),  # eq. 51
        (1 - c_1 - c_mu) / (n * c_mu),  # eq. 52
    )
    return LearningRates(
        weights=np.append(good, -alpha * bad / bad.sum()),  # eq. 53
        mu_eff=mu_eff,
        c_sigma=(mu_eff + 2) / (n + mu_eff + 5),  # eq. 55
        c_c=(4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n),  # eq. 56
        c_1=c_1,
        c_mu=c_mu,
    )


class CMAES(DistributionSearch):
    """It works in units of each gene's first range, and without bounds: those are mirrors, which fold genomes in.

    `state["_mean"]` has two rows: an origin in the genes' own units, and the mean's offset from it. The origin is as
    near 0 as the bounds allow, so that the mean is as precise as a gene however wide they are.
    """

    _age = "_g"
    _drawn: tuple[Array, Array, Array] | None
    """This generation's normal numbers, the steps that the covariance makes of them, and the genomes."""
    _adopted: Array | None = None

    def __init__(
        self, settings: CMA, space: Space, seed: int, relaxation: Relaxation | None = None, *, once: bool = False
    ) -> None:
        """With `once` it does not start again by itself, but says that it has `stalled`."""
        super().__init__(space, settings.population, seed)
        self._first_sigma = settings.sigma
        self._relaxation = relaxation
        self._once = once
        genes = space.genes
        self._diagonal = space.length > settings.diagonal_above
        self._rates = _rates(space.length, self.population, self._diagonal)
        self._unit = np.where(genes.first_high > genes.first_low, genes.first_high - genes.first_low, 1.0)
        self._width = np.maximum((genes.high - genes.low) / self._unit, 1)
        self._finest = _FINEST * self._unit.clip(max=1) if once else 0.0
        learned = space.length * (self._rates.c_1 + self._rates.c_mu)
        self._lag = max(1, int(0.5 / learned)) if space.length > _LAZY_ABOVE and not self._diagonal else 1
        self._threaded = space.length**2 * max(self.population, space.length) > _THREADED_ABOVE
        self.restart()

    @property
    def stalled(self) -> bool:
        return self._once and self._converged

    def restart(self, genome: Array | None = None) -> None:
        genes = self.space.genes
        n = self.space.length
        near_the_middle = np.random.default_rng(self._key(Purpose.FIRST_GENOMES)).uniform(0.25, 0.75, n)
        centre = genes.first_low + near_the_middle * self._unit if genome is None else genome
        origin = np.clip(0, genes.low, genes.high)
        self.state = {
            "_mean": np.array([origin, (centre - origin) / self._unit]),
            "_sigma": np.array(self._first_sigma),
            "_C": np.ones(n) if self._diagonal else np.eye(n),
            "_p_sigma": np.zeros(n),
            "_pc": np.zeros(n),
            "_g": np.array(0),
            # The best and worst fitness of as many generations as the tutorial's TolFun criterion looks back.
            "_funhist_values": np.zeros(2 * (10 + math.ceil(30 * n / self.population))),
            "lagrangian": lagrangian.NOT_STARTED,
            "decomposed": _UP_TO_DATE,  # the covariance that gave the axes, if that is not the latest
        }
        self._converged = False
        self._decompose()

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        if state["_mean"].ndim == 1:  # the first release stored only the offset
            state = state | {"_mean": np.vstack([self.space.genes.first_low, state["_mean"]])}
        super().restore(state, best, generation)
        self._decompose()

    def draft(self, number: int) -> tuple[Array, Array]:
        """The notes are the genomes' places before the mirrors, in the units of the mean."""
        origin, mean = self.state["_mean"]
        key = derive(self._key(), number) if number else self._key()
        if self._is_lost:
            genomes = self._far_and_near(key)
            return genomes, (genomes - origin) / self._unit
        _, steps, genomes = self._drawn_by(key) if number else self._draw()
        return genomes, mean + self.state["_sigma"] * steps

    def adopt(self, genomes: Array, notes: Array) -> None:
        """A step that is now too long to have been drawn is shortened, as in Hansen's injection (2011)."""
        n = self.space.length
        y = (notes - self.state["_mean"][1]) / self.state["_sigma"]
        z = self._whitened(y)
        longest = math.sqrt(n) + 2 * n / (n + 2)
        shares = longest / np.linalg.norm(z, axis=1, keepdims=True).clip(longest)
        self._drawn = shares * z, shares * y, genomes
        self._adopted = genomes

    def _propose(self) -> Array:
        return super()._propose() if self._adopted is None else self._adopted

    def _learn(self, scores: Scores) -> None:
        super()._learn(scores)
        self._adopted = None

    def _move_to(self, genome: Array) -> None:
        kept = {"_sigma": np.array(self.state["_sigma"] / 2), "_C": self.state["_C"]}
        self.restart(genome)
        self.state |= kept
        self._decompose()

    def _covariance_in_use(self) -> Array:
        return self.state["decomposed" if self.state["decomposed"].size else "_C"]

    def _decompose(self) -> None:
        """Find the axes and their lengths: C = (scales B D)(scales B D)^T."""
        covariance = self._covariance_in_use()
        self._scales = np.ones(1)
        self._drawn = None
        if self._diagonal:
            self._scales = np.sqrt(covariance)
            return
        with self._one_thread():
            squares, self._axes = np.linalg.eigh((covariance + covariance.T) / 2)
            if squares[0] < 1e-12 * squares[-1]:  # rounding would lose the short axes, so even out the genes first
                self._scales = np.sqrt(covariance.diagonal())
                squares, self._axes = np.linalg.eigh(covariance / np.outer(self._scales, self._scales))
        self._lengths = np.sqrt(squares.clip(1e-16 * squares[-1]))

    def _draw(self) -> tuple[Array, Array, Array]:
        if self._drawn is None:
            self._drawn = self._drawn_by(self._key())
        return self._drawn

    def _drawn_by(self, key: np.uint64 | int) -> tuple[Array, Array, Array]:
        z = np.random.default_rng(key).standard_normal((self.population, self.space.length))
        with self._one_thread():
            y = (z if self._diagonal else (z * self._lengths) @ self._axes.T) * self._scales
        return z, y, self._genomes(y)

    def _whitened(self, steps: Array) -> Array:
        """The normal numbers that would give these steps."""
        steps = steps / self._scales
        with self._one_thread():
            return steps if self._diagonal else steps @ self._axes / self._lengths

    def _sample(self) -> Array:
        return self._draw()[2]

    def _centre(self) -> Array:
        return self._genomes(0.0)

    def _guide(self, scores: Scores, fitness: Array) -> Array:
        if scores.columns.constrained and np.isfinite(scores.values).all():
            return self._penalised(scores.objective, scores.constraints)
        return fitness

    def _penalised(self, objective: Array, constraints: Array) -> Array:
        if constraints.size:
            objective, self.state["lagrangian"] = lagrangian.penalised(
                self.state["lagrangian"], objective, constraints, genes=self.space.length
            )
        return objective

    def _update(self, fitness: Array) -> Array:
        weights, mu_eff, c_sigma, c_c, c_1, c_mu = self._rates
        state = self.state
        n = self.space.length
        mu = self.population // 2
        age = int(state["_g"]) + 1
        order = ranking(fitness)
        z, y = (each[order[: len(weights)]] for each in self._draw()[:2])
        with self._one_thread():
            z_w, y_w = weights[:mu] @ z[:mu], weights[:mu] @ y[:mu]  # eq. 41
            p_sigma = _cumulate(state["_p_sigma"], z_w if self._diagonal else self._axes @ z_w, c_sigma, mu_eff)
            length = math.sqrt(p_sigma @ p_sigma / n) / (1 - 1 / (4 * n) + 1 / (21 * n * n))  # 1 if steps are random
            h_sigma = int(length / math.sqrt(1 - (1 - c_sigma) ** (2 * age + 2)) < 1.4 + 2 / (n + 1))
            p_c = _cumulate(state["_pc"], h_sigma * y_w, c_c, mu_eff)
            if self._diagonal:
                learned = c_1 * p_c**2 + c_mu * weights @ y**2
            else:
                shrunk = np.append(weights[:mu], weights[mu:] * n / (z[mu:] ** 2).sum(axis=1).clip(1e-300))  # eq. 46
                learned = np.outer(c_1 * p_c, p_c) + (c_mu * shrunk * y.T) @ y
        kept = 1 - c_1 * (1 - (1 - h_sigma) * c_c * (2 - c_c)) - c_mu * weights.sum()  # with `learned`, eq. 47
        d_sigma = 1 + 2 * max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + c_sigma  # eq. 55
        sigma = float(state["_sigma"]) * math.exp(c_sigma / d_sigma * (length - 1))  # eq. 44
        mean = state["_mean"].copy()
        mean[1] += state["_sigma"] * y_w  # eq. 42
        extremes = state["_funhist_values"].reshape(-1, 2).copy()
        extremes[age % len(extremes)] = fitness[order[0]], fitness[order[-1]]
        decomposed = self._covariance_in_use() if age % self._lag else _UP_TO_DATE
        self.state = state | {
            "_mean": mean,
            "_sigma": np.array(sigma),
            "_C": self._capped(kept * state["_C"] + learned, sigma, mean),
            "decomposed": decomposed,
            "_p_sigma": p_sigma,
            "_pc": p_c,
            "_g": np.array(age),
            "_funhist_values": extremes.ravel(),
        }
        centre = self._centre()
        self._converged = self._has_converged(centre)
        self._drawn = None
        if self._converged and not self._once:
            self.restart()
        elif not (self._converged or decomposed.size):
            self._decompose()
        return centre

    def _capped(self, covariance: Array, sigma: float, mean: Array) -> Array:
        """No gene's steps pass half its width: between mirrors, longer ones land at random and teach nothing.

        Those of a whole gene stay long enough to reach its next value now and then (Marty, Hansen and others, 2024).
        """
        variances = covariance if self._diagonal else covariance.diagonal()
        least: Array | float = 0.0
        if self._relaxation:
            spacing = self._relaxation.spacing(self._mirrored(mean[0] + mean[1] * self._unit))
            least = (min(0.2, self._rates.mu_eff / len(spacing)) * spacing / self._unit / sigma) ** 2
        allowed = np.minimum(np.maximum(variances, least), (self._width / (2 * sigma)) ** 2)
        if (variances == allowed).all():
            return covariance
        shares = np.divide(allowed, variances, out=np.ones(len(allowed)), where=variances > 0)
        return covariance * (shares if self._diagonal else np.sqrt(np.outer(shares, shares)))

    def _has_converged(self, centre: Array) -> bool:
        """Whether fitness has long been flat, or the steps are lost in rounding."""
        state = self.state
        variances = state["_C"] if self._diagonal else state["_C"].diagonal()
        extremes = state["_funhist_values"].reshape(-1, 2)
        if state["_g"] > len(extremes) and all(math.isclose(*pair, rel_tol=1e-13) for pair in extremes):
            return True
        if not variances.min() > 1e-200:
            return True
        steps = state["_sigma"] * np.sqrt(variances) * self._unit
        return bool((2 * steps < np.maximum(np.spacing(abs(centre)), self._finest)).all())

    def _one_thread(self) -> AbstractContextManager[object]:
        return one_thread() if self._threaded else nullcontext()

    def _genomes(self, steps: Array | float) -> Array:
        origin, mean = self.state["_mean"]
        values: Array = steps * (self.state["_sigma"] * self._unit)
        values += origin + mean * self._unit
        return self._mirrored(values).astype(self.space.dtype, copy=False)

    def _mirrored(self, values: Array) -> Array:
        low, high = self.space.genes.low, self.space.genes.high
        if ((values < low) | (values > high)).any():
            wall = values.clip(low, high)
            period = np.where(high > low, 2 * (high - low), 1.0)
            values -= wall  # how far past it
            values = (wall - np.copysign(values - period * np.rint(values / period), values)).clip(low, high)
        return values


def _cumulate(path: Array, step: Array, rate: float, mu_eff: float) -> Array:
    """An evolution path after one more step (eq. 43 and 45)."""
    return (1 - rate) * path + math.sqrt(rate * (2 - rate) * mu_eff) * step
