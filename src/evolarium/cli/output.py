"""Results on standard output, for people or as JSON."""

from __future__ import annotations

import json
import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from evolarium.errors import Interrupted

if TYPE_CHECKING:
    from evolarium.runs.judge import Evaluation
    from evolarium.runs.run import Run
    from evolarium.solving import Solution

INTERRUPTED = 130
_FILE_WIDTH = 140


@contextmanager
def saying_how_to_go_on() -> Iterator[None]:
    try:
        yield
    except Interrupted as interruption:
        print(f"Stopped and saved. To go on: {_command('resume', interruption.path)}", file=sys.stderr)
        sys.exit(INTERRUPTED)


def show_run(run: Run, as_json: bool, watched: bool) -> None:
    from evolarium.runs.display import amount

    if as_json:
        totals = {"run": str(run.path), "generations": run.generations, "steps": run.steps, "seconds": run.seconds}
        print(json.dumps(totals | {"champion": run.champion.sha256} | _as_object(run.report)), flush=True)
        return
    print(f"{run.path}: {run.generations:,} generations, {amount(run.steps)} steps, {run.seconds:.1f} s.")
    show_evaluation(run, run.report, as_json)
    print(f"To watch it{' again' if watched else ''}: {_command('watch', run.path)}", flush=True)


def show_evaluation(
    run: Run, evaluation: Evaluation, as_json: bool, generation: int | None = None, against: str | None = None
) -> None:
    from evolarium.runs.display import number

    if as_json:
        print(json.dumps(_as_object(evaluation)))
        return
    who = "The champion" if generation is None else f"The best of generation {generation:,}"
    if run.config.world.contest:
        who += f" against {against or 'random'}"
    exact = run.config.world.deterministic
    print(f"{who}:" if exact else f"{who} on {evaluation.episodes:,} unseen episodes, with 95% intervals:")
    for name, (mean, low, high) in evaluation.metrics.items():
        write = "{:.1%}".format if run.config.world.judged_metrics()[name].share else number
        interval = "" if exact or low is None or high is None else f"  ({write(low)} to {write(high)})"
        print(f"  {name:<10}{write(mean):>10}{interval}")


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
        effort = f"{solution.generations:,} generations, {solution.seconds:.3f} s"
        print(f"{verdict} {solution.moves:,} moves; the true shortest route has {solution.shortest:,}. ({effort})")


def _as_object(evaluation: Evaluation) -> dict[str, Any]:
    metrics = {name: estimate._asdict() for name, estimate in evaluation.metrics.items()}
    return {"episodes": evaluation.episodes, "metrics": metrics}


def _command(*arguments: object) -> str:
    """A command to paste, which names this program as it was started if it is not on the PATH."""
    program = sys.argv[0]
    if shutil.which("evolarium") == program:
        start = ["evolarium"]
    else:
        start = [sys.executable, "-m", "evolarium"] if program.endswith("__main__.py") else [program]
    words = [*start, *map(str, arguments)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
