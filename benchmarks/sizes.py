"""Every command from start to exit: with an empty cache, warm, and warm at ten times the size."""

import os
import shlex
import subprocess
import sys
import tempfile
import time

from benchmarks.measure import heading, row

CLASSIC = "train snake --preset classic --generations"
SHORT = "--set search.population=20 --set scoring.episodes=1"
GA = "python evo.maximize(sum, evo.Bits({}), search=evo.GA(population={}), generations=50)"
DESIGN = (
    "python evo.{}(lambda x: {}(x.values()), dict((f'v{{i}}', evo.Real(0.1, 9) if i % 3 else evo.Integer(0, 99)) "
    "for i in range({})), constraints=lambda x: abs(sum(x.values()) - 4 * len(x)) - 1, {})"
)
CROWD = "--show generation --force"
# What grows, the usual command and the larger one. {run} and {long} hold 1,000 and 100,000 generations.
CASES = [
    ("list", "list", None),
    ("train: population", f"{CLASSIC} 100", f"{CLASSIC} 100 --set search.population=2000"),
    ("train: weights", "train snake --steps 1e7", "train snake --steps 1e7 --set brain.hidden=160"),
    (
        "train: cells",
        "train snake --preset neat --steps 1e7",
        "train snake --preset neat --steps 1e7 --set world.width=32 --set world.height=32",
    ),
    (
        "train: fighters",
        "train arena --preset reflex --steps 1e7",
        "train arena --preset reflex --steps 1e7 --set world.fighters=300 --set world.size=88",
    ),
    (
        "train: pandas",
        "train forage --preset classic --steps 3e6",
        "train forage --preset classic --steps 3e6 --set world.pandas=80 --set search.population=80 "
        "--set world.size=520 --set world.spread=100 --set world.spike_spread=230",
    ),
    (
        "train gym: weights",
        "train gym:CartPole-v1 --generations 5",
        "train gym:CartPole-v1 --generations 5 --set brain.hidden=80",
    ),
    ("solve: cells", "train maze --set world.width=40", "train maze --set world.width=126"),
    ("sweep: seeds", "sweep maze --preset classic --seeds 20", "sweep maze --preset classic --seeds 200"),
    ("check", "check catch.py", None),
    ("resume: 100x generations", "resume {run}", "resume {long}"),
    ("eval: episodes", "eval {run}", "eval {run} --episodes 10000"),
    ("eval: 100x generations", "eval {run}", "eval {long}"),
    ("plot: 100x generations", "plot {run} --out a.png --force", "plot {long} --out a.png --force"),
    ("export gif: 100x generations", "export {run} --out a.gif --force", "export {long} --out a.gif --force"),
    ("export html: 100x generations", "export {run} --out a.html --force", "export {long} --out a.html --force"),
    ("export c: weights", "export {net} --out a.h --force", "export {wide} --out a.h --force"),
    ("export onnx: weights", "export {net} --out a.onnx --force", "export {wide} --out a.onnx --force"),
    ("maximize: population", GA.format(100, 200), GA.format(100, 2000)),
    ("maximize: genes", GA.format(100, 200), GA.format(1000, 200)),
    (
        "minimize by CMA: genes",
        *(f"python evo.minimize(sum, evo.Reals({n}, 0, 1), search=evo.CMA(), generations=200)" for n in (15, 150)),
    ),
    (
        "Evaluator: rows",
        *(f"python evo.Evaluator('snake', preset='classic')([[0.1] * 51] * {n})" for n in (1000, 10000)),
    ),
    ("train car: steps", *(f"train car.py --steps {steps}" for steps in ("1e6", "1e7"))),
    ("train blocks: steps", *(f"train blocks.py --steps {steps}" for steps in ("2e5", "2e6"))),
    ("train four: steps", *(f"train four.py --steps {steps}" for steps in ("1e6", "1e7"))),
    ("train with objectives: steps", *(f"train snake --preset pareto --steps {steps}" for steps in ("1e7", "1e8"))),
    ("minimize: evaluations", *(DESIGN.format("minimize", "max", 10, f"evaluations={n}") for n in (2000, 20_000))),
    ("minimize: variables", *(DESIGN.format("minimize", "max", n, "evaluations=2000") for n in (10, 100))),
    (
        "pareto: evaluations",
        *(DESIGN.format("pareto", "sorted", 3, f"objectives=['max'] * 3, evaluations={n}") for n in (5000, 50_000)),
    ),
    ("export js: weights", "export {net} --out a.mjs --force", "export {wide} --out a.mjs --force"),
    ("export a generation as gif: genomes", *(f"export {{{run}}} --out a.gif {CROWD}" for run in ("few", "many"))),
    ("export a generation as html: genomes", *(f"export {{{run}}} --out a.html {CROWD}" for run in ("few", "many"))),
    ("a run in a notebook: 100x generations", *(f"python evo.load('{run}')._repr_html_()" for run in ("run", "long"))),
    ("chip simulate: seeds", "chip simulate corner --seeds 25", "chip simulate corner --seeds 250"),
]
STORED = {
    "run": f"{CLASSIC} 1000 {SHORT}",
    "long": f"{CLASSIC} 100000 {SHORT}",
    "few": f"{CLASSIC} 30 --set search.population=10",
    "many": f"{CLASSIC} 30 --set search.population=100",
    "net": "train snake --generations 1 --set brain.hidden=64,64",
    "wide": "train snake --generations 1 --set brain.hidden=220,220",
}


def seconds(command, folder, cache):
    kind, _, code = command.partition(" ")
    words = (
        ["-c", f"import evolarium as evo; {code}"]
        if kind == "python"
        else ["-m", "evolarium", *shlex.split(command.format(**{name: name for name in STORED}))]
    )
    environment = os.environ | {"EVOLARIUM_CACHE": f"{folder}/{cache}"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    start = time.perf_counter()
    subprocess.run([sys.executable, *words], cwd=folder, env=environment, capture_output=True, check=True)
    return time.perf_counter() - start


def main():
    heading("Seconds: warm (cold), and warm at ten times the size")
    with tempfile.TemporaryDirectory() as folder:
        worlds = (f"new {name} --like {name}" for name in ("catch", "car", "blocks", "four"))
        for command in (*worlds, *(f"{command} --out {name}" for name, command in STORED.items())):
            seconds(command, folder, "cache")
        for number, (label, usual, larger) in enumerate(CASES):
            cold, warm = (seconds(usual, folder, f"cache-{number}") for _ in range(2))
            times = [seconds(larger, folder, f"cache-{number}") for _ in range(2)] if larger else []
            row(label, f"{warm:.1f} ({cold:.1f})", f"{times[1]:.1f}" if times else "")
