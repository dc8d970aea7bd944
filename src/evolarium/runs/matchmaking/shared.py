"""Deals a population into episodes that several genomes share."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from evolarium.core.scores import Scores
from evolarium.core.types import Array
from evolarium.engine.base import Engine
from evolarium.jit import Kernel
from evolarium.jit.random import Stream, below, derive, shuffle, stream
from evolarium.runs.matchmaking.base import SEATING_STREAM, Schedule, Seating


class Deal(NamedTuple):
    lineups: Array
    """(tables, trials, seats): who sits where. Numbers from the population's size up are guests."""
    scored: Array
    """(population, trials): where each genome's scored seat is, in `lineups` made flat."""


class Shared(Seating):
    def __init__(self, engine: Engine, agents: int, other_teams: Sequence[Array], roles: list[list[int]]) -> None:
        super().__init__(engine, agents, other_teams)
        self._roles = roles
        deal(agents, 1, 0, 0, 0, stream(0))  # compiles now, while no clock is running

    def play(self, genomes: Array, schedule: Schedule) -> Scores:
        guest_seats = round(schedule.hall_share * self._agents)
        guests = schedule.hall if guest_seats and schedule.hall is not None else genomes[:0]
        rng = stream(derive(schedule.key, SEATING_STREAM))
        lineups, scored = deal(self._agents, len(genomes), len(guests), guest_seats, len(schedule.trials), rng)
        scores = self._engine.play(self._batch(np.concatenate([genomes, guests]), lineups, schedule))
        scores = scores.replace(scores.values.reshape(lineups.size, -1)[scored])
        if len(self._roles) > 1:
            _even_out(scores["fitness"], [np.isin(scored % self._agents, seats) for seats in self._roles])
        return scores

    def lineups(self, genomes: int, hall_share: float) -> int:
        return _tables(self._agents, genomes, round(hall_share * self._agents))


def _even_out(fitness: Array, dealt_each_role: list[Array]) -> None:
    """In place, give every role the same mean and spread, or the deal would decide how genomes rank."""
    finite = np.isfinite(fitness)
    groups = [group for dealt in dealt_each_role if (group := dealt & finite).any()]
    if len(groups) < 2:
        return
    mean = fitness[finite].mean()
    spreads = [fitness[group].std() if np.ptp(fitness[group]) else 0.0 for group in groups]
    usual_spread = np.mean(spreads)
    for group, spread in zip(groups, spreads, strict=True):
        fitness[group] = mean + (fitness[group] - fitness[group].mean()) * (spread and usual_spread / spread)


def _tables(seats: int, population: int, guest_seats: int) -> int:
    return -(-population // (seats - min(guest_seats, seats - 1)))


def deal(seats: int, population: int, guests: int, guest_seats: int, trials: int, rng: Stream) -> Deal:
    """Give each genome exactly one scored seat in each trial, among others drawn afresh.

    At least `guest_seats` at each table go to guests, such as past champions. So do the seats left over, which
    are spread evenly over the tables; with no guests, members of the population fill those unscored.
    """
    tables = _tables(seats, population, guest_seats if guests else 0)
    dealt = Deal(np.empty((tables, trials, seats), np.int64), np.empty((population, trials), np.int64))
    _kernel(dealt, guests, np.arange(population), np.arange(seats), rng)
    return dealt


def _deal(dealt: Deal, guests: int, genomes: Array, chairs: Array, rng: Stream) -> None:
    tables, trials, seats = dealt.lineups.shape
    for trial in range(trials):
        shuffle(rng, genomes)
        for table in range(tables):
            shuffle(rng, chairs)
            for turn in range(seats):
                seat = chairs[turn]
                card = turn * tables + table
                if card < len(genomes):
                    dealt.lineups[table, trial, seat] = genomes[card]
                    dealt.scored[genomes[card], trial] = (table * trials + trial) * seats + seat
                elif guests:
                    dealt.lineups[table, trial, seat] = len(genomes) + below(rng, guests)
                else:
                    dealt.lineups[table, trial, seat] = below(rng, len(genomes))


_kernel = Kernel(_deal, "the dealing of seats")
