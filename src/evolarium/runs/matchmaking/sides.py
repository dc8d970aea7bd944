"""A genome against opponents: as a team in a contest, or in one seat among rivals. All meet the same opponents."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.engine.base import Batch, Engine
from evolarium.jit.random import below, derive, stream, uniform
from evolarium.runs.matchmaking.base import OPPONENTS_STREAM, SEATING_STREAM, Schedule, Seating
from evolarium.runs.matchmaking.opponents import Opponent


class Versus(Seating):
    def __init__(self, engine: Engine, agents: int, other_teams: Sequence[Array], opponent: Opponent) -> None:
        super().__init__(engine, agents, other_teams)
        self._opponent = opponent

    @abstractmethod
    def _own_seats(self, trials: range) -> Array:
        """By (trial, seat), whether the genome sits there."""

    def batch(self, genomes: Array, schedule: Schedule) -> Batch:
        """In a share of the trials the other seats go to one past champion, and otherwise to the opponent."""
        level, key, trials, hall, hall_share, _ = schedule
        hall, own = genomes[:0] if hall is None else hall, self._own_seats(trials)
        seats = int(np.count_nonzero(~own[0]))
        drawn = range(trials.start * seats, trials.stop * seats)
        opponents = self._opponent.draw(np.uint64(derive(key, OPPONENTS_STREAM)), drawn)
        others = np.zeros(own.shape, np.int64)
        others[~own] = len(genomes) + len(hall) + np.arange(len(drawn)) % len(opponents)
        for row, number in enumerate(trials if hall_share and len(hall) else ()):
            rng = stream(derive(derive(key, SEATING_STREAM), number))
            if uniform(rng) < hall_share:
                others[row] = len(genomes) + below(rng, len(hall))
        lineups = np.where(own, np.arange(len(genomes))[:, None, None], others)
        return Batch(level, [np.concatenate([genomes, hall]), opponents], lineups, key, trials)


class OneSeat(Versus):
    """It takes each seat in turn, and its scores are that agent's."""

    def play(self, genomes: Array, schedule: Schedule) -> Scores:
        scores = self._engine.play(self.batch(genomes, schedule))
        return scores.replace(scores.values[:, self._own_seats(schedule.trials)])

    def _own_seats(self, trials: range) -> Array:
        return np.array(trials)[:, None] % self._agents == np.arange(self._agents)


class Sides(Versus):
    """Its copies take the first half of the seats. Its fitness is their lead in the metric that decides the match."""

    def __init__(
        self, engine: Engine, agents: int, other_teams: Sequence[Array], opponent: Opponent, decided_by: str
    ) -> None:
        super().__init__(engine, agents, other_teams, opponent)
        self._decided_by = decided_by

    def play(self, genomes: Array, schedule: Schedule) -> Scores:
        return verdicts(self._engine.play(self.batch(genomes, schedule)), self._decided_by)

    def batch(self, genomes: Array, schedule: Schedule) -> Batch:
        return super().batch(genomes, schedule._replace(level=schedule.level._replace(teams=True)))

    def _own_seats(self, trials: range) -> Array:
        return np.tile(np.arange(self._agents) < self._agents // 2, (len(trials), 1))


def verdicts(scores: Scores, decided_by: str) -> Scores:
    """By (genome, trial): the team's lead as its fitness, its mean of each metric, and 1, 0.5 or 0 as `won`."""
    ours, theirs = (scores.replace(side) for side in np.split(scores.values, 2, axis=2))
    lead = ours[decided_by].sum(axis=2) - theirs[decided_by].sum(axis=2)
    means, columns = ours.mean(), scores.columns.with_verdict()
    verdict = {"fitness": lead, "won": (np.sign(lead) + 1) / 2}
    values = [verdict[name] if name in verdict else means[name] for name in columns.names]
    return Scores(np.stack(values, axis=-1), columns, scores.steps)
