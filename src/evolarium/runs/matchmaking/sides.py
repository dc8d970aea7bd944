"""A genome against opponents: as a side in a contest, or in one seat among rivals. All meet the same opponents."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.engine.base import Batch, Engine, Exploration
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
        level, key, trials, *_ = schedule
        own = self.own_seats(schedule.trials)
        rivals, rival = self._rivals(genomes, schedule)
        teams = [np.concatenate([genomes, rivals]), *self._other_teams]
        seats = int(np.count_nonzero(~own[0]))
        drawn = range(trials.start * seats, trials.stop * seats)
        for opponent in self._opponents:
            teams[opponent.team] = opponent.draw(np.uint64(derive(key, OPPONENTS_STREAM)), drawn)
        others = np.zeros((max(len(self._opponents), 1), 1, *own.shape), np.int64)
        for (_, _, team), table in zip(self._opponents, others, strict=False):
            table[0, ~own] = sum(map(len, teams[:team])) + np.arange(len(drawn)) % len(teams[team])
        others = np.where(rival[:, None] < 0, others, len(genomes) + rival[:, None])
        lineups = np.where(own, np.arange(len(genomes))[:, None, None], others).reshape(-1, *own.shape)
        exploration = Exploration(len(genomes), schedule.exploration) if schedule.exploration else Exploration()
        return Batch(level, teams, lineups, key, trials, exploration=exploration, validating=schedule.validating)

    def _rivals(self, genomes: Array, schedule: Schedule) -> tuple[Array, Array]:
        """Those drawn from the hall and from `genomes`; and for each trial which of them plays, or else -1."""
        hall = schedule.hall if schedule.hall_share and schedule.hall is not None else genomes[:0]
        chosen = dict[int, int]()
        rival = np.full(len(schedule.trials), -1)
        for row, number in enumerate(schedule.trials if len(hall) or not self._opponents else ()):
            rng = stream(derive(derive(schedule.key, SEATING_STREAM), number // self._trials_a_rival))
            if len(hall) and uniform(rng) < schedule.hall_share:
                rival[row] = chosen.setdefault(below(rng, len(hall)), len(chosen))
            elif not self._opponents:
                rival[row] = chosen.setdefault(len(hall) + below(rng, len(genomes)), len(chosen))
        return np.concatenate([hall, genomes])[[*chosen]], rival


class OneSeat(Versus):
    """It takes each seat in turn, and its scores are that agent's."""

    def __init__(
        self, engine: Engine, agents: int, other_teams: Sequence[Array], opponent: Opponent, roles: list[list[int]]
    ) -> None:
        super().__init__(engine, agents, other_teams, [opponent])
        self._roles = roles if len(roles) > 1 else []

    def roles_in(self, episodes: int) -> list[tuple[list[int], Array]]:
        return [(seats, np.isin(np.arange(episodes) % self._agents, seats)) for seats in self._roles]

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
        self.contest = contest
        self._trials_a_rival = 1 if contest.symmetric else 2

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
    """For the first half of the agents: their lead in fitness, their mean of each metric, and 1, 0.5 or 0 as `won`.

    Where the fitness of the sides is level, as when a world sets none, the lead is that in the deciding metric.
    A side with no fitness loses to one that has, and so does one that lacks the deciding metric.
    """
    ours, theirs = (scores.replace(side) for side in np.split(scores.values, 2, axis=2))
    fitness, lead = (ours[name].sum(axis=2) - theirs[name].sum(axis=2) for name in ("fitness", decided_by))
    outcome = np.sign(lead)
    if np.isnan(fitness).any() or np.isnan(lead).any():
        for name in (decided_by, "fitness"):
            we_lack, they_lack = (np.isnan(side[name]).any(axis=2) for side in (ours, theirs))
            outcome = np.where(we_lack | they_lack, 1.0 * they_lack - we_lack, outcome)
        lead = np.where(np.isnan(lead), outcome, lead)
        forfeited = theirs.unscored.any(axis=2) & ~ours.unscored.any(axis=2)
        lead = np.where(forfeited, np.maximum(lead, 0), lead)
        fitness = np.where(forfeited, 0, fitness)
    means = ours.mean()
    columns = scores.columns.with_verdict()
    verdict = {"fitness": np.where(fitness == 0, lead, fitness), "won": (outcome + 1) / 2}
    values = [verdict[name] if name in verdict else means[name] for name in columns.names]
    return Scores(np.stack(values, axis=-1), columns, scores.steps)
