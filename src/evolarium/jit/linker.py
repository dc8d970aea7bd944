"""Follows a plain function to every helper and constant that it uses, to fingerprint them and to compile them.

The fingerprint is taken from the very objects that get compiled, not from files or their dates. Whatever changes the
machine code therefore changes the fingerprint, which is why the cache cannot go stale.
"""

import builtins
import dis
import enum
import functools
import itertools
import random
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from evolarium.core.errors import InputError, at_line, is_ours, is_pythons

_CONSTANTS = (bool, int, float, complex, str, bytes, type(None), np.generic, np.dtype)
SEQUENCES = (tuple, list, range, set, frozenset)
NO_DICTS = (
    "Number the keys and use a list, as in MOVES = [(0, -1), (0, 1)] with MOVES[action], or give each value a name "
    "of its own. Read a setting as level.NAME."
)
_DRAW_FROM_RNG = "Import uniform, between, below, normal or shuffle from evolarium, and pass them `rng`."


class _UnusableError(Exception):
    """What is wrong with a value, and a hint. The function that uses the value adds its name and line."""


def describe(
    value: Any, native: Collection[Any], attributes: Collection[str] = (), callers: tuple[Any, ...] = ()
) -> Any:
    """Nested lists of text and bytes that say all that compiled code could learn from `value`.

    Of a module or class, only the `attributes` that the calling code mentions count.
    """
    value = getattr(value, "py_func", value)  # a helper that already has @njit

    def within(inner: Any, names: Collection[str] = attributes) -> Any:
        return describe(inner, native, names, (*callers, value))

    if isinstance(value, enum.Enum):
        return [repr(value), within(value.value)]
    if isinstance(value, _CONSTANTS):
        return repr(value)
    if isinstance(value, np.ndarray):
        return [repr(value.dtype), value.shape, value.tobytes()]
    if isinstance(value, SEQUENCES) and any(isinstance(part, FunctionType) for part in value):
        raise _UnusableError("holds functions, which compiled code cannot look up", "Choose among them with `if`.")
    if isinstance(value, SEQUENCES):
        return [getattr(value, "_fields", type(value).__name__), *map(within, value)]
    if _draws_at_random(value, attributes):
        raise _UnusableError("is a source of random numbers that no seed decides", _DRAW_FROM_RNG)
    if is_library(value) or value is InputError or (isinstance(value, FunctionType) and value in native):
        return [getattr(value, "__module__", None), value.__name__]
    if any(value is caller for caller in callers):
        if isinstance(value, FunctionType):
            raise _UnusableError("calls itself, which compiled code cannot", "Write it as a loop.")
        return value.__name__
    if isinstance(value, FunctionType):
        code = value.__code__
        names = attribute_names(value.__code__)
        parts = [_describe_code(code), is_ours(code.co_filename)]  # other code has its indices checked
        for name, used in (*_globals(value).items(), *captured(value).items(), *defaults(value).items()):
            try:
                parts.append([name, within(used, names)])
            except _UnusableError as error:
                problem, hint = error.args
                raise at_line(
                    code.co_filename, _first_use(code, name), f"{name.lstrip('@')} {problem}.", hint
                ) from None
        return parts
    if isinstance(value, ModuleType) or (isinstance(value, type) and issubclass(value, enum.Enum)):
        return [[name, within(member)] for name, member in _members(value, attributes).items()]
    if isinstance(value, type) and hasattr(value, "_fields"):
        return [value._fields, within(value.__new__.__defaults__)]
    raise _UnusableError(
        f"is or holds a {type(value).__name__}, which compiled code cannot use",
        NO_DICTS if isinstance(value, dict) else "It can use functions, numbers, tuples, lists and NumPy arrays.",
    )


def link(
    function: Any, native: Mapping[Any, Any], jit: Callable[[FunctionType], Any], constant: Callable[[Any], Any]
) -> FunctionType:
    """A copy of `function` in which each helper is its `native` stand-in or else `jit` of a like copy.

    Each other value becomes `constant` of it. The originals are left alone, so they still run as Python and another
    kernel may compile them afresh.
    """
    linked: dict[FunctionType, Any] = dict(native)

    def replace(value: Any, attributes: Collection[str], parents: tuple[ModuleType, ...] = ()) -> Any:
        value = getattr(value, "py_func", value)
        if isinstance(value, FunctionType) and not is_library(value):
            if value not in linked:
                linked[value] = jit(copy(value))
            return linked[value]
        if isinstance(value, ModuleType) and not is_library(value) and value not in parents:
            module = ModuleType(value.__name__)
            for name, member in _members(value, attributes).items():
                setattr(module, name, replace(member, attributes, (*parents, value)))
            return module
        return constant(value)

    def copy(original: FunctionType) -> FunctionType:
        names = attribute_names(original.__code__)
        scope = {name: replace(value, names) for name, value in _globals(original).items()}
        cells = tuple(CellType(replace(value, names)) for value in captured(original).values())
        scope["__name__"] = __name__  # Numba imports this module when it loads the cached code
        new = FunctionType(original.__code__, scope, original.__name__, None, cells)
        copy_defaults(original, new, lambda value: replace(value, names))
        return new

    return copy(function)


def is_library(value: Any) -> bool:
    """Whether it is a module or a callable of Python, NumPy or Numba, of which Numba has its own version or none."""
    if isinstance(value, np.ufunc):
        return True
    if isinstance(value, ModuleType):
        name = value.__name__
        file = vars(value).get("__file__")
    elif callable(value):
        name = str(getattr(value, "__module__", ""))
        file = getattr(getattr(value, "__code__", None), "co_filename", None)
    else:
        return False
    package = name.partition(".")[0]
    if package in sys.stdlib_module_names:  # a user's file may be called wave.py too
        return not file or not file.endswith(".py") or is_pythons(file)
    return package in ("numpy", "numba")


def _draws_at_random(value: Any, attributes: Collection[str]) -> bool:
    if value is np:
        return "random" in attributes
    generator = getattr(value, "__self__", value)  # `from random import choice` gives a method of one
    return (
        value is random
        or type(generator).__module__.startswith(("random", "numpy.random"))
        or (isinstance(value, ModuleType) and value.__name__ == "numpy.random")
    )


@functools.lru_cache(maxsize=1024)
def _instructions(code: CodeType) -> list[dis.Instruction]:
    return [step for part in nested(code) for step in dis.get_instructions(part)]


def _first_use(code: CodeType, name: str) -> int:
    lines = (step.positions.lineno for step in _instructions(code) if step.argval == name and step.positions)
    return next(lines, None) or code.co_firstlineno


def nested(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested(constant)


def _describe_code(code: CodeType) -> Any:
    constants = [_describe_code(value) if isinstance(value, CodeType) else repr(value) for value in code.co_consts]
    return [code.co_code, code.co_names, code.co_varnames, code.co_argcount, constants]


def attribute_names(code: CodeType) -> set[str]:
    return {name for part in nested(code) for name in part.co_names}


def global_names(code: CodeType) -> set[str]:
    return {step.argval for step in _instructions(code) if step.opname == "LOAD_GLOBAL"}


def assigned_names(code: CodeType) -> set[str]:
    """The attributes, globals and captured variables that it assigns."""
    return {step.argval for step in _instructions(code) if step.opname in ("STORE_ATTR", "STORE_GLOBAL", "STORE_DEREF")}


def _globals(function: FunctionType) -> dict[str, Any]:
    found = {}
    for step, following in itertools.pairwise(_instructions(function.__code__)):
        if step.opname != "LOAD_GLOBAL":
            continue
        if step.argval in function.__globals__:
            value = found[step.argval] = function.__globals__[step.argval]
            if value is sys.modules["evolarium"] and following.argval in value.__all__:
                setattr(value, following.argval, getattr(value, following.argval))  # it is lazy
        elif not hasattr(builtins, step.argval):
            code = function.__code__
            raise at_line(code.co_filename, _first_use(code, step.argval), f"{step.argval} is not defined.")
    return dict(sorted(found.items()))


def captured(function: FunctionType) -> dict[str, Any]:
    cells = function.__closure__ or ()
    return {name: cell.cell_contents for name, cell in zip(function.__code__.co_freevars, cells, strict=True)}


def defaults(function: FunctionType) -> dict[str, Any]:
    code = function.__code__
    values = function.__defaults__ or ()
    names = code.co_varnames[code.co_argcount - len(values) : code.co_argcount]
    return dict(zip(names, values, strict=True)) | (function.__kwdefaults__ or {})


def copy_defaults(original: FunctionType, copy: FunctionType, replace: Callable[[Any], Any]) -> None:
    """A parameter's default is a constant like any other."""
    values = {name: replace(value) for name, value in defaults(original).items()}
    names = copy.__code__.co_varnames[: copy.__code__.co_argcount]
    optional = itertools.dropwhile(lambda name: name not in values, names)
    copy.__defaults__ = tuple(values.pop(name, None) for name in optional) or None
    copy.__kwdefaults__ = values or None


def _members(namespace: Any, attributes: Collection[str]) -> dict[str, Any]:
    members = getattr(namespace, "__members__", None) or vars(namespace)
    return {name: members[name] for name in sorted(attributes) if name in members}
