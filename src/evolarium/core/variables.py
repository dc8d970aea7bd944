"""A space of named variables, each of its own kind. Its genomes are rows, which users see as dicts."""

import itertools
import numbers
from collections.abc import Collection, Hashable, Iterable, Mapping, Set
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from evolarium.core.errors import InputError, suggest
from evolarium.core.spaces import Bits, Genes, Integers, Kind, Permutation, Reals, Space
from evolarium.core.types import Array

MAX_VARIABLES = 100_000
MAX_OPTIONS = 100_000
_KINDS = "Real(low, high), Integer(low, high), Choice([...]), or a space such as Reals(n, low, high)"


@dataclass(frozen=True)
class Real:
    """A number from `low` to `high`. With `log`, each tenfold step in that range is as likely as any other."""

    low: float
    high: float
    log: bool = False


@dataclass(frozen=True)
class Integer:
    """An integer from `low` to `high`, both included. `log` is as for `Real`."""

    low: int
    high: int
    log: bool = False


@dataclass(frozen=True)
class Choice:
    """One of the `options`, which may be any objects. Numbers that are listed in order are searched in that order."""

    options: Iterable[Any]

    def __post_init__(self) -> None:
        if isinstance(self.options, Iterable) and not isinstance(self.options, str | bytes | Set):
            options = self.options.tolist() if isinstance(self.options, np.ndarray) else self.options
            object.__setattr__(self, "options", tuple(itertools.islice(options, MAX_OPTIONS + 1)))


Variable: TypeAlias = Real | Integer | Choice | Space


class Variables(Space):
    """Named variables, in order. A gene holds a number's value, or the index of a choice."""

    def __init__(self, variables: Mapping[str, Variable]) -> None:
        if not 1 <= len(variables) <= MAX_VARIABLES:
            raise InputError(f"A space has from 1 to {MAX_VARIABLES:,} variables, but got {len(variables):,}.")
        self.variables = dict(variables)
        self._parts: dict[str, Space] = {}
        self._places: dict[str, slice] = {}
        length = 0
        for name, variable in variables.items():
            try:
                self._parts[name] = _as_space(name, variable)
            except InputError as error:
                raise InputError(f"The variable {name}: {error}") from None
            self._places[name] = slice(length, length + self._parts[name].length)
            length = self._places[name].stop
        super().__init__(length, 0, 0)  # this refuses too many genes, before `genes` joins them in memory
        super().__init__(length, self.genes.low, self.genes.high, whole=self.genes.whole)
        self._options: dict[str, Any] = {
            name: variable.options for name, variable in variables.items() if isinstance(variable, Choice)
        }
        self._readers = [(name, self._reader(name)) for name in variables]

    def __reduce__(self) -> tuple[Any, ...]:
        return Variables, (self.variables,)

    @cached_property
    def genes(self) -> Genes:
        *arrays, _ = zip(*(part.genes for part in self._parts.values()), strict=True)
        return Genes._make([*map(np.concatenate, arrays), 1])

    @property
    def labels(self) -> list[str]:
        return [
            f"{name}[{index}]" if isinstance(self.variables[name], Space) else name
            for name, part in self._parts.items()
            for index in range(part.length)
        ]

    def decode(self, genome: Array) -> dict[str, Any]:
        values = genome.tolist()
        return {name: read(values, genome) for name, read in self._readers}

    def decode_each(self, genomes: Array) -> list[dict[str, Any]]:
        return [self.decode(genome) for genome in genomes]

    def decode_batch(self, genomes: Array) -> dict[str, Array]:
        """For each name, an array with an entry for each genome."""
        columns = {name: part.decode_batch(genomes[:, self._places[name]]) for name, part in self._parts.items()}
        columns |= {name: columns[name][:, 0] for name, each in self.variables.items() if not isinstance(each, Space)}
        return columns | {name: options[columns[name]] for name, options in self._option_arrays.items()}

    @property
    def fields(self) -> dict[str, Any]:
        """The variables as the fields of a record, in which a choice is its index."""
        kinds = {name: int if part.genes.whole[0] else float for name, part in self._parts.items()}
        arrays = {name: each for name, each in self.variables.items() if isinstance(each, Space)}
        return kinds | {name: (kinds[name], each.length) for name, each in arrays.items()}

    def as_words(self, genomes: Array) -> Array:
        """The bits of such a record for each genome, as a row of int64."""
        return np.where(self.genes.whole, (genomes * self.genes.whole).astype(np.int64), genomes.view(np.int64))

    def checked(self, genomes: Any, what: str, *, clip: bool = False) -> Array:
        """From one dict, or several."""
        dicts = [genomes] if isinstance(genomes, Mapping) else genomes
        if not (isinstance(dicts, Collection) and len(dicts) and all(isinstance(each, Mapping) for each in dicts)):
            raise InputError(f"{what} should be a dict with a value for each variable, but got {genomes!r:.80}.")
        for given in dicts:
            for name in given.keys() - self.variables.keys():
                raise InputError(f"In {what}, there is no variable {name}. {suggest(str(name), self.variables)}")
            for name in self.variables.keys() - given.keys():
                raise InputError(f"In {what}, the variable {name} has no value.")
        columns = [self._encoded(name, [given[name] for given in dicts], what, clip) for name in self.variables]
        return np.hstack(columns, dtype=self.dtype)

    def _encoded(self, name: str, values: list[Any], what: str, clip: bool) -> Array:
        part = self._parts[name]
        where = f"{name} of {what}"
        if name in self._options:
            return np.array([[_index(self._options[name], value, where)] for value in values])
        if isinstance(self.variables[name], Space):
            return part.checked(values, where, clip=clip)
        try:
            return part.checked([[value] for value in values], where, clip=clip)
        except InputError:
            raise InputError(f"{where} should be {part.rule(0)}, but got {', '.join(map(repr, values)):.80}.") from None

    def _reader(self, name: str) -> Any:
        """A function that reads one variable from a genome, given both as a list, which is quicker, and as an array."""
        variable = self.variables[name]
        place = self._places[name]
        if isinstance(variable, Space):
            return lambda values, genome: variable.decode(genome[place])
        gene = place.start
        if options := self._options.get(name):
            return lambda values, genome: options[int(values[gene])]
        number = int if isinstance(variable, Integer) else float
        return lambda values, genome: number(values[gene])

    @cached_property
    def _option_arrays(self) -> dict[str, Array]:
        return {name: _as_array(options) for name, options in self._options.items()}


def as_space(space: Space | Mapping[str, Variable]) -> Space:
    if isinstance(space, Mapping):
        return Variables(space)
    if not isinstance(space, Bits | Integers | Reals | Permutation | Variables):
        kinds = "Bits(n), Integers(n, low, high), Reals(n, low, high), Permutation(n) or a dict of named variables"
        raise InputError(f"The space should be {kinds}, but got {space!r:.80}.")
    return space


def _as_space(name: object, variable: object) -> Space:
    if not isinstance(name, str):
        raise InputError("its name should be text.")
    if isinstance(variable, Bits | Integers | Reals | Permutation):
        return variable
    if isinstance(variable, Choice):
        options = _options(variable)
        kind = Kind.LINEAR if _are_in_order(options) else Kind.CATEGORY
        return Space(1, 0, len(options) - 1, whole=True, kind=kind, dtype=np.int64)
    if not isinstance(variable, Real | Integer):
        raise InputError(f"it should be {_KINDS}, but got {variable!r:.80}.")
    low, high = variable.low, variable.high
    if not (isinstance(low, numbers.Real) and isinstance(high, numbers.Real) and low <= high):
        raise InputError(f"low and high should be numbers, the lower one first, but got {low!r:.40} and {high!r:.40}.")
    if variable.log and not low > 0:
        raise InputError(f"a log scale needs bounds above 0, but they are {low!r} and {high!r}.")
    whole = isinstance(variable, Integer)
    kind = Kind.LOG if variable.log else Kind.LINEAR
    return Space(1, low, high, whole=whole, kind=kind, dtype=np.int64 if whole else np.float64)


def _are_in_order(options: tuple[Any, ...]) -> bool:
    """Whether they are several numbers that rise or fall, such as standard sizes, so that neighbours are alike."""
    several_numbers = len(options) > 3 and all(isinstance(option, int | float | np.integer) for option in options)
    return several_numbers and options in (tuple(sorted(options)), tuple(sorted(options, reverse=True)))


def _options(choice: Choice) -> tuple[Any, ...]:
    options = choice.options
    if not isinstance(options, tuple):  # the order of a set differs from one process to the next
        raise InputError(f"a Choice takes a list of options, but got {options!r:.80}.")
    if not 1 <= len(options) <= MAX_OPTIONS:
        raise InputError(f"a Choice needs from 1 to {MAX_OPTIONS:,} options, but got {'more' if options else 'none'}.")
    seen = set()
    for option in options:
        if (identity := _identity(option)) in seen:
            raise InputError(f"the option {option!r:.80} is there twice.")
        seen.add(identity)
    return options


def _identity(option: Any) -> Any:
    """What makes two options the same. 1 and 1.0 are not: some libraries take them for a count and a share."""
    option = option.item() if isinstance(option, np.generic) else option
    if isinstance(option, list | tuple | dict):
        return type(option), *map(_identity, option.items() if isinstance(option, dict) else option)
    return (type(option), option) if isinstance(option, Hashable) else id(option)


def _index(options: tuple[Any, ...], value: Any, where: str) -> int:
    identities = [*map(_identity, options)]
    if _identity(value) in identities:
        return identities.index(_identity(value))
    if isinstance(value, numbers.Real) and value in options:
        return options.index(value)
    raise InputError(f"{where} should be one of {list(options)!r:.200}, but got {value!r:.80}.")


def _as_array(options: tuple[Any, ...]) -> Array:
    """Numbers and texts make an array of their own type, so that a batch can do arithmetic on them."""
    kinds = {*map(type, options)}
    plain = kinds in ({str}, {bool}) or (bool not in kinds and all(issubclass(kind, numbers.Real) for kind in kinds))
    return np.array(options) if plain else np.fromiter(options, object)
