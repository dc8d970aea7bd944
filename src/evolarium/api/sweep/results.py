"""What a sweep found, as a table, two CSV files and a plot."""

import csv
import io
import logging
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evolarium.api.sweep.plan import SweepPlan
from evolarium.api.sweep.running import Tally
from evolarium.core.errors import InputError
from evolarium.core.notebooks import Showable
from evolarium.core.outputs import guarded, write_output
from evolarium.runs.config.model import Config
from evolarium.runs.statistics import Estimate, Evaluation, estimate
from evolarium.runs.wording import with_interval

log = logging.getLogger(__name__)

_EFFORTS = ("generations", "seconds")
_UNSCORED = "no_fitness"  # the share of episodes that the means leave out


class Row(NamedTuple):
    """One combination of settings in a sweep."""

    settings: dict[str, Any]
    """The values of those that vary."""
    metrics: dict[str, Estimate]
    """Of the champions on unseen episodes, then `generations` and `seconds`: the mean over seeds, and its interval."""


@dataclass(frozen=True)
class Sweep(Showable):
    """What a sweep found."""

    path: Path
    """Its folder."""
    seeds: int
    """How many each combination of settings was trained on."""
    rows: list[Row]
    """One for each combination."""
    runs: list[dict[str, Any]] = field(repr=False)
    """The rows of runs.csv."""

    @classmethod
    def of(cls, path: Path, plan: SweepPlan, tallies: Sequence[Tally]) -> "Sweep":
        rows = []
        runs = []
        first = plan.variants[0].config
        reports = [tally.report for tally in tallies]
        shares = {_UNSCORED, *(name for name in reports[0].metrics if _is_share(name, reports, first))}
        with_unscored = any(report.unscored(first.reported()) for report in reports)
        for number, (values, config) in enumerate(plan.variants):
            own = tallies[number * plan.seeds : (number + 1) * plan.seeds]
            efforts = {f"run_{name}" if name in config.world.metrics else name: name for name in _EFFORTS}
            scores = [
                _means(tally.report, config, with_unscored)
                | {key: getattr(tally, name) for key, name in efforts.items()}
                for tally in own
            ]
            columns = {name: np.array([score[name] for score in scores], float) for name in scores[0]}
            rows.append(Row(values, {name: estimate(column, share=name in shares) for name, column in columns.items()}))
            runs += [values | {"seed": config.seed + index} | score for index, score in enumerate(scores)]
        return cls(path, plan.seeds, rows, runs)

    def cells(self) -> list[list[str]]:
        """As a table for people to read, whose first row is the heading."""
        rows = [
            [*map(str, settings.values()), *(with_interval(each, self.seeds) for each in metrics.values())]
            for settings, metrics in self.rows
        ]
        return [[*self.rows[0].settings, *self.rows[0].metrics], *rows]

    def save(self) -> None:
        from evolarium.render import intervals

        uneven = {name for _, metrics in self.rows for name, each in metrics.items() if each.samples != self.seeds}
        summary = [
            settings
            | {f"{name}_{end}": value for name, each in metrics.items() for end, value in each._asdict().items()}
            | {f"{name}_seeds": metrics[name].samples for name in sorted(uneven)}
            for settings, metrics in self.rows
        ]
        files = {
            "summary.csv": _as_csv(summary),
            "runs.csv": _as_csv(self.runs),
            "summary.png": intervals.figure(self.rows, self.seeds).as_bytes("png"),
        }
        for name, content in files.items():
            try:
                write_output(self.path / name, content)
            except InputError as error:  # the older file may be open in a spreadsheet
                log.warning("%s To bring it up to date, resume the sweep.", error)


def _is_share(name: str, reports: Sequence[Evaluation], config: Config) -> bool:
    declared = name in config.reported().metrics and config.reported().metrics[name].share
    return declared or all(name in report.metrics and report.metrics[name].share for report in reports)


def _means(report: Evaluation, config: Config, with_unscored: bool) -> dict[str, float]:
    """A world with metrics reports its fitness only where that was NaN, so a sweep leaves it out. A loop's is shown."""
    means = {name: each.mean for name, each in report.metrics.items()}
    if config.reported().metrics and not config.world.runs_its_own_loop:
        means.pop("fitness", None)
    return means | ({_UNSCORED: report.unscored(config.reported())} if with_unscored else {})


def _as_csv(rows: Sequence[dict[str, Any]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_as_text, [rows[0], *(row.values() for row in rows)]))
    return text.getvalue().encode()


def _as_text(cells: Iterable[Any]) -> list[Any]:
    return [guarded(cell) if isinstance(cell, str) else cell for cell in cells]
