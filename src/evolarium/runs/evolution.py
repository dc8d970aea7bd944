"""A run in memory: ask, evaluate, tell; and now and then a validation that steers the curriculum.

Each method does all its playing before it changes anything, so one that is abandoned leaves the run as it was.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from evolarium.kernels.types import Array
from evolarium.runs.config import Config, within
from evolarium.runs.judge import STEP_BUDGET, Judge, Merit
from evolarium.runs.venue import FINAL_STAGE, Venue
from evolarium.trips import Terrain

_COMEBACK_EPISODES = 64


@dataclass
class Progress:
    generations: int = 0
    steps: int = 0
    seconds: float = 0.0
    stage: int = 0
    restarts: int = 0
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
    def __init__(self, config: Config, workers: int | None) -> None:
        self.config = config
        world = config.world
        self.venue = Venue(config, workers)
        self.judge = Judge(self.venue)
        explorable = world.deterministic and world.niches()
        terrain = Terrain(world.niches(), world.state_type().itemsize) if explorable else None
        with within("search"):
            self.search = config.search.start(self.venue.policy.space, seed=config.seed, terrain=terrain)
        self.progress = Progress()
        self.latest = self.leader = self.search.ask()[0].copy()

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

    def advance(self) -> Generation:
        """Evolve one generation."""
        progress, search = self.progress, self.search
        genomes = search.ask()
        scores, steps = self.venue.train(genomes, progress.generations, progress.stage, search.trips)
        yardstick: list[float] = []
        if self.config.world.contest:
            yardstick, more_steps = self.judge.yardstick(genomes[scores[:, 0].argmax()])
            steps += more_steps
        search.tell(scores[:, 0])
        self.latest = search.best
        progress.generations += 1
        progress.steps += steps
        if self.config.world.deterministic and search.best_row is not None and self._in_last_stage:
            self._offer_latest(self.judge.merit(scores[search.best_row]))  # with no luck in it, a score is final
        return Generation(scores, yardstick)

    @property
    def _in_last_stage(self) -> bool:
        return self.progress.stage == len(self.venue.levels) - 1

    def _offer_latest(self, merit: Merit) -> None:
        if self.progress.leader_merit is None or merit > self.progress.leader_merit:
            self.progress.leader_merit, self.leader = merit, self.latest

    def validate_if_due(self) -> None:
        progress, curriculum = self.progress, self.config.curriculum
        if progress.generations < progress.validated_at + self.config.scoring.validate_every:
            return
        mark = curriculum.pass_mark
        final = mark == "never" or self._in_last_stage
        merit, steps = self.judge.validate(self.latest, FINAL_STAGE if final else progress.stage)
        improved = progress.stage_merit is None or merit > progress.stage_merit
        passed = not final and merit[0] >= self.judge.merit_of(float(mark))
        stalled = not improved and 0 < curriculum.patience <= progress.generations - progress.improved_at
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
            self._offer_latest(final_merit)
        if passed:
            progress.stage, progress.stage_merit = progress.stage + 1, None
        elif stalled:
            self.search.restart(veteran)
            progress.stage, progress.stage_merit, progress.restarts = 0, None, progress.restarts + 1
        elif improved:
            progress.stage_merit, progress.improved_at = merit, progress.generations

    def _veteran(self) -> tuple[Array | None, int]:
        """The hall of fame's best, if the coming restart is to be from it, and the steps taken to find it."""
        every, hall = self.config.curriculum.comeback, self.venue.hall
        if not (every and len(hall)) or (self.progress.restarts + 1) % every:
            return None, 0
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
