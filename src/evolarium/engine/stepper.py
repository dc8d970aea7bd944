"""One episode of a world, moved on from outside by one tick at a time."""

from typing import Any

import numpy as np

from evolarium.core.types import Array
from evolarium.engine.rollout import result_type
from evolarium.jit import Kernel
from evolarium.jit.random import Stream, stream
from evolarium.worlds.base import World


class Stepper:
    """After each call, `senses`, `living` and `results` (the score if it ended now) have a row for each agent."""

    def __init__(self, world: World, *, compiled: bool = True) -> None:
        body, agents = world.body(), world.agents
        reset, sense, step, score, alive, _ = world.rules()

        def tick(
            first: bool,
            states: Array,
            level: Any,
            rng: Stream,
            actions: Array,
            senses: Array,
            living: Array,
            results: Array,
        ) -> bool:
            state, ended = states[0], False
            if first:
                reset(state, level, rng)
            else:
                ended = step(state, level, actions, rng)
            for agent in range(agents):
                living[agent] = alive(state, agent)
                if living[agent] and not ended:
                    sense(state, level, agent, senses[agent])
                if not first:
                    score(state, level, agent, results[agent])
            return ended

        self._tick = Kernel(tick, type(world).__name__) if compiled else tick
        self.states, self.level, self._rng = np.zeros(1, (np.record, world.state_type())), world.level(), stream(0)
        self.actions, self.senses = np.zeros(agents, body.action_type), np.zeros((agents, len(body.senses)), np.float32)
        self.living, self.results = np.zeros(agents, np.bool_), np.zeros(agents, result_type(world))

    def reset(self, seed: int) -> None:
        self._rng[0], self.results[:] = seed, 0
        self._call(first=True)

    def step(self) -> bool:
        """Apply `actions`, and say whether the episode has ended."""
        return self._call(first=False)

    def _call(self, first: bool) -> bool:
        return bool(
            self._tick(first, self.states, self.level, self._rng, self.actions, self.senses, self.living, self.results)
        )
