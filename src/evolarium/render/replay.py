"""A run's episodes, tick by tick, on the same kernel as in training."""

import math
import re
from collections.abc import Callable, Generator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from evolarium.brains.base import Diagram
from evolarium.brains.scaling import unscaled
from evolarium.core.errors import InputError
from evolarium.core.scene import Moment, Scene
from evolarium.core.scores import SavedStates
from evolarium.core.types import Array, Record
from evolarium.engine.backend import Backend
from evolarium.engine.base import ReplayEngine
from evolarium.engine.rollout import result_type
from evolarium.engine.stepper import SHARES_THINGS, shares_things_between_episodes
from evolarium.engine.uncompiled import uncompiled
from evolarium.jit.random import Purpose, stream_key
from evolarium.runs.config.model import Config
from evolarium.runs.matchmaking import FINAL_STAGE, Matchmaker
from evolarium.runs.matchmaking.base import Schedule
from evolarium.runs.matchmaking.opponents import Opponent
from evolarium.runs.run import StoredRun
from evolarium.worlds.base import World

MOST_TICKS_EXPORTED = 200_000
_NOT_FINITE = re.compile("should be finite|NaN|infinity|OverflowError")


class Backdrop(NamedTuple):
    """What a search has found so far, in a world with niches."""

    best_trail: Array = np.zeros(0, int)
    explored: Array | None = None


class Replayer:
    """Replays genomes of one config, under its final rules, on the test episodes of its own or another `seed`."""

    def __init__(self, config: Config, against: str | Opponent | None = None, seed: int | None = None) -> None:
        self.config = config
        self.view = config.world.make_view()
        self.matchmaker = Matchmaker(config, Backend(workers=1), against)
        world = config.world
        body = world.body()
        assert body and isinstance(self.matchmaker.engine, ReplayEngine)
        self._engine = self.matchmaker.engine
        self._key = stream_key(config.seed if seed is None else seed, 0, Purpose.TEST)
        self.level = self.matchmaker.levels[FINAL_STAGE]
        self.body = body
        self.policy = config.policy()
        self.world = world if isinstance(world, World) else None
        """None for an environment, whose rules we cannot call."""
        self.niches = world.niches()
        self.niche = self.world.rules().niche if self.world and self.niches else None
        self.alive = uncompiled(self.world.rules().alive) if self.world and config.agents > 1 else None

    @cached_property
    def shares_things_between_episodes(self) -> bool:
        return bool(self.world and shares_things_between_episodes(self.world))

    @cached_property
    def _scoring(self) -> tuple[Callable[..., None], np.dtype]:
        assert self.world
        return uncompiled(self.world.rules().score), result_type(self.world)

    def results(self, state: Record) -> Array:
        """What the world would score each agent in this state."""
        score, kind = self._scoring
        results = np.zeros(self.config.agents, kind)
        for agent, result in enumerate(results):
            score(state, self.level, agent, result)
        return results

    def require_episodes_side_by_side(self) -> None:
        if self.shares_things_between_episodes:
            raise InputError(f"Only one episode of this world can be shown at a time. {SHARES_THINGS}")

    def replay(self, genomes: Array, episode: int = 0) -> "Replay":
        """The genomes fill the seats in turn. In a world with a contest, one alone meets the opponent."""
        schedule = self.matchmaker.schedule(self._key, range(episode, episode + 1))
        sides = self.matchmaker.sides
        batch = sides.batch(genomes, schedule) if sides else self.matchmaker.alone.together(genomes, schedule)
        seats = np.flatnonzero(batch.lineups.ravel() == 0).tolist()
        return Replay(self, genomes[0], self._engine.replay(batch), seats, in_teams=sides is not None)

    def steered(self, seat: int, episode: int = 0) -> "Replay":
        """The opponent, or else a blank brain, is in every seat. A person overrules the actions of one."""
        matchmaker = self.matchmaker
        blank = self.policy.blank()
        batch = matchmaker.alone.together(blank, matchmaker.schedule(self._key, range(episode, episode + 1)))
        if opponent := matchmaker.opponent:
            teams = [*batch.teams]
            players = opponent.draw(np.uint64(episode), range(self.config.agents))
            teams[opponent.team] = players
            batch = batch._replace(teams=teams, lineups=1 + np.arange(self.config.agents)[None, None] % len(players))
        return Replay(self, blank[0], self._engine.replay(batch), [seat], steered=True)

    def backdrop(self, run: StoredRun) -> Backdrop:
        if not (self.niches and self.matchmaker.alone.exact and run.generations):
            return Backdrop()
        best = self.replay(run.leader.genome[None])
        best.advance(MOST_TICKS_EXPORTED)
        return Backdrop(np.array(best.trail), np.isin(np.arange(self.niches), run.reached(self._final_niches)))

    def _final_niches(self, genomes: Array) -> Array:
        starts = SavedStates.empty(len(genomes), self.config.world.saved_state_bytes())
        ends = self.matchmaker.alone.mean(genomes, Schedule(self.level, self._key, range(1), starts=starts)).saved
        assert ends
        return ends.niches


class Replay:
    """One episode in play. `seats` are the agents of the genome, or of the person who steers.

    `seat` is the one whose brain is shown. It passes to another when its agent dies.
    """

    def __init__(
        self,
        replayer: Replayer,
        genome: Array,
        lanes: Generator[Record, int | None, None],
        seats: list[int],
        *,
        in_teams: bool = False,
        steered: bool = False,
    ) -> None:
        self._replayer = replayer
        self.genome = genome
        self._lanes = lanes
        self.seats = seats
        self.seat = seats[0]
        self._in_teams = in_teams
        self._steered = steered
        self.trail: list[int] = []
        self._has_blown_up = False
        self._diagram: Diagram | None = None
        self._arrive(next(lanes))

    def advance(self, ticks: int) -> None:
        goal = self.ticks + int(ticks)
        while self.ticks < goal and not self.over:
            at_once = 1 if self._replayer.niche else goal - self.ticks  # a trail needs every tick
            self._arrive(self._lanes.send(at_once))
        if len(self.seats) > 1 and self.seat not in (living := self._living()):
            self._watch(living[0] if living else self.seat)

    def watch_nearest(self, place: complex) -> None:
        if (places := self._replayer.view.places) and len(self.seats) > 1 and (living := self._living()):
            self._watch(living[abs(places(self.lane.state)[living] - place).argmin()])

    def _watch(self, seat: int) -> None:
        if seat != self.seat:
            self.seat = seat
            self._diagram = None

    def _living(self) -> list[int]:
        alive = self._replayer.alive
        return [seat for seat in self.seats if self.lane.acting[seat] or (alive and alive(self.lane.state, seat))]

    @property
    def is_alive(self) -> bool:
        return self.seat in self._living() or not self._replayer.alive

    def results(self) -> Array:
        return self._replayer.results(self.lane.state)

    def scores(self) -> dict[str, float]:
        """The genome's finite scores so far, as means over its agents. Empty if the world cannot tell yet."""
        try:
            results = self.results()
        except Exception:  # a user's `score` may count on what only the end of an episode sets
            return {}
        names = () if self._has_blown_up else ("fitness", *self._replayer.config.world.metrics)
        means = {name: sum(results[name][self.seats].tolist()) / len(self.seats) for name in names}
        return {name: mean for name, mean in means.items() if math.isfinite(mean)}

    def close(self) -> None:
        self._lanes.close()

    def _arrive(self, lane: Record) -> None:
        self.lane = lane
        self.over: bool = not lane.playing  # kept, since reading a record's field takes microseconds
        self.ticks: int = int(lane.ticks)
        if self._replayer.niche:
            niche = int(self._replayer.niche(self.lane.state, self._replayer.level))
            if self.trail[-1:] != [niche]:
                self.trail.append(niche)

    def scene(self, backdrop: Backdrop, *, trail: bool = True, ghost: bool = False, tiny: bool = False) -> Scene:
        moment = Moment(
            self.lane.state,
            self.lane.senses,
            in_teams=self._in_teams,
            steered=self._steered,
            trail=np.array(self.trail if trail else [], int),
            best_trail=backdrop.best_trail,
            explored=backdrop.explored,
            watched=None if self._steered else self.seat,
            ghost=ghost,
            over=self.over,
            tiny=tiny,
        )
        try:
            scene = self._replayer.view.draw(moment)
        except InputError as error:
            if not (self._replayer.policy.design and _NOT_FINITE.search(str(error).partition("\n")[0])):
                raise
            self._has_blown_up = True
            scene = Scene(12, 9)
            scene.text("This design has blown up the physics.", at=0, size=0.5, colour="slategrey")
        contest = self._replayer.config.contest
        if not scene.parts and scene.ground is None:
            scene = _in_words(scene)
        if contest and self._in_teams and not contest.symmetric:
            names = self._replayer.view.names
            side = "second side" if self.seats[0] else "first side"
            scene.notes["brain plays"] = names[self.seats[0]] if names else side
        return scene

    def diagram(self) -> Diagram:
        """What the brain in the genome's seat is doing or, while it waits, last did."""
        lane = self.lane
        body = self._replayer.body
        brain = self._replayer.config.brain
        assert brain
        if lane.acting[self.seat] or not self._diagram:
            senses, action = unscaled(body, lane.senses[self.seat], lane.actions[self.seat])
            senses = senses.copy()
            memory = lane.memory[self.seat].copy()
            policy = self._replayer.policy
            if (
                body.rated and not policy.remembers
            ):  # its units are those of the last move rated, so rate the chosen one
                row = policy.rows(self.genome[None])[0]
                chosen = np.arange(len(senses)) == action
                policy.act(row, memory, senses, chosen | ~chosen.any(), np.zeros(1, int), 0)
            self._diagram = brain.diagram(body, self.genome, senses[action] if body.rated else senses, memory, action)
        return self._diagram


def _in_words(empty: Scene) -> Scene:
    """The scoreboard as a scene, for a world that draws nothing."""
    scene = Scene(12, 9, notes=empty.notes)
    scene.text("This world has no scene to draw.", -3.5j, 0.45, "slategrey")
    for row, (name, note) in enumerate([*empty.notes.items()][:6]):
        scene.text(f"{name[:16]}  {note[:16]}", (row - 2) * 1j, 0.6)
    return scene
