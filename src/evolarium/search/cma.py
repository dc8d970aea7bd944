"""CMA-ES, as in Hansen's tutorial (2016), and its diagonal form (Ros and Hansen, 2008). The symbols are theirs."""

import math
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field
from threadpoolctl import ThreadpoolController

from evolarium.core.scores import ProblemSpec, Scores
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.jit.device import Device
from evolarium.jit.random import Purpose
from evolarium.search import lagrangian
from evolarium.search.base import Search, SearchSettings, ranking
from evolarium.search.distribution import DistributionSearch
from evolarium.search.relaxation import Relaxation, Relaxed

_THREADED_ABOVE = 30_000  # multiplications in a product of matrices, below which no BLAS uses threads
_LAZY_ABOVE = 50  # genes
_FINEST = 1e-20  # near 0, rounding would let one attempt go on to 1e-100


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

    def start(
        self, space: Space, *, seed: int = 0, spec: ProblemSpec | None = None, device: Device | None = None
    ) -> Search:
        self._require_numbers(space)
        return Relaxed.if_needed(space, lambda reals, relaxation: CMAES(self, reals, seed, relaxation))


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
    weights = np.log((mu + 1 if diagonal else (population + 1) / 2) / np.arange(1, population + 1))
    good, bad = weights[:mu] / weights[:mu].sum(), weights[mu:]
    mu_eff = 1 / float(good @ good)
    c_1 = 2 / ((n + 1.3) ** 2 + mu_eff)
    if diagonal:
        c_mu = 2 / mu_eff / (n + 2**0.5) ** 2 + (1 - 1 / mu_eff) * min(1, (2 * mu_eff - 1) / ((n + 2) ** 2 + mu_eff))
        return LearningRates(
            good, mu_eff, (mu_eff + 2) / (n + mu_eff + 3), 4 / (n + 4), c_1, min(1 - c_1, c_mu * (n + 2) / 3)
        )
    c_mu = min(1 - c_1 - 1e-8, 2 * (mu_eff - 2 + 1 / mu_eff) / ((n + 2) ** 2 + mu_eff))
    against = min(1 + c_1 / c_mu, 1 + 2 * bad.sum() ** 2 / (bad @ bad) / (mu_eff + 2), (1 - c_1 - c_mu) / (n * c_mu))
    c_sigma, c_c = (mu_eff + 2) / (n + mu_eff + 5), (4 + mu_eff / n) / (n + 4 + 2 * mu_eff / n)
    return LearningRates(np.append(good, -against * bad / bad.sum()), mu_eff, c_sigma, c_c, c_1, c_mu)


class CMAES(DistributionSearch):
    """It works in units of each gene's first range, and without bounds: those are mirrors, which fold genomes in.

    `state["_mean"]` is an origin, in the genes' own units, over the mean's offset from it. The origin is as near 0 as
    can be, so that the mean is as precise as a gene however wide the bounds are.
    """

    _age = "_g"
    _drawn: tuple[Array, Array, Array] | None
    """This generation's normal numbers, the steps that the covariance makes of them, and the genomes."""

    def __init__(
        self, settings: CMA, space: Space, seed: int, relaxation: Relaxation | None = None, *, once: bool = False
    ) -> None:
        """With `once` it does not start again by itself, but says that it has `stalled`."""
        super().__init__(space, settings.population, seed)
        self._settings, self._relaxation, self._once, genes = settings, relaxation, once, space.genes
        self._diagonal = space.length > settings.diagonal_above
        self._rates = _rates(space.length, self.population, self._diagonal)
        self._unit = np.where(genes.first_high > genes.first_low, genes.first_high - genes.first_low, 1.0)
        self._width = np.maximum((genes.high - genes.low) / self._unit, 1)
        self._finest = _FINEST * self._unit.clip(max=1) * once
        learned = space.length * (self._rates.c_1 + self._rates.c_mu)
        self._lag = max(1, int(0.5 / learned)) if space.length > _LAZY_ABOVE and not self._diagonal else 1
        self._threaded = space.length**2 * max(self.population, space.length) > _THREADED_ABOVE
        self.restart()

    @property
    def stalled(self) -> bool:
        return self._once and self._is_spent

    def restart(self, genome: Array | None = None) -> None:
        genes, n = self.space.genes, self.space.length
        anywhere = np.random.default_rng(self._key(Purpose.FIRST_GENOMES)).uniform(0.25, 0.75, n)
        centre = genes.first_low + anywhere * self._unit if genome is None else genome
        origin = np.clip(0, genes.low, genes.high)
        self.state = {
            "_mean": np.array([origin, (centre - origin) / self._unit]),
            "_sigma": np.array(self._settings.sigma),
            "_C": np.ones(n) if self._diagonal else np.eye(n),
            "_p_sigma": np.zeros(n),
            "_pc": np.zeros(n),
            "_g": np.array(0),
            "_funhist_values": np.zeros(2 * (10 + math.ceil(30 * n / self.population))),  # each generation's extremes
            "lagrangian": lagrangian.NOT_STARTED,
            "decomposed": np.zeros((0, 0)),  # the covariance that gave the axes, if that is not the latest
        }
        self._is_spent = False
        self._decompose()

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        if state["_mean"].ndim == 1:  # the first release stored only the offset
            state = state | {"_mean": np.vstack([self.space.genes.first_low, state["_mean"]])}
        super().restore(state, best, generation)
        self._decompose()

    def _move_to(self, genome: Array) -> None:
        sigma, covariance = self.state["_sigma"], self.state["_C"]
        self.restart(genome)
        self.state |= {"_sigma": np.array(sigma / 2), "_C": covariance}
        self._decompose()

    def _decompose(self) -> None:
        """Find the axes and their lengths: C = (scales B D)(scales B D)^T."""
        covariance = self.state["decomposed" if self.state["decomposed"].size else "_C"]
        self._scales, self._drawn = np.ones(1), None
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
            z = np.random.default_rng(self._key()).standard_normal((self.population, self.space.length))
            with self._one_thread():
                y = (z if self._diagonal else (z * self._lengths) @ self._axes.T) * self._scales
            self._drawn = z, y, self._genomes(y)
        return self._drawn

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
            weights, genes = self.state["lagrangian"], self.space.length
            objective, self.state["lagrangian"] = lagrangian.penalised(weights, objective, constraints, genes)
        return objective

    def _update(self, fitness: Array) -> Array:
        weights, mu_eff, c_sigma, c_c, c_1, c_mu = self._rates
        state, n, mu, age = self.state, self.space.length, self.population // 2, int(self.state["_g"]) + 1
        order = ranking(fitness)
        z, y = (each[order[: len(weights)]] for each in self._draw()[:2])
        with self._one_thread():
            z_w, y_w = weights[:mu] @ z[:mu], weights[:mu] @ y[:mu]
            p_sigma = _cumulate(state["_p_sigma"], z_w if self._diagonal else self._axes @ z_w, c_sigma, mu_eff)
            length = math.sqrt(p_sigma @ p_sigma / n) / (1 - 1 / (4 * n) + 1 / (21 * n * n))  # 1 if steps are random
            steady = length / math.sqrt(1 - (1 - c_sigma) ** (2 * age + 2)) < 1.4 + 2 / (n + 1)
            p_c = _cumulate(state["_pc"], steady * y_w, c_c, mu_eff)
            if self._diagonal:
                learned = c_1 * p_c**2 + c_mu * weights @ y**2
            else:
                shrunk = np.append(weights[:mu], weights[mu:] * n / (z[mu:] ** 2).sum(axis=1))  # keeps C positive
                learned = np.outer(c_1 * p_c, p_c) + (c_mu * shrunk * y.T) @ y
        kept = 1 - c_1 * (1 - (not steady) * c_c * (2 - c_c)) - c_mu * weights.sum()
        damping = 1 + 2 * max(0, math.sqrt((mu_eff - 1) / (n + 1)) - 1) + c_sigma
        mean, extremes = state["_mean"].copy(), state["_funhist_values"].reshape(-1, 2).copy()
        mean[1] += state["_sigma"] * y_w
        extremes[age % len(extremes)] = fitness[order[0]], fitness[order[-1]]
        sigma = float(state["_sigma"]) * math.exp(c_sigma / damping * (length - 1))
        decomposed = state["decomposed" if state["decomposed"].size else "_C"] if age % self._lag else np.zeros((0, 0))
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
        self._is_spent, self._drawn = self._spent(centre), None
        if self._is_spent and not self._once:
            self.restart()
        elif not (self._is_spent or decomposed.size):
            self._decompose()
        return centre

    def _capped(self, covariance: Array, sigma: float, mean: Array) -> Array:
        """No gene's steps pass half its width: between mirrors, longer ones land at random and teach nothing.

        Those of a whole gene stay long enough to reach its next value now and then (Marty, Hansen and others, 2024).
        """
        variances, least = covariance if self._diagonal else covariance.diagonal(), np.zeros(1)
        if self._relaxation:
            spacing = self._relaxation.spacing(self._mirrored(mean[0] + mean[1] * self._unit))
            least = (min(0.2, self._rates.mu_eff / len(spacing)) * spacing / self._unit / sigma) ** 2
        allowed = np.minimum(np.maximum(variances, least), (self._width / (2 * sigma)) ** 2)
        if (variances == allowed).all():
            return covariance
        shares = np.divide(allowed, variances, out=np.ones(len(allowed)), where=variances > 0)
        return covariance * (shares if self._diagonal else np.sqrt(np.outer(shares, shares)))

    def _spent(self, centre: Array) -> bool:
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
        """BLAS's threads would spin while the episodes need the cores, and their number would change the rounding."""
        return _libraries().limit(limits=1, user_api="blas") if self._threaded else nullcontext()

    def _genomes(self, steps: Array | float) -> Array:
        origin, mean = self.state["_mean"]
        values: Array = steps * (self.state["_sigma"] * self._unit)
        values += origin + mean * self._unit
        return self._mirrored(values).astype(self.space.dtype, copy=False)

    def _mirrored(self, values: Array) -> Array:
        low, high = self.space.genes.low, self.space.genes.high
        if ((values < low) | (values > high)).any():
            wall, period = values.clip(low, high), np.where(high > low, 2 * (high - low), 1.0)
            values -= wall  # how far past it
            values = (wall - np.copysign(values - period * np.rint(values / period), values)).clip(low, high)
        return values


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def _cumulate(path: Array, step: Array, rate: float, mu_eff: float) -> Array:
    return (1 - rate) * path + math.sqrt(rate * (2 - rate) * mu_eff) * step
