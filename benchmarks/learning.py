"""What the presets learn, on unseen episodes, for ten seeds that no setting was tuned on."""

import statistics

from benchmarks.measure import heading, row, trained

SEEDS = range(101, 111)


def spread(label, values, form):
    row(label, f"{statistics.median(values):{form}}", f"median; from {min(values):{form}} to {max(values):{form}}")


def survey(world, preset, **forms):
    heading(f"{world} {preset}, seeds {SEEDS[0]} to {SEEDS[-1]}")
    runs = []
    for seed in SEEDS:
        with trained(world, preset=preset, seed=seed) as run:
            runs.append(run)
    for metric, form in forms.items():
        spread(metric, [run.metrics[metric].mean for run in runs], form)
    spread("million steps", [run.steps / 1e6 for run in runs], ".0f")
    spread("seconds", [run.seconds for run in runs], ".1f")


def main():
    survey("snake", "classic", apples=".1f")
    survey("snake", "default", won=".1%", apples=".1f")
