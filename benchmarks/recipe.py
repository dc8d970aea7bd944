"""What the default settings learn, given nothing but a problem and a budget, on seeds that chose nothing."""

import os
import tempfile
from pathlib import Path

import evolarium as evo
from benchmarks.learning import FIRST_SEED, spread
from benchmarks.measure import heading, trained

SEEDS = int(os.environ.get("SEEDS", 5))
HERE, EXAMPLES = Path(__file__).with_name("problems"), Path(__file__).parents[1] / "examples"

# For each problem, the budget in steps and the metric to show. With no budget, it stops as it would by itself.
TUNED_ON = {
    "gym:LunarLander-v3": (1e6, "return"),
    "gym:Swimmer-v5": (1e6, "return"),
    "gym:Hopper-v5": (3e6, "return"),
    "gym:HalfCheetah-v5": (6e6, "return"),
    "gym:Pendulum-v1": (5e6, "return"),
    "gym:FrozenLake-v1": (5e5, "return"),
    "two_poles": (None, "fitness"),
    "swing_up": (1e7, "fitness"),
    "golf": (2e7, "holed"),
    "drone": (5e7, "waypoints"),
    "car": (4e6, "finished"),
}
HELD_OUT = {
    "gym:CartPole-v1": (None, "return"),
    "gym:Acrobot-v1": (None, "return"),
    "gym:MountainCar-v0": (1e6, "return"),
    "gym:Taxi-v4": (2e6, "return"),
    "gym:InvertedDoublePendulum-v5": (1e6, "return"),
    "flappy": (None, "pipes"),
    "docking": (2e7, "docked"),
}


def source(name, folder):
    """The car pays for a crash, which makes standing still a trap."""
    if name.startswith("gym:"):
        return name
    if name == "car":
        file, old, new = evo.new(Path(folder, name), like=name), "fitness = ", "fitness = -0.2 * state.crashed + "
        file.write_text(file.read_text("utf-8").replace(old, new), "utf-8")
        return file
    return next(file for file in (HERE / f"{name}.py", EXAMPLES / f"{name}.py") if file.exists())


def measure(world, steps, metric, seed):
    """The limit leaves room for choosing the champion, which comes after it."""
    genomes, limit = [], steps and int(0.92 * steps)
    with trained(world, steps=limit, seed=seed, callback=lambda s: genomes.append(len(s.scores))) as run:
        state = run.snapshot.state
        validating = (state.validations.validation_steps + state.progress.choosing_steps) / run.steps
        return run.metrics[metric].mean, run.steps / 1e6, sum(genomes), validating, run.seconds


def main():
    """PROBLEMS may list some of the names, with commas between, and SEEDS their number."""
    problems, seeds = TUNED_ON | HELD_OUT, range(FIRST_SEED, FIRST_SEED + SEEDS)
    for name in os.environ.get("PROBLEMS", ",".join(problems)).split(","):
        steps, metric = problems.get(name, (None, "return"))
        heading(f"{name}, {'tuned on' if name in TUNED_ON else 'held out'}, from seed {FIRST_SEED}")
        with tempfile.TemporaryDirectory() as folder:
            world = source(name, folder)
            outcomes = [measure(world, steps, metric, seed) for seed in seeds]
        labels = {metric: ".4g", "million steps": ".2f", "evaluations": ",.0f", "validating": ".1%", "seconds": ".1f"}
        for (label, form), values in zip(labels.items(), zip(*outcomes, strict=True), strict=True):
            spread(label, values, form)
