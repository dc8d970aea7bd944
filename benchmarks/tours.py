"""Tours of random cities, by `minimize` with no search named, beside 2-opt, which knows that it is a tour."""

import statistics

import numpy as np

import evolarium as evo
from benchmarks.measure import heading, row

SEEDS = range(101, 106)


def distances(cities, seed):
    places = np.random.default_rng(seed).random((cities, 2)) @ [1, 1j]
    return abs(places[:, None] - places)


def two_opt(table, seed):
    """From a random tour, it takes the best reversal until none shortens it."""
    tour = np.random.default_rng(seed).permutation(len(table))
    while True:
        after = np.roll(tour, -1)
        legs = table[tour, after]
        changes = np.triu(table[np.ix_(tour, tour)] + table[np.ix_(after, after)] - legs - legs[:, None], 2)
        first, last = np.unravel_index(changes.argmin(), changes.shape)
        if changes[first, last] > -1e-12:
            return legs.sum()
        tour[first + 1 : last + 1] = tour[last:first:-1].copy()


def ours(table, seed):
    def length(tour):
        return table[tour[:-1], tour[1:]].sum() + table[tour[-1], tour[0]]

    return evo.minimize(length, evo.Permutation(len(table)), evaluations=1000 * len(table), seed=seed)


def main():
    heading("Tours after 1,000 evaluations for each city: our length over that of 2-opt, as the median of 5")
    for cities in (50, 100, 200, 300):
        tables = {seed: distances(cities, seed) for seed in SEEDS}
        results = {seed: ours(table, seed) for seed, table in tables.items()}
        ratio = statistics.median(results[seed].fitness / two_opt(tables[seed], seed) for seed in SEEDS)
        row(f"{cities} cities", f"{ratio:.3f}", f"{statistics.median(each.seconds for each in results.values()):.1f} s")
