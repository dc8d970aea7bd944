"""Scores genomes on three separate sets of seeds: to train, to choose the champion, and to report."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from evolarium.engine.engine import Engine, Outcome
from evolarium.engine.twins import Twins
from evolarium.kernels.random import Purpose, stream_key
from evolarium.kernels.types import Array, Record
from evolarium.runs.config import Config, within
from evolarium.runs.statistics import Estimate, estimate
from evolarium.trips import Trips

FINAL_STAGE = -1
STEP_BUDGET = 500_000_000
"""A validation or a closing report plays fewer episodes than asked, but at least `_FEWEST`, to stay near this."""
_ANY_KEY = np.uint64(0)
_FEWEST = 8
_FEWEST_FOR_TWINS = 32
_FIRST_HEAT = 16
_FINALISTS = 8
_LARGEST_BATCH = 100_000

Merit = list[float]
"""The chosen metric, then fitness, then any metric where lower is better, each signed so that greater is better."""


class Evaluation(NamedTuple):
    """Scores on episodes that had no part in training or in choosing the champion."""

    episodes: int
    metrics: dict[str, Estimate]


class Judge:
    def __init__(self, config: Config, workers: int | None) -> None:
        self._config = config
        self.deterministic = config.world.deterministic
        with within("brain"):
            self.policy = config.brain.policy(config.world.body())
        self.engine = Engine(config.world, [self.policy], workers)
        self._levels = [world.level() for world in config.stages()]
        self.signs = np.array([1, *(-1 if metric.lower_is_better else 1 for metric in config.world.metrics.values())])
        self._chosen = config.columns.index(config.scoring.metric)
        self._ranked_by = [self._chosen, 0, *np.flatnonzero(self.signs < 0).tolist()]
        population, space = config.search.population, self.policy.space
        self._everyone = _each_alone(population, config.world.agents)
        worth_a_look = self.deterministic and population >= _FEWEST_FOR_TWINS
        self._twins = Twins(population, space.length * space.dtype.itemsize) if worth_a_look else None
        self._validation_key = stream_key(config.seed, 0, Purpose.VALIDATION)

    @property
    def stages(self) -> int:
        return len(self._levels)

    def merit_of(self, metric: float) -> float:
        """A value of the chosen metric as it stands in a `Merit`, and the other way round."""
        return metric * int(self.signs[self._chosen])

    def merit(self, scores: Array) -> Merit:
        """From one genome's mean scores."""
        signed = (scores * self.signs).tolist()
        return [signed[column] for column in self._ranked_by]

    def train(self, genomes: Array, generation: int, stage: int, trips: Trips | None) -> Outcome:
        """Mean scores by (genome, column), on seeds that the whole generation shares and no other sees."""
        key = _ANY_KEY if self.deterministic else stream_key(self._config.seed, generation, Purpose.TRAINING)
        if self._twins and not trips:
            firsts, groups = self._twins.find(genomes)
            results, steps = self.engine.play(
                self._levels[stage], [genomes], self._everyone.take(firsts, 0), key, range(1)
            )
            return Outcome(_mean(results[:, 0]).take(groups, 0), steps)
        scores, steps = self._play(genomes, stage, key, range(self._config.scoring.episodes), trips)
        return Outcome(_mean(scores), steps)

    def validate(self, genome: Array, stage: int) -> tuple[Merit, int]:
        """The genome's merit on the validation seeds, and the steps that it took."""
        episodes = self._config.scoring.validation_episodes
        scores, steps = self._sample(genome[None], stage, self._validation_key, episodes, STEP_BUDGET)
        return self._merits(scores)[0], steps

    def choose(self, candidates: Array, budget: float) -> Array:
        """The winner of a knock-out on the validation seeds, under the final rules.

        As many candidates enter as the budget of steps allows, and the first has a bye to the final.
        """
        final = self._config.scoring.validation_episodes
        episodes = min(_FIRST_HEAT, final)
        cost = self._play(candidates[:1], FINAL_STAGE, self._validation_key, range(2)).steps / 2
        favourite, field = candidates[:1], candidates[1 : 1 + max(1, int(budget / (3 * episodes * max(cost, 1))))]
        while episodes < final and len(field) > _FINALISTS:
            merits = self._merits(self._play(field, FINAL_STAGE, self._validation_key, range(episodes)).results)
            ranked = sorted(range(len(field)), key=merits.__getitem__, reverse=True)
            field, episodes = field[ranked[: max(_FINALISTS, len(field) // 4)]], 4 * episodes
        field = np.concatenate([favourite, field])
        merits = self._merits(self._sample(field, FINAL_STAGE, self._validation_key, final, STEP_BUDGET).results)
        return field[merits.index(max(merits))]

    def test(self, genome: Array, seed: int, episodes: int, budget: float) -> Evaluation:
        key = stream_key(seed, 0, Purpose.TEST)
        scores = self._sample(genome[None], FINAL_STAGE, key, episodes, budget).results[0]
        if self.deterministic:
            exact = zip(self._config.world.metrics, scores[0, 1:].tolist(), strict=True)
            return Evaluation(1, {name: Estimate(value, value, value) for name, value in exact})
        metrics = zip(self._config.world.metrics.items(), scores.T[1:], strict=True)
        return Evaluation(
            len(scores), {name: estimate(values, share=metric.share) for (name, metric), values in metrics}
        )

    def replay(self, genome: Array, seed: int, episode: int = 0) -> Iterator[Record]:
        """The lanes of one test episode, as `Engine.replay` gives them."""
        lineup, key = _each_alone(1, self._config.world.agents)[0], stream_key(seed, 0, Purpose.TEST)
        return self.engine.replay(self._levels[FINAL_STAGE], [genome[None]], lineup, key, episode)

    def _merits(self, scores: Array) -> list[Merit]:
        return [self.merit(row) for row in _mean(scores)]

    def _sample(self, genomes: Array, stage: int, key: np.uint64, episodes: int, budget: float) -> Outcome:
        """Play a few episodes, then as many more as the budget of steps seems to allow."""
        if self.deterministic:
            return self._play(genomes, stage, key, range(1))
        parts: list[Array] = []
        played = steps = 0
        affordable = float(_FEWEST)
        while played < episodes and affordable >= 1:
            rounds = range(played, played + int(min(episodes - played, affordable, _LARGEST_BATCH)))
            outcome = self._play(genomes, stage, key, rounds)
            parts.append(outcome.results)
            played, steps = rounds.stop, steps + outcome.steps
            affordable = (budget - steps) * played / max(steps, 1)
        return Outcome(np.concatenate(parts, axis=1), steps)

    def _play(self, genomes: Array, stage: int, key: np.uint64, rounds: range, trips: Trips | None = None) -> Outcome:
        """Scores by (genome, round, column). Where several agents share an episode, all have the same genome."""
        lineups = _each_alone(len(genomes), self._config.world.agents)
        results, steps = self.engine.play(self._levels[stage], [genomes], lineups, key, rounds, trips)
        return Outcome(_mean(results), steps)


@lru_cache(maxsize=4)
def _each_alone(genomes: int, agents: int) -> Array:
    return np.arange(genomes).repeat(agents).reshape(genomes, agents)


def _mean(scores: Array) -> Array:
    """The mean over the last axis but one. On so short an axis `einsum` is several times quicker than `mean`."""
    count = scores.shape[-2]
    return scores[..., 0, :] if count == 1 else np.einsum("...ec->...c", scores) / count
