"""Sequential quadratic programming, which follows equations where steps at random would fall off them.

It is SciPy's SLSQP (Kraft, 1988), with slopes by finite differences. That cannot be paused or stored, so it is run
again from the start, on the answers so far, until it asks about a new place.
"""

import warnings

import numpy as np
from scipy.optimize import minimize

from evolarium.core.scores import EQUALITY_TOLERANCE, Scores
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.search.blas import one_thread
from evolarium.search.merits import Standing, stacked
from evolarium.search.places import Places
from evolarium.search.population import PopulationSearch

# Lengths are shares of each gene's range. The constants are empirical.
_DIFFERENCE = 1e-7  # a little over the root of the precision, since a function has rounding of its own
_FIRST_STEPS = (0, 0.2, 0.2, 0.2)
"""One for each descent, which goes on from the last in units that suit that place. The first ignores the cost."""
_MARGIN = 1e-9  # by which it aims inside each constraint
_ACCURACY = 1e-11
_MOST_PLACES = 120  # running again takes the square of this
_LEAST_ITERATIONS = 12  # of a descent, which has two more for each gene
_INVALID = 1e10  # stands for a missing score, from which the line search then backs away


class _Unanswered(Exception):  # noqa: N818
    """Its argument is the place."""


class SQP(PopulationSearch):
    """It moves only real genes. A generation is a place, a step from there along each of them, and then mutants.

    Unless it is given a genome to start from, it takes the best of a first generation of random ones.
    """

    def __init__(self, space: Space, population: int, seed: int) -> None:
        super().__init__(space, population, seed)
        self._places = Places(space)
        self.restart()

    @property
    def stalled(self) -> bool:
        return self.state["start"].size > 0 and not self.state["place"].size

    def restart(self, genome: Array | None = None) -> None:
        self.state = {
            "genomes": np.zeros((self.population, self.space.length), self.space.dtype),
            "start": np.zeros(0),
            "place": np.zeros(0),  # which is being asked about
            "heard": np.zeros((0, 0)),  # for each of its genomes that has been scored: its row, cost and constraints
            "answers": np.zeros((0, 0)),  # the costs and constraints of all the genomes of earlier places
        }
        if genome is None:
            rng = np.random.default_rng(self._key())
            self.state["genomes"] = self._places.genomes(self._places.spread(self.population, rng))
        else:
            self.state["start"] = self._places.of(genome)
            self._ask_about(self.state["start"][self._places.reals])

    def _learn(self, scores: Scores) -> None:
        """With calls in flight, the genomes of a place may arrive in several generations."""
        genomes = self.state["genomes"]
        self.recommended = genomes[Standing.of(scores).best_row].copy()
        if not self.state["start"].size:
            self.restart(self.recommended)
            return
        place = self.state["place"]
        wanted = self._stencil(place)
        rows, told = (wanted[:, None] == genomes).all(axis=2).nonzero()
        heard = stacked(self.state["heard"], np.column_stack([rows, -scores.objective[told], scores.constraints[told]]))
        self.state["heard"] = heard[np.unique(heard[:, 0], return_index=True)[1]]
        if len(self.state["heard"]) == len(wanted):
            self.state["answers"] = stacked(self.state["answers"], self.state["heard"][:, 1:])
            self.state["heard"] = np.zeros((0, 0))
            place = self._next_place()
        self._ask_about(place)

    def _ask_about(self, place: Array) -> None:
        self.state["place"] = place
        if place.size:
            wanted = self._stencil(place)
            self.state["genomes"] = np.resize(wanted, (self.population, self.space.length))
            if self.population > len(wanted):
                self.state["genomes"][len(wanted) :] = self.draft(1)[0][len(wanted) :]

    def _stencil(self, place: Array) -> Array:
        places = np.tile(self.state["start"], (len(place) + 1, 1))
        places[:, self._places.reals] = place + np.vstack([0 * place, np.diag(_differences(place))])
        return self._places.genomes(places)

    def _next_place(self) -> Array:
        """Empty, if the descent is over."""
        place = self.state["start"][self._places.reals]
        answers = self.state["answers"].reshape(-1, len(place) + 1, self.state["answers"].shape[1])
        oracle = _Oracle(answers)
        if len(answers) < _MOST_PLACES and np.isfinite(answers[0]).all():
            try:
                with one_thread(), warnings.catch_warnings(action="ignore"):  # SciPy warns of steps past a bound
                    for first_step in _FIRST_STEPS:
                        place = _descend(oracle, place, first_step)
            except _Unanswered as question:
                return question.args[0]
        return np.zeros(0)


def _differences(place: Array) -> Array:
    """Towards the middle, and so never past a bound."""
    return np.copysign(_DIFFERENCE, -place)


class _Oracle:
    """Gives the answers in their order, to each place that is new."""

    def __init__(self, answers: Array) -> None:
        self._answers = iter(np.nan_to_num(answers, nan=_INVALID, posinf=_INVALID, neginf=-_INVALID))
        self._known: dict[bytes, tuple[Array, Array]] = {}

    def __call__(self, place: Array) -> tuple[Array, Array]:
        """The cost and the constraints there, and a row of slopes for each."""
        if (key := place.tobytes()) not in self._known:
            if (answer := next(self._answers, None)) is None:
                raise _Unanswered(place.clip(-0.5, 0.5) if np.isfinite(place).all() else np.zeros(0))
            self._known[key] = answer[0], (answer[1:] - answer[0]).T / _differences(place)
        return self._known[key]


def _descend(oracle: _Oracle, place: Array, first_step: float) -> Array:
    """The cost and each constraint are measured by how steep they are at the start."""
    units = np.linalg.norm(oracle(place)[1], axis=1)
    units[units == 0] = 1
    margins = np.minimum(_MARGIN * units[1:], EQUALITY_TOLERANCE / 100)
    room = {
        "type": "ineq",
        "fun": lambda x: -(oracle(x)[0][1:] + margins) / units[1:],
        "jac": lambda x: -oracle(x)[1][1:] / units[1:, None],
    }
    return minimize(
        lambda x: first_step * oracle(x)[0][0] / units[0],
        place,
        method="SLSQP",
        jac=lambda x: first_step * oracle(x)[1][0] / units[0],
        bounds=[(-0.5, 0.5)] * len(place),
        constraints=room,
        options={"maxiter": _LEAST_ITERATIONS + 2 * len(place), "ftol": _ACCURACY},
    ).x
