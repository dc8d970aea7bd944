"""A run in memory: ask, evaluate, tell; and now and then a validation that steers the curriculum.

Each method does all its playing before it changes anything, so one that is abandoned leaves the run as it was.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.engine.backend import Backend
from evolarium.runs.config.model import Config, within
from evolarium.runs.matchmaking import FINAL_STAGE, Venue
from evolarium.runs.validation import STEP_BUDGET, Judge, Merit
from evolarium.search.base import check_size, ranking

_COMEBACK_EPISODES = 64
_FEW = 10  # genomes: so few may all be invalid by bad luck


@dataclass
class Progress:
    generations: int = 0
    steps: int = 0
    seconds: float = 0.0
    stage: int = 0
    restarts: int = 0
    invalid: int = 0
    """How many genomes had a fitness of NaN."""
    validated_at: int = 0
    improved_at: int = 0
    stage_merit: Merit | None = None
    """The best validation in this stage since the last restart."""
    leader_merit: Merit | None = None
    """The best validation ever, under the final rules."""


class Snapshot(NamedTuple):
    """All that a run needs to go on exactly."""

    progress: Progress
    arrays: dict[str, Array]
    """The search's state under `search.NAME`, its recommendation as `latest`, the best validated as `leader`,
    and past champions as `hall`.
    """


class Generation(NamedTuple):
    scores: Array
    """By (genome, column)."""
    yardstick: list[float]
    """How its fittest did against fixed opponents, in a world that has them."""


class Evolution:
    def __init__(self, config: Config, backend: Backend) -> None:
        self.config = config
        space = config.policy().space
        with within("search"):
            check_size(space, config.search.population)  # before anything is compiled
        self.venue = Venue(config, backend)
        self.judge = Judge(self.venue)
        with within("search"):
            self.search = config.search.start(space, seed=config.seed, spec=config.world.spec())
        self.progress = Progress()
        self.genomes = self.search.ask()
        """The generation played last."""
        self.latest = self.leader = self.genomes[0].copy()
        self._columns, self._sign = len(config.columns), config.world.objective.sign

    def begin_with(self, genomes: Array) -> None:
        if len(genomes) > self.search.population:
            raise InputError(
                f"There are {len(genomes):,} initial genomes, for a population of {self.search.population:,}."
            )
        self.search.begin_with(genomes)
        if self.config.world.deterministic and not np.array_equal(self.search.ask()[: len(genomes)], genomes):
            for genome in genomes:  # they will not be played as they are, and may be the best of all
                merit, steps = self.judge.validate(genome, FINAL_STAGE)
                self._offer(genome, merit)
                self.progress.steps += steps

    def snapshot(self) -> Snapshot:
        """Its arrays are the search's own, so store them before the next generation."""
        arrays = {f"search.{name}": array for name, array in self.search.state.items()}
        return Snapshot(
            replace(self.progress), arrays | {"latest": self.latest, "leader": self.leader, "hall": self.venue.hall}
        )

    def restore(self, snapshot: Snapshot) -> None:
        """Raises `ValueError` or `KeyError` if the snapshot is of another config."""
        self.progress, arrays = replace(snapshot.progress), snapshot.arrays
        self.latest, self.leader, self.venue.hall = arrays["latest"], arrays["leader"], arrays["hall"]
        self.search.restore(
            {name: arrays[f"search.{name}"] for name in self.search.state}, self.latest, self.progress.generations
        )
        if not all(map(self.search.space.holds, (self.latest, self.leader, *self.venue.hall))):
            raise ValueError("a genome does not fit the brain")
        if not 0 <= self.progress.stage < len(self.venue.levels):
            raise ValueError("it is at a stage that its curriculum does not have")

    def advance(self) -> Generation:
        """Evolve one generation."""
        progress, search = self.progress, self.search
        genomes = search.ask()
        outcomes, steps = self.venue.train(genomes, progress.generations, progress.stage, search.trips)
        scores, fitness = outcomes[:, : self._columns], outcomes[:, 0] if self._sign > 0 else -outcomes[:, 0]
        invalid = int(np.count_nonzero(np.isnan(fitness)))
        if invalid == len(fitness) and (invalid >= _FEW or not progress.generations):
            raise InputError(
                f"Every fitness in generation {progress.generations + 1:,} is NaN or None, so there is nothing to "
                "select. Check that a number is returned, and look for 0/0 or the root or log of a negative."
            )
        yardstick: list[float] = []
        if self.config.world.contest:
            yardstick, more_steps = self.judge.yardstick(genomes[fitness.argmax()])
            steps += more_steps
        search.tell(fitness, outcomes[:, self._columns :])
        self.genomes, self.latest = genomes, search.best
        progress.generations += 1
        progress.steps += steps
        progress.invalid += invalid
        if self.config.world.deterministic and self._in_last_stage:  # with no luck in it, a score is final
            if search.best_row is not None:
                self._offer(self.latest, self.judge.merit(scores[search.best_row]))
            elif not search.trips:
                self._offer(genomes[row := ranking(fitness)[0]].copy(), self.judge.merit(scores[row]))
        return Generation(scores, yardstick)

    @property
    def _in_last_stage(self) -> bool:
        return self.progress.stage == len(self.venue.levels) - 1

    def _offer(self, genome: Array, merit: Merit) -> None:
        if self.progress.leader_merit is None or merit > self.progress.leader_merit:
            self.progress.leader_merit, self.leader = merit, genome

    def validate_if_due(self) -> None:
        progress, curriculum = self.progress, self.config.curriculum
        if progress.generations < progress.validated_at + self.config.scoring.validate_every:
            return
        mark = curriculum.pass_mark
        final = mark == "never" or self._in_last_stage
        merit, steps = self.judge.validate(self.latest, FINAL_STAGE if final else progress.stage)
        before = progress.stage_merit
        improved = before is None or merit > [_raised(before[0], curriculum.least_gain), *before[1:]]
        patience = curriculum.patience * curriculum.patience_growth ** min(progress.restarts, 100)
        passed = not final and merit[0] >= self.judge.merit_of(float(mark))
        stalled = not improved and 0 < patience <= progress.generations - progress.improved_at
        final_merit = merit if final else None
        if stalled and not final:  # what is about to be forgotten may still be the best that the run finds
            final_merit, more_steps = self.judge.validate(self.latest, FINAL_STAGE)
            steps += more_steps
        veteran, more_steps = self._veteran() if stalled else (None, 0)

        progress.steps += steps + more_steps
        progress.validated_at = progress.generations
        if self.config.world.agents > 1:
            self.venue.hall = np.vstack([self.venue.hall, self.latest])[-self.config.scoring.hall_of_fame :]
        if final_merit:
            self._offer(self.latest, final_merit)
        if passed:
            progress.stage, progress.stage_merit = progress.stage + 1, None
        elif stalled:
            self.search.restart(veteran)
            progress.stage, progress.stage_merit, progress.restarts = 0, None, progress.restarts + 1
        elif improved:
            progress.stage_merit, progress.improved_at = merit, progress.generations

    def _veteran(self) -> tuple[Array | None, int]:
        """The best so far, if the coming restart is to be from it, and the steps taken to find it."""
        every, hall = self.config.curriculum.comeback, self.venue.hall
        if not every or (self.progress.restarts + 1) % every:
            return None, 0
        if not len(hall):
            return self.leader if self.progress.leader_merit else None, 0
        return self.judge.choose(hall[::-1], STEP_BUDGET, _COMEBACK_EPISODES)

    def share_done(self) -> float:
        """How near the run is to the nearest of its limits on generations, steps and seconds."""
        progress, stop = self.progress, self.config.stop
        return max(
            progress.generations / (stop.generations or math.inf),
            progress.steps / (stop.steps or math.inf),
            progress.seconds / (stop.seconds or math.inf),
        )

    def limit_reached(self) -> bool:
        stop, merit = self.config.stop, self.progress.leader_merit
        on_target = stop.target is not None and merit is not None and merit[0] >= self.judge.merit_of(stop.target)
        return on_target or self.share_done() >= 1 or bool(stop.settled and self.search.settled)


def _raised(value: float, share: float) -> float:
    return value + share * abs(value) if math.isfinite(value) else value
