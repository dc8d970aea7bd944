"""The travelling salesman: a permutation, scored by a function that Numba compiles."""

import numba
import numpy as np

import evolarium as evo

cities = np.random.default_rng(0).random((60, 2))
distances = np.linalg.norm(cities[:, None] - cities, axis=2)


@numba.njit
def length(tour):
    total = 0.0
    for stop in range(len(tour)):
        total += distances[tour[stop - 1], tour[stop]]
    return total


result = evo.minimize(length, evo.Permutation(len(cities)), evaluations=300_000)
print(f"From {result.history['fitness_best'][0]:.2f} to {result.fitness:.2f}: {result.best.tolist()}")
