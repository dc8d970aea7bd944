"""A genetic algorithm in DEAP on genes from 0 to 1, with elites, which never scores a genome twice.

Its settings are the best of 15 that were tried on the buggy, on seeds 1 to 12. They had populations from 20 to 100,
four crossovers, mutations of 0.1 to 0.5 at three rates, 5% to 40% of elites, and tournaments of 3 or 7.
"""

import random

from deap import algorithms, base, creator, tools

POPULATION = 50
ELITES = 2

creator.create("Farthest", base.Fitness, weights=(1.0,))
creator.create("Genes", list, fitness=creator.Farthest)


def scores(fitness, length, evaluations, seed):
    """Those of all the genomes that it tried, in order."""
    random.seed(seed)
    toolbox = base.Toolbox()
    toolbox.register("mate", tools.cxUniform, indpb=0.5)
    toolbox.register("mutate", tools.mutGaussian, mu=0, sigma=0.35, indpb=0.15)
    population = [creator.Genes(random.random() for _ in range(length)) for _ in range(POPULATION)]
    known = {}
    while len(known) < evaluations:
        for genes in population:
            genes[:] = [min(max(gene, 0), 1) for gene in genes]
            if tuple(genes) not in known:
                known[tuple(genes)] = fitness(genes)
            genes.fitness.values = (known[tuple(genes)],)
        parents = tools.selTournament(population, POPULATION - ELITES, tournsize=3)
        population = tools.selBest(population, ELITES) + algorithms.varAnd(parents, toolbox, cxpb=0.8, mutpb=0.8)
    return [*known.values()][:evaluations]
