"""Learning curves, for one run or several."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from evolarium.core.outputs import readable
from evolarium.core.scores import moments
from evolarium.core.types import Array
from evolarium.render import designs, fronts, heat_map
from evolarium.render.figures import Plot
from evolarium.runs.charts import SO_FAR, Chart, charts, needs_a_log_scale, range_to_show
from evolarium.runs.config.model import Config
from evolarium.runs.front import Front
from evolarium.runs.run import DesignHistory, StoredRun
from evolarium.runs.statistics import turning_points
from evolarium.search.map_elites import Elites

_STYLES: dict[str, dict[str, Any]] = {
    SO_FAR: {"linestyle": "-", "linewidth": 2.6, "zorder": 3},
    "best": {"linestyle": "-", "linewidth": 1.3},
    "median": {"linestyle": "--", "linewidth": 1.1},
    "mean": {"linestyle": ":", "linewidth": 1.3},
}
_FAINT = 0.35  # the opacity of a generation's own scores, behind the best so far
_MOST_POINTS = 250
_MOST_EXTRAS = 4  # runs whose archives or designs are drawn
_MOST_MARK_NAMES = 60  # that fit side by side above a panel


class Curves(NamedTuple):
    """What there is to draw of a run or a result."""

    name: str
    history: Array
    charts: dict[str, Chart]
    elites: Elites | None = None
    front: Front | None = None
    designs: DesignHistory | None = None
    config: Config | None = None

    @classmethod
    def of(cls, run: StoredRun) -> "Curves":
        drawn = charts(run.config, run.history, run.snapshot.state.champions.records)
        return cls(readable(run.path), run.history, drawn, run.elites, run.front, run.design_history, run.config)


def figure(runs: Sequence[Curves]) -> Plot:
    """Panels for fitness, each score, and any design, archive or front. Long runs show means over equal spans."""
    panels = list(dict.fromkeys(name for run in runs for name in run.charts))
    archives = [partial(heat_map.draw, elites=run.elites, config=run.config) for run in runs if run.elites]
    histories = [(index, run.designs) for index, run in enumerate(runs) if run.designs][:_MOST_EXTRAS]
    extras: list[Callable[[Axes], None]] = [*archives[:_MOST_EXTRAS], *_front_panels([run.front for run in runs])]
    heights = [2.4 * len(panels), *(designs.history_inches(history) for _, history in histories), *[4.5] * len(extras)]
    result = Plot(width=8, height=1 + sum(heights))
    top, *others = result.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    for part, (index, history) in zip(others, histories, strict=False):
        designs.draw_history(part, history, f"C{index}", of=f", in {runs[index].name}" * (len(runs) > 1))
    for part, draw in zip(others[len(histories) :], extras, strict=True):
        draw(part.subplots())
    for name, axes in zip(panels, top.subplots(len(panels), sharex=True, squeeze=False)[:, 0], strict=True):
        for index, run in enumerate(runs):
            _draw_chart(axes, run.history["generation"], run.charts.get(name, {}), f"C{index}")
            _mark(axes, turning_points(run.history), f"C{index}", named=len(runs) == 1 and name == panels[0])
        _dress(axes, name)
        _scale(axes, [run.charts[name] for run in runs if name in run.charts])
    top.axes[-1].set_xlabel("generation")
    _add_legend(result, runs)
    return result


def _draw_chart(axes: Axes, generations: Array, chart: Chart, colour: str) -> None:
    for summary, curve in chart.items():
        values = _smoothed(curve)
        alpha = _FAINT if SO_FAR in chart and summary != SO_FAR else 1
        marker = "o" if np.isfinite(values).sum() == 1 else ""
        axes.plot(_smoothed(generations), values, color=colour, alpha=alpha, marker=marker, **_STYLES[summary])


def _add_legend(plot: Plot, runs: Sequence[Curves]) -> None:
    """A colour for each run, and a style of line for each summary that is drawn."""
    used = [name for name in _STYLES if any(name in chart for run in runs for chart in run.charts.values())]
    handles = [Line2D([], [], color=f"C{index}", linewidth=3) for index in range(len(runs))]
    handles += [Line2D([], [], color="0.3", **_STYLES[name]) for name in used]
    labels = [run.name for run in runs] + used
    for text in plot.legend(handles, labels, loc="outside upper center", ncols=5, frameon=False).get_texts():
        text.set_parse_math(False)


def fronts_alone(shown: Sequence[Front | None]) -> Plot:
    panels = _front_panels(shown)
    result = Plot(width=7, height=4.5 * len(panels))
    for axes, draw in zip(result.subplots(len(panels), squeeze=False)[:, 0], panels, strict=True):
        draw(axes)
    return result


def _front_panels(given: Sequence[Front | None]) -> list[Callable[[Axes], None]]:
    """Fronts that have the same objectives share a panel."""
    groups: dict[str, dict[str, Front]] = {}
    for index, front in enumerate(given):
        if front:
            groups.setdefault(repr(front.objectives), {})[f"C{index}"] = front
    return [partial(fronts.draw, fronts=group) for group in groups.values()]


def _smoothed(values: Array) -> Array:
    spans = np.array_split(values, min(len(values), _MOST_POINTS))
    return np.array([moments(span[:, None])[0].item() for span in spans])


def _mark(axes: Axes, points: list[tuple[int, str]], colour: str, *, named: bool) -> None:
    """A line at each restart and new stage, and their names where there is room."""
    along = axes.get_xaxis_transform()
    free_from = 0.0
    axes.vlines([generation for generation, _ in points], 0, 1, colour, transform=along, linewidth=0.6, alpha=0.4)
    for generation, word in points if named else ():
        if generation >= free_from:
            axes.text(
                generation, 1.01, word, transform=along, rotation=90, ha="center", va="bottom", size=7, color="0.4"
            )
            free_from = generation + axes.dataLim.width / _MOST_MARK_NAMES


def _scale(axes: Axes, shown: Sequence[Chart]) -> None:
    if axes.dataLim.ymin > 0 and any(map(needs_a_log_scale, shown)):
        axes.set_yscale("log")
    elif ranges := [*filter(None, map(range_to_show, shown))]:
        axes.dataLim.intervaly = np.min(ranges), np.max(ranges)
        axes.autoscale_view()


def _dress(axes: Axes, name: str) -> None:
    axes.set_ylabel(name, parse_math=False)
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
