"""A stored run, as its readers see it."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.settings import Settings
from evolarium.core.types import Array
from evolarium.engine.backend import Backend
from evolarium.runs.config.layers import nest, overlay
from evolarium.runs.config.model import Config
from evolarium.runs.config.tables import Curriculum, Episodes, Seed
from evolarium.runs.matchmaking import FINAL_STAGE, Opponent, Venue
from evolarium.runs.matchmaking.sides import scripted
from evolarium.runs.player import Player
from evolarium.runs.statistics import Estimate
from evolarium.runs.store.folder import RunFolder
from evolarium.runs.validation import STEP_BUDGET, Evaluation, Judge, candidate_count
from evolarium.search.map_elites import Elites, MapElites
from evolarium.worlds.lookup import Code
from evolarium.worlds.problem import Problem


class _Test(Settings):
    episodes: Episodes
    seed: Seed


class Run:
    """A run as it stood when it was opened.

    Attributes:
        path: its folder.
        config: its complete settings.
        generations: how many are finished. The first is generation 1.
        steps: of live agents, in training and in the validations along the way.
        seconds: spent evolving, without start-up, compiling and the closing report.
    """

    def __init__(self, folder: RunFolder, backend: Backend, venue: Venue | None = None) -> None:
        self._folder, self._backend = folder, backend
        if venue:
            self._judge = Judge(venue)
        self.path, self.config = folder.path, folder.config
        (self._progress, self._arrays), self._stored_report = folder.read()
        self.generations, self.steps = self._progress.generations, self._progress.steps
        self.seconds = self._progress.seconds
        self._body = self.config.world.body()
        self._policy = self.config.policy()

    def __repr__(self) -> str:
        return f"<Run {self.path}: {self.generations:,} generations, {self.steps:,} {self.config.world.unit}>"

    def _repr_html_(self) -> str:
        from evolarium.render.notebook import as_html

        return as_html(self)

    def reloaded(self) -> "Run":
        """The same run as it stands now."""
        return Run(self._folder, self._backend)

    @property
    def finished(self) -> bool:
        """Whether it reached its limit and chose its champion."""
        return self._stored_report is not None

    def require_a_generation(self) -> None:
        if not self.generations:
            raise InputError(f"{self.path} has not finished a generation yet. Resume it first.")

    def sampled_history(self, rows: int) -> Array:
        """At most this many rows of `history`, evenly spaced."""
        return self._folder.history(self.generations, np.linspace(1, self.generations, rows, dtype=int).tolist())

    @cached_property
    def history(self) -> Array:
        """The rows of history.csv as a structured array, as in `history["apples_best"]`."""
        return self._folder.history(self.generations)

    @cached_property
    def champion(self) -> Player:
        """The best on validation seeds of: the best validated, the hall of fame and the latest generations' bests."""
        self.require_a_generation()
        if self._stored_report:
            return self._player(self._arrays.get("champion"))
        leader = [self._arrays.get("leader")] if self._progress.leader_merit else []
        if self.config.world.deterministic:
            finalists = [self._checked(genome) for genome in (*leader, self._arrays.get("latest"))]
            return self._player(max(finalists, key=lambda genome: self._judge.validate(genome, FINAL_STAGE)[0]))
        latest = self._genomes(self.generations, candidate_count(self._policy.space.length))
        hall = self._arrays.get("hall", ())[::-1]
        candidates = np.array([self._checked(genome) for genome in (*leader, *hall, *latest.values())])
        return self._player(self._judge.crown(candidates, self.steps))

    @cached_property
    def report(self) -> Evaluation:
        """The champion on unseen episodes."""
        episodes = self.config.scoring.test_episodes
        return self._stored_report or self._judge.test(self.champion.genome, self.config.seed, episodes, STEP_BUDGET)

    @property
    def metrics(self) -> dict[str, Estimate]:
        return self.report.metrics

    @property
    def leader(self) -> Player:
        """The best so far, without the closing knock-out."""
        return self._player(self._arrays.get("leader" if self._progress.leader_merit else "latest"))

    @property
    def elites(self) -> Elites | None:
        """The archive of a run of MAP-Elites."""
        search, state = self.config.search, self._search_state()
        return search.elites(self.config.world.traits(), state) if isinstance(search, MapElites) and state else None

    def explored(self, venue: Venue) -> Array:
        """For each niche, whether the search stands in it."""
        reached = self.config.search.reached(
            self._search_state(), lambda genomes: venue.final_niches(np.array([*map(self._checked, genomes)]))
        )
        return np.isin(np.arange(self.config.world.spec().niches), reached)

    def _search_state(self) -> dict[str, Array]:
        return {
            name.removeprefix("search."): array for name, array in self._arrays.items() if name.startswith("search.")
        }

    def last_kept(self, generation: int) -> int:
        """This generation or, if a long run has thinned its genome out, the last before it that has one."""
        with self._folder.database.transaction() as transaction:
            return transaction.last_kept(generation)

    def best(self, generation: int) -> Player:
        """The genome that the search recommended in that generation."""
        if not 1 <= generation <= self.generations:
            raise InputError(f"{self.path} has generations 1 to {self.generations}, but got {generation}.")
        ((_, genome),), stored = self._genomes(generation, 1).items(), self.last_kept(generation)
        if stored != generation:
            raise InputError(f"So long a run keeps only some genomes. The last before {generation} is of {stored}.")
        return self._player(genome)

    def evaluate(
        self,
        *,
        episodes: int | None = None,
        seed: int | None = None,
        generation: int | None = None,
        against: "str | Path | Run | None" = None,
        settings: Mapping[str, Any] | None = None,
    ) -> Evaluation:
        """Play the champion, or a generation's best, on unseen episodes.

        Args:
            episodes: as many as in the closing report, unless given.
            seed: picks the episodes; the run's own, unless given. No seed gives training or validation episodes.
            against: where there are team matches, `random` (unless given), a script such as `chaser`, or a run.
            settings: changes to the world, as in `{"world.width": 12}`.
        """
        test = _Test(
            episodes=self.config.scoring.test_episodes if episodes is None else episodes,
            seed=self.config.seed if seed is None else seed,
        )
        config = self._changed(settings) if settings else self.config
        opponent = None if against is None else self._opponent(against, config.world)
        judge = Judge(Venue(config, self._backend, opponent)) if settings or opponent else self._judge
        player = self.champion if generation is None else self.best(generation)
        return judge.test(player.genome, test.seed, test.episodes, STEP_BUDGET if episodes is None else math.inf)

    @cached_property
    def _judge(self) -> Judge:
        venue = Venue(self.config, self._backend)
        venue.hall = np.array([*map(self._checked, self._arrays.get("hall", ()))], venue.hall.dtype).reshape(
            -1, venue.hall.shape[1]
        )
        return Judge(venue)

    def _opponent(self, name: "str | Path | Run", world: Problem) -> Opponent | None:
        if not world.contest:
            raise InputError(f"{self.path} is of a world with no team matches, so it cannot play against {name}.")
        if name == "random":
            return None
        if isinstance(name, str) and name in world.contest.scripts:
            return Opponent(scripted(world.contest.scripts[name]), np.zeros(1, np.int8))
        if not isinstance(name, Run) and not Path(name).exists():
            names = ", ".join(["random", *world.contest.scripts])
            raise InputError(f"There is no opponent {name}. Give a run folder, or one of: {names}.")
        other = name if isinstance(name, Run) else load(name, workers=self._backend.workers)
        if other._body != self._body:
            raise InputError(f"{other.path} cannot play here: its brain evolved for other senses or actions.")
        return Opponent(other._policy, other.champion.genome)

    def _changed(self, settings: Mapping[str, Any]) -> Config:
        for key in settings:
            if not key.startswith("world.") or key == "world.name":
                raise InputError(f"Only the world's settings can change in an evaluation, and {key} is not one.")
        tables = overlay(replace(self.config, curriculum=Curriculum()).to_tables(), nest(settings))
        config = Config.from_tables(tables, type(self.config.world))
        if config.world.body() != self._body:
            raise InputError(f"{', '.join(settings)} would change the senses or actions that the brain evolved for.")
        return config

    def _genomes(self, last: int, count: int) -> dict[int, Array]:
        with self._folder.database.transaction() as transaction:
            return transaction.genomes(last, count, self._policy.space.dtype)

    def _player(self, genome: Array | None) -> Player:
        return Player(self._checked(genome), self._policy, self._body)

    def _checked(self, genome: Array | None) -> Array:
        if genome is None or not self._policy.space.holds(genome):
            raise self._folder.database.damaged("a genome does not fit the brain")
        return genome


def load(path: str | Path, *, world: Code | None = None, workers: int | None = None, backend: str = "cpu") -> Run:
    """Open a run folder for reading. It may be one that another process is still writing.

    Opening runs no code. A run of your own problem has its history and champion, but can play only if you give that
    problem again as `world`: its file, its `gym:` id if that names a module, or its fitness function.
    """
    if backend == "dask":
        raise InputError("A cluster is for train, resume and sweep. To evaluate, use cpu, cuda or python.")
    return Run(RunFolder.open(Path(path), world), Backend(backend=backend, workers=workers))
