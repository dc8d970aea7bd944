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
from evolarium.render import fronts, heat_map
from evolarium.render.figures import Plot
from evolarium.runs.charts import SO_FAR, Chart, charts, needs_a_log_scale
from evolarium.runs.front import Front
from evolarium.runs.run import StoredRun
from evolarium.runs.statistics import turning_points
from evolarium.search.map_elites import Elites

_STYLES: dict[str, tuple[Any, float]] = {
    SO_FAR: ("-", 2.6),
    "best": ("-", 1.3),
    "median": ("--", 1.1),
    "mean": (":", 1.3),
}
_MOST_POINTS, _MOST_ARCHIVES = 250, 4


class Curves(NamedTuple):
    """What there is to draw of a run or a result."""

    name: str
    history: Array
    charts: dict[str, Chart]
    elites: Elites | None = None
    front: Front | None = None

    @classmethod
    def of(cls, run: StoredRun) -> "Curves":
        return cls(readable(run.path), run.history, charts(run.config, run.history), run.elites, run.front)


def figure(runs: Sequence[Curves]) -> Plot:
    """Panels for fitness, each score, and any archive or front. Long runs are shown as means over equal spans."""
    drawn = [run.charts for run in runs]
    panels = list(dict.fromkeys(name for each in drawn for name in each))
    archives = [partial(heat_map.draw, elites=elites) for run in runs if (elites := run.elites)][:_MOST_ARCHIVES]
    extras: list[Callable[[Axes], None]] = [*archives, *_front_panels([run.front for run in runs])]
    heights = [2.4 * len(panels), *[4.5] * len(extras)]
    result = Plot(8, 1 + sum(heights))
    top, *others = result.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    for part, draw in zip(others, extras, strict=True):
        draw(part.subplots())
    for name, axes in zip(panels, top.subplots(len(panels), sharex=True, squeeze=False)[:, 0], strict=True):
        for index, run in enumerate(runs):
            for summary, curve in drawn[index].get(name, {}).items():
                style, width = _STYLES[summary]
                x, y = _smoothed(run.history["generation"]), _smoothed(curve)
                axes.plot(x, y, style, color=f"C{index}", linewidth=width, marker="o" if len(x) == 1 else "")
            _mark(axes, turning_points(run.history), f"C{index}", named=len(runs) == 1 and name == panels[0])
        _dress(axes, name)
    top.axes[-1].set_xlabel("generation")
    handles = [Line2D([], [], color=f"C{index}", linewidth=3) for index in range(len(runs))]
    used = {label: _STYLES[label] for label in _STYLES for each in drawn for chart in each.values() if label in chart}
    handles += [Line2D([], [], color="0.3", linestyle=style, linewidth=width) for style, width in used.values()]
    legend = result.legend(
        handles, [*(run.name for run in runs), *used], loc="outside upper center", ncols=5, frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return result


def fronts_alone(shown: Sequence[Front | None]) -> Plot:
    panels = _front_panels(shown)
    result = Plot(7, 4.5 * len(panels))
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
    along, free_from = axes.get_xaxis_transform(), 0.0
    axes.vlines([generation for generation, _ in points], 0, 1, colour, transform=along, linewidth=0.6, alpha=0.4)
    for generation, word in points if named else ():
        if generation >= free_from:
            axes.text(
                generation, 1.01, word, transform=along, rotation=90, ha="center", va="bottom", size=7, color="0.4"
            )
            free_from = generation + axes.dataLim.width / 60


def _dress(axes: Axes, name: str) -> None:
    axes.set_ylabel(name, parse_math=False)
    axes.grid(color="0.92")
    axes.spines[["top", "right"]].set_visible(False)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    if needs_a_log_scale(axes.dataLim.ymin, axes.dataLim.ymax):
        axes.set_yscale("log")
