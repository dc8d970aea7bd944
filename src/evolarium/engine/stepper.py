"""One episode of a world, moved on from outside by one tick at a time."""

from functools import partial
from typing import Any

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.engine.observing import observer
from evolarium.engine.rollout import result_type
from evolarium.engine.uncompiled import traced, uncompiled
from evolarium.jit import Kernel
from evolarium.jit.random import Stream, stream
from evolarium.worlds.base import World
from evolarium.worlds.user.base import UserProblem

_RESET, _STEP, _SENSE = range(3)


class Stepper:
    """After each call, its arrays have a row for each agent.

    Attributes:
        living, acting: an agent acts if it lives and has a legal action. Set `actions` only for those that do.
        senses, allowed: what it last sensed, and a flag for each action.
        results: the score if the episode ended now.
        ending: what the last call returned.
    """

    def __init__(self, world: World, *, compiled: bool = True) -> None:
        body = world.body()
        agents = world.agents
        rules = world.rules()
        reset, sense, step, score, alive = rules[:5]
        observe = observer(rules, body, sighted=True)
        last_look = body.masked and not body.rated

        def tick(phase: int, states: Array, level: Any, rng: Stream, arrays: tuple[Array, ...]) -> int:
            actions, senses, allowed, living, acting, results = arrays
            state = states[0]
            ending = 0
            if phase == _RESET:
                reset(state, level, rng)
            elif phase == _STEP:
                ending = step(state, level, actions, rng)
            for agent in range(agents):
                living[agent] = alive(state, agent)
                acting[agent] = not ending and observe(state, level, agent, senses, allowed, actions)
                if last_look and phase == _SENSE and living[agent]:  # a game often ends with no legal move
                    sense(state, level, agent, senses[agent])
                if phase == _STEP:
                    score(state, level, agent, results[agent])
            return ending

        self._uncompiled = uncompiled(tick)
        self._may_fail = isinstance(world, UserProblem)
        self._rated = body.rated
        self._tick = Kernel(tick, type(world).__name__) if compiled and world.compilable else self._uncompiled
        self.states = np.zeros(1, (np.record, world.state_type()))
        self.level = world.level()
        self._rng = stream(0)
        self.actions = np.zeros(agents, body.action_type)
        self.results = np.zeros(agents, result_type(world))
        self.senses = np.zeros((agents, *body.observation_shape), np.float32)
        self.living, self.acting = np.zeros((2, agents), np.bool_)
        self.allowed = np.ones((agents, len(body.actions)), np.bool_)
        self.ending = 0

    def reset(self, seed: int) -> None:
        self._rng[0] = seed
        self.results[:] = 0
        self.senses[:] = 0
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
        arrays = self.senses, self.allowed, self.living, self.acting, self.results
        inputs = self.states, self._rng, self.actions
        states, rng, actions = map(np.ndarray.copy, inputs) if self._may_fail else inputs
        try:
            self.ending = int(self._tick(phase, self.states, self.level, self._rng, (self.actions, *arrays)))
        except InputError:
            raise
        except Exception as error:
            raise traced(error, partial(self._uncompiled, phase, states, self.level, rng, (actions, *arrays))) from None
        if self._rated:
            self.senses[~self.allowed] = 0
        return self.ending
