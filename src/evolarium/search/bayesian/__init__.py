"""Bayesian optimisation, for functions so dear that milliseconds of thought before each call are well spent.

It models the objective, each constraint and the failures by Gaussian processes, and tries the genome that promises the
most. The constants are empirical: check a change with the benchmark suite `costly`.
"""

import numpy as np

from evolarium.core.scores import Scores
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.jit.random import Purpose, stream_key
from evolarium.search.base import Search
from evolarium.search.bayesian.acquisition import Acquisition
from evolarium.search.bayesian.outputs import FIXED_OUTPUTS, Output, outputs_of
from evolarium.search.bayesian.process import GaussianProcess, Kernel, first_hyperparameters, refitted
from evolarium.search.blas import one_thread
from evolarium.search.merits import best_first, merits_of, stacked
from evolarium.search.places import Places

_HYPERCUBE = 16  # genomes that are spread evenly together
_LEAST_SCORES = 6  # for a model
_MOST_MODELLED = 160  # genomes: the time for each suggestion grows with the cube of this
_MOST_PENDING = 128  # that the models allow for; of more that are asked for at once, the rest are spread evenly
_REFIT_GROWTH = 1.15  # the hyperparameters are fitted again whenever the archive has grown by this factor
# The most promising genome is sought by three rounds of mutants, each from the best so far and with a shorter stride.
_PARENTS = 5
_MUTANTS = 96
_STRIDES = (1, 0.5, 0.1)


class BayesianSearch(Search):
    """What it suggests depends only on its state and on what is pending. It has `stalled` after `evaluations`."""

    def __init__(self, space: Space, population: int, seed: int, evaluations: int) -> None:
        super().__init__(space, population, seed)
        self._evaluations = evaluations
        self._places = Places(space)
        self.restart()

    @property
    def stalled(self) -> bool:
        return bool(self.state["suggested"] >= max(self._evaluations, len(self.state["initial"])))

    def restart(self, genome: Array | None = None) -> None:
        self.state = {
            "initial": self.space.none() if genome is None else genome[None],
            "suggested": np.array(0),
            "archive": self.space.none(),
            "merits": np.zeros((0, 2)),
            "constraints": np.zeros((0, 0)),
            "hyperparameters": np.zeros((0, 0)),  # a row for each output
            "fitted_to": np.array(0),  # the size of the archive at that time
        }
        self._proposed: Array | None = None

    def begin_with(self, genomes: Array) -> None:
        self._change(initial=genomes)

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        super().restore(state, best, generation)
        self._proposed = None

    def suggest(self, count: int, pending: Array) -> Array:
        genomes = self._choose(count, pending)
        self._change(suggested=self.state["suggested"] + count)
        return genomes

    def observe(self, genomes: Array, scores: Scores) -> None:
        state = self.state
        archive = np.concatenate([state["archive"], genomes])
        merits = np.concatenate([state["merits"], merits_of(scores)])
        self._change(archive=archive, merits=merits, constraints=stacked(state["constraints"], scores.constraints))
        self.recommended = archive[best_first(merits)[0]]
        if self._can_model() and len(archive) >= _REFIT_GROWTH * state["fitted_to"]:
            self._change(hyperparameters=self._refitted(), fitted_to=len(archive))

    def _propose(self) -> Array:
        if self._proposed is None:
            self._proposed = self._choose(self.population, self.space.none())
        return self._proposed

    def _learn(self, scores: Scores) -> None:
        genomes = self._propose()
        self._change(suggested=self.state["suggested"] + len(genomes))
        self.observe(genomes, scores)

    def _change(self, **arrays: Array | int) -> None:
        self.state = self.state | {name: np.asarray(array) for name, array in arrays.items()}
        self._proposed = None

    def _can_model(self) -> bool:
        """Where most calls fail, one score shows where to look."""
        scored = self.state["merits"][:, 0] > -np.inf
        return bool(scored.sum() >= (_LEAST_SCORES if len(scored) < _HYPERCUBE else 1))

    def _choose(self, count: int, pending: Array) -> Array:
        """One after another, each as if those before it were pending too."""
        first = int(self.state["suggested"])
        chosen = [*self.state["initial"][first : first + count]]
        taken = {genome.tobytes() for genome in (*self.state["archive"], *pending, *chosen)}
        unseen = np.array([*pending, *chosen][-_MOST_PENDING:]).reshape(-1, self.space.length)
        with one_thread():
            acquisition = self._acquisition() if self._can_model() and len(chosen) < count else None
            for number in range(first + len(chosen), first + count):
                if acquisition and len(chosen) < _MOST_PENDING:
                    acquisition.believe(self._points(unseen))
                    candidates = self._promising(acquisition, number)
                else:
                    candidates = self._spread(number)
                genomes = self._places.genomes(candidates)
                chosen.append(next((genome for genome in genomes if genome.tobytes() not in taken), genomes[0]))
                taken.add(chosen[-1].tobytes())
                unseen = chosen[-1][None]
        return np.array(chosen, self.space.dtype)

    def _spread(self, number: int) -> Array:
        cube, row = divmod(number, _HYPERCUBE)
        rng = np.random.default_rng(stream_key(self.seed, cube, Purpose.FIRST_GENOMES))
        return np.roll(self._places.spread(_HYPERCUBE, rng), -row, axis=0)

    def _promising(self, acquisition: Acquisition, number: int) -> Array:
        """Places, from the most promising to the least."""
        places = self._places
        rng = np.random.default_rng(stream_key(self.seed, number, Purpose.SEARCH))
        parents = places.of(self.state["archive"][best_first(self.state["merits"])[:_PARENTS]])
        others = places.spread(_HYPERCUBE, rng)
        candidates = parents[:0]
        worth = np.zeros(0)
        for stride in _STRIDES:
            mutants = places.mutants(parents[rng.integers(len(parents), size=_MUTANTS)], rng, stride)
            mutants[:, places.reals] = acquisition.onto_equations(places.points(mutants), places.real_columns)
            young = np.concatenate([others, mutants])
            candidates = np.concatenate([candidates, young])
            worth = np.append(worth, acquisition(places.points(young)))
            parents = candidates[(-worth).argsort(kind="stable")[:_PARENTS]]
            others = parents[:0]
            if stride == _STRIDES[0] and len(places.reals):
                parents[-1] = parents[0]
                parents[-1, places.reals] = acquisition.descend(places.points(parents[0]), places.real_columns)
                others = parents[-1:]
        return candidates[(-worth).argsort(kind="stable")]

    def _points(self, genomes: Array) -> Array:
        return self._places.points(self._places.of(genomes))

    def _evidence(self) -> tuple[Array, Array, list[Output]]:
        """The points, merits and outputs of the genomes that are modelled, which are the best and the latest."""
        merits = self.state["merits"]
        ages = np.arange(len(merits), 0, -1)
        rows = np.minimum(best_first(merits).argsort(), ages).argsort(kind="stable")[:_MOST_MODELLED]
        outputs = outputs_of(merits[rows], self.state["constraints"][rows])
        return self._points(self.state["archive"][rows]), merits[rows], outputs

    def _hyperparameters(self) -> Array:
        count = FIXED_OUTPUTS + self.state["constraints"].shape[1]
        stored = self.state["hyperparameters"]
        return stored.copy() if len(stored) == count else np.tile(first_hyperparameters(self.space.length), (count, 1))

    def _refitted(self) -> Array:
        points, _, outputs = self._evidence()
        table = self._hyperparameters()
        with one_thread():
            for output in outputs:
                row = table[output.number]
                row[:] = refitted(row, self._places.gene_of, points[output.known], output.values[output.known])
        return table

    def _acquisition(self) -> Acquisition:
        points, merits, (costs, *limits) = self._evidence()
        table = self._hyperparameters()

        def model_of(output: Output) -> GaussianProcess:
            kernel = Kernel(table[output.number], self._places.gene_of)
            return GaussianProcess(kernel, points[output.known], output.values[output.known])

        cost = model_of(costs)
        cost.believe(points[~costs.known])  # or the places where calls fail would look unexplored for ever
        to_beat = costs.values.min(where=costs.known & (merits[:, 0] == 0), initial=np.nanmax(costs.values))
        return Acquisition(cost, [each.kind(model_of(each)) for each in limits], float(cost.scaled(to_beat)))
