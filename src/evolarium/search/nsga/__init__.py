"""A genetic algorithm for several objectives: NSGA-II (Deb and others, 2002) and NSGA-III (Deb and Jain, 2014)."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np
from pydantic import Field

from evolarium.core.scores import Metric, ProblemSpec, Scores
from evolarium.core.settings import SettingError
from evolarium.core.spaces import Genes, Kind, Space
from evolarium.core.types import Array
from evolarium.jit import Kernel
from evolarium.jit.device import Device
from evolarium.jit.random import Purpose, Stream, below, derive, stream
from evolarium.search.base import Search
from evolarium.search.nsga.crowding import Crowding
from evolarium.search.nsga.directions import ReferenceDirections
from evolarium.search.nsga.sorting import as_points, front_numbers
from evolarium.search.operators.mutation import exchange
from evolarium.search.operators.selection import SELECTIONS, MatingPool
from evolarium.search.operators.variation import Breeder, VariationSettings
from evolarium.search.population import PopulationSearch
from evolarium.search.repair import Repair
from evolarium.search.streaming import Streaming

_EXCHANGE_STREAM = 2**61  # far from the streams of the breeding
_BEARABLE_SHARE = 0.3  # of a generation, that may be infeasible before any child is made by an exchange; empirical


class NSGA(VariationSettings):
    """For several objectives. Of parents and children it keeps those that no other beats in every objective.

    It spreads them evenly: for two objectives as NSGA-II does, and for more along directions, as NSGA-III does.
    """

    trades_off: ClassVar = True
    streams: ClassVar = True

    population: int = Field(100, ge=4, le=20_000, description="Genomes in each generation, and the most in the front.")

    def start(
        self, space: Space, *, seed: int = 0, spec: ProblemSpec | None = None, device: Device | None = None
    ) -> Search:
        if not (spec and spec.trade_offs):
            raise SettingError("name", "cannot be 'nsga' for one objective. Use pareto, or set scoring.objectives.")
        search = NondominatedSorting(self, space, seed, spec.trade_offs, spec.noisy, device or Device())
        return Streaming(search, Repair(space, enabled=search.may_meddle), takes_any=True)


def _exchange_in_each(genomes: Array, genes: Genes, rng: Stream) -> None:
    for row in range(len(genomes)):
        exchange(genomes[row], below(rng, genomes.shape[1]), genes, rng)


class NondominatedSorting(PopulationSearch):
    """With noise, half of each generation is the parents again, who go by the mean of all their scores."""

    def __init__(
        self, settings: NSGA, space: Space, seed: int, objectives: Mapping[str, Metric], noisy: bool, device: Device
    ) -> None:
        super().__init__(space, settings.population, seed)
        self._objectives = objectives
        self._noisy = noisy
        self.may_meddle = not noisy and settings.crossover == settings.mutation == "auto"
        """Whether children may be made in other ways than the settings name, so that more of them are feasible."""
        self._exchanges = self.may_meddle and space.genes.whole.all() and Kind.ITEM not in space.genes.kind
        self._exchange_in_each = Kernel(_exchange_in_each, "the exchange of genes")
        self._kept = self.population // 2 if noisy else self.population
        self._spread = Crowding() if len(objectives) == 2 else ReferenceDirections(len(objectives), self._kept)
        self._pool = MatingPool(np.zeros(self._kept), survivors=self._kept, tournament=2)
        self._breeder = Breeder(settings, space, SELECTIONS["tournament"], device, elites=self._kept if noisy else 0)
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

    def change_problem(self) -> None:
        """Score the parents again."""
        self.state |= {"genomes": self.state["genomes"].copy(), "samples": np.zeros(0)}
        self.begin_with(self.state["parents"])

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        super().restore(state, best, generation)
        count = len(state["parents"])
        if not (
            state["parents"].shape == (count, self.space.length)
            and state["points"].shape == (count, len(self._objectives) + 1)
            and {count, len(state["samples"])} <= {0, self._kept}
        ):
            raise ValueError("the saved state does not fit the search")

    def _learn(self, scores: Scores) -> None:
        genomes, points, samples = self._candidates(as_points(scores, self._objectives))
        scales = self.state["scales"].copy()
        kept, fitness = self._spread.survivors(points, front_numbers(points), self._kept, scales)
        order = (-fitness).argsort(kind="stable")
        children = self._breeder.children(genomes.take(kept, 0), fitness, order, self._pool, self._key())
        kept = kept[order]  # breeding has shuffled the ties in `order`, and any elites now stand in that order
        points = points.take(kept, 0)
        if self._exchanges and scores.columns.constrained and not points[0, -1]:
            feasible = genomes[kept[points[:, -1] == 0]]
            self._replace_by_exchanges(children, feasible, (scores.violation > 0).mean())
        self.state = {
            "genomes": children,
            "parents": genomes.take(kept, 0),
            "points": points,
            "samples": samples[kept],
            "scales": scales,
        }
        best = np.lexsort((points[:, 0], points[:, -1]))[0]  # by violation, and then by the first objective
        self.recommended = self.state["parents"][best]

    def _replace_by_exchanges(self, children: Array, feasible: Array, infeasible_share: float) -> None:
        """Where few children are feasible, a parent with two genes exchanged has a better chance."""
        if (count := int(len(children) * (infeasible_share - _BEARABLE_SHARE) / (1 - _BEARABLE_SHARE))) > 0:
            key = derive(self._key(), _EXCHANGE_STREAM)
            children[:count] = np.random.default_rng(key).choice(feasible, count)
            self._exchange_in_each(children[:count], self.space.genes, stream(key))

    def _candidates(self, points: Array) -> tuple[Array, Array, Array]:
        """The generation just scored and its parents: their genomes, their points and their numbers of samples."""
        state = self.state
        genomes = state["genomes"]
        samples = np.ones(len(points))
        before = len(state["samples"])
        if not before:
            return genomes, points, samples
        if not self._noisy:
            genomes = np.concatenate([genomes, state["parents"]])
            return genomes, np.concatenate([points, state["points"]]), samples.repeat(2)
        samples[:before] += state["samples"]
        share = 1 / samples[:before, None]
        points[:before] = (1 - share) * state["points"] + share * points[:before]
        return genomes, points, samples
