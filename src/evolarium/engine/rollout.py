"""The episode loop: the one place where a world meets its brains.

A worker keeps a few episodes going side by side, one in each lane, and does each part of a tick for all of them before
the next part. That fills SIMD registers, and lets the processor overlap the rest. A lane whose episode ends takes the
next at once.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from evolarium.brains.base import Policy
from evolarium.core.scores import SavedStates
from evolarium.core.trajectories import blank, moment_of
from evolarium.core.types import Array, Record
from evolarium.engine.base import Batch, trial_numbers
from evolarium.engine.deciding import Locate, decider, in_place
from evolarium.engine.observing import observer
from evolarium.engine.surviving import surviving
from evolarium.engine.workspace import Layout
from evolarium.jit.atomics import fetch_add
from evolarium.jit.device import Device
from evolarium.jit.random import derive
from evolarium.worlds.base import World


class Job(NamedTuple):
    """Episodes that the workers share. Episode `e` is line-up `e // trials`, playing trial `e % trials`.

    The fields are those of `Batch`, unless they say otherwise.
    """

    level: Any
    teams: tuple[Array, ...]
    """Each team's genomes, as its brain decoded them."""
    designs: Array
    """From `designs_in`."""
    lineups: Array
    key: np.uint64
    trial_numbers: Array
    trials: int
    results: Array
    """(episodes, agents) of `result_type`."""
    unclaimed: Array
    """Holds the first episode that no worker has claimed."""
    chunk: int
    """How many episodes a worker claims at a time."""
    workers: int
    saved: SavedStates
    """A copy of `starts`, if any, which is overwritten with where each episode stops. Its `states` are records."""
    first_exploring: int
    exploration: float
    trajectories: Array
    """(episodes, moments, senses)."""


class JobMaker:
    """Turns a batch into a job for this machine's processor."""

    def __init__(self, world: World, policies: Sequence[Policy], device: Device | None = None) -> None:
        self._policies = policies
        self._device = device
        self._agents = world.agents
        self._senses = len(world.body().senses)
        self._result_type = result_type(world)
        self._state_type = world.state_type() if world.compilable else np.dtype([])
        self._none_saved = typed(SavedStates.empty(0, self._state_type.itemsize), self._state_type)
        self._no_trajectories = blank(0, 0, self._senses)

    def __call__(self, batch: Batch, saved: SavedStates | None = None, *, workers: int = 1, chunk: int = 1) -> Job:
        teams = zip(self._policies, batch.teams, strict=True)
        return Job(
            level=batch.level,
            teams=tuple(policy.rows(team, self._device) for policy, team in teams),
            designs=designs_in(self._policies, batch),
            lineups=batch.lineups,
            key=batch.key,
            trial_numbers=trial_numbers(batch.trials),
            trials=len(batch.trials),
            results=np.zeros((batch.episodes, self._agents), self._result_type),
            unclaimed=np.zeros(1, np.int64),
            chunk=chunk,
            workers=workers,
            saved=typed(saved, self._state_type) if saved else self._none_saved,
            first_exploring=batch.exploration.first,
            exploration=batch.exploration.share,
            trajectories=batch.blank_trajectories(self._senses) if batch.moments else self._no_trajectories,
        )


Play: TypeAlias = Callable[[Record, Job, int], bool]
"""`play(workspace, job, ticks)` advances each lane by up to `ticks`, and says whether there is more to play.

Between ticks a lane holds a state together with what was sensed in it and decided.
"""


def designs_in(policies: Sequence[Policy], batch: Batch) -> Any:
    """The bits of each genome's design, through one team after another. Where there are none, 0 costs least."""
    if not (first := policies[0].design):
        return 0
    teams = zip(policies, batch.teams, strict=True)
    return first.space.as_words(np.vstack([policy.design.rows(team) for policy, team in teams if policy.design]))


def result_type(world: World) -> np.dtype:
    return np.dtype((np.record, np.dtype([(name, np.float64) for name in world.score_columns().names], align=True)))


def _has_the_same_genome(job: Job, lineup: int, trial: int) -> bool:
    """Whether the first seat of a line-up has the same genome in this trial as in the one before."""
    lineups = job.lineups
    return lineups.shape[1] == 1 or lineup >= len(lineups) or lineups[lineup, trial, 0] == lineups[lineup, trial - 1, 0]


def as_table(results: Array, trials: int) -> Array:
    """A job's results as `Scores` has them."""
    episodes, agents = results.shape
    return np.ndarray((episodes // trials, trials, agents, results.itemsize // 8), buffer=results)


def typed(saved: SavedStates, state_type: np.dtype) -> SavedStates:
    """The same states, as a job holds them."""
    return SavedStates(np.ndarray(len(saved.states), state_type, saved.states), *saved[1:])


def episode_loop(world: World, policies: Sequence[Policy], layout: Layout, locate: Locate = in_place) -> Play:
    # Compiled code can call a function or read a number that it has captured, but not an attribute of an object.
    rules = surviving(world.rules()) if layout.catches_errors else world.rules()
    has_designs = bool(world.design_space())
    agents = world.agents
    decide = decider(world, policies, layout, locate)
    reset = rules.reset
    step = rules.step
    score = rules.score
    niche = rules.niche
    observe = observer(rules, world.body(), sighted=not all(policy.blind for policy in policies))
    has_trajectories = world.body().has_trajectories
    senses = len(world.body().senses)
    last = layout.lanes - 1
    lanes_to_visit = layout.lanes_to_visit()
    most_lineups = layout.lineups
    starts_every = layout.starts_every

    def claim(workspace: Record, job: Job) -> bool:
        """Whether this worker should start its `next` episode now."""
        episodes = len(job.results)
        if workspace.next == workspace.end < episodes:
            # Towards the end it keeps fewer lanes, so that the last episodes are spread over all the workers.
            if workspace.busy * (job.workers - 1) > 2 * max(episodes - job.unclaimed[0], 0):
                return False
            workspace.next = fetch_add(job.unclaimed, 0, job.chunk)
            workspace.end = workspace.next + job.chunk
        lineup, trial = divmod(workspace.next, job.trials)
        weights_fit = workspace.busy < most_lineups or (trial > 0 and _has_the_same_genome(job, lineup, trial))
        return workspace.next < episodes and weights_fit

    def begin(lane: Record, episode: int, job: Job) -> None:
        lane.playing = True
        lane.episode = episode
        lane.ticks = 0
        lane.idle_ticks = 0
        lineup, trial = divmod(episode, job.trials)
        lane.rng[0] = derive(job.key, job.trial_numbers[trial])
        for agent in range(agents):
            lane.genomes[agent] = job.lineups[lineup, min(trial, job.lineups.shape[1] - 1), agent]
            for cell in range(lane.memory.shape[1]):
                lane.memory[agent, cell] = 0
            if has_designs:
                lane.state.may_blow_up = True
                for word in range(job.designs.shape[1]):
                    lane.state.design[agent, word] = job.designs[lane.genomes[agent], word]
        if len(job.saved.states) and job.saved.steps[episode]:
            lane.state = job.saved.states[episode]
        else:
            reset(lane.state, job.level, lane.rng)

    def finish(lane: Record, ending: int, job: Job) -> None:
        for agent in range(agents):
            score(lane.state, job.level, agent, job.results[lane.episode, agent])
        if len(job.saved.states):
            saved = job.saved
            row = lane.episode
            saved.states[row] = lane.state
            saved.niches[row] = niche(lane.state, job.level)
            saved.steps[row] += lane.ticks - lane.idle_ticks
            saved.ended[row] = ending != 0
        lane.playing = False

    def fill(workspace: Record, job: Job) -> None:
        index = 0
        while workspace.busy <= last and claim(workspace, job):
            while workspace.lanes[index & last].playing:
                index += 1
            workspace.busy += 1
            workspace.used = max(workspace.used, index + 1)
            workspace.next += 1
            begin(workspace.lanes[index & last], workspace.next - 1, job)

    def record(workspace: Record, trajectories: Array) -> None:
        for index in range(lanes_to_visit(workspace)):
            lane = workspace.lanes[index & last]
            if lane.playing:
                moment = min(moment_of(lane.ticks), trajectories.shape[1] - 1)
                for sense in range(senses):
                    trajectories[lane.episode, moment, sense] = lane.senses[0, sense]

    def play(workspace: Record, job: Job, ticks: int) -> bool:
        for tick in range(ticks):
            for index in range(lanes_to_visit(workspace)):
                lane = workspace.lanes[index & last]  # this changes no index, but tells LLVM its range
                if lane.playing:
                    ending = step(lane.state, job.level, lane.actions, lane.rng)
                    lane.ticks += 1
                    if ending or lane.out_of_actions:
                        finish(lane, ending, job)
                        workspace.busy -= 1
            if tick % starts_every == 0:
                fill(workspace, job)
                if not workspace.busy:
                    return False
            for index in range(lanes_to_visit(workspace)):
                lane = workspace.lanes[index & last]
                if lane.playing:
                    for agent in range(agents):
                        lane.acting[agent] = observe(
                            lane.state, job.level, agent, lane.senses, lane.allowed, lane.actions
                        )
            if has_trajectories and job.trajectories.shape[1]:
                record(workspace, job.trajectories)
            workspace.steps += decide(workspace, job)
        return True

    return play
