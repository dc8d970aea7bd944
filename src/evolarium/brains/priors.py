"""Where the adaptive search starts a network, and how far it moves each weight.

A linear policy solves many problems, and is the quickest to find. So the first units of each hidden layer carry one
from the senses to the outputs. The other units are random features, which the outputs at first ignore.
"""

from collections.abc import Sequence

import numpy as np

from evolarium.brains.layers import Layer
from evolarium.core.prior import Prior, Reader, joined

_GAIN = 3.0  # the linear units work at a third of full scale, where tanh is nearly straight
_FEATURE_SCALE = 1.25  # the standard deviation of a random feature's sum
_BIAS_STEP = 0.3  # an output's bias moves less than its weights, or it would drown the senses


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
