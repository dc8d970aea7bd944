"""The episode loop: the one place where a world meets its brains.

A worker keeps a few episodes going side by side, one in each lane. A single episode is one long chain of dependent
instructions; with several, the processor overlaps them. A lane whose episode ends takes the next at once.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from evolarium.brains.base import Policy
from evolarium.brains.chance import random_action
from evolarium.core.scores import SavedStates
from evolarium.core.types import Array, Record
from evolarium.engine.observing import observer
from evolarium.jit.primitives import fetch_add
from evolarium.jit.random import bits, derive, uniform
from evolarium.worlds.base import World


class Job(NamedTuple):
    """Episodes that the workers share. Episode `e` is line-up `e // trials`, playing trial `e % trials`.

    The fields are those of `Batch`, unless they say otherwise.
    """

    level: Any
    teams: tuple[Array, ...]
    """Each team's genomes, as its brain decoded them."""
    lineups: Array
    key: np.uint64
    first_trial: int
    trials: int
    results: Array
    """(episodes, agents) of `result_type`."""
    unclaimed: Array
    """Holds the first episode that no worker has claimed."""
    chunk: int
    """How many episodes a worker claims at a time."""
    saved: SavedStates
    """A copy of `starts`, if any, which is overwritten with where each episode stops. Its `states` are records."""
    first_exploring: int
    exploration: float


def result_type(world: World) -> np.dtype:
    return np.dtype((np.record, np.dtype([(name, np.float64) for name in world.score_columns().names], align=True)))


def as_table(results: Array, trials: int) -> Array:
    """A job's results as `Scores` has them."""
    episodes, agents = results.shape
    return np.ndarray((episodes // trials, trials, agents, results.itemsize // 8), buffer=results)


def typed(saved: SavedStates, state_type: np.dtype) -> SavedStates:
    """The same states, as a job holds them."""
    return SavedStates(np.ndarray(len(saved.states), state_type, saved.states), *saved[1:])


def lane_type(world: World, policies: Sequence[Policy]) -> np.dtype:
    """All that changes during one episode. Kernels allocate nothing, so lanes are made beforehand, zeroed."""
    agents, body = world.agents, world.body()
    fields = [
        ("playing", np.bool_),
        ("out_of_actions", np.bool_),
        ("episode", np.int64),
        ("ticks", np.int64),
        ("idle_ticks", np.int64),
        ("rng", np.uint64, (1,)),
        ("genomes", np.uint64, (agents,)),
        ("actions", body.action_type.base, (agents, *body.action_type.shape)),
        ("senses", np.float32, (agents, *body.observation_shape)),
        ("memory", np.float32, (agents, max(policy.memory for policy in policies))),
        ("state", world.state_type()),
        ("acting", np.bool_, (agents,)),
        ("allowed", np.bool_, (agents, len(body.actions) if body.masked else 1)),
    ]
    return np.dtype((np.record, np.dtype(fields, align=True)))


def episode_loop(world: World, policies: Sequence[Policy], lane_count: int) -> Callable[..., tuple[int, bool]]:
    rules, agents, act = world.rules(), world.agents, _any_team(world, policies)
    reset, step, score, niche, masked = rules.reset, rules.step, rules.score, rules.niche, world.body().masked
    explore = random_action(world.body()) if world.contest else None
    observe = observer(rules, world.body(), sighted=not all(policy.blind for policy in policies))

    def begin(lane: Record, claim: Array, job: Job) -> None:
        """Start the next episode, if any is left. `claim` is the range of those that this worker holds."""
        if claim[0] == claim[1] < len(job.results):
            claim[0] = fetch_add(job.unclaimed, job.chunk)
            claim[1] = claim[0] + job.chunk
        if claim[0] >= len(job.results):
            return
        lane.playing, lane.episode, lane.ticks, lane.idle_ticks = True, claim[0], 0, 0
        claim[0] += 1
        lineup, trial = divmod(lane.episode, job.trials)
        lane.rng[0] = derive(job.key, job.first_trial + trial)
        for agent in range(agents):
            lane.genomes[agent] = job.lineups[lineup, min(trial, job.lineups.shape[1] - 1), agent]
            for cell in range(lane.memory.shape[1]):
                lane.memory[agent, cell] = 0
        if len(job.saved.states) and job.saved.steps[lane.episode]:
            lane.state = job.saved.states[lane.episode]
        else:
            reset(lane.state, job.level, lane.rng)

    def finish(lane: Record, ending: int, job: Job) -> None:
        for agent in range(agents):
            score(lane.state, job.level, agent, job.results[lane.episode, agent])
        if len(job.saved.states):
            saved, row = job.saved, lane.episode
            saved.states[row], saved.niches[row] = lane.state, niche(lane.state, job.level)
            saved.steps[row], saved.ended[row] = saved.steps[row] + lane.ticks - lane.idle_ticks, ending != 0
        lane.playing = False

    def decide(lane: Record, job: Job) -> int:
        """Have each agent that is acting choose its action, and return how many did."""
        acted, last = 0, False
        for agent in range(agents):
            if lane.acting[agent]:
                last |= act(job.teams, lane.genomes[agent], lane, job.level, agent)
                acted += 1
                if (
                    explore is not None
                    and np.int64(lane.genomes[agent]) >= job.first_exploring
                    and uniform(lane.rng) < job.exploration
                ):
                    explore(bits(lane.rng), 0, lane.allowed[agent], lane.actions, agent)
        if masked:
            lane.idle_ticks += acted == 0
        lane.out_of_actions = last
        return acted

    def play(lanes: Array, claim: Array, job: Job, ticks: int) -> tuple[int, bool]:
        """Advance each lane by up to `ticks`. Returns the steps that agents took, and whether the work is finished.

        Between ticks a lane holds a state together with what was sensed in it and decided.
        """
        steps = 0
        for _ in range(ticks):
            busy = False
            for index in range(lane_count):
                lane = lanes[index]
                if lane.playing:
                    ending = step(lane.state, job.level, lane.actions, lane.rng)
                    lane.ticks += 1
                    if ending or lane.out_of_actions:
                        finish(lane, ending, job)
            for index in range(lane_count):
                lane = lanes[index]
                if not lane.playing:
                    begin(lane, claim, job)
                if lane.playing:
                    busy = True
                    for agent in range(agents):
                        lane.acting[agent] = observe(
                            lane.state, job.level, agent, lane.senses, lane.allowed, lane.actions
                        )
            if not busy:
                return steps, True
            for index in range(lane_count):
                if lanes[index].playing:
                    steps += decide(lanes[index], job)
        return steps, False

    return play


def _any_team(world: World, policies: Sequence[Policy], team: int = 0) -> Callable[..., bool]:
    """One `act` for teams with different brains: it hands a genome's number to the team that it falls in."""
    this = _one_team(world, policies[team], team)
    if team == len(policies) - 1:
        return this
    later = _any_team(world, policies, team + 1)

    def this_or_later(teams: Any, genome: np.uint64, lane: Record, level: Any, agent: int) -> bool:
        size = np.uint64(len(teams[team]))
        if genome < size:
            return this(teams, genome, lane, level, agent)
        return later(teams, genome - size, lane, level, agent)

    return this_or_later


def _one_team(world: World, policy: Policy, team: int) -> Callable[..., bool]:
    act: Any = world.scripts[policy.script] if policy.script else policy.act

    def think(teams: Any, genome: np.uint64, lane: Record, level: Any, agent: int) -> bool:
        row, memory = teams[team][genome], lane.memory[agent]
        return act(row, memory, lane.senses[agent], lane.allowed[agent], lane.actions, agent)

    def follow(teams: Any, genome: np.uint64, lane: Record, level: Any, agent: int) -> bool:
        act(lane.state, level, agent, lane.senses[agent], lane.allowed[agent], lane.actions, lane.rng)
        return False

    return follow if policy.script else think
