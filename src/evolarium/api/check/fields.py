"""How `STATE` would declare a field, judging by the values that it has held."""

from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from enum import Enum
from typing import Any

import numpy as np

from evolarium.core.ownership import is_users

_NUMBERS = {"b": bool, "i": int, "u": int, "f": float, "c": complex}
_DEEPEST = 4  # objects may hold each other


def fixed_kind(values: Sequence[Any]) -> Any:
    """The declaration with which the rules work as they are: for text, an enum, or numbers of one shape. Or None."""
    if len(set(map(type, values))) == 1 and isinstance(values[0], str | Enum):
        return type(values[0])
    if all(isinstance(value, int | float | complex | np.generic | np.ndarray | list | tuple) for value in values):
        with suppress(ValueError):  # their shapes differ
            array = np.array(values)
            shape = array.shape[1:]
            if array.size and (kind := _NUMBERS.get(array.dtype.kind)):
                return (kind, shape[0] if len(shape) == 1 else shape) if shape else kind
    return None


def about_objects(name: str, values: Sequence[Any]) -> str:
    """What to do about a field that has no `fixed_kind`."""
    values = [value for value in values if value is not None] or [None]
    problem = f"state.{name} holds a {type(values[-1]).__name__}."
    try:
        declaration = spelt(_nearest_kind(values, _DEEPEST))
    except _NoKindError as error:
        return f"{problem} Compiled rules keep no {error}, but only numbers, text, enums, arrays and records."
    advice = [problem, f'Declare it in STATE as "{name}": {declaration}.']
    if isinstance(values[-1], list | deque) or "({" in declaration:
        advice.append("Give each array room for the most that it may hold, and keep a count of those in use.")
    if "{" in declaration:
        advice.append("Turn the methods into functions that take a record.")
    return " ".join(advice)


def spelt(kind: Any) -> str:
    match kind:
        case dict():
            return "{" + ", ".join(f'"{name}": {spelt(part)}' for name, part in kind.items()) + "}"
        case (element, shape):
            return f"({spelt(element)}, {shape})"
    return str(kind.__name__)


class _NoKindError(Exception):
    """Names a type that `STATE` has nothing for."""


def _nearest_kind(values: Sequence[Any], depth: int) -> Any:
    """A list becomes an array with room for the longest, and an object of the user's becomes a record."""
    values = [value for value in values if value is not None]
    if not values:
        return float
    if kind := fixed_kind(values):
        return kind
    if depth and all(isinstance(value, list | tuple | deque) for value in values):
        return _nearest_kind([part for value in values for part in value], depth - 1), max(1, *map(len, values))
    if depth and all(map(_is_a_record, values)):
        records = [value if isinstance(value, dict) else vars(value) for value in values]
        names = dict.fromkeys(name for record in records for name in record)
        return {name: _nearest_kind([record.get(name) for record in records], depth - 1) for name in names}
    raise _NoKindError(type(values[-1]).__name__)


def _is_a_record(value: Any) -> bool:
    if isinstance(value, dict):
        return bool(value) and all(isinstance(name, str) and name.isidentifier() for name in value)
    files = [member.__code__.co_filename for member in vars(type(value)).values() if hasattr(member, "__code__")]
    is_a_dataclass = hasattr(value, "__dataclass_fields__")
    return hasattr(value, "__dict__") and (is_a_dataclass or any(map(is_users, files)))
