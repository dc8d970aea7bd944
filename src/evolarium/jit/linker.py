"""Follows a plain function to every helper and constant that it uses, to fingerprint them and to compile them.

The fingerprint is taken from the very objects that get compiled, not from files or their dates. Whatever changes the
machine code therefore changes the fingerprint, which is why the cache cannot go stale.
"""

import builtins
import contextlib
import dataclasses
import dis
import enum
import functools
import hashlib
import itertools
import random
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterator, Mapping
from types import BuiltinMethodType, CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from evolarium.core.errors import InputError, at_line
from evolarium.core.ownership import is_ours, is_pythons, is_users

_CONSTANTS = (bool, int, float, complex, str, bytes, type(None), np.generic, np.dtype)
_METHODS = (MethodType, BuiltinMethodType)
SEQUENCES = (tuple, list, range, set, frozenset)
_DRAW_FROM_RNG = "Hand `rng` to this function, and write as in rng.random(), rng.integers(0, 6) or rng.choice(options)."


class _UnusableError(Exception):
    """What is wrong with a value, and a hint. The function that uses the value adds its name and line."""


def describe(
    value: Any, native: Collection[Any], attributes: Collection[str] = (), callers: tuple[Any, ...] = ()
) -> Any:
    """What the fingerprint hashes: nested lists of text and bytes that hold all that compiled code can see of `value`.

    Of a module, only the `attributes` that the calling code mentions count.
    """
    value = without_njit(value)

    def within(inner: Any, names: Collection[str] = attributes) -> Any:
        return describe(inner, native, names, (*callers, value))

    if isinstance(value, enum.Enum):
        return [value.name, within(type(value))]
    if isinstance(value, _CONSTANTS):
        return repr(value)
    if isinstance(value, np.ndarray):
        return [repr(value.dtype), value.shape, hashlib.sha256(value.tobytes()).digest()]
    if isinstance(value, SEQUENCES) and any(isinstance(part, FunctionType) for part in value):
        raise _UnusableError("holds functions, which compiled code cannot look up", "Choose among them with `if`.")
    if isinstance(value, SEQUENCES):
        return [getattr(value, "_fields", type(value).__name__), *map(within, value)]
    if _draws_at_random(value, attributes):
        raise _UnusableError("is a source of random numbers that no seed decides", _DRAW_FROM_RNG)
    if isinstance(value, _METHODS) and is_symbol(value):
        return [within(value.__self__), value.__name__, within(users_method(value))]
    if is_library(value) or value is InputError or (isinstance(value, FunctionType) and value in native):
        return [getattr(value, "__module__", None), value.__name__]
    if any(value is caller for caller in callers):
        if isinstance(value, FunctionType):
            raise _UnusableError("calls itself, which compiled code cannot", "Write it as a loop.")
        if not isinstance(value, type | ModuleType):
            raise _UnusableError("holds itself, which compiled code cannot use", "Refer to each part by its name.")
        return value.__name__
    if type(value) is dict:
        return ["dict", *map(within, value.items())]
    if is_compound(value):
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return [_describe_class(type(value), within), within(fields | getattr(value, "__dict__", {}))]
    if isinstance(value, enum.EnumType):
        members: Any = value.__members__
        own = {name: [pair for pair in vars(members[name]).items() if pair[0][:2] != "__"] for name in members}
        return [_describe_class(value, within), within(own)]
    if isinstance(value, FunctionType):
        code = value.__code__
        names = attribute_names(value.__code__)
        parts = [_describe_code(code), is_ours(code.co_filename)]  # only a user's code is compiled with index checks
        for name, used in (*_globals(value).items(), *captured(value).items(), *defaults(value).items()):
            try:
                parts.append([name, within(used, names)])
            except _UnusableError as error:
                problem, hint = error.args
                raise at_line(
                    code.co_filename, _first_use(code, name), f"{name.lstrip('@')} {problem}.", hint
                ) from None
        return parts
    if isinstance(value, ModuleType):
        return [[name, within(member)] for name, member in _members(value, attributes).items()]
    if isinstance(value, type) and hasattr(value, "_fields"):
        return [value._fields, within(value.__new__.__defaults__)]
    raise _UnusableError(
        f"is or holds a {type(value).__name__}, which compiled code cannot use",
        "It can use functions, numbers, text, enums, tuples, lists, dicts, dataclasses and NumPy arrays.",
    )


def _describe_class(kind: type, within: Callable[[Any], Any]) -> list[Any]:
    """Its constants, methods and properties. Any that cannot compile is left out, since only `scene` may use it."""
    parts: list[Any] = [base.__name__ for base in kind.__mro__]
    for base in itertools.filterfalse(is_library, kind.__mro__):
        for name, member in vars(base).items():
            with contextlib.suppress(_UnusableError, InputError):
                parts.append([name, within(users_method(member) or (name[0] != "_" and member))])
    return parts


def users_method(member: Any) -> FunctionType | None:
    """The function of a method or a property, unless it is a library's, or `dataclasses` wrote it."""
    plain = getattr(member, "fget", getattr(member, "__func__", member))
    file = plain.__code__.co_filename if isinstance(plain, FunctionType) else "<string>"
    return plain if file != "<string>" and is_users(file) else None


def is_compound(value: Any) -> bool:
    return type(value) is dict or dataclasses.is_dataclass(type(value))


def is_symbol(value: Any) -> bool:
    """Whether compiled rules hold it as a place in a list of constants. Our own enums are left to Numba."""
    kind = value if isinstance(value, enum.EnumType) else type(value)
    if issubclass(kind, enum.Enum):
        return not (issubclass(kind, enum.Flag) or kind.__module__.startswith("evolarium."))
    return is_symbol(value.__self__) if kind in _METHODS else kind is str or is_compound(value)


class Copier(ABC):
    """Copies a function with all that it uses: globals, captured variables, defaults and the members of modules.

    A subclass says what takes the place of each value. The originals are left alone, so they still run as Python.
    """

    def __init__(self) -> None:
        self.reached: dict[Any, FunctionType] = {}
        """The copy of each function that the present walk has come to."""
        self._module_uses: set[tuple[ModuleType, frozenset[str]]] = set()
        self._functions: dict[Any, tuple[FunctionType, dict[str, Any]]] = {}
        self._modules: dict[ModuleType, ModuleType] = {}

    @abstractmethod
    def replace(self, value: Any, attributes: Collection[str]) -> Any:
        """What a copy uses in place of `value`. `attributes` are the names that its code mentions."""

    @abstractmethod
    def new_function(self, original: Any) -> tuple[FunctionType, dict[str, Any]]:
        """A copy whose cells are still empty, and the values that it should capture, by name."""

    @abstractmethod
    def new_module(self, original: ModuleType) -> ModuleType:
        """A copy whose members have not been replaced yet."""

    def members(self, module: ModuleType, attributes: Collection[str]) -> dict[str, Any]:
        return _members(module, attributes)

    def start_walk(self) -> None:
        """Forget what has been reached, but keep the copies, so that two walks share their helpers."""
        self.reached.clear()
        self._module_uses.clear()

    def copy_function(self, original: Any) -> FunctionType:
        if original in self.reached:
            return self.reached[original]
        if original not in self._functions:
            self._functions[original] = self.new_function(original)
        copy, captures = self._functions[original]
        self.reached[original] = copy
        code = copy.__code__
        replace = functools.partial(self._stand_in, attributes=attribute_names(code))
        for name in sorted(global_names(code) & original.__globals__.keys()):
            copy.__globals__[name] = replace(original.__globals__[name])
        for name, cell in zip(code.co_freevars, copy.__closure__ or (), strict=True):
            cell.cell_contents = replace(captures[name])
        _set_defaults(copy, {name: replace(value) for name, value in defaults(original).items()})
        return copy

    def copy_module(self, original: ModuleType, attributes: Collection[str]) -> ModuleType:
        if original not in self._modules:
            self._modules[original] = self.new_module(original)
        use = original, frozenset(attributes)
        if use not in self._module_uses:  # modules may import each other
            self._module_uses.add(use)
            for name, member in self.members(original, attributes).items():
                setattr(self._modules[original], name, self._stand_in(member, attributes))
        return self._modules[original]

    def _stand_in(self, value: Any, attributes: Collection[str]) -> Any:
        return self.replace(without_njit(value), attributes)


def link(
    function: Any, native: Mapping[Any, Any], jit: Callable[[FunctionType], Any], constant: Callable[[Any], Any]
) -> FunctionType:
    """A copy of `function` that is ready to compile.

    Each helper becomes its `native` stand-in, or else `jit` of such a copy. Each other value becomes `constant` of it.
    """
    return _Linker(native, jit, constant).copy_function(function)


class _Linker(Copier):
    def __init__(
        self, native: Mapping[Any, Any], jit: Callable[[FunctionType], Any], constant: Callable[[Any], Any]
    ) -> None:
        super().__init__()
        self._helpers = dict(native)
        self._jit = jit
        self._constant = constant

    def replace(self, value: Any, attributes: Collection[str]) -> Any:
        if not isinstance(value, FunctionType | ModuleType) or is_library(value):
            return self._constant(value)
        if isinstance(value, ModuleType):
            return self.copy_module(value, attributes)
        if value not in self._helpers:
            copy = self.copy_function(value)
            vars(copy)["original"] = value  # from which its own fingerprint is taken
            self._helpers[value] = self._jit(copy)
        return self._helpers[value]

    def new_function(self, original: FunctionType) -> tuple[FunctionType, dict[str, Any]]:
        scope = _globals(original) | {"__name__": __name__}  # Numba imports this module when it loads cached code
        return with_empty_cells(original.__code__, scope, original.__name__), captured(original)

    def new_module(self, original: ModuleType) -> ModuleType:
        return ModuleType(original.__name__)  # empty, so that compiled code sees only what was fingerprinted


def with_empty_cells(code: CodeType, scope: dict[str, Any], name: str | None = None) -> FunctionType:
    return FunctionType(code, scope, name, closure=tuple(CellType() for _ in code.co_freevars))


def without_njit(value: Any) -> Any:
    """The plain function, if the user has put Numba's decorator on it."""
    return getattr(value, "py_func", value)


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
    return [code.co_name, code.co_code, code.co_names, code.co_varnames, code.co_argcount, constants]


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
                setattr(value, following.argval, getattr(value, following.argval))  # the package imports on demand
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


def _set_defaults(copy: FunctionType, values: dict[str, Any]) -> None:
    """By name, since rewriting turns keyword-only parameters into ordinary ones."""
    names = copy.__code__.co_varnames[: copy.__code__.co_argcount]
    optional = itertools.dropwhile(lambda name: name not in values, names)
    copy.__defaults__ = tuple(values.pop(name, None) for name in optional) or None
    copy.__kwdefaults__ = values or None


def _members(module: ModuleType, attributes: Collection[str]) -> dict[str, Any]:
    return {name: vars(module)[name] for name in sorted(attributes) if name in vars(module)}
