"""A forked process gets a copy of the memory but only one thread, so what the other threads held must be put right."""

import logging  # noqa: F401 (a fork must take logging's lock after ours, and takes the earliest registered last)
import os
import sys
import threading
import weakref
from collections.abc import Callable
from functools import cached_property
from typing import Protocol

_register_at_fork: Callable[..., None] = getattr(os, "register_at_fork", lambda **_: None)  # Windows cannot fork


class Resettable(Protocol):
    def reset_after_fork(self) -> None: ...


_resettables: weakref.WeakSet[Resettable] = weakref.WeakSet()


def lock_that_forks_wait_for() -> "threading.RLock":
    """For work that must not be copied half done."""
    lock = threading.RLock()
    _register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock


def reset_in_forks(owner: Resettable) -> None:
    """Have each forked process call `reset_after_fork`, for as long as the owner lives."""
    _resettables.add(owner)


def _reset_all() -> None:
    for owner in [*_resettables]:
        owner.reset_after_fork()
    if sys.version_info < (3, 12):
        _unlock_cached_properties()


def _unlock_cached_properties() -> None:
    """In Python 3.11 each has one lock for all instances, which a thread holds while it works out the value."""
    modules = [module for name, module in [*sys.modules.items()] if name.startswith("evolarium.") and module]
    classes = {kind for module in modules for kind in vars(module).values() if issubclass(type(kind), type)}
    for kind in classes:
        for member in vars(kind).values():
            if type(member) is cached_property:
                vars(member)["lock"] = threading.RLock()


_register_at_fork(after_in_child=_reset_all)
