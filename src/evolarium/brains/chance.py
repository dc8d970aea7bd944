"""The player that takes any legal action, each as likely as the next."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from evolarium.brains.base import Policy, as_they_are
from evolarium.core.body import WAIT, Body
from evolarium.core.spaces import Integers
from evolarium.core.types import Array
from evolarium.jit.random import derive

RandomAction: TypeAlias = Callable[[int, int, Array, Array, int], None]
"""`take(seed, number, allowed, actions, agent)` sets `actions[agent]` to the seed's draw of that number."""

_SEEDS = 2**52  # the largest integer gene


def random_action(body: Body) -> RandomAction:
    spans = np.array(body.span_table())
    count = len(body.actions)
    masked = body.masked

    def pick(seed: int, number: int, allowed: Array, branch: int) -> float:
        start = spans[branch, 0]
        options = spans[branch, 1]
        draw = int(np.int64(derive(seed, number * count + branch) >> 11)) * 2.0**-53  # the top 53 bits, from 0 to 1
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

    def choose(seed: int, number: int, allowed: Array, actions: Array, agent: int) -> None:
        actions[agent] = pick(seed, number, allowed, 0)

    def steer(seed: int, number: int, allowed: Array, actions: Array, agent: int) -> None:
        for branch in range(len(spans)):
            actions[agent, branch] = pick(seed, number, allowed, branch)

    return choose if body.discrete else steer


def random_policy(body: Body) -> Policy:
    """Its two genes are a seed, and for how many steps it holds each draw: 1, unless they are changed."""
    take = random_action(body)

    def act(row: Array, memory: Array, senses: Array, allowed: Array, actions: Array, agent: int) -> bool:
        take(row[0], int(memory[0]) // row[1], allowed, actions, agent)
        memory[0] += 1
        return False

    return Policy(Integers(2, (0, 1), (_SEEDS, 1)), as_they_are, act, memory=1, blind=True)


def act_at_random(take: RandomAction, seed: int, acting: Array, allowed: Array, actions: Array) -> None:
    """For each agent that is `acting`, uncompiled."""
    for agent in np.flatnonzero(acting).tolist():
        take(seed, agent, allowed[agent], actions, agent)
