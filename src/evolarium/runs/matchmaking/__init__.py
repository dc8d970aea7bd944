"""Who sits where: genomes alone, dealt in among each other, or in teams against opponents."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from evolarium.brains import BRAINS
from evolarium.brains.base import Policy
from evolarium.core.scores import SavedStates
from evolarium.core.types import Array, Record
from evolarium.engine.backend import Backend
from evolarium.engine.base import Batch, Outcome, mean
from evolarium.engine.deduplication import Deduplicator
from evolarium.jit.random import Purpose, below, derive, stream, stream_key, uniform
from evolarium.runs.config.model import Config
from evolarium.runs.matchmaking import sides as matches
from evolarium.runs.matchmaking.shared import Dealer
from evolarium.search.operators.sampling import Sampler
from evolarium.worlds.base import World

FINAL_STAGE = -1
_ANY_KEY = np.uint64(0)
_FEWEST_FOR_TWINS = 32
_SEATING, _STRANGERS = 2**62, 2**62 + 1  # streams under a key that no round reaches


class Opponent(NamedTuple):
    policy: Policy
    genome: Array | None
    """None seats a fresh random genome in each place."""


class Venue:
    """Every method returns scores by (genome, round, column) unless it says otherwise. Traits are the last columns.

    In a world with a contest the engine has a second team: the given opponent, or else random genomes.
    """

    def __init__(self, config: Config, backend: Backend, opponent: Opponent | None = None) -> None:
        self.config, world = config, config.world
        self.policy = config.policy()
        space, population = self.policy.space, config.search.population
        self.levels = [stage.level() for stage in config.stages()]
        self.hall = np.zeros((0, space.length), space.dtype)
        """Past champions, oldest first."""
        self._no_opponents: list[Array] = []
        policies = [self.policy]
        if world.contest:
            self._opponent = opponent or Opponent(BRAINS[world.contest.random_brain]().policy(world.body()), None)
            self._strangers = Sampler(self._opponent.policy.space) if self._opponent.genome is None else None
            self._no_opponents = [self._opposing_team(_ANY_KEY, range(0))[:0]]
            self._deciding = config.columns.index(world.contest.decided_by)
            policies.append(self._opponent.policy)
        self.engine = backend.engine(world, policies)
        self._dealer = Dealer(world.agents) if config.scoring.seating == "shared" else None
        worth_a_look = isinstance(world, World) and world.deterministic and population >= _FEWEST_FOR_TWINS
        self._twins = Deduplicator(space.length * space.dtype.itemsize) if worth_a_look else None

    def train(self, genomes: Array, generation: int, stage: int, trips: SavedStates | None = None) -> Outcome:
        """Mean scores by (genome, column), on seeds that the whole generation shares and no other sees."""
        scoring = self.config.scoring
        rounds = range(scoring.episodes)
        if scoring.seating == "alone" and self.config.world.deterministic:
            return self._once_each(genomes, stage, trips)
        key = stream_key(self.config.seed, generation, Purpose.TRAINING)
        if scoring.seating == "teams":
            scores, steps = self.in_teams(genomes, stage, key, rounds, scoring.hall_share)
            return Outcome(mean(scores)[:, :-1], steps)
        if self._dealer:
            scores, steps = self._shared(self._dealer, genomes, stage, key, rounds)
        else:
            scores, steps = self.alone(genomes, stage, key, rounds, pooled=True)
        return Outcome(mean(scores), steps)

    def alone(self, genomes: Array, stage: int, key: np.uint64, rounds: range, pooled: bool = False) -> Outcome:
        """Each genome fills all the seats of its episodes. `pooled` is as in `Batch`."""
        lineups = _each_alone(len(genomes), self.config.world.agents)
        results, steps = self.engine.play(
            Batch(self.levels[stage], self._teams(genomes), lineups, key, rounds, None, pooled)
        )
        return Outcome(mean(results), steps)

    def in_teams(self, genomes: Array, stage: int, key: np.uint64, rounds: range, hall_share: float = 0) -> Outcome:
        """All meet the same opponents, in a share of the rounds a past champion. For the columns see `verdicts`."""
        seats, others = self.config.world.agents // 2, self._opposing_team(key, rounds)
        opponents = len(genomes) + len(self.hall) + np.resize(np.arange(len(others)), (len(rounds), seats))
        for row, number in enumerate(rounds if hall_share and len(self.hall) else ()):
            rng = stream(derive(derive(key, _SEATING), number))
            if uniform(rng) < hall_share:
                opponents[row] = len(genomes) + below(rng, len(self.hall))
        teams = [np.concatenate([genomes, self.hall]), others]
        level, lineups = self.levels[stage]._replace(teams=True), matches.lineups(len(genomes), opponents)
        results, steps = self.engine.play(Batch(level, teams, lineups, key, rounds))
        return Outcome(matches.verdicts(results, self._deciding), steps)

    def replay(self, genomes: Array, key: np.uint64, round_: int, *, in_teams: bool = False) -> Iterator[Record]:
        """One episode under the final rules, as `Engine.replay` gives it. The genomes fill our seats in turn."""
        level, teams, agents = self.levels[FINAL_STAGE], self._teams(genomes), self.config.world.agents
        lineup = np.arange(agents) % len(genomes)
        if in_teams:
            level, teams[1] = level._replace(teams=True), self._opposing_team(key, range(round_, round_ + 1))
            lineup[agents // 2 :] = len(genomes) + np.arange(agents // 2) % len(teams[1])
        return self.engine.replay(Batch(level, teams, lineup[None, None], key, range(round_, round_ + 1)))

    def final_niches(self, genomes: Array) -> Array:
        """Where each genome ends up, in a deterministic world."""
        trips = SavedStates.empty(len(genomes), self.config.world.spec().state_bytes)
        self._once_each(genomes, FINAL_STAGE, trips)
        return trips.niches

    def _teams(self, genomes: Array) -> list[Array]:
        """What the engine takes when there is no opponent."""
        return [genomes, *self._no_opponents]

    def _once_each(self, genomes: Array, stage: int, trips: SavedStates | None) -> Outcome:
        """Scores by (genome, column) where there is no luck: one episode says all, and copies need none."""
        lineups, groups = _each_alone(len(genomes), self.config.world.agents), None
        if self._twins and not trips:
            firsts, groups = self._twins.find(genomes)
            lineups = lineups.take(firsts, 0)
        results, steps = self.engine.play(
            Batch(self.levels[stage], self._teams(genomes), lineups, _ANY_KEY, range(1), trips)
        )
        scores = mean(results[:, 0])
        return Outcome(scores if groups is None else scores.take(groups, 0), steps)

    def _shared(self, dealer: Dealer, genomes: Array, stage: int, key: np.uint64, rounds: range) -> Outcome:
        guest_seats = round(self.config.scoring.hall_share * self.config.world.agents)
        guests = self.hall if guest_seats else self.hall[:0]
        lineups, scored = dealer.deal(
            len(genomes), len(guests), guest_seats, len(rounds), stream(derive(key, _SEATING))
        )
        teams = self._teams(np.concatenate([genomes, guests]))
        results, steps = self.engine.play(Batch(self.levels[stage], teams, lineups, key, rounds))
        return Outcome(results.reshape(lineups.size, -1)[scored], steps)

    def _opposing_team(self, key: np.uint64, rounds: range) -> Array:
        if self._strangers is None:
            return np.array([self._opponent.genome])
        seats = self.config.world.agents // 2
        return self._strangers.draw(
            np.uint64(derive(key, _STRANGERS)), range(rounds.start * seats, rounds.stop * seats)
        )


@lru_cache(maxsize=4)
def _each_alone(genomes: int, agents: int) -> Array:
    return np.arange(genomes).repeat(agents).reshape(genomes, 1, agents)
