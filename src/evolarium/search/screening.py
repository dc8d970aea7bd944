"""A genetic algorithm for scores that are rugged and dear, such as those of a simulation.

It breeds far more children than it can score, with long mutations, and a model of the scores so far picks among them.
This is known as pre-selection. The constants are empirical: check a change with the benchmark suite `buggy`.
"""

import numpy as np

from evolarium.core.scores import Scores
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.jit.device import Device
from evolarium.jit.random import Purpose, stream_key
from evolarium.search.base import shared_ranks
from evolarium.search.blas import one_thread
from evolarium.search.ga import GA
from evolarium.search.merits import best_first, merits_of
from evolarium.search.operators.selection import SELECTIONS, MatingPool
from evolarium.search.operators.variation import Breeder
from evolarium.search.population import PopulationSearch
from evolarium.search.relaxation import Relaxation

_RANDOM_GENOMES = 100  # that are scored before any is bred
_PARENTS = 20  # the best so far, of any generation
_TOURNAMENT = 2
_CANDIDATES = 16  # for each place in a generation
_MUTATION_RATE = 0.3
_STRIDE = 10.0  # times the usual mutation
_LATEST = 200  # genomes that the model is fitted to, besides the parents
_LENGTH_SCALE = 2.0  # of the model's kernel, as a multiple of the mean distance between those genomes
_RIDGE = 0.1


class ScreenedGA(PopulationSearch):
    """Its archive holds the parents and the latest genomes, from the oldest to the newest."""

    def __init__(self, space: Space, population: int, seed: int, device: Device) -> None:
        super().__init__(space, population, seed)
        rate = max(_MUTATION_RATE, 1 / space.length)
        # Unchecked, since the candidates may be past the limit of the setting.
        variation = GA.model_construct(population=_CANDIDATES * population, mutation_rate=rate)
        self._breeder = Breeder(variation, space, SELECTIONS["tournament"], device, stride=_STRIDE)
        self._relaxation = Relaxation(space)
        self.restart()

    def restart(self, genome: Array | None = None) -> None:
        self.state = {"genomes": self._random(), "archive": self.space.none(), "merits": np.zeros((0, 2))}
        if genome is not None:
            self.begin_with(genome[None])

    def _learn(self, scores: Scores) -> None:
        archive = np.concatenate([self.state["archive"], self.state["genomes"]])
        merits = np.concatenate([self.state["merits"], merits_of(scores)])
        kept = np.union1d(best_first(merits)[:_PARENTS], np.arange(len(archive))[-_LATEST:])
        archive = archive[kept]
        merits = merits[kept]
        self.recommended = archive[best_first(merits)[0]].copy()
        young = self._random(scored=len(archive)) if len(archive) < _RANDOM_GENOMES else self._bred(archive, merits)
        self.state = {"genomes": young, "archive": archive, "merits": merits}

    def _random(self, scored: int = 0) -> Array:
        return self._breeder.random(stream_key(self.seed, scored, Purpose.FIRST_GENOMES))[: self.population]

    def _bred(self, archive: Array, merits: Array) -> Array:
        _, levels = np.unique(merits, axis=0, return_inverse=True)  # one number that rises with merit
        ranks = shared_ranks(levels.ravel())
        pool = MatingPool(np.zeros(_PARENTS), _PARENTS, _TOURNAMENT)
        candidates = self._breeder.children(archive, ranks, best_first(merits)[:_PARENTS], pool, self._key())
        promise = self._promise(candidates, archive, ranks).reshape(self.population, _CANDIDATES)
        return candidates[_CANDIDATES * np.arange(self.population) + promise.argmax(axis=1)]

    def _promise(self, candidates: Array, archive: Array, ranks: Array) -> Array:
        """The rank to expect of each, by kernel ridge regression. A copy of a known genome promises nothing."""
        from scipy.spatial.distance import cdist  # only now, since it is slow to import

        genes = self._relaxation.reals.genes
        spans = np.where(genes.high > genes.low, genes.high - genes.low, 1)
        places = self._relaxation.coordinates(np.concatenate([archive, candidates])) / spans
        among_known, to_known = np.vsplit(cdist(places, places[: len(archive)], "cityblock"), [len(archive)])
        scale = _LENGTH_SCALE * among_known.mean() or 1.0
        kernel = np.exp(-among_known / scale) + _RIDGE * np.eye(len(archive))
        with one_thread():
            expected = np.exp(-to_known / scale) @ np.linalg.solve(kernel, ranks - ranks.mean())
        return np.where(to_known.all(axis=1), expected, -np.inf)
