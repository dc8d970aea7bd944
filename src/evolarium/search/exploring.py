"""An evolution strategy for networks whose fitness says little, or misleads.

Novelty ranks the genomes that fitness cannot tell apart. Each sense has a gain that evolves, so that one which does not
matter can fade in a few generations. If the senses have flags, each stage gets an expert. The constants were tuned on
the first group of problems in the benchmark suite `exploring`.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from evolarium.core.prior import Prior
from evolarium.core.scores import Scores
from evolarium.core.spaces import Space
from evolarium.core.trajectories import rows_of
from evolarium.core.types import Array
from evolarium.jit.device import Device
from evolarium.search.base import fitted
from evolarium.search.cells import NO_FLAGS
from evolarium.search.experts import Experts
from evolarium.search.mirrored import MirroredSearch, Sizes, finite, newest_share
from evolarium.search.normalisation import NO_BOUND
from evolarium.search.ties import Plan, TieBreaker
from evolarium.search.trend import Trend

_MOST_SENSES = 48  # for gains and experts: more are a picture, a board or a one-hot state, where neither helps
_GAIN_STEP = 0.25  # of its logarithm
_MOST_GAIN = 3.0  # likewise
# Towards the prior's mean, in a generation. Weights that nothing selects would otherwise wander far.
_DECAY = 0.003
_DECAY_BESIDE_GAINS = 0.007

# While too many pairs behave alike, their weights are too large to be changed, so the decay grows in each generation.
_MOST_ALIKE = 0.25
_FORGETTING_GROWTH = 1.1
_MOST_FORGETTING = 5.0

_MOST_DOUBLINGS = 2  # of the population, one after each span of generations in which fitness has not risen
_FLAT_SPANS_TO_STALL = 6
_FLAT_SPANS_AFTER_A_FLOOR = 3  # fitness then says enough to show progress
_GENERATIONS_BELOW_A_FLOOR = 50  # it is cheap to look for a way round, since there is often none

_OWN_STATE = ("centre", "average", "forgetting", "only_switches", "counts", "trend")


class _Counts(NamedTuple):
    age: int = 0
    flat_spans: int = 0
    flat_spans_in_a_row: int = 0


class ExploringStrategy(MirroredSearch):
    """Its centre is a network for normalised senses, followed by the logarithms of the gains."""

    _genomes: Array | None = None

    def __init__(self, space: Space, prior: Prior, sizes: Sizes, plan: Plan, seed: int, device: Device) -> None:
        is_plain = plan.plain or prior.senses > _MOST_SENSES
        mixture = None if is_plain or prior.has_a_design or prior.limit < math.inf else prior.mixture
        gains = 1 + (prior.senses + 1) * (mixture.experts if mixture else 1)
        bounds = np.append(np.full(space.length, NO_BOUND), np.full(gains, _MOST_GAIN))
        genes = Space(len(bounds), -bounds, bounds, dtype=space.dtype)
        super().__init__(space, sizes.population, seed, device, bounds=genes)
        self._sizes = sizes
        self._prior = prior
        self._is_plain = is_plain
        self._patience = _FLAT_SPANS_TO_STALL if plan.floor == -math.inf else _FLAT_SPANS_AFTER_A_FLOOR
        self._gains = gains
        self._decay = np.append(np.full(space.length, _DECAY if plan.plain else _DECAY_BESIDE_GAINS), [_DECAY] * gains)
        self._ties = TieBreaker(plan)
        self._experts = mixture and Experts(prior, mixture)
        self.restart()

    @property
    def state(self) -> dict[str, Array]:
        return self._own | self._ties.state | (self._experts.state if self._experts else {})

    @state.setter
    def state(self, state: Mapping[str, Array]) -> None:
        self._own = {name: state[name] for name in _OWN_STATE}

    def restart(self, genome: Array | None = None) -> None:
        self._fit_the_flags()
        spread = 0 if len(self._flags) else np.append(self._prior.spread, np.zeros(self._gains))
        centre = self._mean + spread * self._first_direction()
        self._own = {"centre": centre, "average": centre, "forgetting": np.array(1.0), "only_switches": np.array(False)}
        self._note(_Counts(), Trend.at(0))

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        super().restore(state, best, generation)
        self._ties.restore(state)
        if self._experts:
            self._experts.state = fitted(state, self._experts.state)
        self._fit_the_flags()
        self._note(_Counts(*state["counts"].clip(0).tolist()), Trend(*state["trend"].tolist()))

    @property
    def stalled(self) -> bool:
        if self._ties.has_a_floor:
            return self._counts.age >= _GENERATIONS_BELOW_A_FLOOR
        return self._counts.flat_spans_in_a_row >= self._patience

    @property
    def wants_trajectories(self) -> bool:
        return True

    def change_problem(self) -> None:
        self._ties.forget_the_scores()
        self._note(self._counts._replace(flat_spans_in_a_row=0), Trend.at(self._counts.age))

    @property
    def _flags(self) -> Array:
        return self._experts.flags if self._experts else NO_FLAGS

    def _propose(self) -> Array:
        if self._genomes is None:
            self._genomes = self._networks(self._pairs(self._sigmas().astype(np.float32)))
        return self._genomes

    def _learn(self, scores: Scores) -> None:
        assert scores.trajectories is not None
        whole_pairs = self.population // 2 * 2
        fitness = finite(scores.fitness[:whole_pairs])
        old_flags = {*self._flags}
        if self._experts:
            self._experts.observe(scores.trajectories)
        ranks = self._ties.ranks(fitness, scores.trajectories[:whole_pairs], self._flags)
        if (len(self._flags) and not old_flags) or not old_flags <= {*self._flags}:  # the genes now mean something else
            self._ties.drop_the_floor()
            self.restart()
            self.recommended = self._networks(self._centre()[None])[0]
            return

        age = self._counts.age + 1
        move = self._sigmas() * self._stride_towards(ranks, paired=self._sizes.paired)
        move -= self._decay * self._own["forgetting"] * (self._own["centre"] + move - self._mean)
        self.recommended = self._networks(self._step(move, newest_share(age))[None])[0]
        too_alike = (ranks[0::2] == ranks[1::2]).mean() > _MOST_ALIKE and not self._ties.is_succeeding
        forgetting = self._own["forgetting"] * (_FORGETTING_GROWTH if too_alike else 1 / _FORGETTING_GROWTH)
        self._own["forgetting"] = np.asarray(forgetting.clip(1, _MOST_FORGETTING))
        if age == 1 and not self._is_plain:
            self._own["only_switches"] = np.asarray(np.isin(rows_of(scores.trajectories), (0, 1)).all())
        if old_flags:
            self._fit_the_flags()
        all_succeed_alike = self._ties.is_succeeding and not np.ptp(ranks)
        self._follow_the_trend(self._counts._replace(age=age), fitness, all_succeed_alike=all_succeed_alike)

    def _follow_the_trend(self, counts: _Counts, fitness: Array, *, all_succeed_alike: bool) -> None:
        """If `all_succeed_alike`, there is nothing left to select by, and one flat span is enough to stall."""
        trend = Trend(*self._own["trend"].tolist()).with_generation(fitness)
        if trend.complete and trend.rising:
            counts = counts._replace(flat_spans_in_a_row=0)
        elif trend.complete:
            in_a_row = self._patience if all_succeed_alike else counts.flat_spans_in_a_row + 1
            counts = _Counts(counts.age, counts.flat_spans + 1, in_a_row)
        self._note(counts, Trend.at(counts.age) if trend.complete else trend)

    def _note(self, counts: _Counts, trend: Trend) -> None:
        self._counts = counts
        self._genomes = None
        self._own |= {"counts": np.array(counts, np.int64), "trend": np.array(trend, float)}
        self.population = self._sizes.population << min(counts.flat_spans, self._sizes.most_doublings, _MOST_DOUBLINGS)

    def _fit_the_flags(self) -> None:
        """With no flags the genes are those of the whole network, and with some they are those of its experts."""
        prior = self._prior
        mixture = prior.mixture if len(self._flags) else None
        self._mean = np.append((mixture or prior).mean, np.zeros(self._gains))
        self._weight_steps = (mixture or prior).step
        self._gain_of_each = _gain_of_each_weight(prior, mixture.units if mixture else None, self._gains)
        self.offset = self._experts.gates() if self._experts and mixture else None

    def _sigmas(self) -> Array:
        """The first gain stays at 1. Gains hinder a search by novelty alone, and one whose senses are all 0 or 1."""
        evolves_gains = not (self._is_plain or self._ties.has_a_floor or self._own["only_switches"])
        gain_steps = np.full(self._gains - 1, _GAIN_STEP * evolves_gains)
        return np.concatenate([self._sizes.sigma * self._weight_steps, [0], gain_steps])

    def _networks(self, genomes: Array) -> Array:
        weights, logarithms = np.hsplit(genomes, [self.space.length])
        if self._is_plain:
            return np.ascontiguousarray(weights)
        return weights * np.exp(logarithms).take(self._gain_of_each, axis=1)


def _gain_of_each_weight(prior: Prior, units_an_expert: int | None, gains: int) -> Array:
    """Its number. Each expert has a gain for each sense and one for its biases, and any other weight has gain 0."""
    numbers = np.zeros(len(prior.mean), np.int64)
    for at, units, biases in prior.readers:
        experts = np.arange(units) // (units_an_expert or units)
        table = np.add.outer(np.arange(prior.senses + 1), 1 + experts * (prior.senses + 1))
        table[table >= gains] = 0
        numbers[at : at + prior.senses * units] = table[:-1].ravel()
        if biases >= 0:
            numbers[biases : biases + units] = table[-1]
    return numbers
