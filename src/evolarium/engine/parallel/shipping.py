"""Sends a problem to other processes, so that it is the same there as here.

A worker imports the user's modules from their files. Variables that have been changed here since are then set there.
Sending the modules whole would be simpler, but they may hold locks, open files and scratch names, which each process
must make for itself. Python keeps no record of assignments, so a change is found by comparing with a worker's import.
"""

import gc
import hashlib
import io
import pickle
import random
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, Protocol

import cloudpickle
import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.generators import by_reference
from evolarium.jit.threads import Heartbeat
from evolarium.worlds.user.modules import has_other_code, users_modules


class _Variable(NamedTuple):
    module: str
    owner: str
    """The class that it belongs to; empty for a global."""
    name: str


class Elsewhere(Protocol):
    """A pool, or one worker."""

    def run(self, function: Callable[..., Any], task: tuple[Any, ...], heartbeat: Heartbeat) -> Any: ...


class UnsendableError(InputError):
    """Other processes cannot be given the problem as it is here."""


class StaleCodeError(UnsendableError):
    """A module's file no longer holds the functions that this process runs."""


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    def reducer_override(self, value: object) -> Any:
        return by_reference(value) or super().reducer_override(value)


def _dumps(value: object) -> bytes:
    _Pickler(content := io.BytesIO()).dump(value)
    return content.getvalue()


def pickled(value: object) -> bytes:
    try:
        return _dumps(value)
    except Exception as error:
        raise UnsendableError(
            f"This problem cannot be sent to other processes ({error}). Have it open files, locks and connections "
            "itself, or stay in this process with workers=1."
        ) from error


def pack(value: object, pool: Elsewhere, heartbeat: Heartbeat = lambda: None) -> bytes:
    """`value`, with each changed variable of the user's modules: its hash after an import, and its value now."""
    content = pickled(value)
    changes = {}
    if any(name.encode() in content for name in users_modules()):
        modules, imported = pool.run(_as_imported, (content,), heartbeat)
        for name in filter(has_other_code, modules):
            raise StaleCodeError(f"The file of {name} has changed, so workers would run other code. Reload it.")
        for variable, current in _pickled_variables(modules):
            if _digest(current) != imported.get(variable):
                changes[variable] = imported.get(variable), current
    return pickle.dumps((content, changes))


def fingerprint(value: object) -> object:
    """It changes with any variable that `pack` would send."""
    content = pickled(value)
    modules = {*users_modules()}
    return _digest(content), _digests(modules) if any(name.encode() in content for name in modules) else {}


def unpack(packed: bytes) -> Any:
    content, changes = pickle.loads(packed)
    value = _load(content)
    own = _digests({variable.module for variable in changes})
    for variable, (imported, current) in changes.items():
        module = sys.modules.get(variable.module)
        # A variable that differs from one import to the next, such as the name of a scratch file, is meant to.
        if module and own.get(variable) == imported:
            setattr(getattr(module, variable.owner, module), variable.name, _load(current))
    return value


def reseed_generators() -> None:
    """Each worker has a copy of the user's random generators, and all would draw the same noise.

    One may be held anywhere, as in a default argument or inside a simulator, and only the garbage collector knows all.
    """
    for value in gc.get_objects():
        if issubclass(type(value), np.random.BitGenerator | np.random.SeedSequence):  # isinstance could run a proxy
            value.__init__()
        elif issubclass(type(value), random.Random):
            value.seed()


def _load(content: bytes) -> Any:
    try:
        return pickle.loads(content)
    except ImportError as error:
        raise InputError(f"A worker cannot import what this problem needs: {error}. Install it there.") from error


def _as_imported(content: bytes) -> tuple[set[str], dict[_Variable, bytes]]:
    """Runs in a worker: the user's modules that the problem needs, and what their variables are after an import."""
    _load(content)
    modules = set(users_modules())
    return modules, _digests(modules)


def _digests(modules: set[str]) -> dict[_Variable, bytes]:
    return {variable: _digest(content) for variable, content in _pickled_variables(modules)}


def _pickled_variables(modules: set[str]) -> Iterator[tuple[_Variable, bytes]]:
    """Those of the modules and of their classes. Open files, and whatever cannot be pickled, are left out."""
    for module in modules & sys.modules.keys():
        members = vars(sys.modules[module])
        classes = {name: kind for name, kind in members.items() if isinstance(kind, type) and kind.__module__ == module}
        for owner, namespace in {"": members, **{name: vars(kind) for name, kind in classes.items()}}.items():
            dumps = pickle.dumps if owner else _dumps  # cloudpickle would also copy a class's properties
            for name, value in [*namespace.items()]:
                if name.isidentifier() and not name.startswith("__") and not isinstance(value, io.IOBase):
                    with suppress(Exception):
                        yield _Variable(module, owner, name), dumps(value)


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
