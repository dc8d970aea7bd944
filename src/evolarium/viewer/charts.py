"""Curves as SVG, for the live page and for HTML replays."""

import base64
import html
import io
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from evolarium.core.types import Array
from evolarium.runs.charts import SO_FAR, Chart, charts, needs_a_log_scale
from evolarium.runs.config.model import Config
from evolarium.runs.run import StoredRun
from evolarium.runs.statistics import turning_points

POINTS = 300
"""However long the run, a curve has at most so many generations, evenly spaced."""
_WIDTH = 300
_HEIGHT = 172
_TOP = 22
_BOTTOM = 126
_RIGHT = 284
_LETTER = 6.3
_COLOURS = {SO_FAR: "#ffffff", "best": "#ffcd00", "median": "#eb28d7", "mean": "#40a8ff"}
_RESTART = "#ff5a4f"
_STAGE = "#4fdc8b"
_MOST_MARKS = 40


def curves(config: Config, history: Array) -> str:
    points = turning_points(history) if len(history) else []
    marks = [(at, *(("restart", _RESTART) if word == "restart" else ("new stage", _STAGE))) for at, word in points]
    marks = marks if len(marks) <= _MOST_MARKS else []  # they would hide the curves
    drawn = charts(config, history) if len(history) else {}
    return "".join(_svg(title, history["generation"], chart, marks) for title, chart in drawn.items())


def pictures(run: StoredRun, member: int | None = None) -> str:
    """Any archive or front."""
    if not (run.front or run.elites):
        return ""
    from matplotlib import style
    from matplotlib.figure import Figure

    from evolarium.render import fronts, heat_map

    draw: Callable[[Any], None]
    if front := run.front:
        name = "front"
        draw = partial(fronts.draw, fronts={_COLOURS["mean"]: front}, member=member)
    else:
        assert run.elites
        name = "archive"
        draw = partial(heat_map.draw, elites=run.elites)
    with style.context(["dark_background", {"font.size": 8}]):
        draw((figure := Figure(figsize=(3.4, 2.8), layout="constrained")).subplots())
        figure.savefig(buffer := io.BytesIO(), format="png", dpi=150, facecolor="none")
    source = f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return f'<img class="picture {name}" alt="The {name}" src="{source}">'


def _svg(title: str, generations: Array, chart: Chart, marks: list[tuple[int, str, str]]) -> str:
    values = np.array([*chart.values()]).clip(-1e300, 1e300)
    low, high = (np.nanmin(values), np.nanmax(values)) if np.isfinite(values).any() else (0.0, 1.0)
    if logarithmic := needs_a_log_scale(low, high):
        values = np.log10(values)
        low = math.log10(low)
        high = math.log10(high)
    margin = 0.04 * (high - low) if high - low > 1e-9 * abs(high) else 0.05 * abs(high) or 1
    low, high = low - margin, high + margin
    ticks = _ticks(low, high, 4, integer=logarithmic)
    labels = [f"{10.0**tick:g}" for tick in ticks] if logarithmic else _labels(ticks)
    left = 10 + _LETTER * max(map(len, labels), default=1)
    last = max(int(generations[-1]), 2)

    def across(generation: Any) -> Any:
        return left + (_RIGHT - left) * (generation - 1) / (last - 1)

    def down(value: Any) -> Any:
        return _BOTTOM + (_TOP - _BOTTOM) * (value - low) / (high - low)

    parts = [f'<text class="title" x="150" y="13" font-size="13" fill="#fff">{html.escape(title)}</text>']
    for y, label in zip(down(ticks), labels, strict=True):
        parts.append(f'<path d="M{left:.0f} {y:.1f}H{_RIGHT}" stroke="#3a3d48"/>')
        parts.append(f'<text class="y" x="{left - 4:.0f}" y="{y + 4:.0f}" text-anchor="end">{label}</text>')
    steps = _ticks(1, last, 4, integer=True)
    parts += [f'<text class="x" x="{across(step):.0f}" y="{_BOTTOM + 14}">{step:,.0f}</text>' for step in steps]
    parts += [
        f'<path d="M{across(at):.1f} {_TOP}V{_BOTTOM}" stroke="{colour}" opacity=".5"/>' for at, _, colour in marks
    ]
    for name, curve in reversed([*zip(chart, values, strict=True)]):
        path = _path(across(generations), down(curve))
        parts.append(f'<path class="curve" data-name="{name}" d="{path}" stroke="{_COLOURS[name]}"/>')
    key = {name: _COLOURS[name] for name in chart} | {word: colour for _, word, colour in marks}
    entries = " ".join(f'<tspan fill="{colour}">{name}</tspan>' for name, colour in key.items())
    parts.append(f'<text x="150" y="{_BOTTOM + 27}">generation</text><text x="150" y="{_HEIGHT - 5}">{entries}</text>')
    style = 'font-size="11" fill="#aab" text-anchor="middle" stroke-linecap="round" stroke-linejoin="round"'
    return f'<svg class="chart" viewBox="0 0 {_WIDTH} {_HEIGHT}" {style}>{"".join(parts)}</svg>'


def _ticks(low: float, high: float, most: int, *, integer: bool) -> Array:
    ticks = np.array(
        MaxNLocator(most, steps=[1, 2, 5, 10], integer=integer, min_n_ticks=2 - integer).tick_values(low, high)
    )
    return ticks[(low <= ticks) & (ticks <= high)]


def _labels(ticks: Array) -> list[str]:
    """With as few digits as tell them apart."""
    step = np.diff(ticks).min(initial=np.inf) if len(ticks) > 1 else 0
    ticks = np.where(abs(ticks) < step / 1000, 0, ticks)
    digits = next(
        (
            digits
            for digits in range(3, 17)
            if all(abs(float(f"{tick:.{digits}g}") - tick) <= step / 100 for tick in ticks)
        ),
        6,
    )
    return [f"{tick:,.0f}" if 1000 <= abs(tick) < 1e6 and step >= 1 else f"{tick:.{digits}g}" for tick in ticks]


def _path(xs: Array, ys: Array) -> str:
    """It breaks where there is no value, and a lone value is a dot."""
    known = np.isfinite(ys)
    starts = known & ~np.append(False, known[:-1])
    steps = zip(xs[known].tolist(), ys[known].tolist(), starts[known].tolist(), strict=True)
    return "".join(f"M{x:.1f} {y:.1f}h0" if start else f"L{x:.1f} {y:.1f}" for x, y, start in steps)
