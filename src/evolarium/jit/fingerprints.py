"""The keys of the cache: a hash of all that decides what code a function is compiled to."""

import functools
import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import binding
from numba import types

from evolarium.core.folders import files_in
from evolarium.jit import linker
from evolarium.jit.native import NATIVE


def fingerprint(function: Callable[..., Any], signature: tuple[Any, ...], target: Any) -> str:
    everything = [
        linker.describe(function, NATIVE),
        [[*map(_describe_type, nested_types(kind))] for kind in signature],
        _machinery(),
        [sys.version, numba.__version__, np.__version__, target],
        sorted((name, os.environ[name]) for name in os.environ if name.startswith("NUMBA_") and "CUDASIM" not in name),
    ]
    return hashlib.sha256(repr(everything).encode()).hexdigest()


@functools.cache
def processor() -> list[str]:
    return [binding.get_process_triple(), binding.get_host_cpu_name(), binding.get_host_cpu_features().flatten()]


def nested_types(kind: Any) -> Iterator[Any]:
    """A Numba type, and those of its items, elements and fields at every depth."""
    yield kind
    if isinstance(kind, types.BaseTuple):
        parts = kind.types
    elif isinstance(kind, types.Record):
        parts = [field.type for field in kind.fields.values()]
    else:
        parts = [kind.dtype] if isinstance(kind, types.Array) else []
    for part in parts:
        yield from nested_types(part)


def _describe_type(kind: Any) -> list[Any]:
    """A type's name leaves out whether a record is read-only, and the module and fields of a named tuple."""
    if isinstance(kind, types.BaseNamedTuple):
        return [kind.instance_class.__module__, str(kind), kind.fields]
    return [type(kind).__name__, str(kind)]


@functools.cache
def _machinery() -> list[bytes]:
    """The files that turn a function into machine code, as this process has loaded them."""
    here = Path(__file__).parent
    files = [here / f"{name}.py" for name in ("compiler", "helpers", "library", "linker", "primitives", "atomics")]
    files += files_in(here, "native/*.py") + files_in(here, "checked/**/*.py")
    return [hashlib.sha256(file.read_bytes()).digest() for file in files]
