"""`primitives.py` and `atomics.py` as LLVM instructions, which LLVM maps to whatever processor is at hand."""

from collections.abc import Callable
from typing import Any

from numba import types

from evolarium.jit.checked.lowering import CHECKED
from evolarium.jit.native.atomics import ATOMICS
from evolarium.jit.native.catching import CATCHING
from evolarium.jit.native.vectors import VECTORS

types.boolean.bitwidth = 8  # Numba asks this of the elements of an array in a record, and forgets to give it

NATIVE: dict[Callable[..., Any], Any] = CHECKED | VECTORS | ATOMICS | CATCHING
"""What stands in for each plain function."""
