"""A run's episodes, tick by tick, on the same kernel as in training."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from evolarium.brains.base import Diagram
from evolarium.brains.scaling import unscaled
from evolarium.core.errors import InputError
from evolarium.core.scene import Moment, Scene
from evolarium.core.types import Array, Record
from evolarium.engine.backend import Backend
from evolarium.jit.random import Purpose, stream_key
from evolarium.runs.config.model import Config
from evolarium.runs.matchmaking import FINAL_STAGE, Venue
from evolarium.runs.run import Run
from evolarium.worlds.base import World

MOST_TICKS_EXPORTED = 200_000


class Backdrop(NamedTuple):
    """What a search has found so far, in a world with niches."""

    best_trail: Array = np.zeros(0, int)
    explored: Array | None = None


class Replayer:
    """Replays genomes of one config, on its test episodes and under its final rules."""

    def __init__(self, config: Config) -> None:
        self.config, self.venue = config, Venue(config, Backend(workers=1))
        self.level = self.venue.levels[FINAL_STAGE]

    def replay(self, genomes: Array, episode: int = 0, *, steered: bool = False) -> "Replay":
        """The genomes fill the seats in turn. In a world of matches, one alone meets random opponents."""
        key = stream_key(self.config.seed, 0, Purpose.TEST)
        in_teams = self.config.world.contest is not None and not steered
        lanes = self.venue.replay(genomes, key, episode, in_teams=in_teams)
        return Replay(self, genomes[0], lanes, in_teams, steered)

    def backdrop(self, run: Run) -> Backdrop:
        if not (self.config.world.spec().niches and run.generations):
            return Backdrop()
        best = self.replay(run.leader.genome[None])
        best.advance(MOST_TICKS_EXPORTED)
        return Backdrop(np.array(best.trail), run.explored(self.venue))


class Replay:
    def __init__(
        self, replayer: Replayer, genome: Array, lanes: Iterator[Record], in_teams: bool, steered: bool
    ) -> None:
        self._world, self._brain, self._level = replayer.config.world, replayer.config.brain, replayer.level
        self._genome, self._lanes, self._in_teams, self._steered = genome, lanes, in_teams, steered
        self._niche = self._world.rules().niche if isinstance(self._world, World) and self._world.niches() else None
        self.trail: list[int] = []
        self.ticks = -1
        self._tick()

    @property
    def over(self) -> bool:
        return not self.lane.playing

    def advance(self, ticks: int) -> None:
        for _ in range(ticks):
            if self.over:
                return
            self._tick()

    def _tick(self) -> None:
        self.lane = next(self._lanes)
        self.ticks += 1
        if self._niche and self.trail[-1:] != [niche := int(self._niche(self.lane.state, self._level))]:
            self.trail.append(niche)

    def scene(self, backdrop: Backdrop, *, trail: bool = True) -> Scene:
        shown = np.array(self.trail if trail else [], int)
        moment = Moment(self.lane.state, self.lane.senses, self._in_teams, self._steered, shown, *backdrop)
        return self._world.scene(moment, self._level)

    def diagram(self) -> Diagram | None:
        """What the brain in the first seat is doing, if there is one."""
        if self._brain is None:
            return None
        lane, body = self.lane, self._world.body()
        senses, action = unscaled(body, lane.senses[0], lane.actions[0])
        return self._brain.diagram(body, self._genome, senses, lane.memory[0], action)


def film(run: Run, generation: int | None, episode: int, frames_a_second: int, most_frames: int) -> Iterator[Scene]:
    """An episode of the champion, or of a generation's best: at the world's pace, or faster if it would not fit."""
    if not 0 <= episode < 2**62:
        raise InputError(f"The episode is a number from 0, but got {episode}.")
    replayer, genomes = (
        Replayer(run.config),
        (run.champion if generation is None else run.best(generation)).genome[None],
    )
    rehearsal, replay, backdrop = (
        replayer.replay(genomes, episode),
        replayer.replay(genomes, episode),
        replayer.backdrop(run),
    )
    rehearsal.advance(MOST_TICKS_EXPORTED)
    frames = min(most_frames, 1 + max(1, rehearsal.ticks * frames_a_second // run.config.world.pace))
    for tick in np.linspace(0, rehearsal.ticks, frames).round().astype(int):
        replay.advance(tick - replay.ticks)
        yield replay.scene(backdrop)
