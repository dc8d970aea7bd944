"""Where the adaptive search starts a network, and how far it moves each weight.

A linear policy solves many problems, and is the quickest to find. So the first units of each hidden layer carry one
from the senses to the outputs. The other units are random features, which the outputs at first ignore.
"""

from collections.abc import Sequence

import numpy as np

from evolarium.brains.layers import Layer
from evolarium.core.prior import Mixture, Prior, Reader, joined
from evolarium.core.types import Array

_GAIN = 3.0  # the linear units work at a third of full scale, where tanh is nearly straight
_FEATURE_SCALE = 1.25  # the standard deviation of a random feature's sum
_BIAS_STEP = 0.3  # an output's bias moves less than its weights, or it would drown the senses
_CHOOSING_SCALE = 0.05  # only the order of a choice's outputs counts, so its experts can keep where tanh is straight


def network_prior(layers: Sequence[Layer]) -> Prior:
    *hidden, last = layers
    linear = min([last.outputs, *(layer.outputs - layer.outputs // 4 for layer in hidden)]) if hidden else 0
    parts = [_hidden(layer, linear, first=layer is layers[0]) for layer in hidden]
    output = layer_prior(last)
    output.step[last.inputs :] *= _BIAS_STEP
    if linear == last.outputs:
        output.mean[:linear] = _GAIN * np.eye(linear)
    else:
        output.spread[:linear] = _GAIN / np.sqrt(max(linear, 1))
    return joined([*parts, output])


def mixture_of(layers: Sequence[Layer], *, one_choice: bool) -> Mixture | None:
    """As many experts as fit, if that is at least two. One choice needs a unit fewer than it has options."""
    hidden = layers[0]
    last = layers[-1]
    units = last.outputs - one_choice
    if len(layers) != 2 or not hidden.biased or not 0 < 2 * units <= hidden.outputs:
        return None
    experts = hidden.outputs // units
    to_outputs = _GAIN * (_simplex(last.outputs) if one_choice else np.eye(units))
    output = np.zeros((last.inputs + 1, last.outputs))
    output[: experts * units] = np.tile(to_outputs, (experts, 1))
    output[-1] = (experts - 1) * to_outputs.sum(axis=0)
    steps = layer_prior(hidden, step=(_CHOOSING_SCALE if one_choice else 1) / _GAIN).step
    return Mixture(experts, units, np.append(0 * steps, output), np.append(steps, 0 * output))


def _simplex(options: int) -> Array:
    """Helmert's orthonormal rows, which favour no option."""
    rows = np.tri(options - 1, options) - np.diag(np.arange(1, options), 1)[:-1]
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


def layer_prior(layer: Layer, spread: float = 0.0, step: float = 1.0) -> Prior:
    """By (input, output). `spread` and `step` are those of a unit's sum."""
    ones = np.ones((layer.inputs + layer.biased, layer.outputs)) / np.sqrt(layer.inputs + layer.biased)
    return Prior(0 * ones, spread * ones, step * ones)


def reader(layer: Layer) -> Reader:
    return Reader(layer.at, layer.outputs, layer.end - layer.outputs if layer.biased else -1)


def _hidden(layer: Layer, linear: int, *, first: bool) -> Prior:
    prior = layer_prior(layer, spread=_FEATURE_SCALE, step=_FEATURE_SCALE)
    prior.spread[:, :linear] = 0
    prior.step[:, :linear] /= _FEATURE_SCALE * _GAIN
    if not first:
        prior.mean[:linear, :linear] = np.eye(linear)
    return prior
