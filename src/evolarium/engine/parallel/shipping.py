"""Sends a problem to another process, so that it is the same there as here."""

import gc
import pickle
import random
from contextlib import ExitStack, suppress
from typing import Any

import cloudpickle
import numpy as np

from evolarium.core.errors import InputError
from evolarium.worlds.user.modules import users_modules


def pack(value: object) -> bytes:
    """The user's modules travel as they are in memory: their files may have changed, and so may their variables."""
    with suppress(Exception), ExitStack() as stack:
        for name, module in users_modules().items():
            if name == module.__name__ and name not in cloudpickle.list_registry_pickle_by_value():
                cloudpickle.register_pickle_by_value(module)
                stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return cloudpickle.dumps(value)
    try:  # a module that holds a lock or an open file can only be imported again
        return cloudpickle.dumps(value)
    except Exception as error:
        raise InputError(
            f"This problem cannot be sent to other processes ({error}). Have it open files, locks and connections "
            "itself, or stay in this process with workers=1."
        ) from error


def unpack(packed: bytes) -> Any:
    try:
        return pickle.loads(packed)
    except ImportError as error:
        raise InputError(f"A worker cannot import what this problem needs: {error}. Install it there.") from error


def reseed_generators() -> None:
    """Each worker has a copy of the user's random generators, and all would draw the same noise."""
    for value in gc.get_objects():
        if issubclass(type(value), np.random.BitGenerator):
            value.state = type(value)().state
        elif issubclass(type(value), random.Random):
            value.seed()
