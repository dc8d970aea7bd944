"""What the default search learns where fitness says little or misleads, and in tasks that have stages."""

import importlib
import os

from benchmarks.learning import FIRST_SEED
from benchmarks.measure import heading, trained
from benchmarks.recipe import source

SEEDS = range(FIRST_SEED, FIRST_SEED + 5)
# For each problem, the budget in steps, the metric to show, and the validated score at which to stop early.
TUNED_ON = {
    "gym:CliffWalking-v1": (3e6, "return", -17),
    "gym:MiniGrid-Empty-8x8-v0": (3e6, "return", 0.9),
    "gym:MiniGrid-DoorKey-5x5-v0": (3e6, "return", 0.9),
    "herding": (1e8, "done", 0.97),
    "parking": (1e8, "done", 0.97),
    "crate": (1e8, "done", 0.97),
    "dead_ends": (1e7, "done", 1),
    "courier": (2e8, "done", 0.97),
    "vault": (2e8, "done", 0.97),
    "hard_swing_up": (5e7, "fitness", None),
}
HELD_OUT = {
    "lander": (1e8, "done", 0.97),
    "air_hockey": (1e8, "done", 0.97),
    "reacher": (1e8, "done", 0.97),
    "knight": (2e8, "done", 0.97),
    "miner": (2e8, "done", 0.97),
}


def measure(name, steps, metric, target, seed):
    """The limit leaves room for choosing the champion, which comes after it."""
    options = {"steps": int(0.92 * steps), "target": target, "settings": {"scoring.metric": metric}}
    with trained(source(name, folder=None), seed=seed, **options) as run:
        return f"{run.metrics[metric].mean:.3g} after {run.steps / 1e6:.3g} million steps and {run.seconds:.1f} s"


def main():
    """PROBLEMS may list some of the names, with commas between."""
    problems = TUNED_ON | HELD_OUT
    for name in os.environ.get("PROBLEMS", ",".join(problems)).split(","):
        heading(f"{name}, {'tuned on' if name in TUNED_ON else 'held out'}, from seed {FIRST_SEED}")
        if "MiniGrid" in name:
            importlib.import_module("minigrid")
        for seed in SEEDS:
            print(measure(name, *problems[name], seed), flush=True)
