"""How busy the workers of a slow function are. The function sleeps, so this needs hardly any processor."""

import random
import tempfile
import time

import evolarium as evo
from benchmarks.measure import heading, row

WORKERS = 8
EVALUATIONS = 200
SHORTEST_SECONDS = 0.5
SPACE = {"shape": evo.Reals(6, 0, 1), "ribs": evo.Integer(1, 9), "metal": evo.Choice(["steel", "zinc", "tin"])}
LENGTHS = {
    "evenly from 1 to 3": lambda: random.uniform(1, 3),
    "1 or 3": lambda: random.choice([1, 3]),
    "1, and 3 in a fifth": lambda: random.choice([1, 1, 1, 1, 3]),
}


def simulation(length, noise=0.0):
    def simulate(design):
        began = time.time()
        time.sleep(SHORTEST_SECONDS * length())
        mass = ((design["shape"] - 0.3) ** 2).sum() + design["ribs"] / 9 + len(design.get("metal", ""))
        scores = {"fitness": mass + random.gauss(0, noise), "cost": -design["ribs"] - design["shape"][0]}
        return scores | {"constraints": 0.5 - design["shape"][1], "began": began, "ended": time.time()}

    return simulate


def busy(optimise, function, *arguments, space=SPACE, **options):
    """The share of the workers' time, from the first call to the last, that was spent in calls."""
    with tempfile.TemporaryDirectory() as out:
        trials = optimise(
            function, space, *arguments, evaluations=EVALUATIONS, workers=WORKERS, timeout=60, out=out, **options
        ).trials
    in_calls = (trials["ended"] - trials["began"]).sum()
    return f"{in_calls / WORKERS / (trials['ended'].max() - trials['began'].min()):.0%}"


def main():
    heading(f"How busy {WORKERS} workers are over {EVALUATIONS} calls, by their lengths (1 is {SHORTEST_SECONDS} s)")
    for name, length in LENGTHS.items():
        row(name, busy(evo.minimize, simulation(length)))
    even = next(iter(LENGTHS.values()))
    row("evenly, on Dask", busy(evo.minimize, simulation(even), backend="dask"))
    row("evenly, two objectives", busy(evo.pareto, simulation(even), {"fitness": "min", "cost": "min"}))
    noisy = simulation(even, noise=0.1)
    numbers = {name: SPACE[name] for name in ("shape", "ribs")}
    row("evenly, with noise (CMA-ES)", busy(evo.minimize, noisy, space=numbers, noisy=True))
    row("evenly, with noise and a Choice (the GA)", busy(evo.minimize, noisy, noisy=True))
    named = {"search": evo.CMA(population=9)}
    row("evenly, a named CMA of 9", busy(evo.minimize, simulation(even), **named))
    row("the same with in_flight", busy(evo.minimize, simulation(even), in_flight=WORKERS, **named))
