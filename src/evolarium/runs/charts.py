"""The curves that are worth drawing of a run's history, for plots and for the viewer."""

from typing import TypeAlias

import numpy as np

from evolarium.core.scores import VIOLATION
from evolarium.core.types import Array
from evolarium.runs.config.model import Config
from evolarium.runs.statistics import SUMMARIES

SO_FAR = "best so far"
Chart: TypeAlias = dict[str, Array]
"""Its curves by name: any of `SO_FAR`, best, median and mean. A value that is not finite is NaN."""


def charts(config: Config, history: Array) -> dict[str, Chart]:
    """By title. Fitness is left out where it is the same as the world's score."""
    ranked = config.world.score_columns().ranked
    stored = history.dtype.names or ()
    names = [name for name in config.trade_offs if name in ranked][:3] or [*[*ranked][:2], *config.leader_columns]
    columns = {}
    for name in [*names, *[VIOLATION] * (VIOLATION in ranked and not config.brain)]:
        so_far = {SO_FAR: f"{name}_so_far"} if f"{name}_so_far" in stored else {}
        summaries = {summary: f"{name}_{summary}" for summary in SUMMARIES[::-1]}
        # Go-Explore's children go on trying everywhere, and say nothing of how far it has come.
        columns[name] = so_far if so_far and config.search.settles else so_far | summaries
    result = "won" if config.scoring.metric == "won" else "lead"
    columns |= {f"{result} against {name}": {"best": f"{result}_against_{name}"} for name in config.yardsticks}
    drawn = {
        title: {
            label: np.where(np.isfinite(history[column]), history[column], np.nan) for label, column in each.items()
        }
        for title, each in columns.items()
    }
    twins = [title for title, chart in drawn.items() if title != "fitness" and _same(chart, drawn.get("fitness", {}))]
    if twins:
        drawn[twins[0]] = drawn.pop("fitness") | drawn[twins[0]]
    return drawn


def _same(chart: Chart, other: Chart) -> bool:
    """Whether the other has all of its curves."""
    return chart.keys() <= other.keys() and all(
        np.array_equal(chart[each], other[each], equal_nan=True) for each in chart
    )


def needs_a_log_scale(low: float, high: float) -> bool:
    return 0 < 1000 * low < high
