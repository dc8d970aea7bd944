"""All that a brain knows of a world, and a world of a brain: what goes in and what comes out."""

from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from evolarium.core.types import Array


class Instinct(NamedTuple):
    """A vote for one continuous action to be positive or negative."""

    name: str
    action: int
    direction: int


class Whiskers(NamedTuple):
    """Says that the senses run whisker by whisker, each with 1 - distance / `reach` for each kind of thing, or 0."""

    number: int
    kinds: tuple[str, ...]
    reach: float
    instincts: tuple[Instinct, ...]


class Branch(NamedTuple):
    """One of several choices that an agent makes at once."""

    name: str
    options: int
    """How many it picks one from; 0 if it is a number in [-1, 1]."""


WAIT = -1
"""In place of an index, where no action or option is legal."""
LARGEST_SENSE = 1e20
"""Outside its world, a brain takes a larger sense as this large. Its sums then cannot overflow float32."""
HOLDS = (1, 4, 16)
"""The steps for which one random player or another repeats an action, since a jitter alone goes nowhere."""


@dataclass(frozen=True)
class Body:
    """An agent's senses and actions, by name and in order."""

    senses: tuple[str, ...]
    actions: tuple[str, ...]
    continuous: bool = False
    """False: the agent takes one of the actions, given by its index. True: each action is a number in [-1, 1]."""
    whiskers: Whiskers | None = None
    sense_scales: tuple[tuple[float, float], ...] = ()
    """If given, a (centre, spread) for each sense. The brain sees (sense - centre) / spread."""
    action_bounds: tuple[tuple[float, float], ...] = ()
    """If given, a (low, high) for each continuous action, to which the brain's -1 to 1 is stretched.

    With `branches`, these are the numbers of each one's first and last option.
    """
    first_action: int = 0
    """The index of the first action, where they are discrete."""
    action_dtype: str = "float32"
    """What the world takes continuous actions as. If these are whole numbers, the nearest is taken."""
    branches: tuple[Branch, ...] = ()
    """If given, they share out `actions` in order: one for each option, or one for a number. None is `continuous`."""
    masked: bool = False
    """Beside its senses the agent has a flag for each action, and takes only those that are set."""
    rated: bool = False
    """The senses describe one action. The brain rates each legal action by them, and takes the best."""

    def __post_init__(self) -> None:
        """A body may come from a file, and kernels check no index, so its parts must fit each other."""
        bounded = len(self.branches) or len(self.actions) * self.continuous
        if len(self.sense_scales) not in (0, len(self.senses)) or len(self.action_bounds) not in (0, bounded):
            raise ValueError("the scales do not fit the senses and actions")
        if self.action_dtype not in np.sctypeDict or np.dtype(self.action_dtype).kind not in "biuf":
            raise ValueError("the actions are not numbers")
        sizes = [max(branch.options, 1) for branch in self.branches] or [len(self.actions)]
        if sum(sizes) != len(self.actions) or bool(self.branches) + self.continuous + self.rated > 1:
            raise ValueError("the branches do not fit the actions")

    @property
    def discrete(self) -> bool:
        """Whether an action is one index. If not, it is a row of numbers."""
        return not (self.continuous or self.branches)

    @property
    def has_trajectories(self) -> bool:
        """Whether what it senses says where it is. Where it rates actions, that describes those instead."""
        return bool(self.senses) and not self.rated

    @property
    def outputs(self) -> tuple[str, ...]:
        """What a network works out from one row of senses."""
        return ("rating",) if self.rated else self.actions

    @property
    def observation_shape(self) -> tuple[int, ...]:
        return (len(self.actions), len(self.senses)) if self.rated else (len(self.senses),)

    @property
    def waiting(self) -> Array:
        """For each choice, what it is when nothing is legal: -1 or, if that is an option, one below the first."""
        values = []
        for (branch, _), first in zip(self.spans(), self.first_options, strict=True):
            wait = first - 1 if WAIT in range(first, first + branch.options) else WAIT
            values.append(wait if branch.options else 0)
        return np.array(values, self.action_type.base)

    @property
    def first_options(self) -> list[int]:
        """For each choice, the number from which its options count."""
        if self.branches and self.action_bounds:
            return [int(low) for low, _ in self.action_bounds]
        return [self.first_action] * len(self.spans())

    def spans(self) -> list[tuple[Branch, range]]:
        """Each choice that the agent makes, with its part of `actions`. Without branches, an index is one choice."""
        numbers = tuple(Branch(name, 0) for name in self.actions)
        branches = self.branches or (numbers if self.continuous else (Branch("action", len(self.actions)),))
        starts = accumulate((max(branch.options, 1) for branch in branches), initial=0)
        return [(branch, range(*ends)) for branch, ends in zip(branches, pairwise(starts), strict=True)]

    @cached_property
    def choices(self) -> list[slice]:
        """The parts of `actions` from each of which one is picked."""
        return [slice(span.start, span.stop) for branch, span in self.spans() if branch.options]

    def span_table(self) -> tuple[tuple[int, int], ...]:
        """`spans` as plain numbers, for compiled code: where each starts, and its `options`."""
        return tuple((span.start, branch.options) for branch, span in self.spans())

    @cached_property
    def action_type(self) -> np.dtype:
        """What one agent does in one step."""
        return np.dtype(np.int32) if self.discrete else np.dtype((np.float32, (len(self.branches or self.actions),)))

    @property
    def whole_actions(self) -> bool:
        return np.dtype(self.action_dtype).kind != "f"

    def native(self, action: Array) -> Array:
        """A copy of a continuous action, of the type that the world takes."""
        if self.action_dtype == "float32" or not self.action_bounds:
            return action.astype(self.action_dtype)
        return action.astype(np.float64).clip(*self._bounds).astype(self.action_dtype)  # float32 may lie just outside

    @cached_property
    def _bounds(self) -> Array:
        return np.transpose(self.action_bounds)


NO_BODY = Body(senses=("no senses",), actions=("no actions",))
"""In a world that evolves only its design. It has one of each, since compiled code cannot hold an empty array."""
