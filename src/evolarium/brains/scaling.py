"""Between a brain, which likes numbers near 1, and a world with units of its own."""

import numpy as np

from evolarium.brains.base import Policy
from evolarium.core.body import Body
from evolarium.core.types import Array


def scaled(policy: Policy, body: Body) -> Policy:
    """`policy` with the body's scales inside it, so that it takes the world's senses and gives the world's actions."""
    if body.sense_scales:
        policy = _with_sense_scales(policy, *np.array(body.sense_scales, np.float32).T.copy())
    if body.action_bounds:
        lows, highs = np.array(body.action_bounds, np.float32).T.copy()
        if body.continuous:
            policy = _with_action_bounds(policy, lows, highs, body.whole_actions)
        elif lows.any():
            policy = _with_first_options(policy, lows)
    return _with_first_action(policy, body.first_action) if body.first_action else policy


def scaled_senses(body: Body, senses: Array) -> Array:
    centres, spreads = np.transpose(body.sense_scales or [(0, 1)])
    return (senses - centres) / spreads


def unscaled(body: Body, senses: Array, action: Array) -> tuple[Array, Array]:
    """What the brain inside saw and did."""
    if body.action_bounds and body.branches:
        action = action - np.array(body.action_bounds)[:, 0]
    elif body.action_bounds:
        action = np.array([np.interp(x, ends, (-1, 1)) for x, ends in zip(action, body.action_bounds, strict=True)])
    return scaled_senses(body, senses), action - body.first_action


def _with_sense_scales(policy: Policy, centres: Array, spreads: Array) -> Policy:
    inner = policy.act
    start = policy.memory
    count = len(centres)

    def act(row: Array, memory: Array, senses: Array, allowed: Array, actions: Array, agent: int) -> bool:
        for sense in range(count):
            memory[start + sense] = (senses[sense] - centres[sense]) / spreads[sense]
        return inner(row, memory, memory[start : start + count], allowed, actions, agent)

    return policy._replace(stack=None, act=act, memory=start + count)


def _with_action_bounds(policy: Policy, lows: Array, highs: Array, whole: bool) -> Policy:
    inner = policy.act
    middles = lows / 2 + highs / 2
    reaches = highs / 2 - lows / 2

    def act(row: Array, memory: Array, senses: Array, allowed: Array, actions: Array, agent: int) -> bool:
        last = inner(row, memory, senses, allowed, actions, agent)
        for axis in range(len(lows)):
            stretched = middles[axis] + reaches[axis] * actions[agent, axis]
            actions[agent, axis] = min(max(stretched, lows[axis]), highs[axis])
            if whole:
                actions[agent, axis] = int(actions[agent, axis] - lows[axis] + np.float32(0.5)) + lows[axis]
        return last

    return policy._replace(stack=None, act=act)


def _with_first_options(policy: Policy, firsts: Array) -> Policy:
    inner = policy.act

    def act(row: Array, memory: Array, senses: Array, allowed: Array, actions: Array, agent: int) -> bool:
        last = inner(row, memory, senses, allowed, actions, agent)
        for branch in range(len(firsts)):
            actions[agent, branch] += firsts[branch]
        return last

    return policy._replace(stack=None, act=act)


def _with_first_action(policy: Policy, first: int) -> Policy:
    inner = policy.act

    def act(row: Array, memory: Array, senses: Array, allowed: Array, actions: Array, agent: int) -> bool:
        last = inner(row, memory, senses, allowed, actions, agent)
        actions[agent] += first
        return last

    return policy._replace(stack=None, act=act)
