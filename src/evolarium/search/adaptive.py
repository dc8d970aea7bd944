"""The default search for networks: an evolution strategy that finds its own scales, population and step size."""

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
from evolarium.jit.random import Purpose
from evolarium.search.base import MAX_POPULATION, Search, SearchSettings, shared_ranks
from evolarium.search.directions import Directions
from evolarium.search.es import utility
from evolarium.search.normalisation import Normaliser, unseen, updated
from evolarium.search.trend import Level, Trend

# Times the settings' sigma, in one restart after another.
_NEW_SIGMAS, _CAREFUL_SIGMAS = (1.0, 2.0, 0.05, 0.5), (0.2, 0.05, 0.4)
# A gentle start learns not to tumble, and measures the senses in calm play, before it takes larger steps.
_GENTLE_SIGMA, _GENTLE_SPANS, _GROW = 0.2, 2, 2.5
_NARROW = 0.75
_WIDEN, _RELAX, _MOST_WIDENING = 1.2, 1.03, 3.0
_STRIDE = 1.07  # in sigmas for each gene, over the fourth root of the population
_DECAY, _LEAST_AVERAGING = 0.003, 0.1
_MOST_DOUBLINGS, _MOST_GENES = 4, 50_000_000
_FAILURES_TO_STALL, _NO_BOUND = 2, 1e30
_NEWEST_SURVEY_SHARE = 0.3


class Adaptive(SearchSettings):
    """An evolution strategy for networks that needs no tuning.

    It scales the senses as it meets them. Whenever progress slows it doubles its population and takes smaller steps,
    and if that does not help, the run starts again with other settings.
    """

    stalls: ClassVar = True

    population: int = Field(32, ge=2, le=MAX_POPULATION, description="Genomes in a generation at first.")
    sigma: float = Field(0.9, gt=0, le=1000, description="About how much a genome's units differ at first.")
    retry_share: float = Field(
        0.5, ge=0, le=0.5, description="The share of pairs that replay the episodes which have lately gone worst."
    )

    def start(
        self, space: Space, *, seed: int = 0, spec: ProblemSpec | None = None, device: Device | None = None
    ) -> Search:
        if not (spec and spec.prior):
            raise SettingError("name", "cannot be 'adaptive' here: it needs an mlp or recurrent brain. Use 'ga'.")
        return AdaptiveStrategy(self, space, seed, spec, spec.prior(), device or Device())


class Course(NamedTuple):
    """How far the search has come. All but the first three begin again with each restart."""

    starts: int
    comebacks: int
    most_slowdowns: int
    slowdowns: int = 0
    """The spans in which fitness did not rise."""
    failures: int = 0
    """The latest of those, in a row."""
    age: int = 0
    surveys: int = 0
    next_survey: int = 0
    given: int = 0
    """1 if it went on from a given genome, whose behaviour new scales must not change."""


class AdaptiveStrategy(Search):
    """Its centre is a network for normalised senses. It recommends a running average of that, which is steadier."""

    _genomes: Array | None

    def __init__(
        self, settings: Adaptive, space: Space, seed: int, spec: ProblemSpec, prior: Prior, device: Device
    ) -> None:
        super().__init__(space, settings.population, seed)
        self._settings, self._prior, self._relative = settings, prior, spec.relative
        self.paired = spec.noisy and not spec.relative
        self.retry_share = settings.retry_share * self.paired
        room = min(_MOST_GENES // space.length, spec.most_genomes, MAX_POPULATION) // settings.population
        self._most_doublings = min(max(room.bit_length() - 1, 0), _MOST_DOUBLINGS)
        unbounded = Space(space.length, -_NO_BOUND, _NO_BOUND, dtype=space.dtype)
        self._directions = Directions(unbounded, self._key(Purpose.NOISE), device)
        self._normaliser = Normaliser(prior, np.float32(min(prior.limit, _NO_BOUND)), device)
        self.state, self._course = {}, Course(0, 0, 0)
        self.restart()

    def restart(self, genome: Array | None = None) -> None:
        """Going on from a genome, it has the largest population that it has ever had."""
        prior, (starts, comebacks, most, *_) = self._prior, self._course
        if genome is None:
            centre = prior.mean + prior.spread * self._directions.one(self._key(Purpose.FIRST_GENOMES))
            course, senses = Course(starts + 1, comebacks, most), unseen(prior.senses)
            sigma = _in_turn(_NEW_SIGMAS, starts)
        else:
            centre, senses = self._normaliser.unfold(genome), self.state["senses"]
            course, sigma = Course(starts, comebacks + 1, most, most, given=1), _in_turn(_CAREFUL_SIGMAS, comebacks)
        self._normaliser.use(senses)
        self._set(
            course,
            centre=centre,
            average=centre,
            senses=senses,
            sigma=sigma,
            widening=1.0,
            trend=_new_trend(0),
            level=Level(),
        )

    def restore(self, state: dict[str, Array], best: Array, generation: int) -> None:
        super().restore(state, best, generation)
        self._normaliser.use(state["senses"])
        self._set(Course(*state["course"].clip(0).tolist()))

    @property
    def stalled(self) -> bool:
        return self._course.failures >= _FAILURES_TO_STALL

    @property
    def wants_senses(self) -> bool:
        return self._course.age >= self._course.next_survey

    def observe(self, senses: Array) -> None:
        """The longer an attempt has run, the less often it looks."""
        course, kept = self._course, ("centre", "average") * self._course.given
        genomes = [self._folded(self.state[name]) for name in kept]
        statistics = updated(self.state["senses"], senses, max(1 / (course.surveys + 1), _NEWEST_SURVEY_SHARE))
        self._normaliser.use(statistics)
        course = course._replace(surveys=course.surveys + 1, next_survey=course.age * 5 // 4 + 1)
        self._set(course, senses=statistics, **dict(zip(kept, map(self._normaliser.unfold, genomes), strict=True)))

    def change_problem(self) -> None:
        age = self._course.age
        self._set(self._course._replace(failures=0, next_survey=age), trend=_new_trend(age), level=Level())

    def _set(self, course: Course, **changes: ArrayLike) -> None:
        self._course, self._genomes = course, None
        self.state = self.state | {name: np.asarray(value, float) for name, value in changes.items()}
        self.state["course"] = np.array(course, np.int64)
        self.population = self._settings.population << min(course.slowdowns, self._most_doublings)

    def _folded(self, centre: Array) -> Array:
        return self._normaliser.fold(centre[None].astype(np.float32))[0]

    def _sigmas(self) -> Array:
        return self._settings.sigma * float(self.state["sigma"] * self.state["widening"]) * self._prior.step

    def _propose(self) -> Array:
        if self._genomes is None:
            centre, sigmas = self.state["centre"].astype(np.float32), self._sigmas().astype(np.float32)
            self._genomes = self._normaliser.fold(
                self._directions.scatter(self.population, centre, sigmas, self._key())
            )
        return self._genomes

    def _learn(self, scores: Scores) -> None:
        state, course = self.state, self._course._replace(age=self._course.age + 1)
        fitness = _finite(scores.fitness[: self.population // 2 * 2])
        leads, centre = self._leads(fitness), state["centre"]
        if length := math.sqrt(math.fsum((leads**2).tolist())):
            stride = _STRIDE / self.population**0.25 / length
            centre = centre + self._sigmas() * self._directions.weigh(stride * leads, self._key())
            centre -= _DECAY * min(float(state["sigma"]), 1) ** 2 * (centre - self._prior.mean)
        average = state["average"] + min(1, max(10 / course.age, _LEAST_AVERAGING)) * (centre - state["average"])
        self.recommended = self._folded(average)

        level = Level(*state["level"].tolist()).with_generation(fitness)
        too_alike = not length or (level.plateau and not (course.given or self._relative))
        widening = min(max(float(state["widening"]) * (_WIDEN if too_alike else 1 / _RELAX), 1), _MOST_WIDENING)
        self._set(course, centre=centre, average=average, level=level, widening=widening)
        if not self._relative:
            self._slow_down_unless_rising(Trend(*state["trend"].tolist()).with_generation(fitness))

    def _slow_down_unless_rising(self, trend: Trend) -> None:
        course, sigma = self._course, float(self.state["sigma"])
        if trend.complete and trend.rising:
            course = course._replace(failures=0)
        elif trend.complete:
            gentle = not course.given and sigma < _GENTLE_SIGMA and course.slowdowns < _GENTLE_SPANS
            sigma, failures = (_GROW * sigma, 0) if gentle else (_NARROW * sigma, course.failures + 1)
            most = max(course.most_slowdowns, course.slowdowns + 1)
            course = course._replace(most_slowdowns=most, slowdowns=course.slowdowns + 1, failures=failures)
        self._set(course, sigma=sigma, trend=_new_trend(course.age) if trend.complete else trend)

    def _leads(self, fitness: Array) -> Array:
        """How much each pair's first genome counts, less its second.

        The fittest of all show what is possible. Where each pair has its own episodes, a lead over the partner counts
        too, or only the lucky episodes would teach anything.
        """
        weights = utility(shared_ranks(fitness) / len(fitness))
        if self.paired:
            weights += utility(shared_ranks(fitness - fitness.reshape(-1, 2)[:, ::-1].ravel()) / len(fitness))
        return weights[0::2] - weights[1::2]


def _in_turn(sigmas: tuple[float, ...], attempt: int) -> float:
    return sigmas[attempt % len(sigmas)]


def _new_trend(age: int) -> Trend:
    """An older attempt gains more slowly, and is given longer to show it."""
    return Trend(2.0 * (15 + age // 8))


def _finite(fitness: Array) -> Array:
    """NaN and infinity lie just past the ends of the rest."""
    finite = np.isfinite(fitness)
    if finite.all():
        return fitness.clip(-1e100, 1e100)
    low, high = fitness.min(where=finite, initial=0).clip(-1e100), fitness.max(where=finite, initial=0).clip(max=1e100)
    return np.fmax(fitness, 2 * low - high - 1).clip(max=2 * high - low + 1)
