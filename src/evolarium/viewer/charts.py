"""Curves as SVG, for the live page and for HTML replays."""

import base64
import html
import io
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from evolarium.core.types import Array
from evolarium.render.subjects import who_plays
from evolarium.runs.charts import SO_FAR, Chart, charts, needs_a_log_scale, range_to_show
from evolarium.runs.config.model import Config
from evolarium.runs.run import StoredRun
from evolarium.runs.state import Record
from evolarium.runs.statistics import turning_points

POINTS = 300
"""However long the run, a curve has at most so many generations, evenly spaced."""
# The layout, in the units of the SVG's view box.
_WIDTH = 300
_HEIGHT = 172
_TOP = 22
_BOTTOM = 126
_RIGHT = 284
_LETTER_WIDTH = 6.3
_COLOURS = {SO_FAR: "#ffffff", "best": "#ffcd00", "median": "#eb28d7", "mean": "#40a8ff"}
_MARK_COLOURS = {"restart": "#ff5a4f", "new stage": "#4fdc8b"}
_MOST_MARKS = 40  # more would hide the curves
_MOST_INTERVALS = 4  # between the ticks of an axis
_LARGEST_VALUE = 1e300  # so that the difference of two is finite


def curves(config: Config, history: Array, records: Sequence[Record]) -> str:
    """A chart of fitness and one of the score, with a line at each restart and each new stage."""
    if not len(history):
        return ""
    marks = [(at, word if word == "restart" else "new stage") for at, word in turning_points(history)]
    if len(marks) > _MOST_MARKS:
        marks = []
    drawn = charts(config, history, records)
    return "".join(_svg(title, history["generation"], chart, marks) for title, chart in drawn.items())


def pictures(run: StoredRun, generation: int | None, member: int | None) -> str:
    """The run's front or archive of elites as an image, or nothing. Whoever plays is marked, if its place is known."""
    if front := run.front:
        from evolarium.render import fronts

        individual, _, title = who_plays(run, generation, member)
        scores = run.known_scores(individual)
        is_known = scores.keys() >= front.objectives.keys()
        mark = fronts.Mark(title, [scores[name] for name in front.objectives]) if is_known else None
        return _image("front", 2.8, lambda figure: fronts.draw(figure.subplots(), {_COLOURS["mean"]: front}, mark))
    if elites := run.elites:
        from evolarium.render import heat_map

        return _image("archive", 2.8, lambda figure: heat_map.draw(figure.subplots(), elites))
    return ""


def design_history(run: StoredRun) -> str:
    """As an image, or nothing in a world with no design."""
    if not (history := run.design_history):
        return ""
    from evolarium.render import designs

    height = 0.85 * designs.history_inches(history)
    return _image("designs", height, lambda figure: designs.draw_history(figure, history, _COLOURS["best"]))


def _image(name: str, height: float, draw: Callable[[Any], object]) -> str:
    """`draw` is given a Matplotlib figure that is so many inches high."""
    from matplotlib import style

    from evolarium.render.figures import Plot

    buffer = io.BytesIO()
    with style.context(["dark_background", {"font.size": 8, "axes.facecolor": "none"}]):
        figure = Plot(width=3.4, height=height)
        draw(figure)
        figure.savefig(buffer, format="png", dpi=150, facecolor="none")
    source = f"data:image/png;base64,{base64.b64encode(buffer.getvalue()).decode()}"
    return f'<img class="picture {name}" alt="The {name}" src="{source}">'


def _svg(title: str, generations: Array, chart: Chart, marks: list[tuple[int, str]]) -> str:
    low, high = np.clip(range_to_show(chart) or (0.0, 1.0), -_LARGEST_VALUE, _LARGEST_VALUE)
    values = np.array([*chart.values()]).clip(low, high)
    if logarithmic := needs_a_log_scale(chart):
        values = np.log10(values)
        low = math.log10(low)
        high = math.log10(high)
    margin = 0.04 * (high - low) if high - low > 1e-9 * abs(high) else 0.05 * abs(high) or 1
    low, high = low - margin, high + margin
    ticks = _ticks(low, high, integer=logarithmic)
    labels = [f"{10.0**tick:g}" for tick in ticks] if logarithmic else _labels(ticks)
    left = 10 + _LETTER_WIDTH * max(map(len, labels), default=1)
    last = max(int(generations[-1]), 2)

    def across(generation: Any) -> Any:
        return left + (_RIGHT - left) * (generation - 1) / (last - 1)

    def down(value: Any) -> Any:
        return _BOTTOM + (_TOP - _BOTTOM) * (value - low) / (high - low)

    parts = [f'<text class="title" x="150" y="13" font-size="13" fill="#fff">{html.escape(title)}</text>']
    for y, label in zip(down(ticks), labels, strict=True):
        parts.append(f'<path d="M{left:.0f} {y:.1f}H{_RIGHT}" stroke="#3a3d48"/>')
        parts.append(f'<text class="y" x="{left - 4:.0f}" y="{y + 4:.0f}" text-anchor="end">{label}</text>')
    steps = _ticks(1, last, integer=True)
    parts += [f'<text class="x" x="{across(step):.0f}" y="{_BOTTOM + 14}">{step:,.0f}</text>' for step in steps]
    parts += [
        f'<path d="M{across(at):.1f} {_TOP}V{_BOTTOM}" stroke="{_MARK_COLOURS[word]}" opacity=".3"/>'
        for at, word in marks
    ]
    for name, curve in reversed([*zip(chart, values, strict=True)]):
        path = _path(across(generations), down(curve))
        parts.append(f'<path class="curve" data-name="{name}" d="{path}" stroke="{_COLOURS[name]}"/>')
    key = {name: _COLOURS[name] for name in chart} | {word: _MARK_COLOURS[word] for _, word in marks}
    entries = " · ".join(f'<tspan fill="{colour}">{name}</tspan>' for name, colour in key.items())
    parts.append(f'<text x="150" y="{_BOTTOM + 27}">generation</text>')
    parts.append(f'<text x="150" y="{_HEIGHT - 5}" font-size="10">{entries}</text>')
    style = 'font-size="11" fill="#aab" text-anchor="middle" stroke-linecap="round" stroke-linejoin="round"'
    return f'<svg class="chart" viewBox="0 0 {_WIDTH} {_HEIGHT}" {style}>{"".join(parts)}</svg>'


def _ticks(low: float, high: float, *, integer: bool) -> Array:
    locator = MaxNLocator(_MOST_INTERVALS, steps=[1, 2, 5, 10], integer=integer, min_n_ticks=1 if integer else 2)
    ticks = np.array(locator.tick_values(low, high))
    return ticks[(low <= ticks) & (ticks <= high)]


def _labels(ticks: Array) -> list[str]:
    """The ticks as text, with as few digits as tell them apart."""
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
    """An SVG path through the points. It breaks where there is no value, and a lone value is a dot."""
    known = np.isfinite(ys)
    starts = known & ~np.append(False, known[:-1])
    steps = zip(xs[known].tolist(), ys[known].tolist(), starts[known].tolist(), strict=True)
    return "".join(f"M{x:.1f} {y:.1f}h0" if start else f"L{x:.1f} {y:.1f}" for x, y, start in steps)
