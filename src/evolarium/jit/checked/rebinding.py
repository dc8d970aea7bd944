"""A state whose array fields refer to their arrays, as an object's do in Python.

It is for rules in which `aliases` finds that a copy would not behave like the original. Such a state lasts for one call
of a rule. Then each array is stored in its field's own memory.
"""

import functools
from collections import namedtuple
from collections.abc import Callable, Collection
from typing import Any

import numpy as np

from evolarium.jit.checked import arrays


class Rebinding:
    def __init__(self, record: Any, names: Collection[str]) -> None:
        vars(self).update({name: record[name] for name in names}, _record=record)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._record, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if (old := vars(self).get(name)) is None:
            return arrays.set_field(value, self._record, name)
        fits = isinstance(value, np.ndarray) and (value.dtype, value.shape) == (old.dtype, old.shape)
        vars(self)[name] = value if fits and value.flags.writeable else arrays.filled(value, np.empty_like(old))
        return None

    def __getitem__(self, name: str) -> Any:
        return getattr(self, name)

    __setitem__ = __setattr__


def opened(record: Any, fields: Any) -> Any:
    """`fields` is a named tuple, so that compiled code knows their names."""
    return Rebinding(record, fields._fields)


def close(state: Any, record: Any, fields: Any) -> None:
    copies = {name: getattr(state, name).copy() for name in fields._fields}
    for name, copy in copies.items():
        record[name][...] = copy


def with_rebinding(rule: Callable[..., Any], names: list[str]) -> Callable[..., Any]:
    fields = namedtuple("Fields", names)._make(range(len(names)))  # type: ignore[attr-defined]

    @functools.wraps(rule)
    def call(record: Any, *others: Any) -> Any:
        state = opened(record, fields)
        result = rule(state, *others)
        close(state, record, fields)
        return result

    return call
