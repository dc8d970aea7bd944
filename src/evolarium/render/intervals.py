"""A sweep as a picture: a row for each setting, and a panel for each metric."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np

from evolarium.render.figures import Plot
from evolarium.runs.statistics import Estimate

_MOST_PANELS = 4
_MOST_INCHES = 200


def figure(rows: Sequence[tuple[Mapping[str, Any], Mapping[str, Estimate]]], seeds: int) -> Plot:
    """Each row's mean and interval. Where several settings vary, the last of them gives a row its colour."""
    settings, metrics = zip(*rows, strict=True)
    labels = [", ".join(str(value)[:40] for value in each.values()) for each in settings]
    last = [str([*each.values()][-1]) if len(each) > 1 else "" for each in settings]
    colours = [f"C{list(dict.fromkeys(last)).index(value)}" for value in last]
    names = list(metrics[0])[:-1][:_MOST_PANELS]  # the last is the time taken, which depends on the machine
    size = (1 + 0.08 * max(map(len, labels)) + 2.8 * len(names), min(1.5 + 0.28 * len(rows), _MOST_INCHES))
    with matplotlib.rc_context({"text.parse_math": False}):
        plot = Plot(*size)
        for name, axes in zip(names, plot.subplots(1, len(names), sharey=True, squeeze=False)[0], strict=True):
            mean, low, high = np.array([each[name] for each in metrics], float).T
            axes.hlines(range(len(rows)), low, high, colours, linewidth=2, alpha=0.55)
            axes.scatter(mean, range(len(rows)), s=24, c=colours, zorder=3)
            axes.set(xlabel=name, ylim=(len(rows) - 0.5, -0.5))
            axes.grid(color="0.92")
            axes.spines[["top", "right"]].set_visible(False)
        plot.axes[0].set_yticks(range(len(rows)), labels)
        varied = f", by {', '.join(settings[0])}" if settings[0] else ""
        plot.suptitle(f"Means of {seeds} seeds, with 95% intervals{varied}", fontsize=10, wrap=True)
    return plot
