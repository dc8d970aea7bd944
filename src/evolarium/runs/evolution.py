"""A run in memory: ask, evaluate, tell; and now and then a validation that steers the curriculum.

Each method does all its playing before it changes anything, so one that is abandoned leaves the run as it was.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from evolarium.kernels.types import Array
from evolarium.runs.config import Config, within
from evolarium.runs.judge import FINAL_STAGE, Judge, Merit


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
    """The search's state under `search.NAME`, its recommendation as `latest`, and the best validated as `leader`."""


class Evolution:
    def __init__(self, config: Config, workers: int | None) -> None:
        self.config = config
        self.judge = Judge(config, workers)
        with within("search"):
            self.search = config.search.start(self.judge.policy.space, seed=config.seed)
        self.progress = Progress()
        self.latest = self.leader = self.search.ask()[0]

    def snapshot(self) -> Snapshot:
        arrays = {f"search.{name}": array for name, array in self.search.state.items()}
        return Snapshot(replace(self.progress), arrays | {"latest": self.latest, "leader": self.leader})

    def fits(self, snapshot: Snapshot) -> bool:
        """Kernels check no index, so arrays of other shapes must never reach them."""
        ours, theirs = (
            {name: (x.shape, x.dtype) for name, x in each.arrays.items()} for each in (self.snapshot(), snapshot)
        )
        return ours.items() <= theirs.items() and 0 <= snapshot.progress.stage < self.judge.stages

    def restore(self, snapshot: Snapshot) -> None:
        self.progress, arrays = replace(snapshot.progress), snapshot.arrays
        self.latest, self.leader = arrays["latest"], arrays["leader"]
        self.search.state = {name: arrays[f"search.{name}"] for name in self.search.state}
        self.search.generation = self.progress.generations

    def advance(self) -> Array:
        """Evolve one generation, and return its scores by (genome, column)."""
        progress = self.progress
        scores, steps = self.judge.train(self.search.ask(), progress.generations, progress.stage)
        self.search.tell(scores[:, 0])
        self.latest = self.search.best
        progress.generations += 1
        progress.steps += steps
        return scores

    def validate_if_due(self) -> None:
        progress, curriculum = self.progress, self.config.curriculum
        if progress.generations < progress.validated_at + self.config.scoring.validate_every:
            return
        merit, steps = self.judge.validate(self.latest, progress.stage)
        final = progress.stage == self.judge.stages - 1
        improved = progress.stage_merit is None or merit > progress.stage_merit
        passed = not final and merit[0] >= self.judge.merit_of(curriculum.pass_mark)
        stalled = not improved and 0 < curriculum.patience <= progress.generations - progress.improved_at
        final_merit = merit if final else None
        if stalled and not final:  # what is about to be forgotten may still be the best that the run finds
            final_merit, more_steps = self.judge.validate(self.latest, FINAL_STAGE)
            steps += more_steps

        progress.steps += steps
        progress.validated_at = progress.generations
        if final_merit and (progress.leader_merit is None or final_merit > progress.leader_merit):
            progress.leader_merit, self.leader = final_merit, self.latest
        if passed:
            progress.stage, progress.stage_merit = progress.stage + 1, None
        elif stalled:
            self.search.restart()
            progress.stage, progress.stage_merit, progress.restarts = 0, None, progress.restarts + 1
        elif improved:
            progress.stage_merit, progress.improved_at = merit, progress.generations

    def share_done(self) -> float:
        """How near the run is to the nearest of its limits on generations, steps and seconds."""
        progress, stop = self.progress, self.config.stop
        return max(
            progress.generations / (stop.generations or math.inf),
            progress.steps / (stop.steps or math.inf),
            progress.seconds / (stop.seconds or math.inf),
        )

    def limit_reached(self) -> bool:
        target, merit = self.config.stop.target, self.progress.leader_merit
        return self.share_done() >= 1 or (
            target is not None and merit is not None and merit[0] >= self.judge.merit_of(target)
        )
