"""Novelty search (Lehman and Stanley, 2011): a genetic algorithm that selects for behaving unlike the others."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from evolarium.core.scores import ProblemSpec, Scores
from evolarium.core.settings import SettingError
from evolarium.core.spaces import Space
from evolarium.core.trajectories import ends_of
from evolarium.core.types import Array
from evolarium.jit.device import Device
from evolarium.search.base import Search, as_scores, ranking
from evolarium.search.ga import GA
from evolarium.search.wrapper import Wrapper

_ARCHIVED_SHARE = 0.03  # of each generation: its most novel
_MOST_POPULATION = 5000  # each genome is compared with all the others
_MOST_ARCHIVED = 10_000


class Novelty(GA):
    """Novelty search: a genetic algorithm that ignores fitness, and breeds the genomes that behave least like others.

    A behaviour is the world's traits or, if it has none, what the agent sensed last. The champion is still the fittest.
    """

    portable: ClassVar = False

    population: int = Field(200, ge=2, le=_MOST_POPULATION, description="Genomes in each generation.")
    neighbours: int = Field(15, ge=1, description="Novelty is the mean distance to so many of the nearest behaviours.")
    archive: int = Field(
        1000, ge=0, le=_MOST_ARCHIVED, description="How many of the latest novel behaviours are kept to compare with."
    )

    def start(
        self, space: Space, *, seed: int = 0, spec: ProblemSpec | None = None, device: Device | None = None
    ) -> Search:
        if not (spec and (spec.traits or spec.has_trajectories)):
            raise SettingError("name", "cannot be 'novelty' here: it needs traits, or senses and no rivals.")
        breeder = super().start(space, seed=seed, spec=spec, device=device)
        return NoveltySearch(breeder, self, has_traits=bool(spec.traits))


class NoveltySearch(Wrapper):
    def __init__(self, inner: Search, settings: Novelty, *, has_traits: bool) -> None:
        super().__init__(inner)
        self._settings = settings
        self._has_traits = has_traits
        self.own_state = {"archive": np.zeros((0, 0))}

    @property
    def wants_trajectories(self) -> bool:
        return not self._has_traits

    def _learn(self, scores: Scores) -> None:
        behaviours = scores.descriptors if scores.trajectories is None else ends_of(scores.trajectories).mean(axis=1)
        is_valid = np.isfinite(behaviours).all(axis=1) & ~scores.unscored
        archive = self.own_state["archive"].reshape(-1, behaviours.shape[1])
        novelty = np.full(len(behaviours), np.nan)
        if is_valid.any():
            novelty[is_valid] = sparseness(behaviours[is_valid], archive, self._settings.neighbours)
        most_novel = ranking(novelty)[: min(max(round(_ARCHIVED_SHARE * len(novelty)), 1), is_valid.sum())]
        self.own_state = {"archive": np.vstack([behaviours[most_novel], archive])[: self._settings.archive]}

        self.best_row = int(ranking(scores.fitness)[0])
        self.recommended = self.propose()[self.best_row].copy()
        self.inner.tell(as_scores(novelty))


def sparseness(behaviours: Array, archive: Array, neighbours: int) -> Array:
    """Each behaviour's mean distance to its nearest others, with every axis in its own standard deviations."""
    known = np.vstack([behaviours, archive], dtype=float)
    known = (known - known.mean(axis=0)) / np.where(np.ptp(known, axis=0) > 0, known.std(axis=0), 1)
    squares = np.zeros((len(behaviours), len(known)))
    for axis in known.T:  # a product of matrices would round differently with each number of threads
        squares += np.subtract.outer(axis[: len(behaviours)], axis) ** 2
    count = min(neighbours, len(known) - 1)
    nearest = np.sort(np.partition(squares, count, axis=1)[:, : count + 1])  # which include the behaviour itself
    return np.sqrt(nearest).sum(axis=1) / max(count, 1)
