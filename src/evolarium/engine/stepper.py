"""One episode of a world, moved on from outside by one tick at a time."""

import itertools
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from evolarium.brains.chance import act_at_random, random_action
from evolarium.core.errors import InputError
from evolarium.core.generators import GlobalGenerators
from evolarium.core.types import Array
from evolarium.engine.observing import observer
from evolarium.engine.plain import unless_stuck
from evolarium.engine.rollout import result_type
from evolarium.engine.uncompiled import traced, uncompiled
from evolarium.engine.workspace import as_object
from evolarium.jit import Kernel
from evolarium.jit.random import Stream, derive, stream
from evolarium.search.relaxation import Relaxation
from evolarium.worlds.base import NoLongerCompilableError, World

_RESET, _STEP, _SENSE = range(3)
_INTERLEAVED_TICKS = 100
SHARES_THINGS = "Its rules keep something that changes in a global or in `self`. Keep that in `state`."


class Stepper:
    """After each call, its arrays have a row for each agent.

    Attributes:
        living, acting: an agent acts if it lives and has a legal action. Set `actions` only for those that do.
        senses, allowed: what it last sensed, and a flag for each action.
        results: the score if the episode ended now.
        ending: what the last call returned.

    In a world with a design, each gene is in the middle of its range.
    """

    def __init__(self, world: World, *, compiled: bool = True) -> None:
        body = world.body()
        agents = world.agents
        self.actions = np.zeros(agents, body.action_type)
        self.results = np.zeros(agents, result_type(world))
        self.senses = np.zeros((agents, *body.observation_shape), np.float32)
        self.living, self.acting = np.zeros((2, agents), np.bool_)
        self.allowed = np.ones((agents, len(body.actions)), np.bool_)
        self.ending = 0
        self._rng = stream(0)
        self._rated = body.rated
        self._random_action = random_action(body)
        self._adopt_rules(world)
        if compiled and world.compilable:
            try:
                with world.compiling():
                    self._tick = Kernel(_ticking(world), type(world).__name__).prepare(_RESET, *self._arguments())
                self._may_fail = world.has_checked_rules
            except NoLongerCompilableError:
                self._adopt_rules(world)

    def _adopt_rules(self, world: World) -> None:
        """Get ready to play them uncompiled."""
        kind = world.state_type()
        self.states: Any = np.zeros(1, (np.record, kind)) if world.compilable else [as_object(kind)]
        self.level = world.level()
        self._uncompiled = uncompiled(_ticking(world))
        self._tick = (
            self._uncompiled if world.compilable else partial(_with_generators, GlobalGenerators(), self._uncompiled)
        )
        self._may_fail = False
        if space := world.design_space():
            self.states[0].design[:] = space.as_words(Relaxation(space).at(np.zeros((1, space.length))))

    def compile_scripts(self, world: World) -> None:
        """Only to find out whether they compile."""
        arguments = self.states[0], self.level, 0, self.senses[0], self.allowed[0], self.actions, self._rng
        with suppress(NoLongerCompilableError), world.compiling():
            for name, script in world.scripts.items() if world.compilable else ():
                Kernel(script, name).prepare(*arguments)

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

    def _arguments(self) -> tuple[Any, ...]:
        outputs = self.senses, self.allowed, self.living, self.acting, self.results
        return self.states, self.level, self._rng, (self.actions, *outputs)

    def _call(self, phase: int) -> int:
        inputs = self.states, self._rng, self.actions
        states, rng, actions = map(np.ndarray.copy, inputs) if self._may_fail else inputs
        try:
            self.ending = int(self._tick(phase, *self._arguments()))
        except InputError:
            raise
        except Exception as error:
            _, *outputs = self._arguments()[-1]
            raise traced(
                error, partial(self._uncompiled, phase, states, self.level, rng, (actions, *outputs))
            ) from None
        if self._rated:
            self.senses[~self.allowed] = 0
        return self.ending

    def play_at_random(self, number: int, most_ticks: int) -> Iterator[int]:
        """Play the episode of this number, and give a hash of each tick. Odd episodes hold one action throughout."""
        self.reset(derive(0, number))
        for tick in range(most_ticks):
            yield hash(self.senses.tobytes() + self.results.tobytes())
            if self.ending:
                return
            seed = number * most_ticks + (0 if number % 2 else tick)
            act_at_random(self._random_action, seed, self.acting, self.allowed, self.actions)
            self.step()


def shares_things_between_episodes(world: World) -> bool:
    """Whether an episode goes differently while another is under way, as when the rules keep their game in a global."""
    if world.compilable:
        return False
    one, other = Stepper(world), Stepper(world)
    others = (tick for number in itertools.count(1) for tick in other.play_at_random(number, _INTERLEAVED_TICKS))

    def ticks_beside(companion: Iterator[int]) -> list[int]:
        ticks: list[int] = []
        both = zip(one.play_at_random(0, _INTERLEAVED_TICKS), companion, strict=False)
        unless_stuck(lambda: ticks.extend(tick for tick, _ in both), ticks.__len__)
        return ticks

    alone = ticks_beside(itertools.count())
    try:
        return alone != ticks_beside(others)
    except InputError:
        return True


def _with_generators(generators: GlobalGenerators, tick: Callable[..., int], *arguments: Any) -> int:
    with generators.in_use():
        return tick(*arguments)


def _ticking(world: World) -> Callable[..., int]:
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

    return tick
