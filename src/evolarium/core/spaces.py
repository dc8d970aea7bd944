"""Genome spaces: what a genome is made of, and the bounds that no operator may cross."""

import math
from enum import IntEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from evolarium.core.errors import InputError
from evolarium.core.types import Array, widened

PADDING = -1
MAX_GENES = 10_000_000
_LARGEST_INTEGER = 2**52  # genes pass through float64, which holds any difference of two such exactly
_LARGEST_REAL = 1e300  # so that high - low is finite
_COUNTABLE_BITS = 50  # a space of more than 2**50 genomes counts as infinite


class Kind(IntEnum):
    """What the value of a gene means."""

    LINEAR = 0
    LOG = 1
    """A number whose ratios matter, and not its differences."""
    CATEGORY = 2
    """Its values have no order."""
    ITEM = 3
    """The item at one place of a permutation."""


class Genes(NamedTuple):
    """A space as kernels see it. Each array has one entry for each gene."""

    low: Array
    high: Array
    first_low: Array
    first_high: Array
    first_chance: Array
    step: Array
    whole: Array
    kind: Array
    place: Array
    """The gene's index within its permutation, or 0."""
    block: int


class Space:
    """`length` genes, each whole or real, with its own inclusive bounds and mutation step.

    Any argument but `length`, `kind`, `block` and `dtype` is one value for all genes, or one for each.

    Args:
        first: the (low, high) that random genomes are drawn from, if narrower than the bounds.
        first_chance: the chance that a random genome's gene is so drawn; otherwise it is `low`.
        step: the size of a gene's mutations; a tenth of its first range, on its own scale, unless given.
        block: crossover cuts only between blocks of this many genes.
    """

    def __init__(
        self,
        length: int,
        low: ArrayLike,
        high: ArrayLike,
        *,
        whole: ArrayLike = False,
        first: tuple[ArrayLike, ArrayLike] | None = None,
        first_chance: ArrayLike = 1,
        step: ArrayLike | None = None,
        kind: Kind = Kind.LINEAR,
        block: int = 1,
        dtype: DTypeLike = np.float64,
    ) -> None:
        if not isinstance(length, int | np.integer) or not 1 <= length <= MAX_GENES:
            raise InputError(f"A genome has from 1 to {MAX_GENES:,} genes, but got {length!r}.")
        if block < 1 or length % block:
            raise InputError(f"{length} genes do not divide into blocks of {block}.")
        self.length = int(length)
        self.dtype = np.dtype(dtype)
        self._wide = widened(np.zeros(0, dtype)).dtype
        low, high = self._given("low", low), self._given("high", high)
        whole = self._given("whole", whole) != 0
        first_low, first_high = (self._given("first", end) for end in first or (low, high))
        low, high, first_low, first_high, whole = np.broadcast_arrays(low, high, first_low, first_high, whole)
        if (low > high).any():
            gene = int(np.argmax(low > high))
            raise InputError(f"low must not exceed high, but gene {gene} has low {low[gene]:g}, high {high[gene]:g}.")
        if ((first_low < low) | (first_low > first_high) | (first_high > high)).any():
            raise InputError("first must be a (low, high) within the bounds.")
        ends = np.array([low, high, first_low, first_high])[:, whole]
        if (ends % 1).any() or (abs(ends) > _LARGEST_INTEGER).any():
            raise InputError("The bounds of integer genes must be whole numbers within +-2**52.")
        span = np.log(first_high) - np.log(first_low) if kind is Kind.LOG else first_high - first_low
        step = span / 10 if step is None else self._given("step", step)
        self.low, self.high = low, high  # one value for all genes, or one for each
        self._kind = kind
        self._block = int(block)
        self._first_fields = low, high, first_low, first_high, self._given("first_chance", first_chance), step, whole

    @cached_property
    def genes(self) -> Genes:
        """Made on first use, so that a space too large to search is refused before it takes any memory."""
        places = np.arange(self.length, dtype=np.int32) if self._kind is Kind.ITEM else np.zeros(self.length, np.int32)
        arrays = (np.full(self.length, values) for values in (*self._first_fields, np.int8(self._kind)))
        return Genes._make([*arrays, places, self._block])

    @property
    def size(self) -> float:
        """How many genomes there are, if few enough to try them all, and otherwise infinity."""
        low, high = self.genes.low, self.genes.high
        values = np.where(self.genes.whole | (low == high), high - low + 1 - self.genes.place, np.inf)
        return float(values.prod()) if np.log2(values).sum() < _COUNTABLE_BITS else math.inf

    @property
    def labels(self) -> list[str]:
        """A name for each gene."""
        return [f"gene {gene}" for gene in range(self.length)]

    def decode(self, genome: Array) -> Any:
        """A copy of one genome, as users see it."""
        return genome.astype(self._wide)

    def decode_each(self, genomes: Array) -> Any:
        """What `decode` gives, for each row."""
        return genomes.astype(self._wide)

    def decode_batch(self, genomes: Array) -> Any:
        """Rows as a batch function is given them."""
        return genomes.astype(self._wide)

    def none(self) -> Array:
        """An array of no genomes, with this space's type and length."""
        return np.zeros((0, self.length), self.dtype)

    def holds(self, genome: Array) -> bool:
        """Whether `genome` has the type and shape that kernels, which check no index, rely on."""
        return (genome.dtype, genome.shape) == (self.dtype, (self.length,))

    def checked(self, genomes: Any, what: str, *, clip: bool = False) -> Array:
        """A user's genomes, or just one, as rows of this space. With `clip`, numbers are rounded and clipped to fit."""
        try:
            rows = np.atleast_2d(np.asarray(genomes, np.float64))
        except (TypeError, ValueError):
            raise InputError(f"{what} should be rows of {self.length} numbers, but got {genomes!r:.80}.") from None
        if rows.shape[1:] != (self.length,) or not len(rows):
            raise InputError(f"{what} should be rows of {self.length} numbers, but got shape {np.shape(genomes)}.")
        genes = self.genes
        if clip:
            rows = np.where(genes.whole, np.rint(rows) + 0.0, rows).clip(genes.low, genes.high)  # + 0.0 mends -0.0
        valid = (genes.low <= rows) & (rows <= genes.high) & (~genes.whole | (rows == np.rint(rows)))
        if not valid.all():
            row, gene = np.argwhere(~valid)[0]
            raise InputError(
                f"In {what}, gene {gene} of row {row} is {rows[row, gene]:g}, but should be {self.rule(gene)}."
            )
        return rows.astype(self.dtype, order="C")

    def rule(self, gene: int) -> str:
        """The values that a gene may have, in words."""
        number = "a whole number" if self.genes.whole[gene] else "a number"
        return f"{number} from {self.genes.low[gene]:g} to {self.genes.high[gene]:g}"

    def _given(self, name: str, values: ArrayLike) -> Array:
        try:
            each = np.array(values, np.float64, ndmin=1)
            np.broadcast_to(each, self.length)
        except (TypeError, ValueError):
            raise InputError(f"{name} must be one number or {self.length} numbers, but got {values!r}.") from None
        if not (abs(each) <= _LARGEST_REAL).all():
            raise InputError(f"{name} must be finite and within +-{_LARGEST_REAL:g}, but got {values!r}.")
        return each


class Bits(Space):
    """`length` genes of 0 or 1."""

    def __init__(self, length: int, *, block: int = 1) -> None:
        super().__init__(length, 0, 1, whole=True, kind=Kind.CATEGORY, block=block, dtype=np.int8)


class Steps(Bits):
    """`count` steps of `width` bits each. Unlike other genomes these can be cut short, or joined end to end.

    A row that is cut short is filled up with `PADDING`.
    """

    def __init__(self, count: int, width: int) -> None:
        super().__init__(count * width, block=width)

    def holds(self, genome: Array) -> bool:
        return genome.dtype == self.dtype and genome.ndim == 1 and genome.size > 0 and not genome.size % self._block


class Integers(Space):
    """`length` integers from `low` to `high`, both included. A bound is one number, or has one for each gene."""

    def __init__(self, length: int, low: ArrayLike, high: ArrayLike) -> None:
        super().__init__(length, low, high, whole=True, dtype=np.int64)


class Reals(Space):
    """`length` numbers from `low` to `high`, both included. A bound is one number, or has one for each gene."""

    def __init__(self, length: int, low: ArrayLike, high: ArrayLike) -> None:
        super().__init__(length, low, high)


class Permutation(Space):
    """The numbers 0 to `length - 1`, each once, in any order."""

    def __init__(self, length: int) -> None:
        super().__init__(length, 0, length - 1, whole=True, kind=Kind.ITEM, dtype=np.int64)

    def checked(self, genomes: Any, what: str, *, clip: bool = False) -> Array:
        rows = super().checked(genomes, what)
        wrong = (np.sort(rows) != np.arange(self.length)).any(axis=1)
        if wrong.any():
            raise InputError(
                f"In {what}, row {wrong.argmax()} should hold each number from 0 to {self.length - 1} once."
            )
        return rows
