"""Decides, once for a run, how genomes meet and whether there is luck in their scores."""

import logging
from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from evolarium.brains.base import as_they_are
from evolarium.brains.scaling import scaled_senses
from evolarium.core.errors import InputError
from evolarium.core.scores import ProblemSpec, SavedStates, Scores
from evolarium.core.types import Array
from evolarium.engine.backend import Backend
from evolarium.jit.device import Device
from evolarium.jit.random import Purpose, stream_key
from evolarium.runs.config.model import Config
from evolarium.runs.config.tables import MAX_EPISODES
from evolarium.runs.matchmaking.base import Alone, Exact, Schedule, Seating
from evolarium.runs.matchmaking.opponents import Opponent
from evolarium.runs.matchmaking.rivalry import Finding, Probe, Relation
from evolarium.runs.matchmaking.shared import Shared
from evolarium.runs.matchmaking.sides import OneSeat, Sides
from evolarium.worlds.base import World
from evolarium.worlds.problem import RANDOM, SELF

log = logging.getLogger(__name__)

FINAL_STAGE = -1
_ANY_KEY = np.uint64(0)
# A survey ends at whichever comes first.
SURVEY_EPISODES = 8
_SURVEY_ROWS = 100


class Matchmaker:
    """Genomes are judged `against` a named opponent or another run's champion; unless given, against `random`.

    Where agents may compete, the engine has a further brain for each opponent that they may meet.

    Attributes:
        levels: one for each stage of the curriculum.
        alone: the seating in which a genome meets only copies of itself.
        sides: in a world with a contest, the seating for its matches.
        yardsticks: there too, the seating for the matches that the history shows.
    """

    def __init__(self, config: Config, backend: Backend, against: str | Opponent | None = None) -> None:
        self.config = config
        self.space = config.space()
        self.columns = config.reported()
        problem = config.world
        self._known_relation = Relation.RIVALS if against else _known_relation(config)
        self._opponents = {} if self._known_relation is Relation.PARTNERS else _opponents(config, against)
        self.opponent = against if isinstance(against, Opponent) else self._opponents.get(against or RANDOM)
        others = [opponent.policy for opponent in self._opponents.values()]
        self.engine = backend.engine(problem, [config.policy(), *others] if config.brain else [])
        # Only now is it known whether the rules compile, which decides what a level holds.
        self.levels = [stage.level() for stage in config.stages()]
        self._table = self.engine, config.agents, [policy.space.none() for policy in others]
        self.alone = (Exact if problem.deterministic else Alone)(*self._table)
        self.sides = self._sides([self.opponent]) if self.opponent else None
        measured = [self._opponents[name] for name in config.yardsticks if name in self._opponents]
        self.yardsticks = self._sides(measured) if measured else None

    @cached_property
    def testing(self) -> Seating:
        """For validations. Rivals are judged against others, since against itself any genome draws."""
        return self.seating_for(self._relation)

    def testing_for(self, genomes: Sequence[Array]) -> Seating:
        return self.seating_for(self.relation_among(genomes))

    @property
    def first_relation(self) -> Relation | None:
        """What random players show, if the world does not say."""
        return None if self._known_relation else self._relation

    def relation_among(self, genomes: Sequence[Array]) -> Relation | None:
        """The same with these evolved genomes, which may compete where random players never got so far."""
        if self.first_relation in (None, Relation.RIVALS):
            return self.first_relation
        found = self._probe(np.array(genomes)).relation
        return self._relation if found is not Relation.RIVALS and self._relation is Relation.PARTNERS else found

    def seating_for(self, relation: Relation | None) -> Seating:
        """For validations and tests."""
        if not self.opponent or (relation or self._relation) is not Relation.RIVALS:
            return self.alone
        return self.sides or OneSeat(*self._table, self.opponent, self._roles)

    @cached_property
    def training(self) -> Seating:
        """In doubt, genomes are dealt in together: partners learn so too, while a rival learns nothing alone."""
        seating = self.config.scoring.seating
        opponent = self.config.scoring.opponent
        if seating == "teams" and (sides := self._sides([] if opponent == SELF else [self._opponents[opponent]])):
            return sides
        if seating == "shared" or (seating == "auto" and not self._relation.friendly):
            return Shared(*self._table, self._roles)
        if self._relation is Relation.RIVALS:
            log.warning("These agents compete, so a genome learns little alone. Try scoring.seating=shared.")
        if isinstance(self.alone, Exact) and isinstance(self.config.world, World):
            self.alone.deduplicate(self.config.search.population, self.space.length * self.space.dtype.itemsize)
        return self.alone

    @property
    def self_play(self) -> Seating:
        if self.sides:
            raise InputError("A side always draws with itself. Play against random, or against another run.")
        return self.alone

    @property
    def exact(self) -> bool:
        """Whether a score from training is final."""
        return self.training.exact and self.testing.exact

    @cached_property
    def trials(self) -> int:
        """How many episodes each genome plays in a generation."""
        return 1 if self.training.exact else self.config.scoring.episodes

    def spec(self) -> ProblemSpec:
        problem = self.config.world
        body = problem.body()
        prior = self.config.policy().prior if self.config.brain else None
        spec = ProblemSpec(
            self.columns.traits,
            noisy=not self.training.exact,
            relative=not isinstance(self.training, Alone),
            most_genomes=MAX_EPISODES // (self.trials * self.config.agents),
            prior=prior and cache(prior),
            trade_offs=self.config.trade_offs,
            has_trajectories=bool(body and body.has_trajectories) and isinstance(self.training, Alone),
        )
        # Agents that take turns are at different places in a route, which a saved state does not hold.
        if self.training.exact and not (problem.agents > 1 and body and body.masked):
            spec = spec._replace(niches=problem.niches(), state_bytes=problem.saved_state_bytes())
        return problem.told_to_the_search(spec)

    def prepare_to_train(self) -> Device | None:
        """Returns the device, if not the processor, on which the search should keep its population."""
        search = self.config.search
        scoring = self.config.scoring
        device = self.engine.expect(self.training.lineups(search.population, scoring.hall_share), self.trials)
        portable = search.portable and not search.functions
        if not (device and portable and type(self.training) is Alone):
            return None
        policy = self.config.policy()
        if policy.decode is as_they_are and not policy.design:
            return device  # nothing on the processor reads the genomes before they play
        return None

    def schedule(self, key: np.uint64, trials: range, stage: int = FINAL_STAGE) -> Schedule:
        return Schedule(self.levels[stage], key, trials)

    def train(
        self,
        genomes: Array,
        generation: int,
        stage: int,
        hall: Array | None = None,
        starts: SavedStates | None = None,
        pairs: Array | None = None,
        moments: int = 0,
    ) -> Scores:
        """Scores by genome, on seeds that no other generation sees, or else on those that `pairs` numbers."""
        keyed_by = generation if pairs is None else 0
        key = _ANY_KEY if self.training.exact else stream_key(self.config.seed, keyed_by, Purpose.TRAINING)
        first = generation * self.trials % 2 if self._changes_sides else 0  # or an odd number would favour one
        trials = range(first, first + self.trials)
        scoring = self.config.scoring
        level = self.levels[stage]
        schedule = Schedule(
            level, key, trials, hall, scoring.hall_share, starts, scoring.exploration, pairs=pairs, moments=moments
        )
        return self.training.mean(genomes, schedule)

    def survey(self, genomes: Array, generation: int, stage: int, episode_steps: float) -> tuple[Array, int]:
        """A sample of what a few of the genomes sense, as their brains get it, and the steps that it took."""
        key = stream_key(self.config.seed, generation, Purpose.SURVEY)
        body = self.config.body()
        stride = 1 + int(episode_steps) * SURVEY_EPISODES // _SURVEY_ROWS
        samples = list[Array]()
        steps = 0
        for trial in range(len(genomes)):
            if sum(map(len, samples)) >= _SURVEY_ROWS:
                break
            schedule = self.schedule(key, range(trial, trial + 1), stage)
            rows, more = self.engine.survey(self.alone.together(genomes[trial : trial + 1], schedule), stride)
            samples.append(rows)
            steps += more
        assert body and self.config.brain
        senses = scaled_senses(body, np.concatenate(samples))
        # Where a sense is far from zero, a 0 only means that it is not set yet, and would swamp its spread.
        return np.where(senses == 0, 0, self.config.brain.centred(senses)), steps

    @cached_property
    def _changes_sides(self) -> bool:
        return isinstance(self.training, Sides) and not self.training.contest.symmetric

    def _sides(self, opponents: Sequence[Opponent]) -> Sides | None:
        return Sides(*self._table, opponents, self.config.contest) if self.config.contest else None

    @cached_property
    def _relation(self) -> Relation:
        return self._known_relation or self._in_random_play.relation

    @property
    def _roles(self) -> list[list[int]]:
        """They are found with random players, and a contest has its sides instead."""
        return self._in_random_play.roles if RANDOM in self._opponents and not self.config.contest else []

    @cached_property
    def _in_random_play(self) -> Finding:
        return self._probe(self.space.none())

    def _probe(self, genomes: Array) -> Finding:
        probe = Probe(*self._table, self.levels[FINAL_STAGE], genomes, self._opponents[RANDOM])
        return probe.find(dealt=self.config.scoring.seating == "shared")


def _opponents(config: Config, against: str | Opponent | None) -> dict[str, Opponent]:
    """In the world's own order, so that training and evaluating mostly share a kernel."""
    if isinstance(against, Opponent):
        return {"": against}
    world = config.world
    wanted = {RANDOM, against, config.scoring.opponent, *config.yardsticks}
    names = [name for name in (RANDOM, *world.scripts) if name in wanted]
    return {name: Opponent.named(name, world)._replace(team=team) for team, name in enumerate(names, 1)}


def _known_relation(config: Config) -> Relation | None:
    problem = config.world
    if problem.agents == 1 or config.search.settles:  # Go-Explore needs no luck
        return Relation.PARTNERS
    compete = bool(config.contest) or problem.agents_compete
    return None if compete is None else Relation.RIVALS if compete else Relation.PARTNERS
