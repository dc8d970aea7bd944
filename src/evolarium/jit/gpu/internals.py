"""All that we need of numba-cuda beyond its public interface. What its simulator lacks is imported where it is used."""

import pickle
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from typing import Any

import numpy as np
from numba import types
from numba.core.errors import TypingError
from numba.cuda.core.compiler_lock import global_compiler_lock
from numba.cuda.core.config import ENABLE_CUDASIM
from numba.cuda.cudadrv import driver, nvvm
from numba.cuda.typing.typeof import typeof
from numba.extending import intrinsic

__all__ = ["ENABLE_CUDASIM", "driver", "global_compiler_lock", "nvvm", "typeof"]

CHECKED = "_checked"
"""A function whose qualified name ends so has its indices checked."""

vars(np).setdefault("row_stack", np.vstack)  # NumPy 2.5 dropped this alias, which numba-cuda's compiler looks up


def separate(native: Any) -> Any:
    """A copy of an intrinsic. Older Numbas keep one implementation of each for the processor and the GPU together."""
    return intrinsic(prefer_literal=native._prefer_literal)(native._defn)


def compile_to_bytes(kernel: Any, signature: tuple[Any, ...]) -> bytes:
    """Compile `kernel`, and return what `restore` needs. numba-cuda's own cache misses edits to helpers."""
    with _indices_checked(), _typing_retried():
        parts = kernel.compile(signature)._reduce_states()
    del parts["signature"]  # it may hold classes that another process cannot import
    return pickle.dumps(parts)


def restore(kernel: Any, signature: tuple[Any, ...], stored: bytes) -> None:
    from numba.cuda.dispatcher import _Kernel

    kernel.add_overload(_Kernel._rebuild(**pickle.loads(stored), signature=types.void(*signature)), signature)


def specialize(kernel: Any) -> None:
    """Keep to the one signature that it has. Finding the type of each argument would cost more than the launch."""
    kernel._specialized = True


def unwrapped(value: Any) -> Any:
    """With the NumPy array inside each of the simulator's own, which cannot copy a record."""
    if isinstance(value, tuple):
        return getattr(value, "_make", tuple)(map(unwrapped, value))
    return getattr(value, "_ary", value)


def _indices_checked() -> AbstractContextManager[Any]:
    """numba-cuda has Numba's index checks but no switch for them, since it reports errors only when debugging."""
    from numba.cuda.target import CUDATargetContext

    checks = property(lambda context: context.fndesc.qualname.endswith(CHECKED))
    return _replaced(CUDATargetContext, "enable_boundscheck", checks)


def _typing_retried() -> AbstractContextManager[Any]:
    """A call that fails while types are still being inferred is tried again, but only if the error is numba-cuda's."""
    from numba.cuda.core import errors, typeinfer

    def resolve_call(*arguments: Any, resolve: Any = typeinfer.TypeInferer.resolve_call) -> Any:
        try:
            return resolve(*arguments)
        except TypingError as error:
            raise errors.TypingError(str(error)) from error

    return _replaced(typeinfer.TypeInferer, "resolve_call", resolve_call)


@contextmanager
def _replaced(owner: type, name: str, value: Any) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)
