"""What a search costs beside the plain Python function that it calls."""

import cma
import numpy as np

import evolarium as evo
from benchmarks.measure import heading, rate, row

SCALES = 1 + np.arange(100.0) ** 2


def ellipsoid(genome):
    return float(SCALES[: len(genome)] @ (genome - 1) ** 2)


def microseconds(evaluate, function, genome):
    """For each evaluation, less what the function itself takes. `evaluate(seed)` returns how many it made."""
    alone = rate(lambda _: len([function(genome) for _ in range(10_000)]), seconds=0.3)
    return 1e6 / rate(evaluate, seconds=1.5) - 1e6 / alone


def ours(function, space, search, generations):
    def evaluate(seed):
        return evo.minimize(function, space, search=search, generations=generations, seed=seed).evaluations

    return microseconds(evaluate, function, np.ones(space.length))


def pycma(genes, population, generations, bounded):
    def evaluate(seed):
        options = {"popsize": population, "seed": seed + 1, "verbose": -9} | ({"bounds": [-5, 5]} if bounded else {})
        search = cma.CMAEvolutionStrategy(np.zeros(genes), 2.5, options)
        for _ in range(generations):
            genomes = search.ask()
            search.tell(genomes, [*map(ellipsoid, genomes)])
        return search.countevals

    return microseconds(evaluate, ellipsoid, np.ones(genes))


def main():
    heading("The GA's own microseconds for each call of a plain function of 100 genes")
    weights = np.random.default_rng(0).normal(size=100)
    for space in (evo.Bits(100), evo.Integers(100, 0, 99), evo.Reals(100, -5, 5), evo.Permutation(100)):
        row(type(space).__name__, f"{ours(weights.dot, space, evo.GA(), 100):.2f}")
    heading("The same for CMA-ES")
    for genes, population in ((10, 10), (10, 32), (30, 14), (100, 17), (100, 32)):
        cost = ours(ellipsoid, evo.Reals(genes, -5, 5), evo.CMA(population=population), 150)
        theirs = (pycma(genes, population, 150, bounded) for bounded in (True, False))
        row(
            f"{genes} genes, population {population}",
            f"{cost:.1f}",
            "pycma {:.1f}, or {:.1f} with no bounds".format(*theirs),
        )
