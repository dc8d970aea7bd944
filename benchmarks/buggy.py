"""The example `buggy` with no settings, beside a tuned genetic algorithm in DEAP that plays by the same rules."""

import math
import statistics
from types import SimpleNamespace

import numpy as np

from benchmarks.measure import heading, row, trained
from benchmarks.peers import buggy_deap
from evolarium.core.variables import Variables
from evolarium.examples import buggy
from evolarium.search.relaxation import Relaxation

SEEDS = range(101, 111)
EVALUATIONS = 2000
SPACE = Variables(buggy.DESIGN)
RELAXATION = Relaxation(SPACE)
LEVEL = SimpleNamespace(**buggy.load(SimpleNamespace(**buggy.SETTINGS)))


def drive(genes):
    """How far the buggy goes whose genes, from 0 to 1, these are."""
    design = SimpleNamespace(**SPACE.decode(RELAXATION.at(2 * np.array(genes) - 1)))
    design.tyres = buggy.DESIGN["tyres"].options.index(design.tyres)
    state = SimpleNamespace(design=[design])
    buggy.reset(state, LEVEL, None)
    for _ in range(buggy.MAX_STEPS):
        if buggy.step(state, LEVEL, None, None):
            break
    return state.metres


def ours(seed):
    """The distance in every episode that the run played, in order."""
    played = []

    def score(state, level, agent, result):
        buggy.score(state, level, agent, result)
        played.append(state.metres)

    world = SimpleNamespace(**vars(buggy) | {"score": score})
    with trained(world, seed=seed, workers=1, callback=lambda _: len(played) >= EVALUATIONS):
        return played[:EVALUATIONS]


def spread(values):
    return f"({min(values):.1f} to {max(values):.1f})"


def main():
    curves = {
        "DEAP": np.maximum.accumulate([buggy_deap.scores(drive, SPACE.length, EVALUATIONS, s) for s in SEEDS], axis=1),
        "ours": np.maximum.accumulate([ours(seed) for seed in SEEDS], axis=1),
    }
    heading(f"The buggy's best distance in metres, as the median of {len(SEEDS)} seeds")
    for count in (500, 1000, EVALUATIONS):
        for name, curve in curves.items():
            distances = curve[:, count - 1]
            row(f"{name}, after {count:,} episodes", f"{statistics.median(distances):.1f}", spread(distances))
    goal = statistics.median(curves["DEAP"][:, -1])
    needed = [(curve < goal).sum() + 1 if curve[-1] >= goal else math.inf for curve in curves["ours"]]
    heading(f"Our episodes to reach {goal:.1f} m")
    row("the median, and each seed", f"{statistics.median(needed):,.0f}", " ".join(map(str, needed)))
    row("seeds that need at most half of DEAP's", sum(count <= EVALUATIONS / 2 for count in needed))
