"""NEAT beside neat-python, on one core each, and memory. No setting was tuned on these seeds."""

from pathlib import Path

import numpy as np

from benchmarks.learning import spread, survey
from benchmarks.measure import heading, row, trained
from benchmarks.peers import neat_python

XOR, CORRIDOR = (Path(__file__).parents[1] / "examples" / name for name in ("xor.py", "corridor.py"))
SEEDS = range(101, 201)
MOST_GENERATIONS = 300


def our_xor(seed):
    with trained(XOR, seed=seed, workers=1) as run:
        solved, evaluations = run.history["fitness_best"][-1] >= 3.9, run.generations * run.config.search.population
        return solved, run.generations, evaluations, run.seconds


def xor(seeds=SEEDS):
    heading(f"XOR, {len(seeds)} seeds, 150 genomes, at most {MOST_GENERATIONS} generations")
    ours, theirs = np.array([(our_xor(seed), neat_python.xor(seed, MOST_GENERATIONS)) for seed in seeds]).swapaxes(0, 1)
    rates = []
    for label, trials in (("Evolarium", ours), ("neat-python", theirs)):
        solved, generations, evaluations, seconds = trials.T
        rates.append(generations.sum() / seconds.sum())
        row(f"{label}: solved", f"{solved.sum():.0f}", f"after {evaluations[solved > 0].mean():,.0f} evaluations")
        row(f"{label}: generations a second", f"{rates[-1]:,.0f}")
    row("ours is", f"{rates[0] / rates[1]:.1f}x")


def snake():
    heading("Snake neat, steps a second")
    with trained("snake", preset="neat", seed=SEEDS[0], workers=1) as run:
        ours, config = run.steps / run.seconds, run.config
        row("Evolarium", f"{ours:,.0f}", f"{run.metrics['apples'].mean:.1f} apples")
    steps, playing, seconds = neat_python.snake(config.search.population, config.scoring.episodes, generations=20)
    for label, theirs in (("neat-python", steps / seconds), ("neat-python, only playing", steps / playing)):
        row(label, f"{theirs:,.0f}", f"ours is {ours / theirs:.0f}x")


def corridor():
    heading("The corridor, share of correct turns, 20 seeds")
    for brain in ("recurrent", "mlp"):
        shares = []
        for seed in SEEDS[-20:]:
            with trained(CORRIDOR, settings={"brain.name": brain}, seed=seed, workers=1) as run:
                shares.append(run.metrics["correct"].mean)
        spread(brain, shares, ".0%")


def main():
    xor()
    snake()
    survey("snake", "neat", 10, apples=".1f", won=".1%")
    corridor()
