"""Evolarium beside its peers, in one run: `python -m benchmarks [SUITE...]`. Nothing else should be running."""

import importlib
import os
import platform
import sys
from importlib.metadata import version
from importlib.util import find_spec

from evolarium.jit.threads import available_cores

SUITES = (
    "snake",
    "maze",
    "crowds",
    "functions",
    "overhead",
    "tours",
    "cartpole",
    "games",
    "memory",
    "scaling",
    "cluster",
    "watching",
    "startup",
)
SLOW_SUITES = (
    "learning",
    "neat",
    "your_loop",
    "bodies",
    "buggy",
    "recipe",
    "exploring",
    "environments",
    "sizes",
    "kills",
    "busy",
    "chip",
    "gpu",
    "coco",
    "costly",
    "trade_offs",
)


def main():
    chosen = sys.argv[1:] or SUITES
    if unknown := set(chosen) - {*SUITES, *SLOW_SUITES}:
        sys.exit(f"No suite is called {unknown.pop()}. Choose from: {', '.join(SUITES + SLOW_SUITES)}.")
    installed = filter(find_spec, ("numba", "numpy", "jax", "deap", "evosax"))
    versions = ", ".join(f"{name} {version(name)}" for name in installed)
    print(f"{available_cores()} {platform.machine()} cores, Python {platform.python_version()}, {versions}")
    os.environ["JAX_NUM_CPU_DEVICES"] = str(available_cores())  # so that the JAX peers can use every core
    for suite in chosen:
        importlib.import_module(f"benchmarks.{suite}").main()


main()
