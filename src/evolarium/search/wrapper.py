"""The base of a search that adds one technique to any other search."""

from evolarium.core.scores import Scores
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.search.base import Search, fitted


class Wrapper(Search):
    """By itself it does just what the `inner` search does. What a subclass has to store goes in `own_state`."""

    def __init__(self, inner: Search, space: Space | None = None) -> None:
        super().__init__(space or inner.space, inner.population, inner.seed)
        self.inner = inner
        self.own_state: dict[str, Array] = {}

    @property
    def state(self) -> dict[str, Array]:  # type: ignore[override]
        return self.inner.state | self.own_state

    @property
    def stalled(self) -> bool:
        return self.inner.stalled

    @property
    def pair_episodes(self) -> Array | None:
        return self.inner.pair_episodes

    @property
    def settled(self) -> bool:
        return self.inner.settled

    @property
    def wants_trajectories(self) -> bool:
        return self.inner.wants_trajectories

    @property
    def offset(self) -> Array | None:  # type: ignore[override]
        return self.inner.offset

    def restart(self, genome: Array | None = None) -> None:
        self.inner.restart(None if genome is None else self._inward(genome))
        self.population = self.inner.population

    def begin_with(self, genomes: Array) -> None:
        self.inner.begin_with(self._inward(genomes))

    def change_problem(self) -> None:
        self.inner.change_problem()

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        self.own_state = fitted(state, self.own_state)
        self.recommended = best
        self.generation = generation
        self.inner.restore(state, self._inner_best(), generation)
        self.population = self.inner.population

    def _propose(self) -> Array:
        return self._outward(self.inner.propose())

    def _learn(self, scores: Scores) -> None:
        self.inner.tell(scores)
        self.population = self.inner.population
        self.recommended = self._outward(self.inner.recommended)

    def _inner_best(self) -> Array:
        """What the inner search recommended, for when it is restored."""
        return self._inward(self.recommended)

    def _inward(self, genomes: Array) -> Array:
        """One genome or several, as the inner search has them."""
        return genomes

    def _outward(self, genomes: Array) -> Array:
        """One or several of the inner search's genomes, as they are played."""
        return genomes
