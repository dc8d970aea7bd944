"""A user's rules, rewritten to mean the same compiled or not: what Python says, or else an error.

Numba and NumPy's scalars each depart from Python, in silence and in different ways. So `rewriter` turns each such
place into a call to one of `operations` or `arrays`, whose machine code is in `lowering`.
Compiled, they raise with no line: to find that, the tick that failed is played again uncompiled.
"""

import copy
from collections.abc import Callable, Collection, Mapping
from types import FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from evolarium.core.errors import at_definition
from evolarium.core.forks import lock_that_forks_wait_for
from evolarium.core.ownership import adopt
from evolarium.jit import clock, linker
from evolarium.jit.checked import aliases, loops, prepare, rebinding, rewriter, source, syntax
from evolarium.jit.checked.scope import is_users_function, is_users_module
from evolarium.jit.checked.source import NoSourceError

__all__ = ["NoSourceError", "checked"]

_rewriting = lock_that_forks_wait_for()
"""A cluster's worker has several threads, and Python 3.11 may fail if two of them parse at once."""


def checked(
    rules: Mapping[str, Callable[..., Any]], state_type: np.dtype | None = None
) -> dict[str, Callable[..., Any]]:
    """Copies of the rules, which call copies of the user's helpers. The originals stay ordinary Python.

    A bound method becomes a function, to which its owner's attributes are constants. Each constant is taken as it is
    now. Each rule's first argument is a record of `state_type`. Raises `NoSourceError` if a function has no text.
    """
    clock.start()
    with _rewriting:
        return _rewritten(rules, state_type)


def _rewritten(rules: Mapping[str, Callable[..., Any]], state_type: np.dtype | None) -> dict[str, Callable[..., Any]]:
    sources: dict[FunctionType, source.Source] = {}
    copies = _copies(rules, sources)
    try:
        needs_copies = state_type is not None and aliases.with_copies(rules, sources, state_type)
    except aliases.NoCopyWillDoError as error:
        return {name: rebinding.with_rebinding(rule, error.fields) for name, rule in copies.items()}
    return _copies(rules, sources) if needs_copies else copies


def _copies(rules: Mapping[str, Callable[..., Any]], sources: dict[FunctionType, source.Source]) -> dict[str, Any]:
    """If a helper turns out to use `random`, its callers are rewritten again, to hand it `rng`."""
    drawing = {*prepare.drawing}
    copies = _RuleCopier(sources).copy_rules(rules)
    for name, rule in copies.items():
        if prepare.HIDDEN_RNG in rule.__code__.co_varnames:
            hint = "Draw them in reset or step, whose last parameter is named rng, and keep them in STATE."
            raise at_definition(rule, f"{name} draws random numbers, but has no rng.", hint)
    return copies if drawing.issuperset(prepare.drawing) else _copies(rules, sources)


class _RuleCopier(linker.Copier):
    """Rewrites each of the user's functions, and takes a snapshot of each constant."""

    def __init__(self, sources: dict[FunctionType, source.Source]) -> None:
        """It adds to `sources` each function that it meets."""
        super().__init__()
        self._sources = sources
        self._dicts: dict[int, dict[Any, Any]] = {}
        self._scopes: dict[int, dict[str, Any]] = {}
        """Functions that share their globals go on doing so."""

    def copy_rules(self, rules: Mapping[str, Callable[..., Any]]) -> dict[str, Callable[..., Any]]:
        copies = {}
        for name, rule in rules.items():
            self.start_walk()
            copies[name] = self.replace(linker.without_njit(rule), ())
            for function in self.reached.values():
                loops.note_caller(function.__code__, name)
        return copies

    def replace(self, value: Any, attributes: Collection[str]) -> Any:
        if isinstance(value, np.ndarray):
            frozen = value.copy(order="A")
            frozen.setflags(write=False)
            return frozen
        if isinstance(value, np.void):  # a record is a view of its array
            return self.replace(np.asarray(value), attributes)[()]
        if type(value) in (list, tuple) or (isinstance(value, tuple) and hasattr(value, "_make")):
            parts = [self.replace(linker.without_njit(part), attributes) for part in value]
            return getattr(value, "_make", type(value))(parts)
        if type(value) is dict:
            if id(value) not in self._dicts:  # one may hold itself
                self._dicts[id(value)] = snapshot = {}
                snapshot.update({key: self.replace(part, attributes) for key, part in value.items()})
            return self._dicts[id(value)]
        if is_users_module(value):
            return self.copy_module(value, attributes)
        if is_users_function(value):
            return self.copy_function(value)
        return copy.copy(value) if isinstance(value, set) else value

    def new_function(self, original: Any) -> tuple[FunctionType, dict[str, Any]]:
        plain: FunctionType = getattr(original, "__func__", original)
        owner = [original.__self__] if isinstance(original, MethodType) else []
        adopt(plain.__code__.co_filename)
        if plain not in self._sources:
            self._sources[plain] = source.find(plain)
        code, captured = rewriter.rewrite(plain, self._sources[plain], *owner)
        scope = self._scopes.setdefault(id(plain.__globals__), dict(plain.__globals__))
        scope |= syntax.NAMES
        return linker.with_empty_cells(code, scope), captured

    def new_module(self, original: ModuleType) -> ModuleType:
        module = ModuleType(original.__name__)
        vars(module).update(vars(original))
        return module

    def members(self, module: ModuleType, attributes: Collection[str]) -> dict[str, Any]:
        """These include what the module makes on demand."""
        return {name: getattr(module, name) for name in dir(module) if name in attributes}
