"""The default search for networks. Each of its attempts either climbs the fitness, or explores."""

import math
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from evolarium.core.prior import Prior
from evolarium.core.scores import ProblemSpec, Scores
from evolarium.core.settings import SettingError
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.jit.device import Device
from evolarium.search.base import MAX_POPULATION, Search, SearchSettings
from evolarium.search.climbing import ClimbingStrategy
from evolarium.search.exploring import ExploringStrategy
from evolarium.search.mirrored import Sizes, finite
from evolarium.search.pairing import Paired, RetryShare, can_pair
from evolarium.search.ties import Plan, is_mostly_tied, upper_level
from evolarium.search.wrapper import Wrapper

_MOST_DOUBLINGS = 4
_MOST_GENES = 50_000_000  # in a generation

# Climbing is given up after so many generations in a row that were mostly tied at the first level:
_SILENT_GENERATIONS = 3
_SILENT_GENERATIONS_WITH_A_SUCCESS = 30  # which may be enough to climb by
_CLIMBS_IN_A_ROW = 4  # one with each first step size
_STUCK_GENERATIONS = 30
_LEAST_RISE = 0.02  # of all that has been gained
_FLOOR_MARGIN = 0.2  # of what climbing gained, so that a little more of the same does not count as a success
_EXPLORER = "explorer."  # before the names of its state


class Adaptive(SearchSettings):
    """An evolution strategy for networks that needs no tuning.

    It scales the senses as it meets them. Whenever progress slows it doubles its population and takes smaller steps,
    and if that does not help, the run starts again in another way. Where fitness says little, it explores.
    """

    stalls: ClassVar = True

    population: int = Field(32, ge=2, le=MAX_POPULATION, description="Genomes in a generation at first.")
    sigma: float = Field(0.9, gt=0, le=1000, description="About how much a genome's units differ at first.")
    retry_share: RetryShare = 0.5

    def start(
        self, space: Space, *, seed: int = 0, spec: ProblemSpec | None = None, device: Device | None = None
    ) -> Search:
        if not (spec and spec.prior):
            raise SettingError("name", "cannot be 'adaptive' here: it needs an mlp or recurrent brain. Use 'ga'.")
        room = min(_MOST_GENES // space.length, spec.most_genomes, MAX_POPULATION) // self.population
        most_doublings = min(max(room.bit_length() - 1, 0), _MOST_DOUBLINGS)
        sizes = Sizes(self.population, self.sigma, most_doublings, paired=can_pair(spec))
        search = Attempts(space, spec, spec.prior(), sizes, seed, device or Device())
        return Paired(search, self.retry_share) if can_pair(spec) else search

    def normalises_senses(self, *, by_default: bool) -> bool:
        return True


class _History(NamedTuple):
    """What the choice of the next attempt goes by. A level is the fitness that one genome in eight reaches."""

    first_level: float = math.nan
    first_lowest: float = math.nan
    """What all but one genome in eight reached in the first generation."""
    level: float = -math.inf
    """The highest so far."""
    best: float = -math.inf
    """The highest fitness so far."""
    is_tied: float = 0
    """1 if the last generation that climbed was mostly tied."""
    silent_generations: float = 0
    """Those in a row that were mostly tied at the first level, or infinity once there have been enough."""
    stuck_generations: float = 0
    """Those in a row in which the level has hardly risen above `stuck_level`."""
    stuck_level: float = -math.inf
    explorations: float = 0
    climbs: float = math.inf
    """How many attempts have climbed from a random start since the last one that explored."""
    has_failures: float = 0
    """1 once a genome has climbed and fallen short of the first level, which may then be that of a lucky success."""


class Attempts(Wrapper):
    """It climbs first. After that, attempts that begin at random explore and climb by turns.

    If fitness says nothing from the start, they all explore.
    """

    def __init__(self, space: Space, spec: ProblemSpec, prior: Prior, sizes: Sizes, seed: int, device: Device) -> None:
        self._climber = ClimbingStrategy(space, prior, sizes, seed, device, relative=spec.relative)
        super().__init__(self._climber)
        self.centres = self._climber.centres
        self._prior = prior
        self._sizes = sizes
        self._device = device
        self._can_explore = spec.has_trajectories
        self._has_luck = spec.noisy
        self._history = _History()
        self._plan: Plan | None = None

    @property
    def state(self) -> dict[str, Array]:  # type: ignore[override]
        state = self._climber.state | {"history": np.array(self._history, float)}
        if self._plan is None:
            return state
        explorer = self.inner.state | {"plan": np.array(self._plan, float)}
        return state | {_EXPLORER + name: array for name, array in explorer.items()}

    @property
    def stalled(self) -> bool:
        """With no luck, a dead end shows long before climbing gives up. So the first look for a way round is early."""
        history = self._history
        is_stuck = not (self._has_luck or history.explorations) and history.stuck_generations >= _STUCK_GENERATIONS
        return self.inner.stalled or (is_stuck and self._explores_by_turns)

    @property
    def settled(self) -> bool:
        """It has tried each way at least once, and fitness has said something."""
        history = self._history
        has_explored = history.explorations > (self._plan is not None) or not self._explores_by_turns
        return has_explored and history.level > history.first_lowest

    def restart(self, genome: Array | None = None) -> None:
        history = self._history
        has_gained = history.level > history.first_lowest
        if self._is_silent and (genome is None or not has_gained):
            self._explore(floor=-math.inf)
        elif genome is None and self._explores_by_turns and history.climbs >= self._climbs_in_a_row:
            margin = _FLOOR_MARGIN * max(history.level - history.first_level, 0)
            self._explore(floor=-math.inf if history.is_tied else history.level + margin)
        else:
            self._history = history._replace(climbs=history.climbs + (genome is None))
            self._turn_to(None)
            super().restart(genome)

    def change_problem(self) -> None:
        super().change_problem()
        self._history = self._history._replace(stuck_level=-math.inf)

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        """Up to format 2, a run only climbed, and stored no history."""
        self.recommended = best
        self.generation = generation
        self._history = _History(*state["history"].tolist()) if "history" in state else _History()
        self._climber.restore(state, best, generation)
        explorer = {name.removeprefix(_EXPLORER): state[name] for name in state if name.startswith(_EXPLORER)}
        self._turn_to(Plan(*explorer["plan"].tolist()) if explorer else None)
        if explorer:
            self.inner.restore(explorer, best, generation)
        self.population = self.inner.population

    @property
    def _explores_by_turns(self) -> bool:
        """A body needs all the fresh starts that it can get, to find a good gait."""
        return self._can_explore and not self._prior.has_a_design

    @property
    def _climbs_in_a_row(self) -> int:
        """Where scores differ and have luck in them, another step size is more likely to help than exploring is."""
        return _CLIMBS_IN_A_ROW if self._has_luck and not self._history.is_tied else 1

    @property
    def _is_silent(self) -> bool:
        return self._can_explore and self._history.silent_generations == math.inf

    def tell(self, fitness: Scores | ArrayLike) -> None:
        was_silent = self._is_silent
        super().tell(fitness)
        if self._is_silent and not (was_silent or self._climber.stalled):
            self._explore(floor=-math.inf)  # nothing has been learned, so there is nothing to validate first

    def _learn(self, scores: Scores) -> None:
        super()._learn(scores)
        fitness = finite(scores.fitness)
        level = upper_level(fitness)
        history = self._history
        if math.isnan(history.first_level):
            history = history._replace(first_level=level, first_lowest=-upper_level(-fitness))
        if self._plan is None and not self._is_silent:
            history = self._with_silence(history, fitness, level)
        if level > history.stuck_level + _LEAST_RISE * (level - history.first_lowest):
            history = history._replace(stuck_level=level, stuck_generations=0)
        history = history._replace(stuck_generations=history.stuck_generations + 1)
        self._history = history._replace(level=max(history.level, level), best=max(history.best, fitness.max()))

    def _with_silence(self, history: _History, fitness: Array, level: float) -> _History:
        """Count a generation in which climbing learned nothing. Where some fail by chance, it may still be learning."""
        is_tied = is_mostly_tied(fitness)
        is_silent = is_tied and max(level, history.level) <= history.first_level and not self._climber.is_warm
        silent = is_silent * (history.silent_generations + 1)
        has_failures = history.has_failures or (self._has_luck and fitness.min() < history.first_level)
        has_succeeded = max(history.best, fitness.max()) > history.first_level
        patience = _SILENT_GENERATIONS_WITH_A_SUCCESS if has_succeeded else _SILENT_GENERATIONS
        if silent >= patience and (self._climber.stalled or not has_failures):
            silent = math.inf
        return history._replace(is_tied=is_tied, silent_generations=silent, has_failures=has_failures)

    def _explore(self, floor: float) -> None:
        history = self._history
        self._history = history._replace(explorations=history.explorations + 1, climbs=0)
        # Gains and experts may also be a hindrance, above all to finding a way round a dead end.
        plain_first = not self._has_luck and floor > -math.inf
        plain = history.explorations % 2 != plain_first
        succeeds_by_chance = self._is_silent and history.best > history.first_level
        self._turn_to(Plan(floor, plain, seeks_novelty=not (plain and succeeds_by_chance)))
        self.inner.restart()

    def _turn_to(self, plan: Plan | None) -> None:
        """With no plan, it climbs."""
        self._plan = plan
        if plan is None:
            self.inner = self._climber
        else:
            self.inner = ExploringStrategy(self.space, self._prior, self._sizes, plan, self.seed, self._device)
        self.inner.generation = self.generation
        self.population = self.inner.population
