"""Results on standard output, for people or as JSON."""

from __future__ import annotations

import json
import math
import re
import shlex
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from evolarium.core.errors import Interrupted

if TYPE_CHECKING:
    from evolarium.api.load import Run
    from evolarium.api.solve import Solution
    from evolarium.api.sweep.results import Sweep
    from evolarium.runs.front import Front
    from evolarium.runs.statistics import Estimate, Evaluation

INTERRUPTED = 130  # the shell's exit status for Ctrl-C
_FILE_WIDTH = 140  # in characters, where the output is no terminal
_MEMBERS_SHOWN = 5


@contextmanager
def saying_how_to_go_on(world: str | None) -> Iterator[None]:
    try:
        yield
    except Interrupted as interruption:
        print(f"Stopped and saved. To go on: {command('resume', interruption.path, *_naming(world))}", file=sys.stderr)
        sys.exit(INTERRUPTED)


def prints_kept_out(as_json: bool) -> AbstractContextManager[object]:
    """What a user's world prints must not get into the JSON."""
    return redirect_stdout(sys.stderr if as_json else sys.stdout)


def show_run(run: Run, world: str | None, as_json: bool, watched: bool) -> None:
    from evolarium.runs import wording

    if as_json:
        print(json.dumps(_run_as_object(run)), flush=True)
        return
    done = wording.totals(run.config, run.snapshot.progress, run.generations)
    print(f"{run.path}: {done}. {wording.why_it_ended(run.config, run.snapshot.progress)}".rstrip())
    if relation := wording.relation(run.snapshot.progress):
        print(relation)
    show_evaluation(run, run.report, as_json)
    if run.front:
        _show_front(run.front)
    if run.config.world.runs_its_own_loop:
        print(f"To see its curves: {command('watch', run.path)}")
        print(f"To use it in your game: brain = evo.load({run.path.as_posix()!r}).champion", flush=True)
    else:
        print(f"To watch it{' again' if watched else ''}: {command('watch', run.path, *_naming(world))}", flush=True)


def show_evaluation(
    run: Run, evaluation: Evaluation, as_json: bool, generation: int | None = None, member: int | None = None
) -> None:
    from evolarium.runs import wording

    design = run.pick(generation, member).design if run.config.world.design_space() else None
    if as_json:
        print(json.dumps(_as_object(evaluation) | _design_entry(design)))
        return
    if evaluation.episodes:
        who = "The champion" if generation is None else f"The best of generation {generation:,}"
        print(wording.heading(evaluation, run.config, who if member is None else f"Member {member:,} of the front"))
        for name, mean, remark in wording.scores(evaluation, run.config):
            print(f"  {name:<10}{mean:>10}  {remark}".rstrip())
    else:
        print("The limit left no room to test the champion. The command eval does that.")
    if design:
        print("Its design:", *(f"  {name:<9} {value}" for name, value in wording.design(design)), sep="\n")


def _show_front(front: Front) -> None:
    from evolarium.runs.front import members_from_end_to_end
    from evolarium.runs.wording import number

    print(f"The front has {len(front):,} members, which eval and export take as --member N. From end to end:")
    print(f"  {'member':<10}", *(f"{name:>12}" for name in front.objectives), sep="")
    for member in members_from_end_to_end(front, _MEMBERS_SHOWN):
        print(f"  {member:<10}", *(f"{number(score):>12}" for score in front.scores[member]), sep="")


def show_sweep(sweep: Sweep, as_json: bool) -> None:
    from rich.console import Console
    from rich.table import Table

    if as_json:
        rows = [{"settings": row.settings, "metrics": _as_objects(row.metrics)} for row in sweep.rows]
        print(json.dumps({"sweep": str(sweep.path), "seeds": sweep.seeds, "rows": rows}, default=str))
        return
    heading, *lines = sweep.cells()
    table = Table(*heading, box=None, pad_edge=False)
    for line in lines:
        table.add_row(*line)
    console = Console(markup=False, highlight=False, width=None if sys.stdout.isatty() else 10_000)
    console.print(f"Means of {sweep.seeds} seeds, with 95% intervals:", table)
    print(f"The table, each run and a plot: summary.csv, runs.csv and summary.png in {sweep.path}")


def show_solution(solution: Solution, as_json: bool) -> None:
    if as_json:
        keys = ("solved", "moves", "shortest", "route", "generations", "seconds")
        print(json.dumps({key: getattr(solution, key) for key in keys}))
    elif solution.route:
        from rich.console import Console

        from evolarium.worlds.maze.drawing import as_text

        console = Console()
        console.print(
            as_text(solution.grid, solution.route, console.width if console.is_terminal else _FILE_WIDTH),
            soft_wrap=True,
            end="",
        )
        verdict = "Solved in" if solution.solved else "Not solved. The best walk stops after"
        effort = f"{solution.generations:,} generation{'s' * (solution.generations != 1)}, {solution.seconds:.3f} s"
        print(f"{verdict} {solution.moves:,} moves; the true shortest route has {solution.shortest:,}. ({effort})")


def _run_as_object(run: Run) -> dict[str, Any]:
    described: dict[str, Any] = {
        "run": str(run.path),
        "generations": run.generations,
        "steps": run.steps,
        "seconds": run.seconds,
        "test_steps": run.test_steps,
    }
    if run.relation:
        described["relation"] = run.relation
    described |= {"champion": run.champion.sha256, **_as_object(run.report)}
    if run.config.world.design_space():
        described |= _design_entry(run.champion.design)
    if front := run.front:
        members = zip(front.scores, front.designs or [{}] * len(front), strict=True)
        described["front"] = [
            _finite(zip(front.objectives, row, strict=True)) | _design_entry(each) for row, each in members
        ]
    return described


def _design_entry(design: dict[str, Any] | None) -> dict[str, Any]:
    from evolarium.worlds.user.space_tables import as_plain_data

    return {"design": as_plain_data(design)} if design else {}


def _as_object(evaluation: Evaluation) -> dict[str, Any]:
    described: dict[str, Any] = {"episodes": evaluation.episodes, "metrics": _as_objects(evaluation.metrics)}
    if evaluation.against:
        described["against"] = evaluation.against
    if evaluation.roles:
        described["roles"] = [{"agents": seats} | _as_object(role) for seats, role in evaluation.roles]
    return described


def _as_objects(metrics: dict[str, Estimate]) -> dict[str, Any]:
    return {name: _finite(each._asdict().items()) | {"samples": each.samples} for name, each in metrics.items()}


def _finite(numbers: Iterable[tuple[str, float | None]]) -> dict[str, Any]:
    """With None for NaN and infinity, which JSON does not have."""
    return {name: value if value is not None and math.isfinite(value) else None for name, value in numbers}


def _naming(world: str | None) -> tuple[str, ...]:
    return ("--world", world) if world else ()


def command(*arguments: object) -> str:
    """A command to paste, which names this program as it was started."""
    is_module = sys.argv[0].endswith("__main__.py")
    program = Path(sys.executable if is_module else sys.argv[0])
    words = [_short_name(program), *(["-m", "evolarium"] if is_module else []), *map(str, arguments)]
    return " ".join(map(_quoted_for_windows if sys.platform == "win32" else shlex.quote, words))


def _short_name(program: Path) -> str:
    """The program without its folder, if that is on the PATH, since PowerShell would not run a quoted path."""
    name = program.name.removesuffix(".exe")
    found = shutil.which(name)
    return name if found and Path(found).parent == program.parent else str(program)


def _quoted_for_windows(word: str) -> str:
    """Quoted if it has a character, such as & or ', that means something to cmd or PowerShell."""
    return word if re.fullmatch(r"[\w\\/:.-]+", word) else f'"{word}"'
