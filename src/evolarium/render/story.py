"""The story of a run: its first generation, a few turning points and its champion, each for a few seconds."""

import math

import numpy as np

from evolarium.runs.charts import SO_FAR, charts
from evolarium.runs.run import StoredRun

LONGEST_SECONDS = 10.0
"""For which a hurried episode is shown. That is about five minutes at its own pace."""
LINGER_SECONDS = 1.5
"""On the end of an episode."""
_UNHURRIED_SECONDS = 3.0
_DOUBLING_SECONDS = 0.9
_MILESTONES = (0.1, 0.3, 0.75)  # shares of all that the run has gained
_FEWEST_TURNING_POINTS = 2


def hurried_speed(seconds: float) -> float:
    """How many times its own pace an episode has after so long. It starts slowly enough to follow, and still ends."""
    return 2 ** (max(min(seconds, LONGEST_SECONDS) - _UNHURRIED_SECONDS, 0) / _DOUBLING_SECONDS)


def chapters(run: StoredRun) -> list[int | None]:
    """The generations whose bests play. The last is None, for the champion or whoever stands in for it."""
    end = (run.has_a_champion and run.generation_of(run.champion)) or run.generations
    points = {generation for generation in _turning_points(run) if 1 < generation < end}
    if len(points) < _FEWEST_TURNING_POINTS:  # most is learned early, so these lie ever further apart
        points |= {*np.geomspace(1, end, _FEWEST_TURNING_POINTS + 2).round().astype(int).tolist()}
    return [*sorted({run.last_kept(generation) for generation in {1, *points} if generation < end}), None]


def _turning_points(run: StoredRun) -> list[int]:
    """The generations in which the first curve passed each milestone."""
    title, chart = next(iter(charts(run.config, run.history, run.snapshot.state.champions.records).items()))
    metric = run.config.reported().ranked.get(title)
    curve = chart[SO_FAR if SO_FAR in chart else "best"] * (metric.sign if metric else 1)
    is_known = np.isfinite(curve)
    generations = run.history["generation"][is_known]
    gains = curve[is_known] - curve[is_known][:1]
    whole_gain = gains.max(initial=-math.inf)
    return [int(generations[np.argmax(gains >= share * whole_gain)]) for share in _MILESTONES if whole_gain > 0]
