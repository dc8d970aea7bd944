"""A genome against opponents: as a side in a contest, or in one seat among rivals. All meet the same opponents."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.engine.base import Batch, Engine
from evolarium.jit.random import below, derive, stream, uniform
from evolarium.runs.matchmaking.base import OPPONENTS_STREAM, SEATING_STREAM, Schedule, Seating
from evolarium.runs.matchmaking.opponents import Opponent
from evolarium.worlds.problem import Contest


class Versus(Seating):
    """With no `opponents` the genomes meet each other. With several, the scores have rows for one after another."""

    _trials_a_rival = 1

    def __init__(
        self, engine: Engine, agents: int, other_teams: Sequence[Array], opponents: Sequence[Opponent]
    ) -> None:
        super().__init__(engine, agents, other_teams)
        self._opponents = opponents

    @abstractmethod
    def own_seats(self, trials: range) -> Array:
        """By (trial, seat), whether the genome sits there."""

    def batch(self, genomes: Array, schedule: Schedule) -> Batch:
        """In a share of the trials the other seats go to one past champion, and otherwise to the opponent."""
        level, key, trials, hall, _, _ = schedule
        own, teams = self.own_seats(trials), [genomes if hall is None else np.concatenate([genomes, hall])]
        rivals, seats = self._rivals(len(genomes), schedule), int(np.count_nonzero(~own[0]))
        drawn, teams = range(trials.start * seats, trials.stop * seats), [*teams, *self._other_teams]
        for opponent in self._opponents:
            teams[opponent.team] = opponent.draw(np.uint64(derive(key, OPPONENTS_STREAM)), drawn)
        others = np.zeros((max(len(self._opponents), 1), 1, *own.shape), np.int64)
        for (_, _, team), table in zip(self._opponents, others, strict=False):
            table[0, ~own] = sum(map(len, teams[:team])) + np.arange(len(drawn)) % len(teams[team])
        lineups = np.where(own, np.arange(len(genomes))[:, None, None], np.where(rivals < 0, others, rivals))
        return Batch(level, teams, lineups.reshape(-1, *own.shape), key, trials)

    def _rivals(self, genomes: int, schedule: Schedule) -> Array:
        """For each trial, one of the genomes or of the hall after them; or -1 for the opponent."""
        _, key, trials, hall, hall_share, _ = schedule
        rivals, past = np.full((len(trials), 1), -1), len(hall) if hall_share and hall is not None else 0
        for row, number in enumerate(trials if past or not self._opponents else ()):
            rng = stream(derive(derive(key, SEATING_STREAM), number // self._trials_a_rival))
            if past and uniform(rng) < hall_share:
                rivals[row] = genomes + below(rng, past)
            elif not self._opponents:
                rivals[row] = below(rng, genomes)
        return rivals


class OneSeat(Versus):
    """It takes each seat in turn, and its scores are that agent's."""

    def play(self, genomes: Array, schedule: Schedule) -> Scores:
        scores = self._engine.play(self.batch(genomes, schedule))
        return scores.replace(scores.values[:, self.own_seats(schedule.trials)])

    def own_seats(self, trials: range) -> Array:
        return np.array(trials)[:, None] % self._agents == np.arange(self._agents)


class Sides(Versus):
    """Its copies take one half of the seats: the first in even trials, and the second against the same rival next."""

    def __init__(
        self, engine: Engine, agents: int, other_teams: Sequence[Array], opponents: Sequence[Opponent], contest: Contest
    ) -> None:
        super().__init__(engine, agents, other_teams, opponents)
        self.contest, self._trials_a_rival = contest, 1 if contest.symmetric else 2

    def play(self, genomes: Array, schedule: Schedule) -> Scores:
        scores = self._engine.play(self.batch(genomes, schedule))
        if not self.contest.symmetric:
            second = ~self.own_seats(schedule.trials)[:, 0]
            scores.values[:, second] = np.roll(scores.values[:, second], self._agents // 2, axis=2)
        return verdicts(scores, self.contest.decided_by)

    def batch(self, genomes: Array, schedule: Schedule) -> Batch:
        return super().batch(genomes, schedule._replace(level=self.contest.level_for(schedule.level)))

    def own_seats(self, trials: range) -> Array:
        return np.array(trials)[:, None] % self._trials_a_rival == np.arange(self._agents) // (self._agents // 2)


def verdicts(scores: Scores, decided_by: str) -> Scores:
    """For the first half of the agents: their lead in fitness, their mean of each metric, and 1, 0.5 or 0 as `won`."""
    ours, theirs = (scores.replace(side) for side in np.split(scores.values, 2, axis=2))
    fitness, lead = (ours[name].sum(axis=2) - theirs[name].sum(axis=2) for name in ("fitness", decided_by))
    means, columns = ours.mean(), scores.columns.with_verdict()
    verdict = {"fitness": fitness, "won": (np.sign(lead) + 1) / 2}
    values = [verdict[name] if name in verdict else means[name] for name in columns.names]
    return Scores(np.stack(values, axis=-1), columns, scores.steps)
