"""Players that do not evolve: random brains, random actions, scripts, and other runs' champions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from evolarium.brains import BRAINS
from evolarium.brains.base import Policy
from evolarium.brains.chance import random_policy
from evolarium.core.types import Array
from evolarium.runs.designs import drawn_from_seeds, in_the_middle
from evolarium.search.operators.sampling import Sampler
from evolarium.worlds.problem import RANDOM, Problem


class Opponent(NamedTuple):
    policy: Policy
    draw: Callable[[np.uint64, range], Array]
    """Gives a genome for each numbered seat under a key, or one for them all."""
    team: int = 1
    """Which of the engine's brains it has. The first is the one that evolves."""

    @classmethod
    def fixed(cls, policy: Policy, genome: Array) -> "Opponent":
        return cls(policy, lambda key, seats: genome[None])

    @classmethod
    def named(cls, name: str, world: Problem) -> "Opponent":
        body = world.body()
        assert body
        brain = world.contest and world.contest.random_brain
        space = world.design_space()
        if name != RANDOM:
            script = random_policy(body)._replace(script=name, blind=False, design=in_the_middle(space))
            return cls.fixed(script, np.ones(2, np.int64))
        at_random = random_policy(body)._replace(design=drawn_from_seeds(space))
        policy = BRAINS[brain]().policy(body) if brain else at_random
        return cls(policy, Sampler(policy.space).draw)
