"""Players that do not evolve: random brains, random actions, scripts, and other runs' champions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evolarium.brains import BRAINS
from evolarium.brains.base import Policy
from evolarium.core.body import Body
from evolarium.core.spaces import Bits, Integers
from evolarium.core.types import Array
from evolarium.jit.random import derive
from evolarium.search.operators.sampling import Sampler
from evolarium.worlds.problem import Script, Simulation

_SEEDS = 2**52


class Opponent(NamedTuple):
    policy: Policy
    draw: Callable[[np.uint64, range], Array]
    """Gives a genome for each numbered seat under a key, or one for them all."""

    @classmethod
    def fixed(cls, policy: Policy, genome: Array) -> "Opponent":
        return cls(policy, lambda key, seats: genome[None])

    @classmethod
    def scripted(cls, script: Script) -> "Opponent":
        def act(row: Array, memory: Array, senses: Array, actions: Array, agent: int) -> bool:
            script(senses, actions, agent)
            return False

        return cls.fixed(Policy(Bits(1), np.array, act, memory=0), np.zeros(1, np.int8))

    @classmethod
    def random(cls, world: Simulation) -> "Opponent":
        body, contest = world.body(), world.contest
        policy = BRAINS[contest.random_brain]().policy(body) if contest else _random_actions(body)
        return cls(policy, Sampler(policy.space).draw)


def _random_actions(body: Body) -> Policy:
    """Its two genes are a seed, and for how many steps it holds each action: 1, unless they are changed."""
    count = len(body.actions)

    def draw(row: Array, memory: Array, axis: int) -> float:
        return int(np.int64(derive(row[0], int(memory[0]) // row[1] * count + axis) >> 11)) * 2.0**-53

    def choose(row: Array, memory: Array, senses: Array, actions: Array, agent: int) -> bool:
        actions[agent] = int(draw(row, memory, 0) * count)
        memory[0] += 1
        return False

    def steer(row: Array, memory: Array, senses: Array, actions: Array, agent: int) -> bool:
        for axis in range(count):
            actions[agent, axis] = 2 * draw(row, memory, axis) - 1
        memory[0] += 1
        return False

    space = Integers(2, (0, 1), (_SEEDS, 1))
    return Policy(space, np.array, steer if body.continuous else choose, memory=1, blind=True)
