"""Gymnasium environments from their ids alone, on seeds that no setting was tuned on."""

import os

from benchmarks.learning import FIRST_SEED, spread
from benchmarks.measure import heading, trained

SEEDS = {"CartPole-v1": 5, "Acrobot-v1": 5, "MountainCarContinuous-v0": 5, "Pendulum-v1": 3}


def main():
    """ENVIRONMENTS may list other ids, with commas between."""
    for name in os.environ.get("ENVIRONMENTS", ",".join(SEEDS)).split(","):
        heading(f"{name}, from seed {FIRST_SEED}")
        outcomes = []
        for seed in range(FIRST_SEED, FIRST_SEED + SEEDS.get(name, 1)):
            with trained(f"gym:{name}", seed=seed) as run:
                outcomes.append((run.metrics["return"].mean, run.steps / 1e6, run.seconds))
        labels = {"return on 100 unseen episodes": ".1f", "million steps": ".2f", "seconds": ".0f"}
        for (label, form), values in zip(labels.items(), zip(*outcomes, strict=True), strict=True):
            spread(label, values, form)
