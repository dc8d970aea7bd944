"""DEAP's `eaSimple`, tuned: NumPy individuals, a cheap clone, and only as many draws as there are mutations."""

import random

import numpy as np
from deap import algorithms, base, creator, tools

creator.create("Greatest", base.Fitness, weights=(1.0,))
creator.create("Row", np.ndarray, fitness=creator.Greatest)


def clone(row):
    twin = row.copy()
    twin.fitness = creator.Greatest()
    return twin


def cross(first, second):
    cut = random.randrange(1, len(first))
    first[cut:], second[cut:] = second[cut:].copy(), first[cut:].copy()
    return first, second


def evolver(fitness, bits, length, population, seed):
    """`evolve(generations)` goes on, and returns the greatest fitness in the population. Reals start within +-5.12."""
    random.seed(seed)
    rng = np.random.default_rng(seed)

    def mutate(row):
        for _ in range(rng.binomial(length, 1 / length)):
            gene = random.randrange(length)
            row[gene] = 1 - row[gene] if bits else row[gene] + random.gauss(0, 0.5)
        return (row,)

    toolbox = base.Toolbox()
    toolbox.clone, toolbox.mate, toolbox.mutate = clone, cross, mutate
    toolbox.evaluate = lambda row: (fitness(np.asarray(row)),)
    toolbox.register("select", tools.selTournament, tournsize=3)
    shape = (population, length)
    rows = [*map(creator.Row, rng.integers(0, 2, shape, np.int8) if bits else rng.uniform(-5.12, 5.12, shape))]

    def evolve(generations):
        algorithms.eaSimple(rows, toolbox, cxpb=0.9, mutpb=1.0, ngen=generations, verbose=False)
        return max(row.fitness.values[0] for row in rows)

    return evolve
