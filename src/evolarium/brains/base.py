"""The contract between a brain and the engine."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, NamedTuple, TypeAlias

import numpy as np

from evolarium.brains.circuit import Circuit, Signal
from evolarium.brains.layers import Layer
from evolarium.core.body import Body
from evolarium.core.prior import Prior
from evolarium.core.settings import Settings
from evolarium.core.spaces import Space
from evolarium.core.types import Array, read_only
from evolarium.core.variables import Variables
from evolarium.jit.device import Device

Act: TypeAlias = Callable[[Array, Array, Array, Array, Array, int], bool]
Listen: TypeAlias = Callable[[Array, Array, Array], Array]
"""`listen(row, senses, memory)` returns an array that starts with the first layer's inputs."""
Choose: TypeAlias = Callable[[Array, int, Array, Array, int], None]
"""`choose(units, first, allowed, actions, agent)` sets `actions[agent]` from the outputs at `units[first:]`."""

_ONE_THREAD = Device()


class Stack(NamedTuple):
    """A brain's `act` in three parts, so that an engine can take many agents through the layers together."""

    listen: Listen
    memory: int
    """How much of it `listen` uses."""
    layers: tuple[Layer, ...]
    choose: Choose


class Design(NamedTuple):
    """Where a player's body comes from, in a world with a `DESIGN`."""

    space: Variables
    rows: Callable[[Array], Array]
    """Gives a row of `space` for each of the player's genomes."""

    def row(self, genome: Array) -> Array:
        return self.rows(genome[None])[0]

    def of(self, genome: Array) -> dict[str, Any]:
        return self.space.decode(self.row(genome))


class Policy(NamedTuple):
    """A brain fitted to a body."""

    space: Space
    decode: Callable[[Array, Device], Array]
    """Turns genomes (rows of `space`) into the rows that `act` reads, once before they play, on a processor."""
    act: Act
    """`act(row, memory, senses, allowed, actions, agent)` sets `actions[agent]`, and is compiled with the world.

    It reads `allowed` only if the body is masked, and then at least one flag is set.
    It returns True if that action was its last, which ends the episode.
    """
    memory: int
    """How many float32 values `act` may keep in `memory`. They are 0 when an episode starts."""
    blind: bool = False
    """It never reads `senses`, so nobody need fill them."""
    stack: Stack | None = None
    """`act` in parts, if it ends in fully connected layers."""
    remembers: bool = False
    """A network leaves something in `memory` for its next step."""
    script: str = ""
    """If given, the world's script of this name plays in place of `act`."""
    prior: Callable[[], Prior] | None = None
    """Made on demand, since it is several times the size of a genome."""
    design: Design | None = None

    def blank(self) -> Array:
        """The row of one genome that is as near to zero as its bounds allow. A permutation is in order."""
        genes = self.space.genes
        return genes.place.clip(genes.low, genes.high).astype(self.space.dtype)[None]

    def rows(self, genomes: Array, device: Device | None = None) -> Array:
        return self.decode(np.asarray(genomes, self.space.dtype), device or _ONE_THREAD)


class Diagram(NamedTuple):
    """A brain at work, as columns of units from the named inputs to the named outputs."""

    inputs: Sequence[str]
    outputs: Sequence[str]
    activations: list[Array]
    weights: dict[tuple[int, int], Array]
    """For each (source, target) pair of columns that has links, their weights by (source, target) unit."""


class Brain(Settings):
    """How a genome turns senses into actions."""

    encoding: ClassVar[str | None] = None
    """The special kind of genome that it reads, if any. It works only with a search that names the same."""

    @abstractmethod
    def policy(self, body: Body) -> Policy: ...

    @abstractmethod
    def diagram(self, body: Body, genome: Array, senses: Array, memory: Array, action: Array) -> Diagram:
        """What the viewer shows, just after `act` has turned `senses` into `action`."""

    def centred(self, senses: Array) -> Array:
        """Rows of senses, as its weights get them."""
        return senses

    def circuit(self, body: Body, genome: Array, senses: Signal) -> Circuit | None:
        """What `act` works out from `senses` for this genome, if it can be exported."""
        return None


def as_they_are(genomes: Array, device: Device) -> Array:
    """The `decode` of a brain that reads its genes themselves."""
    return read_only(np.ascontiguousarray(genomes))


def shown(body: Body, action: Array) -> Array:
    """An action as the last column of a diagram."""
    if body.rated:
        return np.ones(1)
    values = zip(body.spans(), np.atleast_1d(action), strict=True)
    return np.hstack(
        [np.arange(branch.options) == x if branch.options else x for (branch, _), x in values], dtype=float
    )
