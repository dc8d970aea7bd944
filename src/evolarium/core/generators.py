"""The generators behind `random` and `np.random`, on which ordinary Python draws without being handed one."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from evolarium.core.forks import reset_in_forks


def seed_globals(seed: int) -> None:
    """`seed` has at most 32 bits."""
    random.seed(seed)
    np.random.seed(seed)


class _Turns:
    """A process has only one of each generator, so its threads take turns."""

    def __init__(self) -> None:
        self.reset_after_fork()
        reset_in_forks(self)

    def reset_after_fork(self) -> None:
        self.lock = threading.RLock()


_turns = _Turns()


class GlobalGenerators:
    """States of both generators that belong to one episode or one batch, and leave the user's own untouched."""

    def __init__(self) -> None:
        self._states: tuple[Any, Any] | None = None

    @contextmanager
    def in_use(self) -> Iterator[None]:
        """They start from seed 0, and each later block goes on from where the last one ended."""
        with _turns.lock:
            outside = _get_states()
            if self._states:
                _set_states(*self._states)
            else:
                seed_globals(0)
            try:
                yield
            finally:
                self._states = _get_states()
                _set_states(*outside)


def _get_states() -> tuple[Any, Any]:
    return random.getstate(), np.random.get_state()


def _set_states(pythons: Any, numpys: Any) -> None:
    random.setstate(pythons)
    np.random.set_state(numpys)


def by_reference(value: object) -> Any:
    """For a pickler's `reducer_override`: None, unless the value is one of the two generators.

    `from random import choice` gives a method of the global generator, and a copy of that would go unseeded.
    """
    modules = (module for module in (random, np.random) if value is _generator_of(module))
    return next(((_generator_of, (module,)) for module in modules), None)


def _generator_of(module: Any) -> object:
    return module.shuffle.__self__
