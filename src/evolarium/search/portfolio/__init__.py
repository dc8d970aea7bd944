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
from evolarium.search.equations import has_equations
from evolarium.search.local import LocalSearch
from evolarium.search.merits import WORST, Merit, Standing
from evolarium.search.portfolio.attempts import Attempt, Method
from evolarium.search.portfolio.planning import Ledger, Planner
from evolarium.search.portfolio.stopping import StoppingRule
from evolarium.search.repair import Repair
from evolarium.search.streaming import Streaming

_INNER = "inner."
_USUAL_LEAST = 4
_GENERATIONS_TO_NOTICE = 3  # that there are equations, in case the first calls fail
_PARTS = 4  # of a generation, which are suggested one by one while calls are in flight
_SAME_OPTIMUM = 1e-4  # two attempts agree if they end within this share of each gene's range


class Portfolio(SearchSettings):
    """For a function or a design with no luck in it. CMA-ES, local search, annealing, DE and the GA take turns.

    The space decides which of them take part. A small budget begins with Bayesian optimisation.
    """

    restarts: ClassVar = True
    streams: ClassVar = True

    population: int = Field(_USUAL_LEAST, ge=1, le=MAX_POPULATION, description="The fewest genomes in a generation.")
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
        return Attempts(self, space, seed, spec or ProblemSpec(), device or Device())


class Attempts(Search):
    """Runs one attempt's search at a time. Every genome that it proposes counts as spent, even one that is repeated."""

    _inner: Streaming

    def __init__(self, settings: Portfolio, space: Space, seed: int, spec: ProblemSpec, device: Device) -> None:
        super().__init__(space, settings.population, seed)
        self._planner = Planner(space, spec, settings.population, settings.budget, rugged=settings.rugged)
        self._least = settings.population
        self._is_streaming = spec.in_flight > 1
        self._repair = Repair(space)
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
        self._repair.forget()
        self._best_merit: Merit = WORST
        self._best = self.space.none()
        self._begin(self._planner.first())
        if genome is not None:
            self.begin_with(genome[None])

    def begin_with(self, genomes: Array) -> None:
        """Bayesian optimisation takes them as its first genomes. Otherwise an attempt of their own scores them."""
        genomes = genomes.astype(self.space.dtype)
        if self._attempt.method is Method.BAYESIAN:
            self._inner.begin_with(genomes)
            return
        self._best = np.concatenate([genomes, self._best]) if self._best_merit > WORST else genomes
        self._best_merit = WORST
        self._replace_the_attempt(Attempt(Method.INITIAL, len(self._best), number=self._attempt.number))

    def change_problem(self) -> None:
        self._best_merit = WORST
        self._repair.forget()
        if self._attempt.method is Method.BAYESIAN:
            self._replace_the_attempt(self._attempt)
        if len(self._best):
            self.begin_with(self._best)

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        age, self._spent = state["counts"].tolist()
        ledger = state["ledger"].reshape(3, -1)
        self._ledger = Ledger(*np.pad(ledger, [(0, 0), (0, len(Method) - ledger.shape[1])]))  # methods are added
        self._best = state["best"]
        self._best_merit, self._merit_before = map(tuple, state["merits"].tolist())
        if not all(map(self.space.holds, (*self._best, *state["start"]))):
            raise ValueError("the saved state does not fit the search")
        self._set_up(Attempt.restored(state["attempt"]), state["start"])
        inner = {name.removeprefix(_INNER): array for name, array in state.items() if name.startswith(_INNER)}
        self._inner.restore(inner, inner["recommended"] if inner["recommended"].size else best, age)
        self._stopping.restore(state["watch"])
        self.recommended = best
        self.generation = generation

    def suggest(self, count: int, pending: Array) -> Array:
        return self._inner.suggest(count, pending)

    def observe(self, genomes: Array, scores: Scores) -> None:
        attempt = self._attempt
        is_a_warm_start = not self._spent and not self._inner.has_suggested and attempt.method is not Method.INITIAL
        self._note_the_best(genomes, Standing.of(scores))
        if is_a_warm_start and attempt.method is not Method.BAYESIAN:
            self._replace_the_attempt(self._planner.from_known_genomes(attempt.number))
            return
        self._spent += 0 if is_a_warm_start else len(genomes)
        for generation in self._inner.generations_in(genomes, scores):
            if self._is_over_after(generation, Standing.of(generation)):
                self._begin_the_next(generation)
                return
        if self._inner.stalled:
            self._begin_the_next(scores)

    def _propose(self) -> Array:
        return self._inner.propose()

    def _learn(self, scores: Scores) -> None:
        standing = Standing.of(scores)
        self._note_the_best(self._inner.propose(), standing)
        self._spent += len(scores)
        if self._is_over_after(scores, standing):
            self._begin_the_next(scores)

    def _note_the_best(self, genomes: Array, standing: Standing) -> None:
        if standing.top > self._best_merit or len(self._best) != 1:
            self._best = genomes[[standing.best_row]]
            self._best_merit = standing.top
        self.recommended = self._best[0]
        self.restarts = self._attempt.number

    def _is_over_after(self, generation: Scores, standing: Standing) -> bool:
        """Tell the attempt's search of its generation."""
        self._inner.tell(generation)
        return (
            self._stopping.is_over(standing.top, standing.median, self._best_merit)
            or self._inner.stalled
            or self._planner.is_time_to_enumerate(self._spent, self._ledger)
            or self._has_just_met_equations(generation)
        )

    def _has_just_met_equations(self, generation: Scores) -> bool:
        """The first attempt was planned without knowing of them."""
        is_first = self._attempt.number == 0 and self._attempt.method is not Method.BAYESIAN
        is_early = self._inner.generation <= _GENERATIONS_TO_NOTICE
        return is_first and is_early and self._planner.can_use_sqp and has_equations(generation)

    def _begin_the_next(self, latest: Scores) -> None:
        """An attempt that has found a new best counts only half against its method's share."""
        attempt = self._attempt
        gained = attempt.method is Method.BAYESIAN or self._stopping.has_beaten(self._merit_before)
        if attempt.method.is_cma and not attempt.from_the_best and len(self._start):
            genes = self.space.genes
            agrees = (abs(self._inner.recommended - self._start[0]) <= _SAME_OPTIMUM * (genes.high - genes.low)).all()
            self._ledger.agreed[attempt.method] += agrees
            if agrees and self._inner.stalled:  # it has only converged on the old best once more
                gained = False
        used = self._inner.generation * attempt.population
        self._ledger.charged[attempt.method] += used // 2 if gained else used
        self._begin(self._planner.after(attempt, gained, self._spent, self._ledger, equations=has_equations(latest)))

    def _replace_the_attempt(self, attempt: Attempt) -> None:
        """The one under way is abandoned, and does not count."""
        self._ledger.attempts[self._attempt.method] -= 1
        self._begin(attempt)

    def _begin(self, attempt: Attempt) -> None:
        start = self._best
        if attempt.method is Method.OTHER_CHOICE:
            start = self._planner.with_another_choice(start, earlier=self._ledger.attempts[attempt.method])
        self._ledger.attempts[attempt.method] += 1
        self._merit_before = self._best_merit
        self._set_up(attempt, start)

    def _set_up(self, attempt: Attempt, start: Array) -> None:
        """`start` is `_best` as it was when the attempt began, but for any other choice that it tries."""
        seed = int(stream_key(self.seed, attempt.number, Purpose.SEARCH)) & MAX_SEED
        self._attempt = attempt
        self._start = start
        self._inner = Streaming(attempt.start(self.space, seed, self._device, start, self._merit_before), self._repair)
        self._stopping = StoppingRule(attempt)
        self.population = attempt.population
        if self._is_streaming:  # the sooner that scores are heard of the better, unless large generations are wanted
            self.population = max(attempt.population // _PARTS, self._least if self._least > _USUAL_LEAST else 1)
