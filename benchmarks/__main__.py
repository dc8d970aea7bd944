"""Evolarium beside its peers, in one run: `python -m benchmarks [SUITE...]`. Nothing else should be running."""

import importlib
import platform
import sys
from importlib.metadata import version

from evolarium.engine.crew import available_cores

SUITES = ("snake", "maze", "crowds", "watching", "startup")
SLOW_SUITES = ("learning", "chip")


def main():
    chosen = sys.argv[1:] or SUITES
    if unknown := set(chosen) - {*SUITES, *SLOW_SUITES}:
        sys.exit(f"No suite is called {unknown.pop()}. Choose from: {', '.join(SUITES + SLOW_SUITES)}.")
    versions = ", ".join(f"{name} {version(name)}" for name in ("numba", "numpy", "jax", "deap"))
    print(f"{available_cores()} {platform.machine()} cores, Python {platform.python_version()}, {versions}")
    for suite in chosen:
        importlib.import_module(f"benchmarks.{suite}").main()


main()
