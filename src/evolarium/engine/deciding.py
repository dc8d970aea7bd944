"""The last part of a tick, in which each agent that is acting chooses its action."""

from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

import numpy as np

from evolarium.brains.base import Policy, Stack
from evolarium.brains.batching import BATCH, batched
from evolarium.brains.chance import random_action
from evolarium.core.types import Array, Record
from evolarium.engine.workspace import Layout
from evolarium.jit.primitives import load, store
from evolarium.jit.random import bits, uniform
from evolarium.worlds.base import World

Locate: TypeAlias = Callable[[Any, np.uint64], np.uint64]
"""`locate(teams, genome)` says in which of its team's rows a genome lies, after fetching it if need be."""

_COPIED_AT_ONCE = 32  # inputs


def in_place(teams: Any, genome: np.uint64) -> np.uint64:
    return genome


def decider(world: World, policies: Sequence[Policy], layout: Layout, locate: Locate) -> Callable[[Record, Any], int]:
    """`decide(workspace, job)` returns how many agents acted."""
    agents = world.agents
    masked = world.body().masked
    stack = policies[0].stack if layout.batched else None
    in_batches = bool(stack)
    several_teams = len(policies) > 1
    contest = bool(world.contest)
    last_lane = layout.lanes - 1
    lanes_to_visit = layout.lanes_to_visit()
    together: Any = stack and _together(stack, agents)
    alone: Any = (several_teams or not stack) and _any_team(world, policies, locate, int(in_batches))
    explore: Any = contest and _exploring(world, last_lane)

    def decide(workspace: Record, job: Any) -> int:
        steps = seats = 0
        for index in range(lanes_to_visit(workspace)):
            lane = workspace.lanes[index & last_lane]
            acted = 0
            was_its_last = False
            if not lane.playing:
                continue
            for agent in range(agents):
                if not lane.acting[agent]:
                    continue
                acted += 1
                genome = lane.genomes[agent]
                if not in_batches:
                    was_its_last |= alone(job.teams, genome, lane, job.level, agent)
                elif several_teams and genome >= np.uint64(len(job.teams[0])):
                    was_its_last |= alone(job.teams, genome - np.uint64(len(job.teams[0])), lane, job.level, agent)
                else:
                    workspace.seats[np.uint64(seats)] = index * agents + agent
                    seats += 1
            if masked:
                lane.idle_ticks += acted == 0
            lane.out_of_actions = was_its_last
            steps += acted
        if in_batches:
            together(workspace, np.int64(seats), job.teams[0])
        if contest:
            explore(workspace, job)
        return steps

    return decide


def _together(stack: Stack, agents: int) -> Callable[[Record, int, Array], None]:
    """For the first `count` of the workspace's `seats`, which count through the agents of lane after lane."""
    listen, _, layers, choose = stack
    think, outputs_at, _, shares_weights = batched(layers)
    inputs = layers[0].inputs
    outputs = layers[-1].outputs
    per_lane = np.uint64(agents)
    width = min(inputs, _COPIED_AT_ONCE)

    def pair_up(seats: Array, lanes: Array) -> None:
        """Bring pairs of seats that have the same genome to the front, if they are close to each other."""
        paired = 0
        for later in range(1, len(seats)):
            genome = lanes[seats[later] // per_lane].genomes[seats[later] % per_lane]
            for earlier in range(max(paired, later - BATCH), later):
                if lanes[seats[earlier] // per_lane].genomes[seats[earlier] % per_lane] == genome:
                    seats[paired], seats[earlier] = seats[earlier], seats[paired]
                    seats[paired + 1], seats[later] = seats[later], seats[paired + 1]
                    paired += 2
                    break

    def act(workspace: Record, count: int, rows: Array) -> None:
        lanes = workspace.lanes
        seats = workspace.seats
        genomes = workspace.genomes
        units = workspace.units
        if shares_weights:
            pair_up(seats[:count], lanes)
        for first in range(0, count, BATCH):
            size = min(count - first, BATCH)
            for place in range(size):
                seat = seats[np.uint64(first + place)]
                lane = lanes[seat // per_lane]
                agent = seat % per_lane
                genomes[place] = lane.genomes[agent]
                heard = listen(rows[genomes[place]], lane.senses[agent], lane.memory[agent])
                for block in range(0, inputs, width):
                    start = min(block, inputs - width)
                    store(units, place * inputs + start, load(heard, start, width))
            think(rows, genomes, size, units)
            for place in range(size):
                seat = seats[np.uint64(first + place)]
                lane = lanes[seat // per_lane]
                agent = seat % per_lane
                choose(units, outputs_at + place * outputs, lane.allowed[agent], lane.actions, agent)

    return act


def _exploring(world: World, last_lane: int) -> Callable[[Record, Any], None]:
    agents = world.agents
    take = random_action(world.body())

    def explore(workspace: Record, job: Any) -> None:
        for index in range(workspace.used if job.exploration else 0):
            lane = workspace.lanes[index & last_lane]
            for agent in range(agents):
                explores = lane.playing and lane.acting[agent] and np.int64(lane.genomes[agent]) >= job.first_exploring
                if explores and uniform(lane.rng) < job.exploration:
                    take(bits(lane.rng), 0, lane.allowed[agent], lane.actions, agent)

    return explore


def _any_team(world: World, policies: Sequence[Policy], locate: Locate, team: int) -> Callable[..., bool]:
    """One `act` for teams with different brains: it hands a genome's number to the team that it falls in."""
    this = _one_team(world, policies[team], locate, team)
    if team == len(policies) - 1:
        return this
    later = _any_team(world, policies, locate, team + 1)

    def this_or_later(teams: Any, genome: np.uint64, lane: Record, level: Any, agent: int) -> bool:
        size = np.uint64(len(teams[team]))
        if genome < size:
            return this(teams, genome, lane, level, agent)
        return later(teams, genome - size, lane, level, agent)

    return this_or_later


def _one_team(world: World, policy: Policy, locate: Locate, team: int) -> Callable[..., bool]:
    act: Any = world.scripts[policy.script] if policy.script else policy.act

    def think(teams: Any, genome: np.uint64, lane: Record, level: Any, agent: int) -> bool:
        row = teams[team][locate(teams, genome)]
        memory = lane.memory[agent]
        return act(row, memory, lane.senses[agent], lane.allowed[agent], lane.actions, agent)

    def follow(teams: Any, genome: np.uint64, lane: Record, level: Any, agent: int) -> bool:
        act(lane.state, level, agent, lane.senses[agent], lane.allowed[agent], lane.actions, lane.rng)
        return False

    return follow if policy.script else think
