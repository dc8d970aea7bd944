"""What `STATE` declares: numbers, enums, text, records of these, and arrays of any of them.

The engine holds a state as plain numbers, in which an enum or a text is its place among the field's options.
"""

import dataclasses
import enum
import operator
import typing
from collections.abc import Iterator, Sequence
from contextlib import suppress
from types import FunctionType, UnionType
from typing import Any

import numpy as np

from evolarium.core.settings import SettingError
from evolarium.jit import linker

_PLACE = np.dtype(np.int64)
_KINDS = (
    "Give its type: float, int, bool, str, an enum, a record as {'x': float, 'y': float}, or an array as (float, 8)."
)


@dataclasses.dataclass(frozen=True)
class ReadOnly:
    """Declares an array of records that the rules cannot change."""

    kind: Any


@dataclasses.dataclass(frozen=True)
class Layout:
    """The type of a field, or of the whole state."""

    element: np.dtype
    shape: tuple[int, ...] = ()
    options: tuple[Any, ...] = ()
    """The values that it can have, if it is an enum or text."""
    fields: dict[str, "Layout"] = dataclasses.field(default_factory=dict)
    foreign: Any = None
    """Its type, if only plain Python can hold that. It then has no place among the numbers."""
    read_only: bool = False

    @classmethod
    def read(cls, kind: Any, name: str = "", texts: Sequence[str] = ()) -> "Layout":
        """A field of type `str` can hold any of the `texts`."""
        match kind:
            case ReadOnly(inner):
                return dataclasses.replace(cls.read(inner, name, texts), read_only=True)
            case dict() if kind or not name:
                fields = {key: cls.read(part, f"{name}.{key}".lstrip("."), texts) for key, part in kind.items()}
                parts = [(str(key), field.element, field.shape) for key, field in fields.items() if not field.foreign]
                return cls(np.dtype(parts, align=True), fields=fields)
            case list([first, *others]) if all(other == first for other in others):
                return cls.read((first, len(kind)), name, texts)
            case tuple([element, lengths]) if _is_shape(lengths):
                inner = cls.read(element, name, texts)
                return dataclasses.replace(inner, shape=(*map(int, np.ravel(lengths)), *inner.shape))
            case type() if issubclass(kind, enum.Enum) and linker.is_symbol(kind) and len(kind):
                return cls(_PLACE, options=(*kind,) if issubclass(kind, enum.IntEnum) else (*kind, None))
            case type() if kind is str:
                return cls(_PLACE, options=(*dict.fromkeys(["", *texts]), None))
        with suppress(TypeError, ValueError):
            if kind is not None and (field := np.dtype(typing.cast(Any, kind))).base.kind in "biufc" and field.itemsize:
                return cls(field.base, field.shape)
        if isinstance(kind, type | UnionType) or typing.get_origin(kind):
            return cls(np.dtype(object), foreign=kind)
        raise SettingError("STATE", f"has {name!r}: {kind!r:.200}. {_KINDS}")

    def walk(self) -> Iterator[tuple[str, "Layout"]]:
        """Each field with its name, at any depth."""
        for name, field in self.fields.items():
            yield name, field
            yield from field.walk()

    @property
    def is_plain(self) -> bool:
        """Whether a record of NumPy's will do for Python too."""
        fields = self.fields.items()
        return not any(field.fields or field.options or hasattr(np.record, name) for name, field in fields)

    def why_uncompiled(self) -> str:
        """Names the first field that compiled rules cannot hold, if there is one."""
        for name, field in self.walk():
            if field.foreign:
                kind = field.foreign.__name__ if isinstance(field.foreign, type) else field.foreign
                room = "In place of a list, keep an array with room for the most, and a count."
                return f"STATE has {name!r}: {kind}, which compiled rules cannot hold.\n{_KINDS} {room}"
        return ""


def _is_shape(lengths: Any) -> bool:
    return all(isinstance(length, int | np.integer) and 0 < length < 2**31 for length in np.array(lengths, object).flat)


def texts_in(values: Sequence[Any]) -> list[str]:
    """All text in these constants and functions, and each of its letters, as for a map that is drawn in text."""
    texts: set[str] = set()
    seen: dict[int, Any] = {}
    waiting = [*values]
    while waiting:
        value = waiting.pop()
        if type(value) is str:
            texts.update([value], value)
        elif id(value) not in seen:
            seen[id(value)] = value
            waiting += _parts(value)
    return sorted(texts)


def _parts(value: Any) -> Sequence[Any]:
    if isinstance(value, FunctionType):
        constants = [part for code in linker.nested(value.__code__) for part in code.co_consts]
        return [part for part in constants if part is not value.__doc__] + [*linker.defaults(value).values()]
    if isinstance(value, enum.EnumType):
        return [*value.__members__, *map(operator.attrgetter("value"), value)]
    if isinstance(value, dict):
        return [*value, *value.values()]
    if dataclasses.is_dataclass(value):
        return [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    return [*value] if isinstance(value, list | tuple | set | frozenset) else []
