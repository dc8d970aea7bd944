"""Sends a problem to other processes, so that it is the same there as here.

A worker imports the user's modules from their files. Variables that have been changed here since are then set there.
"""

import gc
import hashlib
import io
import pickle
import random
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeAlias

import cloudpickle
import numpy as np

from evolarium.core.errors import InputError
from evolarium.engine.parallel.processes import Pool
from evolarium.jit.threads import Heartbeat
from evolarium.worlds.user.modules import has_other_code, users_modules

Place: TypeAlias = tuple[str, str, str]
"""A module, a class in it or else nothing, and a name."""


class StaleCodeError(InputError):
    """A module's file no longer holds the functions that this process runs."""


def pickled(value: object) -> bytes:
    try:
        return cloudpickle.dumps(value)
    except Exception as error:
        raise InputError(
            f"This problem cannot be sent to other processes ({error}). Have it open files, locks and connections "
            "itself, or stay in this process with workers=1."
        ) from error


def pack(value: object, pool: Pool, heartbeat: Heartbeat = lambda: None) -> bytes:
    content, changes = pickled(value), {}
    if any(name.encode() in content for name in users_modules()):
        ((_, (modules, imported)),) = pool.map(_as_imported, [(content,)], heartbeat)
        for name in filter(has_other_code, modules):
            raise StaleCodeError(f"The file of {name} has changed, so workers would run other code. Reload it.")
        changes = {
            place: (imported.get(place), current)
            for place, current in _variables(modules)
            if _digest(current) != imported.get(place)
        }
    return pickle.dumps((content, changes))


def unpack(packed: bytes) -> Any:
    content, changes = pickle.loads(packed)
    value = _load(content)
    own = {place: _digest(variable) for place, variable in _variables({module for module, _, _ in changes})}
    for (module, kind, name), (imported, current) in changes.items():
        # One that differs from process to process, such as the name of a scratch file, is meant to.
        if module in sys.modules and own.get((module, kind, name)) == imported:
            setattr(getattr(sys.modules[module], kind, sys.modules[module]), name, _load(current))
    return value


def reseed_generators() -> None:
    """Each worker has a copy of the user's random generators, and all would draw the same noise."""
    for value in gc.get_objects():
        if issubclass(type(value), np.random.BitGenerator | np.random.SeedSequence):
            value.__init__()
        elif issubclass(type(value), random.Random):
            value.seed()


def _load(content: bytes) -> Any:
    try:
        return pickle.loads(content)
    except ImportError as error:
        raise InputError(f"A worker cannot import what this problem needs: {error}. Install it there.") from error


def _as_imported(content: bytes) -> tuple[set[str], dict[Place, bytes]]:
    """Runs in a worker: the user's modules that the problem needs, and what their variables are after an import."""
    _load(content)
    modules = set(users_modules())
    return modules, {place: _digest(variable) for place, variable in _variables(modules)}


def _variables(modules: set[str]) -> Iterator[tuple[Place, bytes]]:
    """Those of the modules and of their classes, pickled. Open files and locks stay where they are."""
    for module in modules & sys.modules.keys():
        members = vars(sys.modules[module])
        classes = {name: kind for name, kind in members.items() if isinstance(kind, type) and kind.__module__ == module}
        for kind, namespace in {"": members, **{name: vars(kind) for name, kind in classes.items()}}.items():
            for name, value in [*namespace.items()]:
                if name.isidentifier() and not name.startswith("__") and not isinstance(value, io.IOBase):
                    with suppress(Exception):
                        yield (module, kind, name), (pickle if kind else cloudpickle).dumps(value)


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()
