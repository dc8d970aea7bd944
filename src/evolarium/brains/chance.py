"""The player that takes any legal action, each as likely as the next."""

import numpy as np

from evolarium.brains.base import Policy
from evolarium.core.body import WAIT, Body
from evolarium.core.spaces import Integers
from evolarium.core.types import Array
from evolarium.jit.random import derive

_SEEDS = 2**52


def random_policy(body: Body) -> Policy:
    """Its two genes are a seed, and for how many steps it holds each draw: 1, unless they are changed."""
    spans = np.array([(span.start, branch.options) for branch, span in body.spans()])
    count, masked = len(body.actions), body.masked

    def pick(row: Array, memory: Array, allowed: Array, branch: int) -> float:
        start, options = spans[branch, 0], spans[branch, 1]
        draw = int(np.int64(derive(row[0], int(memory[0]) // row[1] * count + branch) >> 11)) * 2.0**-53
        if not masked:
            return int(draw * options) if options else 2 * draw - 1
        if not options:
            return 2 * draw - 1 if allowed[start] else 0
        legal = 0
        for option in range(options):
            legal += int(allowed[start + option])
        left = int(draw * legal)
        for option in range(options):
            left -= int(allowed[start + option])
            if left < 0:
                return option
        return WAIT

    def choose(row: Array, memory: Array, senses: Array, allowed: Array, actions: Array, agent: int) -> bool:
        actions[agent] = pick(row, memory, allowed, 0)
        memory[0] += 1
        return False

    def steer(row: Array, memory: Array, senses: Array, allowed: Array, actions: Array, agent: int) -> bool:
        for branch in range(len(spans)):
            actions[agent, branch] = pick(row, memory, allowed, branch)
        memory[0] += 1
        return False

    return Policy(Integers(2, (0, 1), (_SEEDS, 1)), np.array, choose if body.discrete else steer, memory=1, blind=True)


def act_at_random(policy: Policy, seed: int, acting: Array, allowed: Array, actions: Array) -> None:
    """Have each of the agents that are `acting` follow `random_policy` for one step, uncompiled."""
    for agent in np.flatnonzero(acting).tolist():
        policy.act(np.array([seed, 1]), np.array([agent]), np.zeros(0), allowed[agent], actions, agent)
