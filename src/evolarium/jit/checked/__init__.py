"""A user's rules, rewritten to mean the same compiled or not: what Python says, or else an error.

Numba and NumPy's scalars each depart from Python, in silence and in different ways. So `rewriter` turns each such
place into a call to one of `operations` or `arrays`, whose machine code is in `lowering`.
Compiled, they raise with no line: to find that, the tick that failed is played again uncompiled.
"""

import functools
import logging
from collections.abc import Callable, Mapping
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from evolarium.core.errors import is_users
from evolarium.jit import clock, linker
from evolarium.jit.checked import loops, rewriter, syntax
from evolarium.jit.checked.scope import is_users_module, is_users_object

log = logging.getLogger(__name__)


def checked(rules: Mapping[str, Callable[..., Any]]) -> dict[str, Callable[..., Any]]:
    """Copies of the rules, which call copies of the user's helpers. The originals stay ordinary Python.

    A bound method becomes a function, to which its owner's attributes are constants.
    """
    clock.start()
    copier = _Copier()
    return {name: copier.replace(rule, set(), name) for name, rule in rules.items()}


class _Copier:
    def __init__(self) -> None:
        self._copies: dict[Any, tuple[FunctionType, dict[str, Any], bool]] = {}
        """For each function: its copy, what that captures, and whether it is rewritten."""
        self._scopes: dict[int, dict[str, Any]] = {}
        self._namespaces: dict[int, ModuleType] = {}
        self._seen: set[tuple[Any, ...]] = set()

    def replace(self, value: Any, names: set[str], rule: str) -> Any:
        """`names` are the attributes that the calling code mentions."""
        value = getattr(value, "py_func", value)
        if isinstance(value, np.ndarray):
            return np.lib.stride_tricks.as_strided(value, writeable=False)
        if is_users_module(value):
            return self._namespace(value, names, rule)
        if isinstance(value, FunctionType | MethodType) and is_users(value.__code__.co_filename):
            return self._function(value, rule)
        return value

    def _namespace(self, owner: Any, names: set[str], rule: str) -> ModuleType:
        """Numba reads the attributes of a module, and of no other object."""
        if id(owner) not in self._namespaces:
            self._namespaces[id(owner)] = ModuleType("constants")
            vars(self._namespaces[id(owner)]).update(vars(owner) if isinstance(owner, ModuleType) else {})
        for name in names & {*dir(owner)}:
            if self._is_new(id(owner), name, rule):
                setattr(self._namespaces[id(owner)], name, self.replace(getattr(owner, name), names, rule))
        return self._namespaces[id(owner)]

    def _is_new(self, *visit: Any) -> bool:
        new = visit not in self._seen
        self._seen.add(visit)
        return new

    def _function(self, original: Any, rule: str) -> FunctionType:
        if original not in self._copies:
            self._copies[original] = self._copy(original)
        function, captured, rewritten = self._copies[original]
        if self._is_new(original, rule):
            code, names = function.__code__, linker.attribute_names(function.__code__)
            loops.reached(code, rule)

            def replace(name: str, value: Any) -> Any:
                if is_users_object(value) and not rewritten:
                    return self._namespace(value, linker.attributes_of(original.__code__, name), rule)
                return self.replace(value, names, rule)

            for name in linker.global_names(code) & original.__globals__.keys():
                function.__globals__[name] = replace(name, original.__globals__[name])
            for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
                cell.cell_contents = replace(name, captured[name])
        return function

    def _copy(self, original: Any) -> tuple[FunctionType, dict[str, Any], bool]:
        plain: FunctionType = getattr(original, "__func__", original)
        owner = [original.__self__] if isinstance(original, MethodType) else []
        if not (rewritten := rewriter.rewrite(plain, *owner)):
            _warn_of_no_source(plain.__code__.co_filename)
        code, captured = rewritten or (_caller(plain, *owner) if owner else (plain.__code__, linker.captured(plain)))
        scope = self._scopes.setdefault(id(plain.__globals__), dict(plain.__globals__))
        scope |= syntax.NAMES
        function = FunctionType(code, scope, None, plain.__defaults__, tuple(CellType() for _ in code.co_freevars))
        function.__kwdefaults__ = plain.__kwdefaults__
        return function, captured, bool(rewritten)


def _caller(method: FunctionType, owner: Any) -> tuple[CodeType, dict[str, Any]]:
    """The code of a function that hands `owner` to a method with no source, and what it captures."""
    code = method.__code__
    first, *others = code.co_varnames[: code.co_argcount]
    text = f"lambda {first}, _method: lambda {', '.join(others)}: _method({first}, {', '.join(others)})"
    *_, new = linker.nested(compile(text, code.co_filename, "eval"))
    names = tuple(sorted(linker.attributes_of(code, first)))  # the linker follows only those that are mentioned
    return new.replace(co_names=names, co_firstlineno=code.co_firstlineno), {first: owner, "_method": method}


@functools.cache
def _warn_of_no_source(filename: str) -> None:
    log.warning(
        "The text of the rules in %s is gone or has changed, so they are compiled unchecked: whole numbers may "
        "overflow or differ from Python's, and whole arrays cannot be used. Define them in a file or a notebook.",
        filename,
    )
