"""The example `walker`, beside fixed bodies whose brains get the same search and the same steps."""

import os
import statistics
import tempfile
from pathlib import Path

import evolarium as evo
from benchmarks.learning import FIRST_SEED, spread
from benchmarks.measure import heading, row, trained

SEEDS = range(FIRST_SEED + 10, FIRST_SEED + 10 + int(os.environ.get("SEEDS", 5)))
# Each uses the room that an evolved body has. The table is the best of the bodies that were tried on other seeds.
BODIES = {
    "triangle": [(-1, 0), (1, 0), (0, 1)],
    "table": [(-1, 0), (-0.5, 1), (0.5, 1), (1, 0)],
    "worm": [(-1, 0), (-0.5, 0.6), (0, 0), (0.5, 0.6), (1, 0)],
}
FIXED = """
DESIGN["nodes"] = Integer({nodes}, {nodes})
DESIGN["x"] = Reals(NODES, {x}, {x})
DESIGN["y"] = Reals(NODES, {y}, {y})
DESIGN["grip"] = Reals(NODES, 0.8, 0.8)
DESIGN["strength"] = Reals(len(MUSCLES), 0.6, 0.6)
"""
MOST_NODES = 8


def with_a_fixed_body(walker, name):
    places = BODIES[name]
    x, y = zip(*places, *[(0, 0)] * (MOST_NODES - len(places)), strict=True)
    file = walker.with_stem(name)
    file.write_text(walker.read_text("utf-8") + FIXED.format(nodes=len(places), x=x, y=y), "utf-8")
    return file


def metres(world, seed):
    with trained(world, seed=seed) as run:
        return run.metrics["metres"].mean


def evolved(walker, seed):
    with trained(walker, seed=seed) as run:
        finer = run.evaluate(settings={"world.substeps": 2 * run.config.world.substeps})
        return run.metrics["metres"].mean, finer.metrics["metres"].mean, run.champion.design["nodes"], run.seconds


def main():
    heading(f"The walker, in metres on unseen ground, from seed {SEEDS[0]}")
    with tempfile.TemporaryDirectory() as folder:
        walker = evo.new(Path(folder, "walker"), like="walker")
        distances, finer, nodes, seconds = zip(*(evolved(walker, seed) for seed in SEEDS), strict=True)
        spread("an evolved body", distances, ".1f")
        spread("the same with half the time step", finer, ".1f")
        spread("its nodes", nodes, ".0f")
        spread("seconds", seconds, ".0f")
        best = 0
        for name in BODIES:
            fixed = [metres(with_a_fixed_body(walker, name), seed) for seed in SEEDS]
            spread(name, fixed, ".1f")
            best = max(best, statistics.median(fixed))
    row("over the best fixed body's median", "", " ".join(f"{distance / best:.2f}x" for distance in distances))
