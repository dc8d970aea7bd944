"""Names for the values that kernels pass around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any
"""One element of a NumPy structured array, with its fields as attributes."""


def widened(genes: Array) -> Array:
    """A copy for users, as int64 or float64, in which their arithmetic does not wrap around."""
    return genes.astype(np.float64 if genes.dtype.kind == "f" else np.int64)


def read_only(array: Array) -> Array:
    """A view. To a kernel it is another type than an array that can be written."""
    view = array.view()
    view.setflags(write=False)
    return view
