"""A stored run, as its readers see it."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.notebooks import Showable
from evolarium.core.settings import Settings
from evolarium.core.types import Array
from evolarium.core.variables import Variables
from evolarium.engine.backend import Backend
from evolarium.engine.player import Individual, Player
from evolarium.runs.budget import Budget
from evolarium.runs.closing import Outcome, finish
from evolarium.runs.config.layers import nest, overlay
from evolarium.runs.config.model import Config
from evolarium.runs.config.tables import Curriculum, Episodes, Seed, Stop
from evolarium.runs.front import Front, Members, candidates, describe
from evolarium.runs.matchmaking import Matchmaker
from evolarium.runs.matchmaking.opponents import Opponent
from evolarium.runs.state import scores_in
from evolarium.runs.statistics import Estimate, Evaluation
from evolarium.runs.store.folder import RunFolder
from evolarium.runs.store.trial_files import read_trials
from evolarium.runs.trials import Tabulator, Trials
from evolarium.runs.validation import STEP_BUDGET, Validator
from evolarium.runs.wording import totals
from evolarium.search.map_elites import Elites, MapElites
from evolarium.worlds.lookup import Code
from evolarium.worlds.problem import RANDOM, SELF

_MOST_DESIGNS = 250


class DesignHistory(NamedTuple):
    space: Variables
    generations: Array
    rows: Array
    """A genome of `space` for each of the generations."""


class _Test(Settings):
    episodes: Episodes
    seed: Seed


class StoredRun(Showable):
    """A run as it stood when it was opened.

    Attributes:
        path: its folder.
        config: its complete settings.
        generations: how many are finished. The first is generation 1.
        steps: of live agents, in training, in the validations along the way, and in choosing the champion.
        seconds: the time that those took. Start-up and compiling are left out.
        test_steps: those of the closing report, which chose nothing and are not among `steps`.
    """

    def __init__(self, folder: RunFolder, backend: Backend) -> None:
        self._folder = folder
        self._backend = backend
        self.path = folder.path
        self.config = folder.config
        self.snapshot, self.generations, self._stored_outcome = folder.read()
        self.steps, self.seconds = self.snapshot.progress.totals
        self.test_steps = self.snapshot.progress.test_steps
        self._checked = folder.checked

    @classmethod
    def open(cls, path: str | Path, code: Code | None = None, backend: Backend | None = None) -> Self:
        return cls(RunFolder.open(Path(path), code).announcing_edits(), backend or Backend(workers=1))

    def __repr__(self) -> str:
        return f"<Run {self.path}: {totals(self.config, self.snapshot.progress, self.generations)}>"

    def reloaded(self) -> Self:
        """What its folder holds now, which may be another run."""
        return type(self)(self._folder.reopened(), self._backend)

    @property
    def finished(self) -> bool:
        """Whether it reached its limit and chose its champion."""
        return self._stored_outcome is not None

    @property
    def has_a_champion(self) -> bool:
        """Also of a run that was stopped, once its `champion` has been asked for."""
        return self.finished or "_outcome" in vars(self)

    def require_a_generation(self) -> None:
        if not self.generations:
            raise InputError(f"{self.path} has not finished a generation yet. Resume it first.")

    def sampled_history(self, rows: int) -> Array:
        """At most this many rows of `history`, evenly spaced."""
        return self._folder.history(self.generations, rows)

    @cached_property
    def history(self) -> Array:
        """The rows of history.csv as a structured array, as in `history["apples_best"]`."""
        return self._folder.history(self.generations)

    @cached_property
    def trials(self) -> Trials:
        """Every finished call of a fitness function, as in `trials["fitness"]`. A world has none."""
        blocks = read_trials(self.path, self._folder.space)
        return Tabulator.of(self.config, self.snapshot.state.scorer).table(blocks)

    @cached_property
    def champion(self) -> Any:
        """The best on validation seeds: a `Player` or, for a fitness function, an `Individual`."""
        return self._individual(self._outcome.champion)

    @property
    def report(self) -> Evaluation:
        """The champion on unseen episodes."""
        return self._outcome.report

    @property
    def metrics(self) -> dict[str, Estimate]:
        """For each metric, the champion's mean on unseen episodes, with its 95% interval."""
        return self.report.metrics

    @property
    def relation(self) -> str:
        """What it found its agents to be: `rivals`, `partners`, `independent` or `unknown`.

        It is empty if there is only one agent, or if the world has a `CONTEST` or says whether it is `COMPETITIVE`.
        """
        return self.snapshot.progress.relation or self.snapshot.progress.first_relation

    @property
    def leader(self) -> Any:
        """The best so far, before the closing choice among many candidates."""
        return self._individual(self.snapshot.arrays.get("leader" if self.snapshot.leader_merit else "latest"))

    @cached_property
    def elites(self) -> Elites | None:
        """The archive of a run of MAP-Elites."""
        search = self.config.search
        if not (isinstance(search, MapElites) and (state := self.snapshot.search_state)):
            return None
        elites = search.elites(self.config.world.traits(), state)
        if not (design := self.config.design()):
            return elites
        filled = ~np.isnan(elites.fitness)
        designs = np.full(filled.shape, None)
        designs[filled] = design.space.decode_each(design.rows(elites.genomes[filled]))
        return elites._replace(designs=designs)

    @cached_property
    def design_history(self) -> DesignHistory | None:
        """In a world with a `DESIGN`, that of the best of some generations, which are evenly spaced."""
        if not (self.generations and (design := self.config.design())):
            return None
        generations = np.unique(np.linspace(1, self.generations, _MOST_DESIGNS, dtype=int))
        return DesignHistory(design.space, generations, self._folder.bests(generations.tolist(), design.row))

    @cached_property
    def front(self) -> Front | None:
        """With several objectives, the genomes that no other beats in all. Until the run ends, by training scores."""
        return None if self._members is None else Front(**describe(self._members, self.config))

    def member(self, index: int) -> Any:
        """The genome in that row of the `front`."""
        if self._members is None:
            raise InputError(f"{self.path} has no front, and so no members. That takes several objectives.")
        if not 0 <= index < (count := len(self._members.genomes)):
            raise InputError(f"The front of {self.path} has members 0 to {count - 1}, but got {index}.")
        return self._individual(self._members.genomes[index])

    def pick(self, generation: int | None = None, member: int | None = None) -> Any:
        """That generation's best, that member of the front, or else the champion."""
        if member is None:
            return self.champion if generation is None else self.best(generation)
        if generation is not None:
            raise InputError("Give a generation or a member of the front, and not both.")
        return self.member(member)

    def reached(self, niches_of: Callable[[Array], Array]) -> Array:
        """The niches that the search stands in. `niches_of` plays genomes to see where they end."""
        state = self.snapshot.search_state
        return self.config.search.reached(state, lambda genomes: niches_of(np.array([*map(self._checked, genomes)])))

    def sample(self, generation: int | None = None) -> tuple[int, Array]:
        """The last generation up to this one, or to the champion's, that kept genomes; and those, fittest first."""
        if generation is not None:
            self._require(generation)
        elif self.has_a_champion:  # the newest may be the start of another attempt
            generation = self.generation_of(self.champion)
        if (found := self._folder.sample(generation or self.generations)) is None or not len(found[1]):
            reason = "Only a world does, with its code at hand"
            if self.config.world.plays_side_by_side:
                reason = "It may be older than that feature, or have genomes of more than 1 MB"
            raise InputError(f"{self.path} keeps no whole generation. {reason}.")
        return found

    def generation_of(self, individual: Individual) -> int | None:
        """The first in which the search recommended it, if that is still known."""
        return self._folder.first_with(individual.genes)

    def known_scores(self, individual: Individual) -> dict[str, float]:
        """Those that the run has for the champion, the best so far or a member of the front. Nothing is played."""
        if (
            self._members
            and self.front
            and (rows := np.flatnonzero((self._members.genomes == individual.genes).all(axis=1))).size
        ):
            return dict(zip(self.front.objectives, self.front.scores[rows[0]].tolist(), strict=True))
        if self.has_a_champion and individual.sha256 == self.champion.sha256:
            return {name: estimate.mean for name, estimate in self.metrics.items()}
        merit = self.snapshot.leader_merit
        return scores_in(merit, self.config) if merit and individual.sha256 == self.leader.sha256 else {}

    def last_kept(self, generation: int) -> int:
        return self._folder.last_kept(generation)

    def best(self, generation: int) -> Any:
        """The genome that the search recommended in that generation."""
        self._require(generation)
        if (stored := self.last_kept(generation)) != generation:
            raise InputError(f"So long a run keeps only some genomes. The last before {generation} is of {stored}.")
        return self._individual(next(iter(self._folder.latest_bests(generation, 1)), None))

    def evaluate(
        self,
        *,
        episodes: int | None = None,
        seed: int | None = None,
        generation: int | None = None,
        member: int | None = None,
        against: "str | Path | StoredRun | None" = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Evaluation:
        """Play the champion, a generation's best or a member of the front, on unseen episodes.

        Args:
            episodes: as many as in the closing report, unless given.
            seed: picks the episodes; the run's own, unless given. No seed gives training or validation episodes.
            against: who the other agents are: `random`, `self`, a script such as `chaser`, or a run's champion.
                Unless given, it is `random` where agents compete and otherwise `self`.
            settings: changes to the world, as in `{"world.width": 12}`.
        """
        test = _Test(
            episodes=self.config.scoring.test_episodes if episodes is None else episodes,
            seed=self.config.seed if seed is None else seed,
        )
        config = self._changed(settings) if settings else self.config
        against = against or (self.finished and self.report.against) or None
        opponent = None if against is None else find_opponent(against, config, self._backend)
        genome = self.pick(generation, member).genes
        strongest = self.leader.genes
        with self._backend:
            matchmaker = Matchmaker(config, self._backend, opponent)
            seating = matchmaker.self_play if against == SELF else matchmaker.testing_for([strongest, genome])
            budget = STEP_BUDGET if episodes is None else math.inf
            report = Validator(matchmaker, seating).test(genome, test.seed, test.episodes, budget)
        return report._replace(against=str(getattr(against, "path", against))) if opponent else report

    @cached_property
    def _members(self) -> Members | None:
        if not (self.config.trade_offs and self.generations):
            return None
        return (
            self._stored_outcome.front if self._stored_outcome else candidates(self.snapshot, self.config).undominated()
        )

    @cached_property
    def _outcome(self) -> Outcome:
        """For a run that was stopped, as it would have been had the run ended there."""
        if self._stored_outcome:
            return self._stored_outcome
        self.require_a_generation()
        progress = replace(self.snapshot.progress)  # a copy, so that the stored run's totals stay as they are
        arrays = self.snapshot.arrays
        for genome in (arrays.get("leader"), arrays.get("latest"), *arrays.get("hall", [None])):
            self._checked(genome)
        with self._backend:
            return finish(
                Matchmaker(self.config, self._backend),
                self.snapshot,
                partial(self._folder.latest_bests, self.generations),
                Budget.of(replace(self.config, stop=Stop()), progress),
            )

    def _require(self, generation: int) -> None:
        if not 1 <= generation <= self.generations:
            raise InputError(f"{self.path} has generations 1 to {self.generations}, but got {generation}.")

    def _changed(self, settings: Mapping[str, Any]) -> Config:
        for key in settings:
            if not key.startswith("world.") or key == "world.name":
                raise InputError(f"Only the world's settings can change in an evaluation, and {key} is not one.")
        world = type(self.config.world)
        tables = overlay(replace(self.config, curriculum=Curriculum()).to_tables(), nest(settings), world)
        config = Config.from_tables(tables, world)
        if config.body() != self.config.body():
            raise InputError(f"{', '.join(settings)} would change the senses or actions that the brain evolved for.")
        return config

    def _individual(self, genome: Array | None) -> Individual:
        genome = self._checked(genome)
        body = self.config.body()
        return (
            Player(genome, self.config.policy(), body, self.config)
            if body
            else Individual(genome, self._folder.space.decode(genome))
        )


def find_opponent(
    name: str | Path | StoredRun, config: Config, backend: Backend | None = None
) -> str | Opponent | None:
    """What a `Matchmaker` takes as `against`: None for `self`, a name that the world knows, or a run's champion."""
    world = config.world
    if world.agents == 1:
        raise InputError(f"This world has no other agents, so it cannot be played against {name}.")
    if isinstance(name, str) and name in (RANDOM, SELF, *world.scripts):
        return None if name == SELF else name
    if not isinstance(name, StoredRun) and not Path(name).exists():
        names = ", ".join([RANDOM, SELF, *world.scripts])
        raise InputError(f"There is no opponent {name}. Give a run folder, or one of: {names}.")
    other = name if isinstance(name, StoredRun) else StoredRun.open(name, None, backend)
    if other.config.body() != world.body():
        raise InputError(f"{other.path} cannot play here: its brain evolved for other senses or actions.")
    if not other.finished and other.config.world.why_unloaded:  # choosing its champion needs the rules
        other = StoredRun.open(other.path, type(world), backend)
    return Opponent.fixed(other.config.policy(), other.champion.genome)
