"""A worker's memory, and how many episodes it holds. Kernels allocate nothing, so it is made beforehand, zeroed."""

from collections.abc import Callable, Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np

from evolarium.brains.base import Policy
from evolarium.brains.batching import BATCH, batched
from evolarium.core.types import Array, Record
from evolarium.worlds.base import World

_FAST_MEMORY = 32 * 1024  # bytes: the first-level cache


class Layout(NamedTuple):
    """The default is one episode, and one agent at a time."""

    lanes: int = 1
    """A power of 2."""
    lineups: int = 1
    """How many line-ups the lanes should hold at once. Further lanes play their other trials."""
    batched: bool = False
    """The first team's agents go through its layers together."""
    starts_every: int = 1
    """Episodes start only in one tick of so many."""
    catches_errors: bool = True
    """A GPU cannot."""

    @classmethod
    def for_a_processor(cls, world: World, policies: Sequence[Policy]) -> "Layout":
        layout = cls(batched=bool(policies[0].stack))
        if world.agents > 1 or world.body().rated:  # one such episode has enough work to fill SIMD registers
            return layout
        lane_bytes = lane_type(world, policies, layout).itemsize
        genome_bytes = 4 * max(each.space.length for each in policies)
        lanes = BATCH if BATCH * lane_bytes <= _FAST_MEMORY else BATCH // 2
        lineups = min(max(_FAST_MEMORY // genome_bytes, 1), lanes)
        return cls(lanes, lineups, layout.batched)

    def lanes_to_visit(self) -> Callable[[Record], int]:
        """How many of a workspace's first lanes may be playing. A constant 1 leaves no loop to compile."""
        return (lambda workspace: workspace.used) if self.lanes > 1 else (lambda workspace: 1)


def lane_type(world: World, policies: Sequence[Policy], layout: Layout) -> np.dtype:
    """All that changes during one episode."""
    agents = world.agents
    body = world.body()
    first, *others = policies
    memory = max(1, first.stack.memory if first.stack and layout.batched else first.memory, *(x.memory for x in others))
    return _record(
        ("playing", np.bool_),
        ("out_of_actions", np.bool_),
        ("episode", np.int64),
        ("ticks", np.int64),
        ("idle_ticks", np.int64),
        ("rng", np.uint64, (1,)),
        ("genomes", np.uint64, (agents,)),
        ("actions", body.action_type.base, (agents, *body.action_type.shape)),
        ("senses", np.float32, (agents, *body.observation_shape)),
        ("memory", np.float32, (agents, memory)),
        ("acting", np.bool_, (agents,)),
        ("allowed", np.bool_, (agents, len(body.actions) if body.masked else 1)),
        ("state", world.state_type()),
    )


def workspace_type(world: World, policies: Sequence[Policy], layout: Layout, margin: int = 0) -> np.dtype:
    """Of its first `used` lanes, `busy` are playing. It has claimed the episodes from `next` to `end`.

    A `margin` of so many words keeps the next workspace out of this one's cache lines.
    """
    fields: list[Any] = [(name, np.int64) for name in ("busy", "used", "next", "end", "steps", "turn")]
    fields += [("taken", np.int64, (1,)), ("lanes", lane_type(world, policies, layout), (layout.lanes,))]
    if layout.batched and (stack := policies[0].stack):
        seats = layout.lanes * world.agents
        fields += [("seats", np.uint64, (seats,)), ("genomes", np.uint64, (BATCH,))]
        fields.append(("units", np.float32, (batched(stack.layers).units,)))
    return _record(*fields, ("margin", np.int64, (1 + margin,)))


def as_object(kind: np.dtype) -> Any:
    """A record of zeros as an ordinary object, whose single numbers are Python's."""
    zeros = np.zeros(1, kind)

    def blank(name: str) -> Any:
        if kind[name].names:
            return as_object(kind[name])
        return zeros[name][0] if kind[name].shape else zeros[name].item()

    return SimpleNamespace(**{name: blank(name) for name in kind.names or ()})


def sensed_rows(senses: Array, acting: Array, allowed: Array) -> Array:
    """A copy of those that a brain reads: one for each agent that acts or, where it rates actions, each legal one."""
    return senses[acting[:, None] & allowed if senses.ndim == 3 else acting]


def _record(*fields: Any) -> np.dtype:
    return np.dtype((np.record, np.dtype([*fields], align=True)))
