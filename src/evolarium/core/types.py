"""Names for the values that kernels pass around."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Record: TypeAlias = Any
"""One element of a NumPy structured array, with its fields as attributes."""
