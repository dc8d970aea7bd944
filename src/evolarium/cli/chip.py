"""The `chip` commands."""

from __future__ import annotations

import io
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TypedDict, Unpack

import typer

from evolarium.cli.options import Force, Json
from evolarium.core.errors import InputError, NoSolutionError
from evolarium.core.outputs import check_output, write_output
from evolarium.core.signatures import spelled_out

if TYPE_CHECKING:
    from evolarium.chip.mazes import Puzzle
    from evolarium.chip.simulation import Attempt

app = typer.Typer(help="The genetic maze solver for FPGAs.", no_args_is_help=True, rich_markup_mode=None)

FirstMaze = Annotated[
    str | None, typer.Option("--maze", metavar="MAZEFILE", help="The maze at power-on; some pillars unless given.")
]


class _DesignOptions(TypedDict):
    population: Annotated[int | None, typer.Option(metavar="N", help="4, 8, 16, 32 or 64 individuals; 8 unless given.")]
    moves: Annotated[int | None, typer.Option(metavar="N", help="The length of a genome; 24 unless given.")]
    size: Annotated[str, typer.Option(metavar="ROWSxCOLUMNS", help="The largest maze, up to 16x16.")]
    generations: Annotated[int | None, typer.Option(metavar="N", help="Give up after this many; 4000 unless given.")]
    patience: Annotated[
        int | None,
        typer.Option(metavar="N", help="Restart after this many generations with no gain; 128 unless given."),
    ]


class _PuzzleOptions(_DesignOptions):
    start: Annotated[str | None, typer.Option(metavar="ROW,COL", help="For a maze that does not mark its start.")]
    goal: Annotated[str | None, typer.Option(metavar="ROW,COL", help="For a maze that does not mark its goal.")]
    wall: Annotated[str | None, typer.Option(metavar="CHAR", help="The only character that is a wall.")]


@app.command()
@spelled_out(size="8x8")
def simulate(
    file: Annotated[str, typer.Argument(metavar="MAZEFILE", help="Any maze that solve reads, such as: corner")],
    seed: Annotated[int, typer.Option(metavar="N", help="The first seed.")] = 0,
    seeds: Annotated[int, typer.Option(metavar="N", help="How many seeds to run.")] = 1,
    simulator: Annotated[str, typer.Option(metavar="compiled|amaranth|icarus|verilator")] = "compiled",
    picture: Annotated[Path | None, typer.Option(metavar="FILE", help="The first seed's VGA frame, as a .png.")] = None,
    vcd: Annotated[Path | None, typer.Option(metavar="FILE", help="The first seed's waves, as a .vcd.")] = None,
    force: Force = False,
    as_json: Json = False,
    **options: Unpack[_PuzzleOptions],
) -> None:
    """Run the core on a maze, cycle by cycle. The exit status is 1 if no seed reaches the goal."""
    from evolarium.chip import monitor, simulation

    for path, suffix in (picture, ".png"), (vcd, ".vcd"):
        if path:
            check_output(path, (suffix,), force)
    puzzle = _puzzle(file, options)
    attempts = simulation.simulate(puzzle, range(seed, seed + seeds), simulator)
    _show_attempts(puzzle, attempts, as_json)
    if picture:
        buffer = io.BytesIO()
        monitor.photograph(puzzle, attempts[0]).save(buffer, "PNG")
        write_output(picture, buffer.getvalue())
    if vcd:
        write_output(vcd, simulation.waves(puzzle, seed))
    if not any(attempt.solved for attempt in attempts):
        raise NoSolutionError("The chip ran out of generations. Try another --seed, or more --generations or --moves.")


@app.command()
@spelled_out(size="8x8")
def verilog(
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to write to.")] = Path("build/verilog"),
    force: Force = False,
    maze: FirstMaze = None,
    as_json: Json = False,
    **options: Unpack[_PuzzleOptions],
) -> None:
    """Write the core, the top level and a self-checking test bench."""
    from evolarium.chip.verilog import FILE_NAMES, sources

    puzzle = _puzzle(maze, options)
    _check_folder(out, FILE_NAMES, force)
    files = _write_folder(out, {name: text.encode() for name, text in sources(puzzle).items()})
    advice = "To test the core, in that folder: iverilog -o bench core.v bench.v && vvp bench"
    print(json.dumps({"files": files}) if as_json else f"Wrote {', '.join(FILE_NAMES)} to {out}\n{advice}")


@app.command()
@spelled_out(size="8x8")
def synth(
    top: Annotated[bool, typer.Option("--top", help="The whole top level, and not only the core.")] = False,
    timing: Annotated[bool, typer.Option("--timing", help="Also place and route it on an ECP5.")] = False,
    as_json: Json = False,
    **options: Unpack[_DesignOptions],
) -> None:
    """Count the Cyclone V resources that Yosys needs for the core."""
    from evolarium.chip import synthesis
    from evolarium.chip.core import Core
    from evolarium.chip.top import TopLevel

    puzzle = _puzzle(None, options)
    component = TopLevel(puzzle) if top else Core(puzzle.design)
    figures: dict[str, float] = synthesis.resources(component)._asdict()
    if timing:
        figures["ecp5_mhz"] = round(synthesis.megahertz(component), 1)
    lines = [f"  {name:<14}{figure:>8,}" for name, figure in figures.items()]
    heading = f"The {'top level' if top else 'core'} on a Cyclone V:"
    print(json.dumps(figures) if as_json else "\n".join([heading, *lines]))


@app.command()
@spelled_out(size="8x8")
def build(
    board: Annotated[
        str, typer.Option(metavar="NAME", help="de10-standard, de0-cv, ulx3s (85F), ulx3s-45f, -25f or -12f.")
    ],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="The folder; build/BOARD unless given.")] = None,
    force: Force = False,
    maze: FirstMaze = None,
    as_json: Json = False,
    **options: Unpack[_PuzzleOptions],
) -> None:
    """Write a Quartus project, or for the ULX3S a bitstream. None has yet run on a board or through Quartus."""
    from evolarium.chip import building
    from evolarium.chip.boards import BOARDS

    if board.lower() not in BOARDS:  # the nearest name could well be a different board
        raise InputError(f"There is no board {board!r}. Choose from: {', '.join(BOARDS)}.")
    chosen = BOARDS[board.lower()]
    out = out or Path("build", board.lower())
    puzzle = _puzzle(maze, options)
    _check_folder(out, building.file_names(chosen), force)
    built = building.build(puzzle, chosen)
    files = _write_folder(out, built.files)
    if as_json:
        print(json.dumps(built._asdict() | {"files": files}))
    elif built.fastest_mhz:
        print(f"Wrote {files[0]}, which could run at {built.fastest_mhz:.0f} MHz and needs {built.clock_mhz:.0f}.")
        print("To load it, in that folder: openFPGALoader -b ulx3s top.bit")
    else:
        print(f"Wrote {files[0]}\nOpen it in Quartus, or in that folder run: quartus_sh --flow compile top")


def _puzzle(file: str | None, options: Mapping[str, Any]) -> Puzzle:
    from evolarium.chip.design import MAX_SIDE, Design
    from evolarium.chip.mazes import Puzzle

    given = {name: value for name, value in options.items() if value is not None}
    size = given.pop("size")
    marks = {name: given.pop(name, None) for name in ("start", "goal", "wall")}
    sides = [int(side) if side.isdecimal() else 0 for side in size.lower().split("x", 1)]
    if not all(2 <= side <= MAX_SIDE for side in sides):
        raise InputError(f"--size takes ROWSxCOLUMNS, from 2x2 to {MAX_SIDE}x{MAX_SIDE}, but got {size!r}.")
    return Puzzle.read(file, Design(rows=sides[0], columns=sides[-1], **given), **marks)


def _check_folder(folder: Path, names: Iterable[str], force: bool) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder}: {error.strerror}.") from None
    for name in names:
        check_output(folder / name, (Path(name).suffix,), force)


def _write_folder(folder: Path, files: Mapping[str, bytes]) -> list[str]:
    for name, content in files.items():
        write_output(folder / name, content)
    return [str(folder / name) for name in files]


def _show_attempts(puzzle: Puzzle, attempts: list[Attempt], as_json: bool) -> None:
    from rich.console import Console

    from evolarium.chip.simulation import CYCLE_BUDGET, summarise
    from evolarium.worlds.maze.drawing import as_text

    summary = summarise(attempts)
    first = attempts[0]
    shortest = puzzle.shortest()
    if as_json:
        details = {"shortest": shortest, "route": first.route, "searches": [each._asdict() for each in attempts]}
        print(json.dumps(summary._asdict() | details))
        return
    console = Console()
    console.print(as_text(puzzle.grid, first.route, console.width), soft_wrap=True, end="")
    verdict = "reaches the goal in" if first.solved else "gives up. Its best walk stops after"
    print(f"Seed {first.seed} {verdict} {len(first.route) - 1} moves; the true shortest route has {shortest}.")
    print(f"{first.cycles:,} cycles: {first.generations:,} generations of {summary.cycles_per_generation}.")
    if len(attempts) > 1:
        median = f"The median is {summary.median_cycles:,.0f}." if summary.median_cycles else "Half or more give up."
        print(f"{summary.solved:,} of {summary.runs:,} seeds reach the goal within {CYCLE_BUDGET:,} cycles. {median}")
