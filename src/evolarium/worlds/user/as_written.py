"""Rules that cannot be rewritten, since Python has not kept their text. They run as they are, uncompiled.

Their state behaves like an ordinary object: its numbers are Python's, and assigning an array replaces it.
"""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from evolarium.core.errors import suggest
from evolarium.core.types import Array, Record
from evolarium.jit.checked import arrays
from evolarium.worlds.user.assigned import variables
from evolarium.worlds.user.functions import Functions

_EPISODES_AT_ONCE = 1024


def as_written(rules: Functions, prepare: Callable[[], None]) -> Functions:
    """`prepare` is called before each rule, to put back what `load` assigned."""
    constants = [*_arrays_in([*variables(rules).values()])]

    @functools.lru_cache(_EPISODES_AT_ONCE)
    def arrays_of(_address: int) -> dict[str, Array]:
        """An episode keeps its arrays from one call to the next, since two fields may share one."""
        return {}

    def wrapped(name: str, rule: Callable[..., Any]) -> Callable[..., Any]:
        def call(record: Record, *arguments: Any) -> Any:
            prepare()
            homes = {field: record[field] for field in record.dtype.names if record.dtype[field].shape}
            held = arrays_of(min((home.ctypes.data for home in homes.values()), default=0))
            if name == "reset" or not _are_equal(held, homes):
                held.update({field: home.copy() for field, home in homes.items()})
            borrowed = [*constants, *_arrays_in(arguments[1:])]
            result = rule(_State(record, held, borrowed), *arguments)
            for field, home in homes.items():
                home[...] = held[field]
            return result

        return functools.update_wrapper(call, rule, updated=())

    return {name: wrapped(name, rule) for name, rule in rules.items()}


class _State:
    __slots__ = ("_borrowed", "_held", "_record")

    def __init__(self, record: Record, held: dict[str, Array], borrowed: list[Array]) -> None:
        """A field never shares the `borrowed` arrays, which outlive the episode or are not the rules' own."""
        for slot, value in {"_record": record, "_held": held, "_borrowed": borrowed}.items():
            object.__setattr__(self, slot, value)

    def __getattr__(self, name: str) -> Any:
        self._check(name)
        return self._held[name] if name in self._held else self._record[name].item()

    def __setattr__(self, name: str, value: Any) -> None:
        self._check(name)
        if name not in self._held:
            arrays.set_field(value, self._record, name)
        elif self._may_share(self._held[name], value):
            self._held[name] = value
        else:
            new = np.empty_like(self._held[name], order="C")
            arrays.fill(new, value)
            self._held[name] = new

    __getitem__ = __getattr__
    __setitem__ = __setattr__

    def _check(self, name: str) -> None:
        if name not in self._record.dtype.fields:
            raise AttributeError(f"{name} is not in STATE. {suggest(name, self._record.dtype.names)}")

    def _may_share(self, old: Array, new: Any) -> bool:
        if not (isinstance(new, np.ndarray) and new.flags.writeable):
            return False
        fits = new.shape == old.shape and new.dtype == old.dtype
        return fits and not any(np.may_share_memory(new, array) for array in self._borrowed)


def _are_equal(held: dict[str, Array], homes: dict[str, Array]) -> bool:
    return all(field in held and held[field].tobytes() == home.tobytes() for field, home in homes.items())


def _arrays_in(values: Sequence[Any]) -> Iterator[Array]:
    for value in values:
        if isinstance(value, np.ndarray):
            yield value
        elif isinstance(value, list | tuple | dict):
            yield from _arrays_in([*value.values()] if isinstance(value, dict) else value)
