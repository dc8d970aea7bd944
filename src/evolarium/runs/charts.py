"""The curves that are worth drawing of a run's history, for plots and for the viewer."""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from evolarium.core.scores import VIOLATION
from evolarium.core.types import Array
from evolarium.runs.config.model import Config
from evolarium.runs.state import PROBE, Record
from evolarium.runs.statistics import SUMMARIES
from evolarium.worlds.problem import RANDOM

SO_FAR = "best so far"
Chart: TypeAlias = dict[str, Array]
"""Its curves by name: any of `SO_FAR`, best, median and mean. A value that is not finite is NaN."""


def charts(config: Config, history: Array, records: Sequence[Record]) -> dict[str, Chart]:
    """By title, with the score that the champion is chosen by first. Fitness is left out where it repeats a score."""
    drawn = {name: _chart(config, history, name) for name in _charted_names(config)}
    twins = [name for name, chart in drawn.items() if name != "fitness" and _same(chart, drawn.get("fitness", {}))]
    first = config.scoring.metric
    result = "won" if first == "won" else "lead"
    for name in config.yardsticks:
        drawn[f"{result} against {name}"] = {"best": _finite(history[f"{result}_against_{name}"])}
    if records and not (config.leader_columns or config.trade_offs):
        validated = {name: name for name in drawn if name in records[-1].scores}
        if config.contest:  # training is against itself, so only this chart has the opponent of a validation
            first = f"{first} against {RANDOM}"
            validated = {first: config.scoring.metric}
        for title, name in validated.items():
            drawn[title] = {SO_FAR: _validated(config, history, records, name)} | drawn.get(title, {})
    if twins:
        drawn[twins[0]] |= drawn.pop("fitness")
    return dict(sorted(drawn.items(), key=lambda item: item[0] != first))


def _charted_names(config: Config) -> list[str]:
    ranked = config.world.score_columns().ranked
    names = [name for name in config.trade_offs if name in ranked][:3] or [*[*ranked][:2], *config.leader_columns]
    return [*names, *[VIOLATION] * (VIOLATION in ranked and not config.brain)]


def _chart(config: Config, history: Array, name: str) -> Chart:
    """The curves that the history has."""
    so_far = {SO_FAR: f"{name}_so_far"} if f"{name}_so_far" in (history.dtype.names or ()) else {}
    summaries = {summary: f"{name}_{summary}" for summary in SUMMARIES[::-1]}
    # Go-Explore's children go on trying everywhere, and say nothing of how far it has come.
    columns = so_far if so_far and config.search.settles else so_far | summaries
    return {label: _finite(history[column]) for label, column in columns.items()}


def _validated(config: Config, history: Array, records: Sequence[Record], name: str) -> Array:
    """For each row of the history, that score of the latest record."""
    values = np.array([record.scores.get(name, np.nan) for record in records])
    if name in config.ranked_by[:2]:  # it may dip where it only breaks ties, or where the choice is cautious
        sign = config.reported().ranked[name].sign
        stages = np.array([record.stage for record in records])
        for stage in np.unique(stages):  # the scores of two stages do not compare
            values[stages == stage] = sign * np.fmax.accumulate(sign * values[stages == stage])
        if (validated := values[stages != PROBE]).size:  # a probe that seems better than these had luck
            values[stages == PROBE] = sign * np.fmin(sign * values[stages == PROBE], sign * validated[0])
    count_so_far = np.searchsorted([record.generation for record in records], history["generation"], side="right")
    return np.append(np.nan, values)[count_so_far]


def _finite(values: Array) -> Array:
    return np.where(np.isfinite(values), values, np.nan)


def _same(chart: Chart, other: Chart) -> bool:
    """Whether the other has all of its curves."""
    return chart.keys() <= other.keys() and all(
        np.array_equal(chart[each], other[each], equal_nan=True) for each in chart
    )


def range_to_show(chart: Chart) -> tuple[float, float] | None:
    """That of its values, but a few very bad means may not flatten the best so far. None if it has no values."""
    values = np.concatenate([*chart.values()])
    if not np.isfinite(values).any():
        return None
    low, high = np.nanmin(values), np.nanmax(values)
    if SO_FAR in chart and np.isfinite(chart[SO_FAR]).any() and not needs_a_log_scale(chart):
        best = chart.get("best", np.empty(0))
        has_one_genome = np.array_equal(best, chart.get("mean", []), equal_nan=True)  # whose best is as wild as a mean
        bests = chart[SO_FAR] if has_one_genome else np.concatenate([chart[SO_FAR], best])
        least, most = float(np.nanmin(bests)), float(np.nanmax(bests))
        if span := most - least:
            return max(low, least - span), min(high, most + span)
    return low, high


def needs_a_log_scale(chart: Chart) -> bool:
    """Whether all is positive, and the first curve spans three powers of ten."""
    first = next(iter(chart.values()))
    first = first[np.isfinite(first)]
    is_positive = not any((curve <= 0).any() for curve in chart.values())
    return bool(is_positive and first.size and first.min() < first.max() / 1000)
