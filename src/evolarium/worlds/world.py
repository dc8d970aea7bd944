"""The contract between a world and the engine."""

from abc import abstractmethod
from collections import namedtuple
from collections.abc import Callable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, TypeAlias

import numpy as np
from pydantic import Field

from evolarium.body import Body
from evolarium.kernels.random import Stream
from evolarium.kernels.types import Array, Record
from evolarium.scene import Moment, Scene
from evolarium.settings import Settings

Length = Annotated[float, Field(gt=0, le=1e6)]
Amount = Annotated[float, Field(ge=0, le=1e6)]
Script: TypeAlias = Callable[[Array, Array, int], None]
"""`script(senses, actions, agent)`: a fixed way to play, compiled like the rules."""


class Metric(NamedTuple):
    share: bool = False
    """It lies from 0 to 1 in each episode, so its mean is a share."""
    lower_is_better: bool = False

    @property
    def sign(self) -> int:
        return -1 if self.lower_is_better else 1


class Contest(NamedTuple):
    """Makes a world one of team matches: the first half of the agents against the second.

    Its level needs a field `teams`, which is True in a match.
    """

    decided_by: str
    """The metric whose greater total wins."""
    random_brain: str
    """The brain whose random genomes are the opponent `random`."""
    scripts: Mapping[str, Script]
    """Further opponents, for evaluation only."""


class Key(NamedTuple):
    label: str
    action: int
    value: float = 1
    """What it adds to that action, where actions are continuous."""


class Controls(NamedTuple):
    """How a person plays agent 0."""

    keys: Mapping[str, Key]
    """By name: `arrowleft`, `arrowright`, `arrowup`, `arrowdown` or `space`."""
    help: str
    pace: int
    """Ticks a second."""
    preset: str
    """Gives the rules, and evolves any other agents."""
    idle: int = 0
    """The action chosen when no key is pressed."""


def _always_alive(state: Record, agent: int) -> bool:
    return True


def _one_niche(state: Record, level: Any) -> int:
    return 0


class Rules(NamedTuple):
    """The plain functions that the engine compiles. They allocate nothing, and draw only on the `rng` they are given.

    `state` is the record that changes during an episode, `level` holds what does not, and `agent` counts from 0.
    """

    reset: Callable[[Record, Any, Stream], None]
    """`reset(state, level, rng)` starts an episode. `state` arrives holding whatever the last one left."""
    sense: Callable[[Record, Any, int, Array], None]
    """`sense(state, level, agent, senses)` fills every element of the float32 array `senses`."""
    step: Callable[[Record, Any, Array, Stream], bool]
    """`step(state, level, actions, rng)` applies `actions[agent]` for all agents. True ends the episode."""
    score: Callable[[Record, Any, int, Record], None]
    """`score(state, level, agent, result)` sets `result.fitness` and each metric, once the episode has ended."""
    alive: Callable[[Record, int], bool] = _always_alive
    """`alive(state, agent)`: an agent that is not alive neither senses nor acts, and its steps are not counted."""
    niche: Callable[[Record, Any], int] = _one_niche
    """`niche(state, level)` is the behaviour descriptor: which of the world's `niches()` the state falls in."""


class World(Settings):
    """A world's settings, and what follows from them. A subclass's docstring is its rule book."""

    presets: ClassVar[Path]
    """A folder of config files, among them `default.toml`."""
    metrics: ClassVar[dict[str, Metric]]
    """What `score` reports besides fitness. The first is the world's score, which the curves show."""
    deterministic: ClassVar[bool] = False
    """The rules never draw on `rng`, so one episode says all there is to say."""
    contest: ClassVar[Contest | None] = None
    controls: ClassVar[Controls | None] = None
    pace: ClassVar[int] = 30
    """Ticks a second in a replay."""
    featured: ClassVar[tuple[str, ...]] = ()
    """The numeric settings that the viewer offers."""
    alternatives: ClassVar[tuple[set[str], ...]] = ()
    """Groups of settings that exclude each other. Giving one drops the other groups from the preset."""

    @property
    def agents(self) -> int:
        """How many agents share an episode."""
        return 1

    def niches(self) -> int:
        """How many values the behaviour descriptor can take; 0 if there is none."""
        return 0

    def check_solvable(self) -> None:
        """Raise `NoSolutionError` if evolving would be in vain."""

    @abstractmethod
    def body(self) -> Body: ...

    @abstractmethod
    def rules(self) -> Rules: ...

    @abstractmethod
    def state_type(self) -> np.dtype:
        """The fields of `state`. Their sizes are compiled in, so round them up with `capacity`."""

    @abstractmethod
    def level(self) -> Any:
        """A named tuple of numbers and arrays. Other values of the same types compile nothing anew."""

    def scene(self, moment: Moment, level: Any) -> Scene:
        """How it looks. This is ordinary Python, and is not compiled."""
        return Scene(1, 1, notes={"picture": "none"})

    def clicked(self, place: complex) -> "World | None":
        """The world as a click on that place of its scene changes it, if it does."""
        return None

    def numbers(self, **derived: Any) -> Any:
        """A level that holds every numeric setting under its own name, and the `derived` values."""
        values = {name: value for name, value in self if isinstance(value, int | float)} | derived
        return _level_type(tuple(values))(**values)

    def judged_metrics(self) -> dict[str, Metric]:
        """What a validation or an evaluation reports."""
        return self.metrics | ({"won": Metric(share=True)} if self.contest else {})


@lru_cache
def _level_type(fields: tuple[str, ...]) -> Any:
    return namedtuple("Level", fields)


def capacity(needed: int, smallest: int) -> int:
    """`smallest`, quadrupled until it holds `needed`, so that most sizes share one kernel."""
    while smallest < needed:
        smallest *= 4
    return smallest
