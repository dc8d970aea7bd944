"""Fronts: points for two objectives, coloured points for three, and for more a line through each member's values."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from evolarium.runs.front import Front
from evolarium.runs.wording import counted, number

_MARKED = "#ffcd00"
_BETTER = {"min": "less is better", "max": "more is better"}


class Mark(NamedTuple):
    """A genome to point out, which need not be a member."""

    name: str
    scores: list[float]


def draw(axes: Axes, fronts: Mapping[str, Front], marked: Mark | None = None) -> None:
    """Draw fronts that share their objectives. `fronts` maps a colour to each."""
    first = next(iter(fronts.values()))
    labels = [f"{name} ({_BETTER[way]})".replace("$", r"\$") for name, way in first.objectives.items()]
    if len(labels) > 3 or (len(labels) == 3 and len(fronts) > 1):
        _as_lines(axes, fronts, [label.replace(" (", "\n(") for label in labels], marked)
    else:
        for colour, front in fronts.items():
            x, y, *third = front.scores.T
            points = axes.scatter(x, y, s=16, c=third[0] if third else colour, linewidths=0)
        if marked:
            axes.scatter(
                marked.scores[0], marked.scores[1], s=90, c="none", edgecolors=_MARKED, lw=2, label=marked.name
            )
        if len(labels) == 3:
            axes.figure.colorbar(points, label=labels[2])
        axes.set(xlabel=labels[0], ylabel=labels[1], axisbelow=True)
        axes.grid(color="0.5", alpha=0.2)
    if marked:
        axes.legend()
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(_title([*fronts.values()]), fontsize=10)


def _title(fronts: list[Front]) -> str:
    feasible = all(front.feasible for front in fronts)
    if len(fronts) > 1:
        return "The fronts" if feasible else "Not every front is feasible"
    if feasible:
        return f"The front, with {counted(len(fronts[0]), 'members')}"
    return "No genome is feasible; these come nearest"


def _as_lines(axes: Axes, fronts: Mapping[str, Front], labels: list[str], marked: Mark | None) -> None:
    """Parallel coordinates: an upright axis for each objective, and a line across them for each member."""
    scores = np.ma.masked_invalid(np.vstack([front.scores for front in fronts.values()]))
    low, high = scores.min(axis=0).filled(0), scores.max(axis=0).filled(0)
    spread = np.where(high > low, high - low, 1)
    for colour, front in fronts.items():
        axes.plot(((front.scores - low) / spread).T, color=colour, alpha=0.3, linewidth=0.8)
    if marked:
        axes.plot((marked.scores - low) / spread, color=_MARKED, linewidth=2, label=marked.name, clip_on=False)
    axes.vlines(range(len(labels)), 0, 1, "0.3", linewidth=0.8)
    for height, ends in (-0.04, low), (1.04, high):
        for place, end in enumerate(ends):
            axes.text(place, height, number(end), ha="center", va="center", size=8)
    axes.set_xticks(range(len(labels)), labels, size=8)
    axes.set(yticks=[], ylim=(-0.1, 1.1))
    axes.spines[["left", "bottom"]].set_visible(False)
