"""Surrogate-assisted CMA-ES. Between true generations it evolves on a model, for longer the better the model ranks.

The schedule follows Loshchilov, Schoenauer and Sebag (2012), and the model is quadratic, as in Hansen (2019). The
constants are empirical.
"""

import numpy as np

from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.jit.random import Purpose, stream_key
from evolarium.search.base import shared_ranks
from evolarium.search.cma import CMAES
from evolarium.search.merits import stacked
from evolarium.search.quadratic import Quadratic, term_counts

_MOST_GENERATIONS = 20  # on the model, for each true one
_FIRST_TRUST = 0.6  # trust is a running mean of the rank correlation between the model and the true generations
_LEAST_TRUST = 0.45
_LEAST_TRUST_IN_FLIGHT = 0.85  # genomes then come back late, and are too like the archive to be a hard test
_REST_GROWTH = 0.25  # each fit that is too little trusted to be used puts off the next by this many generations more
_LONGEST_REST = 20
_GENOMES_PER_TERM = 4  # in the archive
_NEAR_SHARE = 0.3  # of the archive, which counts almost fully in a fit


class SurrogateCMAES(CMAES):
    """Its archive has a row for each of the latest genomes: its genes, its objective and then any constraints."""

    def restart(self, genome: Array | None = None) -> None:
        self._threaded = True
        super().restart(genome)
        self.state |= {"archive": np.zeros((0, 0)), "forecast": np.zeros(0), "trust": np.array([_FIRST_TRUST, 0, 0])}

    def adopt(self, genomes: Array, notes: Array) -> None:
        """The forecast was for other genomes."""
        super().adopt(genomes, notes)
        if self.state["forecast"].size:
            with self._one_thread():
                self.state["forecast"] = self._model(self.state["archive"])(self._rounded(genomes)).ravel()

    def _key(self, purpose: Purpose = Purpose.SEARCH) -> np.uint64:
        """Generations on the model need random numbers of their own, so keys go by the count of all updates."""
        if purpose is Purpose.SEARCH and self.state["_g"] >= 0:
            return stream_key(self.seed, int(self.state["_g"]), purpose)
        return stream_key(self.seed, self.generation + 2**40, purpose)  # far past any such count

    def _learn(self, scores: Scores) -> None:
        rows = np.column_stack([self._rounded(self._propose()), scores.objective, scores.constraints])
        forecast = self.state["forecast"]
        trust, rest, rested = self.state["trust"]
        least = _LEAST_TRUST if self._adopted is None else _LEAST_TRUST_IN_FLIGHT
        super()._learn(scores)
        genes = self.space.length
        usable = (abs(rows) < 1e100).all(axis=1)  # not NaN, and small enough to square
        if forecast.size:
            agreement = min(map(_agreement, forecast.reshape(len(rows), -1).T, rows[:, genes:].T))
            trust += (agreement - trust) / 2
        kept = max(_GENOMES_PER_TERM * term_counts(genes)[-1], self.population)
        archive = stacked(self.state["archive"], rows[usable])[-kept:]
        forecast = np.zeros(0)
        rested += 1
        if usable.all() and len(archive) > genes + 2 and rested > rest and not self.stalled:
            generations = int(_MOST_GENERATIONS * max(0, (trust - least) / (1 - least)) ** 1.5)
            rest = 0 if generations else min(rest + _REST_GROWTH, _LONGEST_REST)
            rested = 0
            forecast = self._evolve_on_a_model(archive, generations).ravel()
        self.state |= {"archive": archive, "forecast": forecast, "trust": np.array([trust, rest, rested])}

    def _evolve_on_a_model(self, archive: Array, generations: int) -> Array:
        """Returns what the model expects of the next true generation."""
        with self._one_thread():
            model = self._model(archive)
            for _ in range(generations):
                if not self.stalled:
                    predicted = model(self._rounded(self._sample()))
                    self._update(self._penalised(predicted[:, 0], predicted[:, 1:]))
            return model(self._rounded(self._sample()))

    def _model(self, archive: Array) -> Quadratic:
        points, values = np.hsplit(archive, [self.space.length])
        return Quadratic(points, values, self._weights(points, values))

    def _weights(self, points: Array, values: Array) -> Array:
        """Each genome's weight in a fit. It falls with the gap in objective or, given constraints, with distance."""
        if values.shape[1] > 1:
            gaps = (self._whitened((points - self._centre()) / self._unit) ** 2).sum(axis=1)
        else:
            gaps = values[:, 0].max() - values[:, 0]
        near = np.sort(gaps)[int(_NEAR_SHARE * len(gaps))] or gaps.max() or 1
        return (near / (gaps + near)) ** 2

    def _rounded(self, points: Array) -> Array:
        return self._relaxation.rounded(points) if self._relaxation else points


def _agreement(expected: Array, got: Array) -> float:
    """Spearman's correlation. A constant agrees with anything."""
    expected, got = (shared_ranks(each) - len(got) / 2 for each in (expected, got))
    return float(expected @ got / np.sqrt((expected @ expected or 1) * (got @ got))) if got.any() else 1.0
