"""Pack the most value into a knapsack: bits, scored a whole generation at a time by NumPy."""

import numpy as np

import evolarium as evo

rng = np.random.default_rng(0)
weights, values, capacity = rng.integers(1, 40, 100), rng.integers(1, 100, 100), 600


def worth(packings):
    """An overloaded knapsack scores below any other, and the less the heavier it is."""
    load = packings @ weights
    return np.where(load <= capacity, packings @ values, capacity - load)


result = evo.maximize(worth, evo.Bits(100), batch=True, generations=400)
print(f"Value {result.fitness:.0f} in {result.best.sum()} items, weighing {result.best @ weights} of {capacity}")
