"""`operations.py`, `arrays.py` and `loops.py` as LLVM instructions, for the processor and the GPU.

Each raises wherever its Python would, but says no more than that: the message comes from playing the tick again.
They are intrinsics since a helper that Numba must compile for each pair of types would double the time to compile.
"""

import inspect
from collections.abc import Callable
from typing import Any

from numba.extending import intrinsic

from evolarium.jit.checked.lowering import (  # noqa: F401
    clock,
    containers,
    draws,
    elementwise,
    list_methods,
    lookups,
    numbers,
    optional,
    rearranging,
    reductions,
    rooms,
    selecting,
    state,
    storing,
)
from evolarium.jit.checked.lowering.code import DEFINITIONS, Definition

_CONSTANT = {"axis", "exponent", "key", "length", "name"}
"""The parameters whose values a definition may need."""


def as_intrinsic(function: Callable[..., Any], definition: Definition) -> Any:
    def define(typing: Any, *kinds: Any) -> Any:
        return definition(typing, *kinds)

    names = ("typing", *inspect.signature(function).parameters)
    signature = inspect.Signature([inspect.Parameter(name, inspect.Parameter.POSITIONAL_OR_KEYWORD) for name in names])
    define.__name__ = function.__name__
    vars(define)["__signature__"] = signature
    return intrinsic(prefer_literal=bool(_CONSTANT & {*names}))(define)


CHECKED = {function: as_intrinsic(function, definition) for function, definition in DEFINITIONS.items()}
