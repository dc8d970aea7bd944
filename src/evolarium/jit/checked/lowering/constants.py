"""Finds where a user's function reads a constant array of whole numbers, whose least and greatest are then known."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import ir
from numba.core.ir_utils import get_definition, guard

from evolarium.core.types import Array
from evolarium.jit.checked import arrays, syntax

_INDEXING = {syntax.expression(function).id for function in (arrays.item, arrays.picked)}
"""By the names that rewritten code has for them."""
_MOST_BYTES = 10**6
"""Numba copies an array of this size into the code. A larger one is read where it lies, and may still change."""


def constant_read_by(call: Any, function: ir.FunctionIR, type_of: Callable[[str], Any]) -> Array | None:
    """The array that an expression such as `TABLE[row][column]` takes a part of, if there is one."""
    if not (isinstance(call, ir.Expr) and call.op == "call"):
        return None
    callee = guard(get_definition, function, call.func)  # None for a variable that is assigned in several places
    if not (isinstance(callee, ir.Global) and callee.name in _INDEXING):
        return None
    if getattr(type_of(call.args[0].name), "mutable", True):  # as is the copy that a mask takes from a constant
        return None
    owner = guard(get_definition, function, call.args[0])
    if not isinstance(owner, ir.Global | ir.FreeVar):
        return constant_read_by(owner, function, type_of)
    array = owner.value
    return array if isinstance(array, np.ndarray) and array.dtype.kind in "iu" and array.nbytes <= _MOST_BYTES else None
