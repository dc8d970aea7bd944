"""A picture of anything that Evolarium returns."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TypeAlias

from evolarium.api.load import opened
from evolarium.api.optimize.results import Result
from evolarium.api.optimize.study import Study
from evolarium.api.solve import Solution
from evolarium.api.sweep.results import Sweep
from evolarium.core.errors import InputError
from evolarium.core.outputs import check_output, write_output
from evolarium.engine.player import Individual
from evolarium.render import curves, genomes, intervals
from evolarium.render.figures import Plot
from evolarium.runs.front import Front
from evolarium.runs.run import StoredRun
from evolarium.worlds.maze import drawing

Plotted: TypeAlias = StoredRun | Result | Front | Sweep | Solution | Individual | str | Path


def plot(
    runs: Plotted | Study | Iterable[Plotted | Study], out: str | Path | None = None, *, force: bool = False
) -> Plot:
    """Draw the curves of a run, result or study, a front, a sweep, a solved maze, or a champion's brain and design.

    Args:
        runs: one of those, or a run's folder. Several runs, results or fronts are drawn together.
        out: a file to write too, whose name ends in `.png`, `.svg` or `.pdf`.
        force: replace that file if it exists.

    Returns:
        A Matplotlib figure. A notebook shows it by itself, and in a script `show()` does.
    """
    if out is not None:
        check_output(Path(out), (".png", ".svg", ".pdf"), force)
    listed = [runs] if isinstance(runs, Plotted) or not isinstance(runs, Iterable) else [*runs]
    given = [each.result if isinstance(each, Study) else each for each in listed]
    for each in given:
        if not isinstance(each, Plotted):
            raise InputError(
                f"plot takes a run, result, study, front, sweep, solution or champion, but got {each!r:.80}."
            )
    if not given:
        raise InputError("There is no run to plot.")
    figure = _alone(given[0]) if len(given) == 1 else _together(given)
    if out is not None:
        write_output(Path(out), figure.as_bytes(Path(out).suffix[1:].lower()))
    return figure


def _alone(shown: Plotted) -> Plot:
    match shown:
        case Sweep():
            return intervals.figure(shown.rows, shown.seeds)
        case Individual():
            return genomes.figure(shown)
        case Solution():
            figure = Plot(width=5, height=5)
            axes = figure.subplots()
            axes.imshow(drawing.as_picture(shown.grid, shown.route))
            axes.set_axis_off()
            return figure
    return _together([shown])


def _together(shown: Sequence[Plotted]) -> Plot:
    drawn: list[curves.Curves | Front] = []
    for number, each in enumerate(shown, 1):
        if isinstance(each, Sweep | Solution | Individual):
            raise InputError("Only runs, results and fronts share a plot. Give anything else to plot by itself.")
        if isinstance(each, Result):
            search = each.search.partition(" ")[0]
            drawn.append(curves.Curves(f"{number}: {search}" if len(shown) > 1 else search, each.history, each.charts))
        else:
            drawn.append(each if isinstance(each, Front) else curves.Curves.of(opened(each)))
    runs = [each for each in drawn if isinstance(each, curves.Curves)]
    if len(runs) == len(drawn):
        return curves.figure(runs)
    fronts = [each if isinstance(each, Front) else each.front for each in drawn]
    if any(front is None for front in fronts):
        raise InputError("A front can be drawn only with other fronts, or with runs that have one.")
    return curves.fronts_alone(fronts)
