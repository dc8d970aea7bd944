"""A world's designs as figures: one design, and how the best one changed over the generations."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.ticker import MaxNLocator

from evolarium.core.spaces import Space
from evolarium.core.types import Array
from evolarium.core.variables import Choice, Variable, Variables
from evolarium.render.answers import gene_shares, gene_words
from evolarium.runs.run import DesignHistory
from evolarium.runs.wording import number, short

_MOST_STRIPS = 12
_STRIP_INCHES = 0.75
_MOST_SLIDERS = 48
_MOST_NAMED_OPTIONS = 5


def draw_sliders(axes: Axes, space: Variables, row: Array) -> None:
    """A slider for each gene, from its lower bound to its upper."""
    shares = gene_shares(space, row)[:_MOST_SLIDERS]
    places = range(len(shares))
    axes.hlines(places, 0, 1, "0.85", linewidth=3)
    axes.scatter(shares, places, zorder=3, clip_on=False)
    for place, label, word in zip(places, space.labels, gene_words(space, space.decode(row)), strict=False):
        axes.text(-0.06, place, label, ha="right", va="center", parse_math=False)
        axes.text(1.06, place, word, va="center", parse_math=False)
    axes.set_title(_title("Its design", len(shares), space.length), fontsize=10)
    axes.set(xlim=(0, 1), ylim=(len(shares) - 0.5, -0.5))
    axes.set_axis_off()


def history_inches(history: DesignHistory) -> float:
    return 0.8 + _STRIP_INCHES * min(len(history.space.variables), _MOST_STRIPS)


def draw_history(figure: FigureBase, history: DesignHistory, colour: str = "C0", of: str = "") -> None:
    """A strip for each variable: a line for one number or choice, and a row of colours for each gene of an array."""
    space, generations, rows = history
    lengths = [each.length if isinstance(each, Space) else 1 for each in space.variables.values()]
    columns = np.split(rows, np.cumsum(lengths), axis=1)
    shares = np.split(gene_shares(space, rows), np.cumsum(lengths), axis=1)
    edges = np.append(generations, generations[-1] + 1) - 0.5
    strips = figure.subplots(min(len(lengths), _MOST_STRIPS), sharex=True, squeeze=False)[:, 0]
    for axes, (name, variable), values, share in zip(strips, space.variables.items(), columns, shares, strict=False):
        if isinstance(variable, Space):
            axes.pcolormesh(edges, np.arange(variable.length + 1) - 0.5, share.T, vmin=0, vmax=1, rasterized=True)
            axes.set(yticks=[0, variable.length - 1], ylim=(variable.length - 0.5, -0.5))
            name += _key(variable)
        else:
            axes.stairs(values[:, 0], edges, baseline=None, color=colour, linewidth=1.5, clip_on=False)
            _scale(axes, variable)
        axes.set_title(name, loc="left", fontsize="medium", pad=3, parse_math=False)
        axes.spines[["top", "right"]].set_visible(False)
    strips[-1].set(xlabel="generation", xlim=(edges[0], edges[-1]))
    strips[-1].xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    title = _title(f"The design of each generation's best{of}", len(strips), len(lengths))
    figure.suptitle(title, fontsize=10, parse_math=False)


def _key(array: Space) -> str:
    if np.ptp(array.low) or np.ptp(array.high):
        return ", from low (dark) to high (bright)"
    return f", from {number(array.genes.low[0])} (dark) to {number(array.genes.high[0])} (bright)"


def _scale(axes: Axes, variable: Variable) -> None:
    """The axis spans the variable's whole range, so that a small change looks small."""
    assert not isinstance(variable, Space)
    if isinstance(variable, Choice):
        options = [*variable.options]
        ticks = np.unique(np.linspace(0, len(options) - 1, _MOST_NAMED_OPTIONS).round().astype(int))
        labels = [short(options[tick]) for tick in ticks]
    else:
        axes.set_yscale("log" if variable.log else "linear")
        ticks = np.unique([variable.low, variable.high])
        labels = [*map(number, ticks)]
    axes.set_yticks(ticks, labels, parse_math=False)
    axes.minorticks_off()
    axes.update_datalim([(1, ticks[0]), (1, ticks[-1])])
    axes.margins(y=0.1)


def _title(title: str, shown: int, count: int) -> str:
    return title if shown == count else f"{title} (the first {shown} of {count:,})"
