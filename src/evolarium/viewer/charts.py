"""The live curves."""

import base64
import time
from typing import Any

import numpy as np
import viser

from evolarium.runs.progress import number
from evolarium.runs.run import StoredRun
from evolarium.runs.statistics import turning_points

_POINTS = 300
_ARCHIVE_SECONDS = 4
_COLOURS = {"best": "#ffcd00", "median": "#eb28d7", "mean": "#40a8ff"}
_MARKS = {"attempt": ("restart", "#ff5a4f"), "stage": ("new stage", "#4fdc8b")}


class Charts:
    """However long the run, it reads and sends the same number of generations, evenly spaced."""

    def __init__(self, gui: viser.GuiApi, run: StoredRun) -> None:
        self._plots, self._archive, self._archive_at = [], gui.add_html(""), 0.0
        self._marks = dict(_MARKS[column] for column in run.config.course_columns)
        for title, columns in run.config.charted.items():
            series: Any = (
                {"label": "generation"},
                *({"label": name, "stroke": _COLOURS[name], "width": 1.5} for name in columns),
                *(
                    {"label": name, "stroke": colour, "width": 1, "scale": "marks"}
                    for name, colour in self._marks.items()
                ),
            )
            options: Any = {
                "scales": {"x": {"time": False}, "marks": {"auto": False, "range": (0.1, 0.9)}},
                "legend": {"live": False},
                "height": 160,
                "padding": (8, 22, 0, 0),
                "axes": ({"size": 40}, {"size": 44}),
            }
            plot = gui.add_uplot((np.zeros(1),) * len(series), series, title=title, **options)
            self._plots.append((plot, title, list(columns.values())))

    def update(self, run: StoredRun) -> None:
        if (elites := run.elites) and (run.finished or time.perf_counter() >= self._archive_at):
            from evolarium.render.heat_map import as_png

            self._archive_at, picture = (
                time.perf_counter() + _ARCHIVE_SECONDS,
                base64.b64encode(as_png(elites)).decode(),
            )
            self._archive.content = f'<img class="archive" style="width:100%" src="data:image/png;base64,{picture}">'
        history = run.sampled_history(_POINTS)
        # Each is a spike from below the chart to above it.
        points = turning_points(history)
        marked = [
            np.isin(
                history["generation"], [at for at, word in points if (word == "restart") == (name == "restart")]
            ).astype(float)
            for name in self._marks
        ]
        for plot, title, columns in self._plots:
            curves = [np.where(np.isfinite(history[column]), history[column], np.nan) for column in columns]
            largest = np.nanmax(np.abs(curves), initial=0)
            unit = 1000 ** int(np.log10(largest) // 3) if largest >= 10_000 else 1  # the axis has room for few digits
            plot.title = title if unit == 1 else f"{title}, in units of {number(unit)}"
            plot.data = (history["generation"].astype(float), *(curve / float(unit) for curve in curves), *marked)

    def remove(self) -> None:
        self._archive.remove()
        for plot, *_ in self._plots:
            plot.remove()
