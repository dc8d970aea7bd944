"""`maximize` and `minimize` beside DEAP, evosax and JAX, with a population of 1,000."""

import math
import statistics

import numba
import numpy as np

import evolarium as evo
from benchmarks.measure import heading, rate, row
from benchmarks.peers import ga_deap, ga_jax

POPULATION = 1000
BITS, REALS = evo.Bits(1000), evo.Reals(100, -5.12, 5.12)
LIKE_THE_PEERS = evo.GA(population=POPULATION, selection="tournament", crossover="one_point")


@numba.njit
def compiled_onemax(genome):
    return genome.sum()


def rastrigin(genomes):
    """Negated, so that greater is better; for one genome or a batch."""
    return -10 * genomes.shape[-1] - (genomes * genomes - 10 * np.cos(2 * np.pi * genomes)).sum(axis=-1)


@numba.njit
def compiled_rastrigin(genome):
    total = 0.0
    for gene in genome:
        total -= 10 + gene * gene - 10 * math.cos(2 * math.pi * gene)
    return total


def ours(fitness, space, generations, batch=False):
    """The clock runs over the whole call."""
    return rate(
        lambda seed: (
            evo.maximize(
                fitness, space, search=LIKE_THE_PEERS, generations=generations, seed=seed, batch=batch
            ).generations
        )
    )


def deap(fitness, space):
    evolve = ga_deap.evolver(fitness, space is BITS, space.length, POPULATION, seed=0)
    return rate(lambda _: (evolve(10), 10)[1])


def compare(peers, ourselves):
    for label, speed in peers.items():
        row(label, f"{speed:,.0f}")
    for label, speed in ourselves.items():
        row(f"ours, {label}", f"{speed:,.0f}", ", ".join(f"{speed / peer:.1f}x {name}" for name, peer in peers.items()))


def mean_and_error(values):
    return f"{statistics.mean(values):.1f}", f"+- {statistics.stdev(values) / len(values) ** 0.5:.1f}"


def quality(name, fitness, space, generations):
    seeds = range(101, 121)
    theirs = [
        ga_deap.evolver(fitness, space is BITS, space.length, POPULATION, seed)(generations - 1) for seed in seeds
    ]
    row(f"{name}, tuned DEAP", *mean_and_error(theirs))
    for label, search in (("one_point", LIKE_THE_PEERS), ("defaults", evo.GA(population=POPULATION))):
        bests = [
            evo.maximize(fitness, space, search=search, generations=generations, seed=seed).fitness for seed in seeds
        ]
        row(f"{name}, ours with {label}", *mean_and_error(bests))


def main():
    heading("OneMax, 1,000 bits: generations a second")
    compare(
        {"tuned DEAP": deap(np.count_nonzero, BITS), "JAX by hand": rate(ga_jax.onemax_by_hand(1000, POPULATION))},
        {
            "Numba": ours(compiled_onemax, BITS, 2000),
            "batch, X.sum(1)": ours(lambda rows: rows.sum(1), BITS, 1000, True),
            "plain": ours(np.count_nonzero, BITS, 300),
        },
    )
    heading("Rastrigin, 100 reals: generations a second")
    compare(
        {"tuned DEAP": deap(rastrigin, REALS), "evosax": rate(ga_jax.rastrigin_by_evosax(100, POPULATION))},
        {
            "Numba": ours(compiled_rastrigin, REALS, 1000),
            "batch": ours(rastrigin, REALS, 600, True),
            "plain": ours(rastrigin, REALS, 80),
        },
    )
    heading("The best after 150,000 evaluations, as the mean of 20 seeds, with its standard error; greater is better")
    quality("OneMax", np.count_nonzero, BITS, 150)
    quality("Rastrigin", rastrigin, REALS, 150)
