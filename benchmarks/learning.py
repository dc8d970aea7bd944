"""What the presets learn, on unseen episodes, for ten seeds that no setting was tuned on."""

import os
import statistics
from pathlib import Path

import evolarium as evo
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


def maze_successes():
    """TEST_MAZES may list other files, separated as in PATH, to use in place of the presets' own."""
    heading("Mazes solved, of 200 seeds")
    for file in os.environ.get("TEST_MAZES", f"garden{os.pathsep}corner").split(os.pathsep):
        for preset in ("classic", "chip", "default"):
            try:
                solutions = [evo.solve(file, preset=preset, seed=seed) for seed in range(200)]
            except evo.InputError as refusal:
                row(f"{Path(file).name}, {preset}", "refused", str(refusal).partition(" (")[0])
                continue
            shortest = sum(solution.solved and solution.moves == solution.shortest for solution in solutions)
            row(
                f"{Path(file).name}, {preset}",
                sum(solution.solved for solution in solutions),
                f"{shortest} by a shortest route",
            )


def main():
    maze_successes()
    survey("snake", "classic", apples=".1f")
    survey("snake", "default", won=".1%", apples=".1f")
