"""Chooses the champion on validation seeds, and reports on test seeds. Training sees neither."""

import math
from typing import NamedTuple

import numpy as np

from evolarium.core.types import Array
from evolarium.engine.base import Outcome, mean
from evolarium.jit.random import Purpose, stream_key
from evolarium.runs.matchmaking import FINAL_STAGE, Venue
from evolarium.runs.statistics import Estimate, estimate, moments

STEP_BUDGET = 500_000_000
"""A validation or a closing report plays fewer episodes than asked, but at least `_FEWEST`, to stay near this."""
_FEWEST = 8
_FIRST_HEAT = 16
_FINALISTS = 8
_SEATS_A_BATCH = 100_000
_CLOSING_SHARE = 0.1  # of the run's steps, for choosing its champion
_FINAL_TO_HEATS, _LEAST_FOR_A_FINAL = 5, 1_000_000  # a ratio of steps, and steps
_CLOSING_HALL_SHARE = 0.8  # by the end, random opponents hardly tell good from better
_CANDIDATES, _CANDIDATE_GENES = 1000, 10_000_000

Merit = list[float]
"""The chosen metric, then fitness, then any metric where lower is better, each signed so that greater is better."""


class Evaluation(NamedTuple):
    """Scores on episodes that had no part in training or in choosing the champion."""

    episodes: int
    metrics: dict[str, Estimate]


def candidate_count(genes: int) -> int:
    """How many of the latest generations' bests may enter the closing knock-out."""
    return min(_CANDIDATES, 1 + _CANDIDATE_GENES // genes)


class Judge:
    """In a world with a contest it judges by team matches, and otherwise each genome plays alone."""

    def __init__(self, venue: Venue) -> None:
        self._venue, self._config = venue, venue.config
        self._metrics = self._config.world.judged_metrics()
        self._signs = [metric.sign for metric in (self._config.world.objective, *self._metrics.values())]
        self._chosen = ["fitness", *self._metrics].index(self._config.scoring.metric)
        self._ranked_by = [self._chosen, 0, *(column for column, sign in enumerate(self._signs) if sign < 0)]
        self._validation_key = stream_key(self._config.seed, 0, Purpose.VALIDATION)

    def merit_of(self, metric: float) -> float:
        """A value of the chosen metric as it stands in a `Merit`, and the other way round."""
        return metric * self._signs[self._chosen]

    def merit(self, scores: Array) -> Merit:
        """From one genome's mean scores."""
        values = scores.tolist()
        return [max(-math.inf, values[column] * self._signs[column]) for column in self._ranked_by]  # NaN is the least

    def yardstick(self, genome: Array) -> tuple[list[float], int]:
        """The share won and the mean lead in the same few matches against random genomes, and the steps taken."""
        key, rounds = stream_key(self._config.seed, 0, Purpose.YARDSTICK), range(self._config.scoring.yardstick_matches)
        scores, steps = self._play(genome[None], FINAL_STAGE, key, rounds)
        return mean(scores)[0, [-1, 0]].tolist(), steps

    def validate(self, genome: Array, stage: int) -> tuple[Merit, int]:
        """The genome's merit on the validation seeds, and the steps that it took."""
        episodes = self._config.scoring.validation_episodes
        scores, steps = self._sample(genome[None], stage, self._validation_key, episodes, STEP_BUDGET)
        return self._merits(scores)[0], steps

    def choose(self, candidates: Array, budget: float, final: int) -> tuple[Array, int]:
        """The winner of a knock-out on the validation seeds, under the final rules, and the steps taken.

        As many candidates enter as the budget of steps allows, and the first has a bye to the `final` episodes.
        """
        key = self._validation_key
        episodes = min(_FIRST_HEAT, final)
        steps = self._play(candidates[:1], FINAL_STAGE, key, range(2)).steps
        entrants = max(1, int(budget / (3 * episodes * max(steps / 2, 1))))
        favourite, field = candidates[:1], candidates[1 : 1 + entrants]
        while episodes < final and len(field) > _FINALISTS:
            heat = self._play(field, FINAL_STAGE, key, range(episodes), _CLOSING_HALL_SHARE)
            ranked = sorted(range(len(field)), key=self._merits(heat.results).__getitem__, reverse=True)
            field, episodes, steps = field[ranked[: max(_FINALISTS, len(field) // 4)]], 4 * episodes, steps + heat.steps
        field = np.concatenate([favourite, field])
        affordable = min(max(_FINAL_TO_HEATS * budget, _LEAST_FOR_A_FINAL), STEP_BUDGET)
        last = self._sample(field, FINAL_STAGE, key, final, affordable, _CLOSING_HALL_SHARE)
        merits = self._merits(last.results)
        return field[merits.index(max(merits))], steps + last.steps

    def crown(self, candidates: Array, steps: int) -> Array:
        """The champion of a run that took so many steps."""
        return self.choose(candidates, steps * _CLOSING_SHARE, self._config.scoring.test_episodes)[0]

    def test(self, genome: Array, seed: int, episodes: int, budget: float) -> Evaluation:
        scores = self._sample(genome[None], FINAL_STAGE, stream_key(seed, 0, Purpose.TEST), episodes, budget).results[0]
        exact, columns = self._config.world.deterministic, [*zip(self._metrics.items(), scores.T[1:], strict=True)]
        columns = columns or [(("fitness", self._config.world.objective), scores.T[0])]
        return Evaluation(
            len(scores),
            {
                name: Estimate(*[float(values[0])] * 3) if exact else estimate(values, share=metric.share)
                for (name, metric), values in columns
            },
        )

    def _merits(self, scores: Array) -> list[Merit]:
        means, errors = moments(scores)
        if caution := self._config.scoring.caution:
            means[:, self._chosen] -= self.merit_of(caution) * errors[:, self._chosen]
        return [self.merit(row) for row in means]

    def _sample(
        self, genomes: Array, stage: int, key: np.uint64, episodes: int, budget: float, hall_share: float = 0
    ) -> Outcome:
        """Play a few episodes, then as many more as the budget of steps seems to allow."""
        episodes = 1 if self._config.world.deterministic else episodes
        batch = max(_FEWEST, _SEATS_A_BATCH // self._config.world.agents)
        parts: list[Array] = []
        played = steps = 0
        affordable = float(_FEWEST)
        while played < episodes and affordable >= 1:
            rounds = range(played, played + int(min(episodes - played, affordable, batch)))
            outcome = self._play(genomes, stage, key, rounds, hall_share)
            parts.append(outcome.results)
            played, steps = rounds.stop, steps + outcome.steps
            affordable = (budget - steps) * played / max(steps, 1)
        return Outcome(np.concatenate(parts, axis=1), steps)

    def _play(self, genomes: Array, stage: int, key: np.uint64, rounds: range, hall_share: float = 0) -> Outcome:
        if self._config.world.contest:
            return self._venue.in_teams(genomes, stage, key, rounds, hall_share)
        scores, steps = self._venue.alone(genomes, stage, key, rounds)
        return Outcome(scores[..., : len(self._signs)], steps)  # without the traits
