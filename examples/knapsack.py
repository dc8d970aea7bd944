"""Pack the most value into a knapsack: bits under a constraint, scored a whole generation at a time by NumPy."""

import numpy as np

import evolarium as evo

rng = np.random.default_rng(0)
weights = rng.integers(1, 40, 100)
values = rng.integers(1, 100, 100)
capacity = 600


result = evo.maximize(
    lambda packings: packings @ values,
    evo.Bits(100),
    constraints=lambda packings: packings @ weights - capacity,
    batch=True,
)
print(f"Value {result.fitness:.0f} in {result.best.sum()} items, weighing {result.best @ weights} of {capacity}")
