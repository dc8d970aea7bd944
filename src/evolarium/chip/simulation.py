"""Searches on the simulated core."""

import math
import re
import shutil
import statistics
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from evolarium.chip import tools
from evolarium.chip.core import Core
from evolarium.chip.design import SEED_BITS
from evolarium.chip.mazes import Puzzle
from evolarium.chip.simulators.compiled import Compiled
from evolarium.chip.simulators.interpreted import Interpreted
from evolarium.chip.simulators.samples import Simulator, number
from evolarium.core.errors import InputError
from evolarium.core.settings import choose
from evolarium.core.types import Array
from evolarium.worlds.maze.grid import Place

CYCLE_BUDGET = 32_445
"""The baseline: what a conventional design, at about 127 cycles a generation, takes for 256 generations."""
_REPORT = r"seed (\d+) solved (\d) generations (\d+) cycles (\d+) route (\w+)"


class Attempt(NamedTuple):
    seed: int
    solved: bool
    generations: int
    cycles: int
    """From the clock edge that takes `start` to the one that lowers `busy`, with the route ready."""
    route: list[Place]


class Summary(NamedTuple):
    runs: int
    solved: int
    """Within `CYCLE_BUDGET`."""
    median_cycles: float | None
    """Of all the runs; None if half or more give up."""
    cycles_per_generation: int


def simulate(puzzle: Puzzle, seeds: Sequence[int], simulator: str = "compiled") -> list[Attempt]:
    if not seeds or not all(0 <= seed < 2**SEED_BITS for seed in seeds):
        raise InputError(f"Give at least one seed, and keep them all from 0 to {2**SEED_BITS - 1:,}.")
    return choose(SIMULATORS, simulator, "--simulator")(puzzle, seeds)


def summarise(attempts: Sequence[Attempt]) -> Summary:
    cycles = [attempt.cycles if attempt.solved else math.inf for attempt in attempts]
    median = statistics.median(cycles)
    return Summary(
        runs=len(attempts),
        solved=sum(taken <= CYCLE_BUDGET for taken in cycles),
        median_cycles=median if median < math.inf else None,
        cycles_per_generation=attempts[0].cycles // attempts[0].generations,
    )


def waves(puzzle: Puzzle, seed: int) -> bytes:
    """Every signal of the core through one search, as a VCD file."""
    simulator = Interpreted(Core(puzzle.design))
    with tools.temporary_folder({}) as folder:
        with (folder / "waves.vcd").open("w", encoding="utf-8") as file, simulator.write_vcd(file):
            trace(simulator, puzzle, seed)
        return (folder / "waves.vcd").read_bytes()


def trace(core: Simulator, puzzle: Puzzle, seed: int) -> Array:
    """The core's outputs after each clock edge, from the one that starts a search to the one that ends it."""
    core.run(1, start=1, seed=seed, walls=puzzle.bits)
    samples = [core.run(1, start=0)]
    while samples[-1]["busy"][-1]:
        samples.append(core.run(puzzle.design.period))
    return np.concatenate(samples)


def search(core: Simulator, puzzle: Puzzle, seed: int) -> Attempt:
    samples = trace(core, puzzle, seed)
    return Attempt(
        seed,
        solved=bool(samples["solved"][-1]),
        generations=int(samples["generation"][-1]),
        cycles=int(samples["busy"].sum()),
        route=puzzle.follow(number(samples["route"][-1])),
    )


def _in_python(kind: Callable[[Core], Simulator], puzzle: Puzzle, seeds: Sequence[int]) -> list[Attempt]:
    core = kind(Core(puzzle.design))
    return [search(core, puzzle, seed) for seed in seeds]


def _in_verilog(program: str, puzzle: Puzzle, seeds: Sequence[int], *, options: str, launch: str) -> list[Attempt]:
    """`program` compiles the test bench with these `options`. `launch` runs it, with {} for its folder."""
    from evolarium.chip.verilog import core_and_bench

    if not shutil.which(program):
        raise InputError(f"{program} is not on the PATH. Install it, or leave out --simulator.")
    with tools.temporary_folder(core_and_bench([(puzzle, seed) for seed in seeds])) as folder:
        tools.run(folder, program, program, *options.split(), "core.v", "bench.v")
        report = tools.run(folder, "The test bench", *(word.format(folder) for word in launch.split()))
    return [
        Attempt(int(seed), solved == "1", int(generations), int(cycles), puzzle.follow(int(route, 16)))
        for seed, solved, generations, cycles, route in re.findall(_REPORT, report)
    ]


SIMULATORS: dict[str, Callable[[Puzzle, Sequence[int]], list[Attempt]]] = {
    "compiled": partial(_in_python, Compiled),
    "amaranth": partial(_in_python, Interpreted),
    "icarus": partial(_in_verilog, "iverilog", options="-o bench", launch="vvp bench"),
    "verilator": partial(
        _in_verilog, "verilator", options="--binary -Wno-fatal --top-module bench", launch="{}/obj_dir/Vbench"
    ),
}
