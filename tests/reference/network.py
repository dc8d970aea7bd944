"""A network in float64, by matrix products."""

from itertools import pairwise

import numpy as np


def outputs(genome, sizes, senses, biases=True):
    genes, values = list(genome), np.array(senses, float)
    for depth, (inputs, units) in enumerate(pairwise(sizes)):
        values = np.tanh(values) if depth else values
        values = values @ np.reshape([genes.pop(0) for _ in range(inputs * units)], (inputs, units))
        if biases:
            values = values + [genes.pop(0) for _ in range(units)]
    assert not genes
    return values
