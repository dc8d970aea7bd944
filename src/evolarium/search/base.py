"""The contract of a search: `ask` for genomes, `tell` their fitness, and again."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field

from evolarium.core.errors import InputError
from evolarium.core.scores import Columns, Metric, ProblemSpec, SavedStates, Scores, as_numbers
from evolarium.core.settings import SettingError, Settings
from evolarium.core.spaces import Integers, Space
from evolarium.core.types import Array, read_only, widened
from evolarium.core.variables import Variables
from evolarium.jit.device import Device
from evolarium.jit.random import MAX_SEED, Purpose, stream_key

MAX_POPULATION_GENES = 500_000_000
MAX_POPULATION = 1_000_000
_MOST_KEPT_IN_ORDER = 4096  # NumPy's SIMD sort is several times quicker, but not stable
_ONLY_FITNESS = Columns({"fitness": Metric()})


class SearchSettings(Settings):
    """The settings of a search."""

    encoding: ClassVar[str | None] = None
    """The special kind of genome that it breeds, if any. It works only with a brain that names the same."""
    settles: ClassVar[bool] = False
    """Its searches can tell when they have nothing left to try."""
    stalls: ClassVar[bool] = False
    """Its searches can tell when they would do better to restart."""
    restarts: ClassVar[bool] = False
    """Its searches make several attempts by themselves, and count them."""
    trades_off: ClassVar[bool] = False
    """Its searches are for several objectives."""
    portable: ClassVar[bool] = False
    """Its searches can keep their population on any device. The others are given the processor."""
    streams: ClassVar[bool] = False
    """Its searches can `suggest` while earlier genomes are being scored, and `observe` any genomes."""

    population: int = Field(200, ge=1, le=MAX_POPULATION, description="Genomes in each generation.")

    @abstractmethod
    def start(
        self, space: Space, *, seed: int = 0, spec: ProblemSpec | None = None, device: Device | None = None
    ) -> "Search":
        """A search of `space`, at its first generation. Unless a `device` is given, it works on one thread."""

    @property
    def functions(self) -> dict[str, Callable[..., Any]]:
        """The settings that are the user's own functions, which a stored config does not hold."""
        return {}

    def normalises_senses(self, *, by_default: bool) -> bool:
        """Whether a run should have its searches work on a network's normalised senses. The problem has a default."""
        return False

    def reached(self, state: Mapping[str, Array], niches_of: Callable[[Array], Array]) -> Array:
        """The niches that a search with this `state` stands in. `niches_of` plays genomes to see where they end."""
        return niches_of(state["genomes"]) if "genomes" in state else np.zeros(0, int)

    def _require_reals(self, space: Space) -> None:
        if space.genes.whole.any():
            name = type(self).__name__.lower()
            raise SettingError("name", f"cannot be {name!r} here: it needs real genes, and these are whole. Use 'ga'.")

    def _require_numbers(self, space: Space) -> None:
        if not isinstance(space, Integers | Variables):
            self._require_reals(space)


class Search(ABC):
    """A search under way. Greater fitness is better, and NaN ranks last."""

    state: dict[str, Array]
    """With `recommended` and `generation`, all that `restore` needs."""
    recommended: Array
    """The genome that the search would pick, after a `tell`."""
    best_row: int | None = None
    """Where `recommended` was in the generation just told, if it was there."""
    starts: SavedStates | None = None
    """Where each proposed genome starts its episode, if not at the beginning."""
    restarts = 0
    """Those that it has made by itself."""
    centres: tuple[str, ...] = ()
    """The arrays in `state` that are genomes around which it samples, if it has nothing else that depends on those."""

    offset: Array | None = None
    """Weights for the senses as they are, which `Normalised` adds to each genome after it has scaled the others."""

    def __init__(self, space: Space, population: int, seed: int) -> None:
        check_size(space, population)
        if not 0 <= seed <= MAX_SEED:
            raise InputError(f"seed should be from 0 to {MAX_SEED}, but got {seed}.")
        self.space = space
        self.population = population
        self.seed = seed
        self.generation = 0

    def ask(self) -> Array:
        """This generation's genomes, one in each row, read-only. Asking again before `tell` gives the same ones."""
        genomes = self.propose()
        genomes = genomes if genomes.dtype.kind == "f" else widened(genomes)
        genomes.setflags(write=False)
        return genomes

    @property
    def best(self) -> Array:
        """The genome that the search recommends, in the same type as `ask` gives."""
        return self.recommended if self.recommended.dtype.kind == "f" else widened(self.recommended)

    def propose(self) -> Array:
        """`ask` for an engine, which takes genes in the narrow type that the space holds them in."""
        genomes = self._propose()
        return read_only(genomes) if isinstance(genomes, np.ndarray) else genomes  # which is then on a GPU

    def tell(self, fitness: Scores | ArrayLike) -> None:
        """Take the fitness of each genome from `ask`, or all its scores, and move on."""
        scores = fitness if isinstance(fitness, Scores) else as_scores(fitness)
        if scores.values.shape[:-1] != (self.population,):
            shape = scores.values.shape[:-1]
            raise InputError(f"tell needs {self.population} values, one for each genome, but got shape {shape}.")
        self._learn(scores)
        self.generation += 1

    def suggest(self, count: int, pending: Array) -> Array:
        """`count` more genomes, although those that are `pending` have no scores yet."""
        raise NotImplementedError

    def observe(self, genomes: Array, scores: Scores) -> None:
        """Learn from any genomes, in any order, whether it suggested them or not."""
        raise NotImplementedError

    def draft(self, number: int) -> tuple[Array, Array]:
        """This generation, or for a `number` above 0 another that it might have been, and a row of notes on each."""
        raise NotImplementedError

    def adopt(self, genomes: Array, notes: Array) -> None:
        """Take these, from drafts of this generation or of earlier ones, for the generation that is told next."""
        raise NotImplementedError

    @abstractmethod
    def restart(self, genome: Array | None = None) -> None:
        """Forget what was learned, and go on from `genome` or else from new random ones."""

    def begin_with(self, genomes: Array) -> None:
        """Before the first `ask`: put these in the first generation or, if it has only a centre, the first there."""
        self.restart(genomes[0])

    @property
    def settled(self) -> bool:
        """Whether the search, by its own rule, has nothing left to try."""
        return False

    @property
    def stalled(self) -> bool:
        """Whether the search, by its own rule, would now do better to restart."""
        return False

    def sample(self, genomes: Array, scores: Scores, most: int, most_bytes: int) -> Array:
        """Some of the generation just told, for people to watch: its fittest, and then others at even steps of rank."""
        count = min(most, len(scores), most_bytes // (self.space.length * self.space.dtype.itemsize))
        rows = ranking(scores.fitness)[np.linspace(0, len(scores) - 1, count, dtype=int)]
        return np.asarray(genomes).take(rows, 0)

    @property
    def methods(self) -> dict[str, int]:
        """If it is made of several, how many attempts each has made."""
        return {}

    @property
    def pair_episodes(self) -> Array | None:
        """If each two genomes in turn are to play episodes of their own, the number that picks those."""
        return None

    @property
    def wants_trajectories(self) -> bool:
        """Whether this generation's scores should come with them."""
        return False

    def change_problem(self) -> None:  # noqa: B027
        """The scores to come do not compare with those so far."""

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        """Go on exactly as the search that these were taken from would have."""
        self.state = fitted(state, self.state)
        self.recommended = best
        self.generation = generation

    @abstractmethod
    def _propose(self) -> Array: ...

    @abstractmethod
    def _learn(self, scores: Scores) -> None: ...

    def _key(self, purpose: Purpose = Purpose.SEARCH) -> np.uint64:
        return stream_key(self.seed, self.generation, purpose)


def fitted(saved: Mapping[str, Array], fresh: Mapping[str, Array]) -> dict[str, Array]:
    """The saved arrays that take the place of a new search's. One that starts empty may have grown, or be missing."""
    state = {name: saved[name] if array.size else saved.get(name, array) for name, array in fresh.items()}
    for array, first in zip(state.values(), fresh.values(), strict=True):
        if (array.dtype, array.ndim) != (first.dtype, first.ndim) or (first.size and array.shape != first.shape):
            raise ValueError("the saved state does not fit the search")
    return state


def as_scores(fitness: ArrayLike) -> Scores:
    if (values := as_numbers(fitness)) is None:
        raise InputError(f"tell needs numbers, but got {fitness!r:.80}.")
    return Scores(values[..., None], _ONLY_FITNESS)


def ranking(fitness: Array) -> Array:
    """Indices from the fittest to the least fit, and then those of NaN. Among few genomes, ties keep their order."""
    return (-fitness).argsort(kind="stable" if len(fitness) <= _MOST_KEPT_IN_ORDER else None)


def shared_ranks(fitness: Array) -> Array:
    """Ranks that rise with fitness. Ties share one, so that a flat landscape has no gradient."""
    fitness = np.fmax(fitness, -np.inf)
    ordered = fitness[order := fitness.argsort()]
    ranks = np.empty(len(fitness))
    ranks[order] = (ordered.searchsorted(ordered, "left") + ordered.searchsorted(ordered, "right")) / 2
    return ranks


def check_size(space: Space, population: int) -> None:
    if population * space.length > MAX_POPULATION_GENES:
        raise SettingError(
            "population",
            f"of {population:,} with {space.length:,} genes each is past the limit of {MAX_POPULATION_GENES:,}.",
        )
