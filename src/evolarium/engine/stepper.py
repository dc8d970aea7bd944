"""One episode of a world, moved on from outside by one tick at a time."""

from functools import partial
from typing import Any

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.engine.rollout import result_type
from evolarium.engine.uncompiled import traced, uncompiled
from evolarium.jit import Kernel
from evolarium.jit.random import Stream, stream
from evolarium.worlds.base import World
from evolarium.worlds.user.base import UserProblem

_RESET, _STEP, _SENSE = range(3)


class Stepper:
    """After each call, `senses`, `living` and `results` (the score if it ended now) have a row for each agent."""

    def __init__(self, world: World, *, compiled: bool = True) -> None:
        body, agents = world.body(), world.agents
        reset, sense, step, score, alive, _ = world.rules()

        def tick(
            phase: int,
            states: Array,
            level: Any,
            rng: Stream,
            actions: Array,
            senses: Array,
            living: Array,
            results: Array,
        ) -> int:
            state, ending = states[0], 0
            if phase == _RESET:
                reset(state, level, rng)
            elif phase == _STEP:
                ending = step(state, level, actions, rng)
            for agent in range(agents):
                living[agent] = alive(state, agent)
                if living[agent] and not ending:
                    sense(state, level, agent, senses[agent])
                if phase == _STEP:
                    score(state, level, agent, results[agent])
            return ending

        self._uncompiled, self._may_fail = uncompiled(tick), isinstance(world, UserProblem)
        self._tick = Kernel(tick, type(world).__name__) if compiled else self._uncompiled
        self.states, self.level, self._rng = np.zeros(1, (np.record, world.state_type())), world.level(), stream(0)
        self.actions, self.senses = np.zeros(agents, body.action_type), np.zeros((agents, len(body.senses)), np.float32)
        self.living, self.results = np.zeros(agents, np.bool_), np.zeros(agents, result_type(world))

    def reset(self, seed: int) -> None:
        self._rng[0], self.results[:] = seed, 0
        self._call(_RESET)

    def step(self) -> int:
        """Apply `actions`. If that ends the episode, say how: `TERMINATED`, `TRUNCATED` or both."""
        return self._call(_STEP)

    def sense_the_end(self) -> None:
        """Training never senses a last state, so a world need not be able to. Then the senses stay as they were."""
        before = self.senses.copy()
        try:
            self._call(_SENSE)
        except Exception:
            self.senses[:] = before

    def _call(self, phase: int) -> int:
        outputs = self.senses, self.living, self.results
        states, rng = (self.states.copy(), self._rng.copy()) if self._may_fail else (self.states, self._rng)
        try:
            return int(self._tick(phase, self.states, self.level, self._rng, self.actions, *outputs))
        except InputError:
            raise
        except Exception as error:
            again = partial(self._uncompiled, phase, states, self.level, rng, self.actions, *outputs)
            raise traced(error, again) from None
