"""The default search for a fitness function: one attempt after another, by several methods that share the budget."""

from collections import Counter
from typing import ClassVar

import numpy as np
from pydantic import Field

from evolarium.core.scores import ProblemSpec, Scores
from evolarium.core.settings import SettingError
from evolarium.core.spaces import Bits, Integers, Permutation, Reals, Space
from evolarium.core.types import Array
from evolarium.core.variables import Variables
from evolarium.jit.device import Device
from evolarium.jit.random import MAX_SEED, Purpose, stream_key
from evolarium.search.base import MAX_POPULATION, Search, SearchSettings
from evolarium.search.local import LocalSearch
from evolarium.search.merits import WORST, Merit, best_first, merits_of
from evolarium.search.portfolio.attempts import Attempt, Method
from evolarium.search.portfolio.planning import Ledger, Planner
from evolarium.search.portfolio.stopping import StoppingRule

_INNER = "inner."
_SAME_OPTIMUM = 1e-4  # two attempts agree if they end within this share of each gene's range


class Portfolio(SearchSettings):
    """For a function or a design with no luck in it. CMA-ES, local search, annealing, DE and the GA take turns.

    The space decides which of them take part, and the budget how large their populations are.
    """

    restarts: ClassVar = True

    population: int = Field(4, ge=1, le=MAX_POPULATION, description="The fewest genomes in a generation.")
    budget: int | None = Field(
        None, ge=1, description="The evaluations that it plans for. With none, or past them, its attempts keep growing."
    )
    rugged: bool = Field(
        False, description="Begin with long mutations, which suit the scores of a simulation. A DESIGN sets this."
    )

    def start(
        self, space: Space, *, seed: int = 0, spec: ProblemSpec | None = None, device: Device | None = None
    ) -> Search:
        if (spec and spec.noisy) or not isinstance(space, Bits | Integers | Reals | Permutation | Variables):
            raise SettingError("name", "cannot be 'portfolio' here: it is for a function or a design with no luck.")
        return Attempts(self, space, seed, device or Device())


class Attempts(Search):
    """Runs one attempt's search at a time. Every genome that it proposes counts as spent, even one that is repeated."""

    _inner: Search

    def __init__(self, settings: Portfolio, space: Space, seed: int, device: Device) -> None:
        super().__init__(space, settings.population, seed)
        self._planner = Planner(space, least=settings.population, budget=settings.budget, rugged=settings.rugged)
        self._device = device
        if not settings.budget:  # the limit may be in seconds, so compile now, before the clock starts
            LocalSearch(space, population=1, seed=0)
        self.restart()

    @property
    def state(self) -> dict[str, Array]:  # type: ignore[override]
        inner = self._inner.state | {"recommended": getattr(self._inner, "recommended", self.space.none())}
        return {f"{_INNER}{name}": array for name, array in inner.items()} | {
            "attempt": np.array(self._attempt, float),
            "counts": np.array([self._inner.generation, self._spent], np.int64),
            "ledger": np.array(self._ledger),
            "merits": np.array([self._best_merit, self._merit_before]),
            "watch": self._stopping.state,
            "start": self._start,
            "best": self._best,
        }

    @property
    def methods(self) -> dict[str, int]:
        made = Counter[str]()
        for method in [*Method][1:]:
            made[str(method)] += int(self._ledger.attempts[method])
        return dict(+made)

    def restart(self, genome: Array | None = None) -> None:
        self._ledger = Ledger(*np.zeros((3, len(Method)), np.int64))
        self._spent = 0
        self._best_merit: Merit = WORST
        self._best = self.space.none()
        self._begin(self._planner.first())
        if genome is not None:
            self.begin_with(genome[None])

    def begin_with(self, genomes: Array) -> None:
        self._ledger.attempts[self._attempt.method] -= 1  # the attempt under way is abandoned
        self._best = genomes.astype(self.space.dtype)
        self._best_merit = WORST
        self._begin(Attempt(Method.INITIAL, len(genomes), number=self._attempt.number))

    def change_problem(self) -> None:
        if len(self._best):
            self.begin_with(self._best)

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        age, self._spent = state["counts"].tolist()
        self._ledger = Ledger(*state["ledger"].reshape(3, len(Method)))
        self._best = state["best"]
        self._best_merit, self._merit_before = map(tuple, state["merits"].tolist())
        if not all(map(self.space.holds, (*self._best, *state["start"]))):
            raise ValueError("the saved state does not fit the search")
        self._set_up(Attempt.restored(state["attempt"]), state["start"])
        inner = {name.removeprefix(_INNER): array for name, array in state.items() if name.startswith(_INNER)}
        self._inner.restore(inner, inner["recommended"] if age else best, age)
        self._stopping.restore(state["watch"])
        self.recommended = best
        self.generation = generation

    def _propose(self) -> Array:
        return self._inner.propose()

    def _learn(self, scores: Scores) -> None:
        merits = merits_of(scores)
        order = best_first(merits)
        top = tuple(merits[order[0]].tolist())
        median = tuple(merits[order[len(order) // 2]].tolist())
        if top > self._best_merit or self._attempt.method is Method.INITIAL or not len(self._best):
            self._best = self._inner.propose()[order[:1]]
            self._best_merit = top
        self.recommended = self._best[0]
        self.restarts = self._attempt.number
        self._spent += self.population
        self._inner.tell(scores)
        if self._inner.stalled or self._stopping.is_over(top, median, self._best_merit):
            self._begin_the_next()

    def _begin_the_next(self) -> None:
        """An attempt that has found a new best counts only half against its method's share."""
        attempt = self._attempt
        gained = self._stopping.has_beaten(self._merit_before)
        if attempt.method.is_cma and not attempt.from_the_best and len(self._start):
            genes = self.space.genes
            agrees = (abs(self._inner.recommended - self._start[0]) <= _SAME_OPTIMUM * (genes.high - genes.low)).all()
            self._ledger.agreed[attempt.method] += agrees
            if agrees and self._inner.stalled:  # it has only converged on the old best once more
                gained = False
        used = self._inner.generation * attempt.population
        self._ledger.charged[attempt.method] += used // 2 if gained else used
        self._begin(self._planner.after(attempt, gained, self._spent, self._ledger))

    def _begin(self, attempt: Attempt) -> None:
        self._ledger.attempts[attempt.method] += 1
        self._merit_before = self._best_merit
        self._set_up(attempt, self._best)

    def _set_up(self, attempt: Attempt, start: Array) -> None:
        """`start` is `_best` as it was when the attempt began."""
        seed = int(stream_key(self.seed, attempt.number, Purpose.SEARCH)) & MAX_SEED
        self._attempt = attempt
        self._start = start
        self.population = attempt.population
        self._inner = attempt.start(self.space, seed, self._device, start, self._merit_before)
        self._stopping = StoppingRule(attempt)
