"""The design as Verilog, with a test bench that holds it to the model."""

import string
from collections.abc import Iterator, Sequence
from importlib import resources

from amaranth.back import verilog
from amaranth.lib.wiring import Component

from evolarium.chip import model
from evolarium.chip.core import Core
from evolarium.chip.mazes import Puzzle, pack
from evolarium.chip.top import TopLevel

FILE_NAMES = "core.v", "top.v", "bench.v", "bench.hex"
_BENCH_SEEDS = range(3)


class _Template(string.Template):
    delimiter = "@"  # the dollar is Verilog's


def sources(puzzle: Puzzle) -> dict[str, str]:
    """The text of each file."""
    return {"top.v": _convert(TopLevel(puzzle), "maze_top")} | core_and_bench([(puzzle, seed) for seed in _BENCH_SEEDS])


def core_and_bench(searches: Sequence[tuple[Puzzle, int]]) -> dict[str, str]:
    """The bench runs each maze with its seed. They must all be for one design."""
    design = searches[0][0].design
    core = Core(design)
    widths = {f"{port}_bits": len(getattr(core, port)) for port in ("seed", "walls", "generation", "merits")}
    bench = _Template(resources.files(__package__).joinpath("bench.v").read_text("utf-8"))
    return {
        "core.v": _convert(core, "maze_core"),
        "bench.v": bench.substitute(design.model_dump() | widths, period=design.period, searches=len(searches)),
        "bench.hex": "".join(_line(numbers) for search in searches for numbers in _expectations(*search)),
    }


def _convert(component: Component, name: str) -> str:
    return verilog.convert(component, name, emit_src=False, strip_internal_attrs=True)


def _expectations(puzzle: Puzzle, seed: int) -> Iterator[list[int]]:
    """The rows of bench.hex for one search: its inputs and outcome, and then what the model has in each generation."""
    solved, history = model.search(puzzle.design, puzzle.walls, seed)
    yield [puzzle.bits, seed, len(history.routes), solved]
    for route, merits, children in zip(history.routes, history.merits, history.children, strict=True):
        yield [pack(route, 2), pack(merits, puzzle.design.merit_bits), *(pack(child, 2) for child in children)]


def _line(numbers: list[int]) -> str:
    return " ".join(f"{number:x}" for number in numbers) + "\n"
