"""A game's own loop, beside neat-python: the cost of a step, and the time to a champion that survives 1,000 frames."""

import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from collections import defaultdict
from functools import partial

import neat

from benchmarks.measure import heading, row, trained
from benchmarks.peers.neat_python import new_population
from evolarium.jit.threads import available_cores

SEEDS = range(101, 108)
SENSES = [300.0, 2.5, 400, 200]


def microseconds_for(act):
    calls = 50_000
    return min(timeit.repeat(partial(act, SENSES), number=calls, repeat=7)) / calls * 1e6


def only_acting(steps, brain):
    for _ in range(steps):
        action = brain.act(SENSES)
    return action if isinstance(action, int) else action[0]


def steps():
    heading("Microseconds a step, with 4 senses")
    theirs = {}
    for outputs in (1, 2):
        population = new_population(4, outputs, size=2, goal=1, seed=0)
        network = neat.nn.FeedForwardNetwork.create(population.population[1], population.config)
        theirs[outputs] = microseconds_for(network.activate)
        row(f"neat-python's activate, 4-{outputs}", f"{theirs[outputs]:.2f}")

    def ours(label, microseconds):
        row(label, f"{microseconds:.2f}", f"{microseconds / theirs[2]:.2f} of its 4-2")

    train = partial(trained, senses=4, actions=2, workers=1)
    for continuous in (False, True):
        with train(partial(only_acting, 1), continuous=continuous, generations=1) as run:
            ours(f"champion.act, 4-8-2{', continuous' * continuous}", microseconds_for(run.champion.act))
    for length in (1000, 100):
        with train(partial(only_acting, length), steps=2_000_000) as run:
            ours(f"all of training, in games of {length:,} steps", run.seconds / run.snapshot.progress.steps * 1e6)


def race_once(game, side, seed, cache, workers=1):
    """The seconds from starting Python to its first champion, and to one that survives 99%; infinite if none does."""
    environment = os.environ | {"EVOLARIUM_CACHE": cache, "PYGAME_HIDE_SUPPORT_PROMPT": "1"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, "-m", "benchmarks.racer", *map(str, (game, side, seed, workers))]
    start = time.time()
    output = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=True).stdout
    return [float(moment) - start for moment in output.split()]


def race(game, seeds=SEEDS):
    """`game` names a module whose `play(brain)` returns the frames survived."""
    heading(f"Seconds until a champion of {game} survives 99% of unseen games: median (range) of {len(seeds)} seeds")
    results = defaultdict(list)
    for seed in seeds:
        with tempfile.TemporaryDirectory() as cache:
            for label in ("Evolarium, with an empty cache", "Evolarium"):
                results[label].append(race_once(game, "ours", seed, cache))
            for side, workers in itertools.product(("raw", "scaled"), sorted({1, available_cores()})):
                label = f"neat-python, {side} senses, {workers} at a time"
                results[label].append(race_once(game, side, seed, cache, workers))
    for label, times in results.items():
        first, good = zip(*times, strict=True)
        note = f"({min(good):.2f} to {max(good):.2f}); to its first champion {statistics.median(first):.2f}"
        row(label, f"{statistics.median(good):.2f}", note)


def main():
    steps()
    race("benchmarks.problems.slalom")
