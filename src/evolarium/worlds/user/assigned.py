"""What a world's `load` assigns to globals and attributes, so that it can be put back.

`load` runs once for each value of its settings, and never in a worker. Yet the rules and `scene` must find each
variable as the `load` of their own settings left it.
"""

import copy
import hashlib
import inspect
import pickle
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from types import FunctionType, MethodType, ModuleType
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from evolarium.core.ownership import is_users
from evolarium.jit import linker
from evolarium.jit.checked.scope import is_users_function, is_users_module, is_users_object
from evolarium.worlds.user.by_value import ByValue

Path: TypeAlias = tuple[str | int, ...]
"""The keys and attributes that lead from a world's functions to a variable, in any process."""

_Follows: TypeAlias = Callable[[str], bool]
"""Whether to look into the code of a file."""

_CONTAINERS = (np.ndarray, list, dict, set, tuple)
_DATA = (*_CONTAINERS, int, float, complex, str, np.generic, type(None))


class _Change(NamedTuple):
    value: Any
    in_place: bool
    """The variable kept its array or list, which other names may share."""


class Assigned:
    """The variables of some functions that one call of `load` changed, or might have."""

    def __init__(self, changes: dict[Path, _Change] | bytes) -> None:
        self._changes = changes

    def __bool__(self) -> bool:
        return bool(self._changes)

    def __reduce__(self) -> tuple[Any, ...]:
        """The values may be of the world's own classes, so they are unpacked only once its file has run."""
        packed = pickle.dumps(ByValue(self._changes)) if self and isinstance(self._changes, dict) else self._changes
        return Assigned, (packed,)

    def put_back(self, functions: Mapping[str, Any]) -> None:
        if isinstance(self._changes, bytes):
            self._changes = pickle.loads(self._changes)
        assert isinstance(self._changes, dict)
        for path, (value, in_place) in self._changes.items():
            owner = _follow(functions, path[:-1])
            if in_place:
                _refill(_follow(owner, path[-1:]), _copied(value))
            elif isinstance(owner, dict):
                owner[path[-1]] = _copied(value)
            else:
                assign: Any = setattr if isinstance(owner, type) else object.__setattr__  # it may be frozen
                assign(owner, path[-1], _copied(value))


class Snapshot(NamedTuple):
    """The variables that some functions use, as they were at one time."""

    functions: Mapping[str, Any]
    values: dict[Path, Any]
    digests: dict[Path, str]

    @classmethod
    def of(cls, functions: Mapping[str, Any]) -> Self:
        values = variables(functions)
        return cls(functions, values, {path: _digest(value) for path, value in values.items()})

    def changes_by(self, load: Any) -> Assigned:
        """A variable that `load` assigns counts even if its value is the same, since another call may change it."""
        codes = (value.__code__ for value in variables({"load": load}).values() if isinstance(value, FunctionType))
        names = {name for code in codes for name in linker.assigned_names(code)}
        now = self.of(self.functions)
        changes = {}
        for path, value in now.values.items():
            same_object = path in self.values and self.values[path] is value
            if _can_be_assigned(path) and (self.digests.get(path) != now.digests[path] or path[-1] in names):
                in_place = same_object and isinstance(value, np.ndarray | list | dict | set) and path[-1] not in names
                changes[path] = _Change(_copied(value), in_place)
        return Assigned(changes)


def variables(functions: Mapping[str, Any]) -> dict[Path, Any]:
    """All that the functions can reach through the user's code, by the names that this code mentions.

    All that the rules reach counts as the user's. `load` and `scene` may call large libraries, which are left out.
    """
    follows = is_users if functions.keys() & {"load", "scene"} else lambda _: True
    names: set[str] = set()
    while True:
        seen: set[int] = set()
        found = dict(pair for name, value in functions.items() for pair in _walk((name,), value, names, follows, seen))
        codes = (value.__code__ for value in found.values() if isinstance(value, FunctionType))
        mentioned = {name for code in codes for name in linker.attribute_names(code)}
        if mentioned <= names:
            return found
        names |= mentioned


def _walk(path: Path, value: Any, names: set[str], follows: _Follows, seen: set[int]) -> Iterator[tuple[Path, Any]]:
    yield path, value
    if isinstance(value, MethodType) or id(value) not in seen:  # a method is made anew, and its id is used again
        seen.add(id(value))
        for steps in _ways_on(value, names, follows):
            try:
                inner = _follow(value, steps)
            except (AttributeError, KeyError, ValueError):  # it has no value yet
                continue
            yield from _walk(path + steps, inner, names, follows, seen)


def _ways_on(value: Any, names: set[str], follows: _Follows) -> list[Path]:
    if isinstance(value, MethodType):
        return [("__func__",), ("__self__",)]
    if isinstance(value, property):
        return [("fget",)]
    if isinstance(value, FunctionType):
        if not (is_users_function(value) and follows(value.__code__.co_filename)):
            return []
        cells: list[Path] = [("__closure__", place, "cell_contents") for place in range(len(value.__closure__ or ()))]
        return [("__globals__", name) for name in sorted(linker.global_names(value.__code__))] + cells
    if isinstance(value, ModuleType):
        is_own = is_users_module(value) and follows(vars(value).get("__file__") or "<none>")
        return [(name,) for name in sorted(names & vars(value).keys())] if is_own else []
    if is_users_object(value):
        own: list[Path] = [(name,) for name in sorted(names) if _holds(value, name)]
        if isinstance(value, type):
            return [*own, *(("__bases__", place) for place in range(len(value.__bases__)))]
        return [*own, ("__class__",)]
    return [("py_func",)] if hasattr(value, "py_func") else []


def _holds(owner: Any, name: str) -> bool:
    """Whether it has such an attribute itself. No property is run to find out."""
    is_slot = inspect.ismemberdescriptor(getattr(type(owner), name, None))
    return not name.startswith("__") and (is_slot or name in getattr(owner, "__dict__", ()))


def _can_be_assigned(path: Path) -> bool:
    """Other paths only lead on, as from a method to its function."""
    last = path[-1]
    return len(path) > 1 and isinstance(last, str) and not last.startswith("__") and last not in ("fget", "py_func")


def _follow(owner: Any, path: tuple[Any, ...]) -> Any:
    for step in path:
        owner = owner[step] if isinstance(owner, Mapping | tuple) else getattr(owner, step)
    return owner


def _digest(value: Any) -> str:
    """Of the contents of data, and otherwise of which object it is."""
    if isinstance(value, _DATA):
        with suppress(Exception):  # a list may hold anything
            return hashlib.sha256(pickle.dumps(value)).hexdigest()
    return str(id(getattr(value, "__func__", value)))


def _copied(value: Any) -> Any:
    if isinstance(value, _CONTAINERS):
        with suppress(Exception):
            return copy.deepcopy(value)
    return value


def _refill(container: Any, contents: Any) -> None:
    if isinstance(container, np.ndarray):
        container[...] = contents
    elif isinstance(container, list):
        container[:] = contents
    else:
        container.clear()
        container.update(contents)
