"""Cycles, in which a brain with no memory senses the same things and gets the same rewards over and over.

On a grid, most poor brains are soon in one. Where a cycle always lasts until the time limit, its return is known.
"""

import itertools
import time
from contextlib import closing

from evolarium.core.types import Array
from evolarium.worlds.user.environment import Environment
from evolarium.worlds.user.random_play import random_episode

_LEAST_REPEATS = 2
_LEAST_REPEATED_STEPS = 8
# For finding out whether cycles last:
_MOST_STEPS = 4000
_FEWEST_CYCLES = 3
_STEPS_WITH_NO_REPEAT = 200  # after which the senses are taken never to repeat


class CycleFinder:
    """It follows one episode."""

    def __init__(self) -> None:
        self._rewards: list[float] = []
        self._sensed_at: dict[bytes, int] = {}
        self._period = 0
        self._repeated_steps = 0

    @property
    def has_seen_a_repeat(self) -> bool:
        return len(self._sensed_at) < len(self._rewards)

    def is_in_a_cycle(self, senses: Array, reward: float) -> bool:
        """After a step that gave these."""
        key = senses.tobytes()
        step = len(self._rewards)
        period = step - self._sensed_at.get(key, step)
        self._sensed_at[key] = step
        self._rewards.append(reward)
        repeats = period and period == self._period and reward == self._rewards[step - period]
        self._repeated_steps = self._repeated_steps + 1 if repeats else 0
        self._period = period
        return self._repeated_steps >= max(_LEAST_REPEATS * period, _LEAST_REPEATED_STEPS)

    def rewards_until(self, steps: int) -> list[float]:
        """All of the episode's, if the cycle goes on until it has so many steps."""
        rewards = itertools.chain(self._rewards, itertools.cycle(self._rewards[-self._period :]))
        return [*itertools.islice(rewards, steps)]


def end_of_cycles(world: Environment, seconds: float) -> int:
    """The step until which each cycle of random brains went on unchanged; 0 if they differ, or if few were seen."""
    deadline = time.perf_counter() + seconds
    ends: list[int] = []
    steps_left = _STEPS_WITH_NO_REPEAT
    has_seen_a_repeat = False
    with closing(world.make()) as env:
        for seed in itertools.count():
            finder = CycleFinder()
            is_in_a_cycle = False
            rewards = []
            for step in itertools.islice(random_episode(world, env, seed, by_reflex=True), 1, None):
                rewards.append(step.reward)
                is_in_a_cycle = is_in_a_cycle or finder.is_in_a_cycle(step.senses, step.reward)
                if finder.has_seen_a_repeat and not has_seen_a_repeat:
                    has_seen_a_repeat = True
                    steps_left = _MOST_STEPS
                steps_left -= 1
                if not steps_left or time.perf_counter() > deadline:
                    return ends[0] if len(ends) >= _FEWEST_CYCLES else 0
            if is_in_a_cycle:
                ends.append(len(rewards))
                if ends[-1] != ends[0] or rewards != finder.rewards_until(ends[0]):
                    break
    return 0
