"""A quadratic model of a function near some points, by weighted least squares."""

from functools import lru_cache

import numpy as np

from evolarium.core.types import Array

MOST_TERMS = 350
"""A fit costs the cube of this. With more genes the model leaves out their products, and then their squares."""
_RIDGE = 1e-11  # keeps the normal equations solvable
_FAR = 1e20  # coordinates are clipped to this, so that their products stay finite


def term_counts(genes: int) -> list[int]:
    """The sizes of the linear model, the one with squares and the one with all products, if within `MOST_TERMS`."""
    return [count for count in (genes + 1, 2 * genes + 1, (genes + 1) * (genes + 2) // 2) if count <= MOST_TERMS]


class Quadratic:
    """The richest model that the points can decide. It predicts each column of `values`."""

    def __init__(self, points: Array, values: Array, weights: Array) -> None:
        genes = points.shape[1]
        shares = weights**2 / (weights @ weights)
        self._count = max(count for count in term_counts(genes) if count < len(points))
        self._centre = shares @ points
        self._level = values[weights.argmax()]
        offsets = points - self._centre
        spreads = np.sqrt(shares @ offsets**2)
        scales = 1 / np.where(spreads > 1e-100, spreads, np.inf)  # it knows nothing of a gene that has not varied
        self._basis = np.diag(scales)
        if (
            self._count > 2 * genes + 1
        ):  # the full model is the same on any axes, and loses least to rounding if whitened
            offsets *= scales
            squares, axes = np.linalg.eigh((shares * offsets.T) @ offsets)
            self._basis = self._basis @ axes / np.sqrt(squares.clip(1e-14))
        terms = self._terms(points) * weights[:, None]
        normal = terms.T @ terms
        normal.flat[:: self._count + 1] += _RIDGE * normal.diagonal() + 1e-20
        self._coefficients = np.linalg.solve(normal, terms.T @ ((values - self._level) * weights[:, None]))

    def __call__(self, points: Array) -> Array:
        return self._terms(points) @ self._coefficients + self._level

    def _terms(self, points: Array) -> Array:
        linear = np.ones((len(points), points.shape[1] + 1))
        linear[:, 1:] = ((points - self._centre) @ self._basis).clip(-_FAR, _FAR)
        left, right = _factors(points.shape[1], self._count)
        return linear[:, left] * linear[:, right]


@lru_cache(maxsize=8)
def _factors(genes: int, count: int) -> tuple[Array, Array]:
    """The two columns whose product is each term: first the linear ones, then squares, then the other products.

    Column 0 is the constant 1, and the genes follow.
    """
    every = np.arange(genes + 1)
    rows, columns = np.triu_indices(genes, 1)
    left = np.concatenate([np.zeros_like(every), every[1:], rows + 1])
    right = np.concatenate([every, every[1:], columns + 1])
    return left[:count], right[:count]
