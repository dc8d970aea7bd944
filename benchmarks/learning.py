"""What the presets learn, on unseen episodes, for seeds that no setting was tuned on."""

import os
import statistics
import tempfile
import time
from pathlib import Path

import evolarium as evo
from benchmarks.measure import heading, row, trained

FIRST_SEED, SEEDS = 101, int(os.environ.get("SEEDS", 3))


def spread(label, values, form):
    row(label, f"{statistics.median(values):{form}}", "median of " + " ".join(f"{value:{form}}" for value in values))


def survey(world, preset, seeds=SEEDS, **forms):
    """`forms` gives the format of each metric to show. `chaser` is the share won against it."""
    heading(f"{world} {preset}, seeds {FIRST_SEED} to {FIRST_SEED + seeds - 1}")
    scores = []
    for seed in range(FIRST_SEED, FIRST_SEED + seeds):
        with trained(world, preset=preset, seed=seed) as run:
            means = {name: estimate.mean for name, estimate in run.metrics.items()}
            if "chaser" in forms:
                means["chaser"] = run.evaluate(against="chaser", episodes=1000).metrics["won"].mean
            if "first" in forms:
                means["first"] = run.evaluate(generation=1).metrics[next(iter(forms))].mean
            scores.append(means | {"million steps": run.steps / 1e6, "seconds": run.seconds})
    for name, form in (forms | {"million steps": ".0f", "seconds": ".0f"}).items():
        spread("the same for generation 1's best" if name == "first" else name, [score[name] for score in scores], form)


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


def example(name, metric, form, **tests):
    """With the file's own settings. Each of `tests` has the arguments for an evaluation."""
    heading(f"The example {name}, seeds {FIRST_SEED} to {FIRST_SEED + SEEDS - 1}")
    scores, seconds = [], []
    with tempfile.TemporaryDirectory() as folder:
        file = evo.new(Path(folder, name), like=name)
        for seed in range(FIRST_SEED, FIRST_SEED + SEEDS):
            began = time.perf_counter()
            with trained(file, seed=seed) as run:
                seconds.append(time.perf_counter() - began)
                scores.append([run.evaluate(episodes=1000, **test).metrics[metric].mean for test in tests.values()])
    for label, values in zip(tests, zip(*scores, strict=True), strict=True):
        spread(f"{metric}, {label}", values, form)
    spread("seconds, with the closing report", seconds, ".0f")


def examples():
    example("car", "finished", ".1%", unseen={"settings": {"world.tracks": "tracks/test"}})
    example("blocks", "lines", ",.0f", unseen={})
    example("four", "won", ".1%", random={"against": "random"}, blocker={"against": "blocker"})


def main():
    examples()
    maze_successes()
    survey("snake", "classic", apples=".1f")
    survey("snake", "quick", won=".1%", steps=",.0f")
    survey("forage", "classic", carrots=".1f", first=".1f", survived=".1%")
    survey("arena", "classic", won=".1%", first=".1%", chaser=".1%")
    survey("arena", "reflex", won=".1%", chaser=".1%")
    for preset in ("default", "large"):
        survey("snake", preset, won=".1%", steps=",.0f")
        survey("arena", preset, won=".1%", chaser=".1%")
        survey("forage", preset, carrots=".1f", survived=".1%")
