"""A genetic algorithm for several objectives: NSGA-II (Deb and others, 2002) and NSGA-III (Deb and Jain, 2014)."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from evolarium.core.scores import Metric, ProblemSpec, Scores
from evolarium.core.settings import SettingError
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.jit.device import Device
from evolarium.jit.random import Purpose
from evolarium.search.base import Search
from evolarium.search.nsga.crowding import Crowding
from evolarium.search.nsga.directions import ReferenceDirections
from evolarium.search.nsga.sorting import as_points, front_numbers
from evolarium.search.operators.selection import SELECTIONS, MatingPool
from evolarium.search.operators.variation import Breeder, VariationSettings


class NSGA(VariationSettings):
    """For several objectives. Of parents and children it keeps those that no other beats in every objective.

    It spreads them evenly: for two objectives as NSGA-II does, and for more along directions, as NSGA-III does.
    """

    trades_off: ClassVar = True

    population: int = Field(100, ge=4, le=20_000, description="Genomes in each generation, and the most in the front.")

    def start(
        self, space: Space, *, seed: int = 0, spec: ProblemSpec | None = None, device: Device | None = None
    ) -> Search:
        if not (spec and spec.trade_offs):
            raise SettingError("name", "cannot be 'nsga' for one objective. Use pareto, or set scoring.objectives.")
        return NondominatedSorting(self, space, seed, spec.trade_offs, spec.noisy, device or Device())


class NondominatedSorting(Search):
    """Where there is luck, half of each generation is the parents again, who go by the mean of all their scores."""

    def __init__(
        self, settings: NSGA, space: Space, seed: int, objectives: Mapping[str, Metric], noisy: bool, device: Device
    ) -> None:
        super().__init__(space, settings.population, seed)
        self._objectives, self._noisy = objectives, noisy
        self._kept = self.population // 2 if noisy else self.population
        self._spread = Crowding() if len(objectives) == 2 else ReferenceDirections(len(objectives), self._kept)
        self._pool = MatingPool(np.zeros(self._kept), self._kept, 2)
        self._breeder = Breeder(settings, space, SELECTIONS["tournament"], device, elites=self._kept * noisy)
        self.restart()

    def restart(self, genome: Array | None = None) -> None:
        self.state = {
            "genomes": self._breeder.random(self._key(Purpose.FIRST_GENOMES)),
            "parents": self.space.none(),
            "points": np.zeros((0, len(self._objectives) + 1)),  # as `as_points` gives them
            "samples": np.zeros(0),  # how many scores each is the mean of; none if they no longer hold
            "scales": np.ones(len(self._objectives)),
        }
        if genome is not None:
            self.begin_with(genome[None])

    def begin_with(self, genomes: Array) -> None:
        self.state["genomes"][: len(genomes)] = genomes

    def change_problem(self) -> None:
        self.state |= {"genomes": self.state["genomes"].copy(), "samples": np.zeros(0)}
        self.begin_with(self.state["parents"])

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        super().restore(state, best, generation)
        count, counted = len(state["parents"]), len(state["samples"])
        shapes = (count, self.space.length), (count, len(self._objectives) + 1)
        if (state["parents"].shape, state["points"].shape) != shapes or {count, counted} - {0, self._kept}:
            raise ValueError("the saved state does not fit the search")

    def _propose(self) -> Array:
        return self.state["genomes"]

    def _learn(self, scores: Scores) -> None:
        genomes, points, samples = self._candidates(as_points(scores, self._objectives))
        fronts, scales = front_numbers(points), self.state["scales"].copy()
        kept, fitness = self._spread.survivors(points, fronts, self._kept, scales)
        order, parents = (-fitness).argsort(kind="stable"), genomes.take(kept, 0)
        children = self._breeder.children(parents, fitness, order, self._pool, self._key())
        kept = kept[order]  # ties have been shuffled, and any elites are in this order
        parents, points = genomes.take(kept, 0), points.take(kept, 0)
        self.state = {
            "genomes": children,
            "parents": parents,
            "points": points,
            "samples": samples[kept],
            "scales": scales,
        }
        self.recommended = parents[np.lexsort((points[:, 0], points[:, -1]))[0]]

    def _candidates(self, points: Array) -> tuple[Array, Array, Array]:
        """The generation just scored and its parents: their genomes, their points and their numbers of samples."""
        state, samples = self.state, np.ones(len(points))
        genomes, before = state["genomes"], len(state["samples"])
        if not before:
            return genomes, points, samples
        if not self._noisy:
            return (
                np.concatenate([genomes, state["parents"]]),
                np.concatenate([points, state["points"]]),
                samples.repeat(2),
            )
        samples[:before] += state["samples"]
        share = 1 / samples[:before, None]
        points[:before] = (1 - share) * state["points"] + share * points[:before]
        return genomes, points, samples
