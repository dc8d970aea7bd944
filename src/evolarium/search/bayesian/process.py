"""Gaussian process regression, as in Rasmussen and Williams (2006), whose equations these are.

The kernel is a Matérn 5/2 with a length scale for each gene, plus a linear and a quadratic trend. The values are first
warped (Snelson and others, 2004), so that a few huge ones do not hide the differences among the rest.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

from evolarium.core.types import Array

_ROOT_5 = math.sqrt(5)
_FIT_STEPS = 8  # each fit starts from the last, so a few are enough
# The hyperparameters are logarithms. Each has a normal prior: its mean, its deviation, and its bounds.
_LENGTH_PRIOR = (math.log(0.4), 1.2, math.log(0.02), math.log(100))  # times the root of the genes (Hvarfner, 2024)
_TREND_PRIOR = (-2.0, 3.0, -12.0, 6.0)
_NOISE_PRIOR = (-12.0, 5.0, math.log(1e-10), 0.0)
_FINEST = 1e-14  # a share of a size, below which rounding is all that is left
_WARP_SCALES = (1e6, 1.0, 0.3, 0.1, 0.03)  # times the median distance from the anchor; the first changes nothing


class Warp(NamedTuple):
    """A rising function that is straight within `scale` of the `anchor`, and logarithmic further out."""

    anchor: float
    scale: float

    def __call__(self, values: Array | float) -> Array:
        return np.arcsinh((values - np.float64(self.anchor)) / self.scale)

    def log_slope(self, values: Array) -> Array:
        return -np.log(np.hypot(values - self.anchor, self.scale))


def _warps(values: Array) -> list[Warp]:
    """For a long tail at the high end, at the low end, or at both. Two levels have no tail."""
    if len(np.unique(values)) <= 2:
        return [Warp(values.min(), _WARP_SCALES[0] * (np.ptp(values) or 1.0))]
    warps = []
    for anchor in (values.min(), values.max(), np.median(values)):
        distances = abs(values - anchor)
        typical = np.median(distances[distances > 0]) if distances.any() else 1.0
        typical = max(typical, 1e-100 * distances.max())  # so that their ratio is finite
        warps += [Warp(anchor, share * typical) for share in _WARP_SCALES]
    return warps


class Kernel:
    """Points have columns from -1/2 to 1/2, and `gene_of` says to which gene each column belongs."""

    def __init__(self, hyperparameters: Array, gene_of: Array) -> None:
        *lengths, self.linear, self.quadratic, self.noise = np.exp(hyperparameters)
        self.rates = _ROOT_5 / np.array(lengths)[gene_of]

    def __call__(self, points: Array, others: Array) -> Array:
        distances = self.distances(points, others)
        return _matern(distances, np.exp(-distances)) + self._trend(points) @ self._trend(others).T

    def distances(self, points: Array, others: Array) -> Array:
        return cdist(points * self.rates, others * self.rates)

    def variances(self, points: Array) -> Array:
        return 1 + (self._trend(points) ** 2).sum(axis=1)

    def _trend(self, points: Array) -> Array:
        return np.hstack([math.sqrt(self.linear) * points, math.sqrt(self.quadratic) * points**2])


def _matern(distances: Array, decay: Array) -> Array:
    return (1 + distances * (1 + distances / 3)) * decay  # eq. 4.17


def _whitener(covariance: Array, noise: float) -> Array:
    """The inverse of the Cholesky factor. Noise is added until rounding no longer spoils that."""
    while True:
        factor, failed = dpotrf(covariance + noise * np.eye(len(covariance)), lower=True)
        if not failed:
            return dtrtri(factor, lower=True, overwrite_c=True)[0]
        noise *= 10


def _residuals(whitener: Array, values: Array) -> tuple[Array, Array]:
    """The likeliest constant mean of each column of `values`, and what is left over, whitened."""
    ones = whitener.sum(axis=1)
    white = whitener @ values
    mean = ones @ white / (ones @ ones)
    return mean, white - np.multiply.outer(ones, mean)


def _likeliest_warp(whitener: Array, values: Array) -> Warp:
    warps = _warps(values)
    _, residuals = _residuals(whitener, np.column_stack([warp(values) for warp in warps]))
    misfits = np.log((residuals**2).sum(axis=0) + 1e-300) / 2 - [warp.log_slope(values).mean() for warp in warps]
    return warps[misfits.argmin()]


def _priors(genes: int) -> Array:
    priors = np.array([*[_LENGTH_PRIOR] * genes, _TREND_PRIOR, _TREND_PRIOR, _NOISE_PRIOR])
    priors[:genes, 0] += math.log(genes) / 2
    return priors


def first_hyperparameters(genes: int) -> Array:
    return _priors(genes)[:, 0]


def misfit(hyperparameters: Array, gene_of: Array, points: Array, values: Array) -> tuple[float, Array]:
    """Minus the log of the marginal likelihood (eq. 5.8) at the likeliest mean and amplitude, and its gradient."""
    kernel = Kernel(hyperparameters, gene_of)
    distances = kernel.distances(points, points)
    decay = np.exp(-distances)
    linear = kernel.linear * points @ points.T
    quadratic = kernel.quadratic * points**2 @ (points**2).T
    whitener = _whitener(_matern(distances, decay) + linear + quadratic, kernel.noise)
    _, residuals = _residuals(whitener, values)
    amplitude = (residuals**2).mean() + 1e-300
    weights = residuals @ whitener / math.sqrt(amplitude)
    slopes = (whitener.T @ whitener - np.outer(weights, weights)) / 2  # by each entry of the covariance; eq. 5.9
    pulls = slopes * (1 + distances) * decay / 3
    scaled = points * kernel.rates
    by_column = 2 * (pulls.sum(axis=0) @ scaled**2 - (scaled * (pulls @ scaled)).sum(axis=0))
    others = np.vdot(slopes, linear), np.vdot(slopes, quadratic), kernel.noise * slopes.trace()
    value = len(values) * math.log(amplitude) / 2 - np.log(whitener.diagonal()).sum()
    return value, np.append(np.bincount(gene_of, by_column), others)


def refitted(hyperparameters: Array, gene_of: Array, points: Array, values: Array) -> Array:
    """Hyperparameters that are likelier than those given."""
    mean, deviation, low, high = _priors(gene_of[-1] + 1).T
    kernel = Kernel(hyperparameters, gene_of)
    warped = _likeliest_warp(_whitener(kernel(points, points), kernel.noise), values)(values)

    def with_the_prior(deviations: Array) -> tuple[float, Array]:
        value, gradient = misfit(mean + deviation * deviations, gene_of, points, warped)
        return value + deviations @ deviations / 2, gradient * deviation + deviations

    start = (hyperparameters - mean) / deviation
    bounds = np.column_stack([low - mean, high - mean]) / deviation[:, None]
    options = {"maxfun": _FIT_STEPS, "maxiter": _FIT_STEPS}
    return mean + deviation * minimize(with_the_prior, start, jac=True, bounds=bounds, options=options).x


class GaussianProcess:
    """It predicts values in units of their own, into which `scaled` turns others."""

    def __init__(self, kernel: Kernel, points: Array, values: Array) -> None:
        self._kernel = kernel
        self._known = points
        self._seen = points
        self._whitener = _whitener(kernel(points, points), kernel.noise)
        self._warp = _likeliest_warp(self._whitener, values)
        self._unit = self._warp(values).std() or 1.0
        self._mean, residuals = _residuals(self._whitener, self.scaled(values))
        self._amplitude = (residuals**2).mean() + _FINEST
        self._weights = residuals @ self._whitener

    def scaled(self, values: Array | float) -> Array:
        return self._warp(values) / self._unit

    def believe(self, points: Array) -> None:
        """Take the predictions at these points for facts, which leaves the mean as it is (Ginsbourger, 2010)."""
        if not len(points):
            return
        shared = self._kernel(points, self._seen) @ self._whitener.T
        corner = _whitener(self._kernel(points, points) - shared @ shared.T, self._kernel.noise)
        above = np.zeros((len(self._seen), len(points)))
        self._whitener = np.block([[self._whitener, above], [-corner @ shared @ self._whitener, corner]])
        self._seen = np.concatenate([self._seen, points])

    def predict(self, points: Array) -> tuple[Array, Array]:
        """The mean (eq. 2.25) and the standard deviation (eq. 2.26) at each."""
        covariances = self._kernel(points, self._seen)
        explained = covariances @ self._whitener.T
        variances = self._kernel.variances(points) - np.einsum("ij,ij->i", explained, explained)
        means = self._mean + covariances[:, : len(self._known)] @ self._weights
        return means, np.sqrt(self._amplitude * variances.clip(_FINEST))

    def tangent(self, point: Array) -> tuple[float, Array]:
        """The mean at one point, and its gradient."""
        kernel = self._kernel
        offsets = (point - self._known) * kernel.rates
        distances = np.sqrt(np.einsum("ij,ij->i", offsets, offsets))
        decay = np.exp(-distances)
        linear = kernel.linear * self._weights @ self._known
        quadratic = kernel.quadratic * self._weights @ self._known**2
        mean = self._mean + _matern(distances, decay) @ self._weights + (linear + quadratic * point) @ point
        gradient = (self._weights * (1 + distances) * decay) @ offsets * kernel.rates / -3
        return mean, gradient + linear + 2 * quadratic * point
