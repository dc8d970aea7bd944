"""A fitness function as a problem. Its genomes are the answers themselves, so it needs no brain."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, ClassVar, Literal

import numpy as np

from evolarium.core.colours import blend
from evolarium.core.errors import InputError
from evolarium.core.scene import Scene
from evolarium.core.scores import Columns, Metric
from evolarium.core.spaces import Bits, Integers, Permutation, Reals, Space
from evolarium.core.types import Array
from evolarium.worlds.user.base import Origin, UserProblem
from evolarium.worlds.user.modules import hashes_for, source_hash

NAME = "function"
_SPACES: dict[str, Any] = {"bits": Bits, "permutation": Permutation, "integers": Integers, "reals": Reals}
_LOW, _HIGH = (28, 36, 66), (255, 205, 0)


class Function(UserProblem):
    presets: ClassVar = Path(__file__).with_name("presets") / "function"
    unit: ClassVar = "evaluations"
    call: ClassVar[Callable[..., Any] | None]
    """None in a run that was opened without its function."""

    genes: Literal["bits", "integers", "reals", "permutation"]
    length: int
    low: float | tuple[float, ...] | None = None
    high: float | tuple[float, ...] | None = None
    minimize: bool = False
    noisy: bool = False
    batch: bool = False

    @property
    def deterministic(self) -> bool:  # type: ignore[override]
        return not self.noisy

    def score_columns(self) -> Columns:
        return Columns({"fitness": Metric(lower_is_better=self.minimize)})

    def space(self) -> Space:
        return _SPACES[self.genes](self.length, *(self.low, self.high) * (self.genes in ("integers", "reals")))

    def draw(self, genome: Array) -> Scene:
        """The genes in reading order, from dark at their lower bound to bright at their upper."""
        genes, columns = self.space().genes, int(np.ceil(np.sqrt(self.length)))
        shares = (genome - genes.low) / np.where(genes.high > genes.low, genes.high - genes.low, 1)
        pixels = np.pad(blend(_LOW, _HIGH, shares), ((0, -self.length % columns), (0, 0))).reshape(-1, columns, 3)
        return Scene(columns, len(pixels), ground=pixels.astype(np.uint8), notes={"genes": f"{self.length:,}"})


def settings_for(space: Space) -> dict[str, Any]:
    genes = next((name for name, kind in _SPACES.items() if type(space) is kind), None)
    if genes is None:
        kinds = "Bits(n), Integers(n, low, high), Reals(n, low, high) or Permutation(n)"
        raise InputError(f"The space should be {kinds}, but got {space!r}.")
    ends = {"low": space.low, "high": space.high} if genes in ("integers", "reals") else {}
    bounds = {key: float(end[0]) if (end == end[0]).all() else end.tolist() for key, end in ends.items()}
    return {"genes": genes, "length": space.length, **bounds}


def function_problem(function: Callable[..., Any] | None) -> type[UserProblem]:
    class Given(Function):
        origin: ClassVar = Origin(
            NAME, partial(function_problem, function), source_hash(function), partial(hashes_for, function)
        )
        call: ClassVar = None if function is None else staticmethod(function)

    return Given
