"""An evolution strategy for networks that follows fitness, and finds its own population and step size.

Its constants were tuned on the first group of problems in the benchmark suite `recipe`.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from evolarium.core.prior import Prior
from evolarium.core.scores import Scores
from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.jit.device import Device
from evolarium.search.mirrored import MirroredSearch, Sizes, finite, newest_share
from evolarium.search.normalisation import NO_BOUND
from evolarium.search.trend import Level, Trend

# Each restart takes the next of these, as a multiple of the settings' sigma.
_COLD_START_SIGMAS = (1.0, 2.0, 0.05, 0.5)
_WARM_START_SIGMAS = (0.2, 0.05, 0.4)

# A gentle start learns not to tumble, and has the senses measured in calm play, before it takes larger steps.
_GENTLE_SIGMA = 0.2
_GENTLE_SPANS = 2
_GENTLE_GROWTH = 2.5

# After each span of generations in which fitness has not risen, sigma shrinks and the population doubles.
_SHRINKAGE = 0.75
_FLAT_SPANS_TO_STALL = 2
_MOSTLY_LUCK = 0.85  # of the variance of fitness. That hides progress, so only every other flat span then counts

# On a plateau sigma widens in each generation, and elsewhere it narrows back.
_WIDENING = 1.2
_NARROWING = 1.03
_MOST_WIDENING = 3.0

_DECAY = 0.003  # towards the prior's mean in a generation, times the square of sigma


class Counts(NamedTuple):
    """The first three are of the whole run, and the others begin again with each restart."""

    cold_starts: int = 0
    warm_starts: int = 0
    """Those from a given genome."""
    most_flat_spans: int = 0
    flat_spans: int = 0
    """The spans of generations in which fitness did not rise."""
    flat_spans_in_a_row: int = 0
    age: int = 0
    """In generations."""
    warm: int = 0
    """1 if this attempt is a warm start."""


class ClimbingStrategy(MirroredSearch):
    """Its centre is a network for normalised senses, to which the limit on weights does not apply."""

    _genomes: Array | None

    def __init__(self, space: Space, prior: Prior, sizes: Sizes, seed: int, device: Device, *, relative: bool) -> None:
        """If fitness is `relative` to rivals, it does not show progress."""
        unbounded = Space(space.length, -NO_BOUND, NO_BOUND, dtype=space.dtype)
        super().__init__(space, sizes.population, seed, device, bounds=unbounded)
        self._sizes = sizes
        self._prior = prior
        self._relative = relative
        self.state = {}
        self._counts = Counts()
        self.restart()

    def restart(self, genome: Array | None = None) -> None:
        """A warm start has the largest population that the search has ever had."""
        counts = Counts(*self._counts[:3])
        if genome is None:
            genome = self._prior.mean + self._prior.spread * self._first_direction()
            sigma = _in_turn(_COLD_START_SIGMAS, 0 if self._prior.has_a_design else counts.cold_starts)
            counts = counts._replace(cold_starts=counts.cold_starts + 1)
        else:
            sigma = _in_turn(_WARM_START_SIGMAS, counts.warm_starts)
            counts = counts._replace(warm_starts=counts.warm_starts + 1, flat_spans=counts.most_flat_spans, warm=1)
        self._set(counts, centre=genome, average=genome, sigma=sigma, widening=1.0, trend=Trend.at(0), level=Level())

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        super().restore(state, best, generation)
        self._set(Counts(*state["counts"].clip(0).tolist()))

    @property
    def stalled(self) -> bool:
        """A body settles with its first gait, and some gaits are far better than others. So more of them are tried."""
        counts = self._counts
        tries_a_body = self._prior.has_a_design and not counts.warm
        return (counts.flat_spans if tries_a_body else counts.flat_spans_in_a_row) >= _FLAT_SPANS_TO_STALL

    @property
    def is_warm(self) -> bool:
        """Whether this attempt began at a given genome."""
        return bool(self._counts.warm)

    def change_problem(self) -> None:
        self._set(self._counts._replace(flat_spans_in_a_row=0), trend=Trend.at(self._counts.age), level=Level())

    def _set(self, counts: Counts, **changes: ArrayLike) -> None:
        self._counts = counts
        self._genomes = None
        self.state = self.state | {name: np.asarray(value, float) for name, value in changes.items()}
        self.state["counts"] = np.array(counts, np.int64)
        self.population = self._sizes.population << min(counts.flat_spans, self._sizes.most_doublings)

    def _sigmas(self) -> Array:
        return self._sizes.sigma * float(self.state["sigma"] * self.state["widening"]) * self._prior.step

    def _propose(self) -> Array:
        if self._genomes is None:
            self._genomes = self._pairs(self._sigmas().astype(np.float32))
        return self._genomes

    def _learn(self, scores: Scores) -> None:
        state = self.state
        counts = self._counts._replace(age=self._counts.age + 1)
        fitness = finite(scores.fitness[: self.population // 2 * 2])
        move = self._sigmas() * self._stride_towards(fitness, paired=self._sizes.paired)
        if moves := move.any():
            move -= _DECAY * min(float(state["sigma"]), 1) ** 2 * (state["centre"] + move - self._prior.mean)
        self.recommended = self._step(move, newest_share(counts.age))

        level = Level(*state["level"].tolist()).with_generation(fitness)
        too_alike = not moves or (level.plateau and not (counts.warm or self._relative))
        widening = float(state["widening"]) * (_WIDENING if too_alike else 1 / _NARROWING)
        self._set(counts, level=level, widening=min(max(widening, 1), _MOST_WIDENING))
        if not self._relative:
            self._slow_down_unless_rising(fitness)

    def _slow_down_unless_rising(self, fitness: Array) -> None:
        trend = Trend(*self.state["trend"].tolist()).with_generation(fitness)
        counts = self._counts
        sigma = float(self.state["sigma"])
        if trend.complete and trend.rising:
            counts = counts._replace(flat_spans_in_a_row=0)
        elif trend.complete:
            gentle = not counts.warm and sigma < _GENTLE_SIGMA and counts.flat_spans < _GENTLE_SPANS
            sigma *= _GENTLE_GROWTH if gentle else _SHRINKAGE
            is_excused = counts.flat_spans % 2 == 0 and self._sizes.paired and _luck_share(fitness) > _MOSTLY_LUCK
            counts = counts._replace(
                most_flat_spans=max(counts.most_flat_spans, counts.flat_spans + 1),
                flat_spans=counts.flat_spans + 1,
                flat_spans_in_a_row=0 if gentle else counts.flat_spans_in_a_row + (not is_excused),
            )
        self._set(counts, sigma=sigma, trend=Trend.at(counts.age) if trend.complete else trend)


def _luck_share(fitness: Array) -> float:
    """Of its variance, what partners have in common, since they played the same episodes."""
    return 1 - np.diff(fitness.reshape(-1, 2)).var() / 2 / fitness.var() if fitness.var() else 0.0


def _in_turn(sigmas: tuple[float, ...], attempt: int) -> float:
    return sigmas[attempt % len(sigmas)]
