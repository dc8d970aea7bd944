"""The state that `STATE` declares, as Python sees it: ordinary objects, with members of enums and text in them."""

import typing
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.jit.checked import arrays, symbols
from evolarium.worlds.user import designs
from evolarium.worlds.user.layout import Layout

_AS_A_DICT = ("get", "items", "keys", "update", "values")
_START_EMPTY = (list, dict, set, tuple, deque)


class Record:
    """An object with the fields that `STATE` gives it. It can be used as a dict too, as in `enemy["x"]`."""

    def __getitem__(self, name: str) -> Any:
        return vars(self)[name]

    def __setitem__(self, name: str, value: Any) -> None:
        setattr(self, name, value)

    def __iter__(self) -> Iterator[str]:
        return iter(vars(self))

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self), name) if name in _AS_A_DICT else object.__getattribute__(self, name)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({', '.join(f'{name}={value!r}' for name, value in vars(self).items())})"


class _Objects(np.ndarray):
    """An array of records, members of an enum or texts."""

    field: Any = None

    def __array_finalize__(self, source: Any) -> None:
        self.field = getattr(source, "field", None) if self.dtype == object else None

    def __setitem__(self, key: Any, value: Any) -> None:
        if self.field:
            value = np.frompyfunc(self.field.element, 1, 1)(np.array(value, object))
        super().__setitem__(key, value)


class Field:
    """Makes the objects of one field. As an attribute of a class, it turns what is assigned into such objects.

    It has no `__get__`, so reading the field costs nothing extra.
    """

    def __init__(self, layout: Layout, name: str = "State", constants: Sequence[Array] = ()) -> None:
        """The field will not share memory with the `constants`, as it would not in compiled rules."""
        self._layout = layout
        self._name = name
        self._constants = constants
        self._fields = {name: type(self)(part, name, constants) for name, part in layout.fields.items()}
        self._class = type(name, (Record,), self._members()) if self._fields else Record

    def _members(self) -> dict[str, Any]:
        """Single numbers take anything, which is quickest."""
        fields = self._fields.items()
        return {name: field for name, field in fields if field._layout.shape or field._fields or field._layout.options}

    def unpacked(self, numbers: Any) -> Any:
        """The objects that the engine's numbers stand for."""
        layout = self._layout
        if layout.read_only:
            return designs.frozen(numbers)
        if not layout.shape:
            return self._single(numbers)
        if not (self._fields or layout.options or layout.foreign):
            return numbers
        objects: Any = np.empty(layout.shape, object)
        for index in np.ndindex(layout.shape):
            objects[index] = self._single(None if layout.foreign else numbers[index])
        objects = objects.view(_Objects)
        objects.field = self
        return objects

    def zero(self) -> Any:
        return self.unpacked(np.zeros(self._layout.shape, self._layout.element)[()])

    def _single(self, numbers: Any) -> Any:
        layout = self._layout
        if layout.foreign:
            kind = typing.get_origin(layout.foreign) or layout.foreign
            return kind() if kind in _START_EMPTY else None
        if not self._fields:
            return layout.options[numbers] if layout.options else self._number(numbers)
        record = self._class()
        for name, field in self._fields.items():
            vars(record)[name] = field.unpacked(None if field._layout.foreign else numbers[name])
        return record

    def _number(self, number: Any) -> Any:
        return number.item()

    def __set__(self, record: Record, value: Any) -> None:
        layout = self._layout
        if layout.read_only:
            raise TypeError(designs.CONSTANT)
        if not layout.shape:
            vars(record)[self._name] = self.element(value)
        elif self._fields or layout.options or layout.foreign:
            vars(record)[self._name] = self._objects(value)
        else:
            vars(record)[self._name] = self._array(value)

    def _array(self, value: Any) -> Any:
        if not np.ndim(value):
            return np.full(self._layout.shape, value, self._layout.element)
        array = np.asarray(value, self._layout.element)
        is_shared = not array.flags.writeable or any(np.may_share_memory(array, each) for each in self._constants)
        return array.copy() if is_shared else array

    def _objects(self, value: Any) -> Any:
        if isinstance(value, _Objects):
            return value
        if isinstance(value, list) and len(self._layout.shape) == 1:  # it may go on to grow or shrink
            return [*map(self.element, value)]
        objects = self.zero()
        objects[...] = value
        return objects

    def element(self, value: Any) -> Any:
        """A dict becomes a record, and a number becomes the member of an `IntEnum`."""
        if self._fields and isinstance(value, Mapping):
            record = self._single(np.zeros(1, self._layout.element)[0])
            for name, part in value.items():
                record[name] = part
            return record
        options = self._layout.options
        return options[options.index(value)] if options and value in options else value


class _CheckedField(Field):
    """For rules that have been rewritten, in which a field takes only what it would take compiled."""

    def _members(self) -> dict[str, Any]:
        def assign(record: Record, name: str, value: Any) -> None:
            getattr(record, name)  # it raises for a name that is not declared
            object.__setattr__(record, name, value)

        return self._fields | {"__setattr__": assign}

    def _number(self, number: Any) -> Any:
        return number

    def __set__(self, record: Record, value: Any) -> None:
        if self._layout.shape and not self._fields:  # an array has one place
            arrays.fill(record[self._name], value)
        else:
            super().__set__(record, value)

    def element(self, value: Any) -> Any:
        if (options := self._layout.options) and value not in options:
            kind = "the texts that the rules spell out" if options[0] == "" else type(options[0]).__name__
            raise ValueError(f"{value!r} is not one of {kind}.")
        if options or self._fields:
            return super().element(value)
        number = np.empty((), self._layout.element)
        arrays.fill(number, value)
        return number[()]


def on_objects(rule: Callable[..., Any], layout: Layout) -> Callable[..., Any]:
    """The rewritten rule, as one that takes the engine's plain numbers."""
    if layout.is_plain:
        return rule
    field = _CheckedField(layout)

    def call(numbers: Any, *others: Any) -> Any:
        state = field.unpacked(numbers.copy())
        try:
            return rule(state, *others)
        finally:  # compiled rules too leave what they had changed before an error
            pack(layout, state, numbers, set())

    def call_compiled(numbers: Any, *others: Any) -> Any:
        return rule(symbols.retyped(numbers, layout), *others)

    vars(call).update(__wrapped__=rule, py_func=call_compiled)  # the linker compiles `py_func` in its place
    return call


def pack(layout: Layout, record: Any, numbers: Any, seen: set[int]) -> None:
    """Store the objects as the engine's numbers. It adds to `seen` the id of each record."""
    if id(record) in seen:
        raise InputError("One record is in two places of the state. Keep its index, as in state.target = 3.")
    seen.add(id(record))
    for name, field in layout.fields.items():
        if field.read_only:
            continue
        if field.options:
            numbers[name] = np.vectorize(field.options.index, [int])(np.array(record[name], object))
        elif not field.fields:
            numbers[name] = record[name]
        elif (objects := np.array(record[name], object)).shape == field.shape:
            for index in np.ndindex(field.shape):
                pack(field, objects[index], numbers[name][index] if index else numbers[name], seen)
        else:
            raise InputError(f"{name} has the shape {objects.shape}, but STATE gives it {field.shape}.")
