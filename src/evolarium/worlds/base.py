"""The contract between a world and the engine."""

from abc import abstractmethod
from collections import namedtuple
from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from pydantic import Field

from evolarium.core.types import Array, Record
from evolarium.jit.random import Stream
from evolarium.worlds.problem import Simulation
from evolarium.worlds.view import Controls


def single(value: Any) -> Any:
    """As float32. Compiled, a plain number would widen such arithmetic to float64, which most GPUs are slow at."""
    return np.float32(value)


Length = Annotated[float, Field(gt=0, le=1e6)]
Amount = Annotated[float, Field(ge=0, le=1e6)]

ZERO, HALF, ONE = single(0), single(0.5), single(1)

TERMINATED, TRUNCATED = 1, 2
"""How an episode ends, as flags: by the rules, for which True will do, or by a time limit."""


def _always_alive(state: Record, agent: int) -> bool:
    return True


def _one_niche(state: Record, level: Any) -> int:
    return 0


class NoLongerCompilableError(Exception):
    """A world's rules did not compile, and from now on it is played as plain Python. So build the engine again."""


class Rules(NamedTuple):
    """The plain functions that the engine compiles. They draw only on the `rng` they are given.

    `state` is the record that changes during an episode, `level` holds what does not, and `agent` counts from 0.
    """

    reset: Callable[[Record, Any, Stream], None]
    """`reset(state, level, rng)` starts an episode. `state` arrives holding whatever the last one left."""
    sense: Callable[[Record, Any, int, Array], None]
    """`sense(state, level, agent, senses)` fills every element of the float32 array `senses`."""
    step: Callable[[Record, Any, Array, Stream], int]
    """`step(state, level, actions, rng)` applies `actions[agent]` for all agents, and says if and how that ends it."""
    score: Callable[[Record, Any, int, Record], None]
    """`score(state, level, agent, result)` sets `result.fitness` and each metric and trait, when the episode ends."""
    alive: Callable[[Record, int], bool] = _always_alive
    """`alive(state, agent)`: an agent that is not alive neither senses nor acts, and its steps are not counted."""
    niche: Callable[[Record, Any], int] = _one_niche
    """`niche(state, level)` says which of the world's `niches()` the state falls in."""
    legal: Callable[[Record, Any, int, Array], None] | None = None
    """`legal(state, level, agent, allowed)`, for a masked body, sets flags that arrive false. With none, it waits."""
    sense_action: Callable[[Record, Any, int, int, Array], None] | None = None
    """`sense_action(state, level, agent, action, senses)`, for a rated body, takes the place of `sense`."""
    excuse: Callable[[Record], bool] | None = None
    """`excuse(state)`, when a rule has raised, says whether a design has blown up the physics. It then notes that."""


class World(Simulation):
    """A problem whose rules are compiled. A subclass's docstring is its rule book."""

    plays_side_by_side: ClassVar = True
    sense_limit: ClassVar[float] = 1.0
    """Every sense lies within plus or minus this."""
    has_checked_rules: ClassVar[bool] = False
    """They are rewritten to give Python's answers, and may raise."""

    @property
    def single_precision(self) -> bool:
        """Whether it is a user's world whose state is float32, so that a GPU need not widen its arithmetic."""
        return False

    @property
    def compilable(self) -> bool:
        """Whether its rules can be compiled. If not, they are played as plain Python, on a state of objects."""
        return True

    def constants(self) -> dict[Any, str]:
        """A hash of each value that is compiled into the rules and may depend on the settings, by where it is."""
        return {}

    def key_controls(self) -> Controls:
        return self.make_view().controls or super().key_controls()

    def saved_state_bytes(self) -> int:
        return self.state_type().itemsize if self.compilable else 0

    def fault_of_a_stage(self, stage: Self) -> str:
        """One kernel has to play both."""
        if stage.state_type().itemsize > self.state_type().itemsize:
            return "would make a stage larger than the world itself."
        if self.compilable and (field := other_type(stage.level(), self.level())):
            return f"would change the type of level.{field}, which stays the same in a run."
        constants = self.constants()
        for path, digest in stage.constants().items():
            if constants.get(path) != digest:
                return f"would have load change {path[-1]}, which stays the same in a run. Have it return that instead."
        return ""

    def compiling(self) -> AbstractContextManager[None]:
        """Goes around the compiling of its rules, and may turn a failure into `NoLongerCompilableError`."""
        return nullcontext()

    @abstractmethod
    def rules(self) -> Rules: ...

    @abstractmethod
    def state_type(self) -> np.dtype:
        """The fields of `state`. Their sizes are compiled in, so round them up with `capacity`."""

    @abstractmethod
    def level(self) -> Any:
        """A named tuple of numbers and arrays. Other values of the same types compile nothing anew."""

    def numbers(self, *, scoring: Collection[str] = (), **derived: Any) -> Any:
        """A level that holds every numeric setting under its own name, and the `derived` values.

        Its fractions are float32, unless they are settings for `scoring`.
        """
        values = {name: value for name, value in self if isinstance(value, int | float)} | derived
        narrow = (
            name
            for name, value in values.items()
            if name not in scoring and type(value) in (float, np.float64, np.ndarray)
        )
        return make_level(values | {name: single(values[name]) for name in narrow})


def make_level(values: dict[str, Any]) -> Any:
    return _level_type(tuple(values))(**values)


@cache
def _level_type(fields: tuple[str, ...]) -> Any:
    """One class for each set of fields, also after a trip to another process, since kernels go by the class."""
    travelling = {"__slots__": (), "__reduce__": lambda level: (make_level, (level._asdict(),))}
    return type("Level", (namedtuple("Level", fields),), travelling)


def other_type(level: Any, other: Any) -> str:
    """The name of a field that the two levels could not give to one kernel; empty if there is none."""
    ours, theirs = level._asdict(), other._asdict()
    for name in ours | theirs:
        if all(hasattr(fields.get(name), "_asdict") for fields in (ours, theirs)):
            if inner := other_type(ours[name], theirs[name]):
                return inner
        elif len({(value.dtype, value.ndim) for value in map(np.asarray, (ours.get(name), theirs.get(name)))}) > 1:
            return name
    return ""


def capacity(needed: int, smallest: int) -> int:
    """`smallest`, quadrupled until it holds `needed`, so that most sizes share one kernel."""
    while smallest < needed:
        smallest *= 4
    return smallest
