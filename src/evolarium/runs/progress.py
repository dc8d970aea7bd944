"""Progress on standard error: a live panel on a terminal or in a notebook, and an occasional line anywhere else."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rich.console import Console, Group
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from evolarium.runs import wording
from evolarium.runs.evolution import Evolution
from evolarium.runs.panel import live_panel
from evolarium.runs.store.recorder import Display
from evolarium.runs.wording import amount, number

_SECONDS_BETWEEN_LINES = 5
_WIDTH = 72


@contextmanager
def display(
    evolution: Evolution, path: Path | None, *, enabled: bool, live: bool = True, announce: bool = True
) -> Iterator[Display]:
    if not enabled:
        yield lambda row: None
        return
    console = Console(stderr=True, markup=False, highlight=False)
    if path and announce:
        console.print(
            f"Evolving into {path}. {'An interrupt' if console.is_jupyter else 'Ctrl-C'} saves and stops.",
            soft_wrap=True,
        )
    if relation := wording.relation(evolution.progress):
        console.print(relation, soft_wrap=True)
    if live and (console.is_terminal or console.is_jupyter):
        with live_panel(console, transient=path is None) as show:
            yield lambda row: show(_panel(evolution, row))
        return
    next_line_at = 0.0 if path else _SECONDS_BETWEEN_LINES

    def print_line(row: dict[str, float]) -> None:
        nonlocal next_line_at
        if evolution.progress.seconds >= next_line_at:
            next_line_at = evolution.progress.seconds + _SECONDS_BETWEEN_LINES
            names = evolution.config.world.score_columns().ranked
            # A generation of a function may be a single call, which says little.
            shown = {
                name: row[name] if evolution.config.brain else row.get(f"{name}_so_far", row[name]) for name in names
            }
            best = (f"{name} {number(value)}" for name, value in shown.items())
            notes = "".join(f"; {note}" for note in _notes(evolution, row))
            console.print(f"{_headline(evolution)}; the fittest has {', '.join(best)}{notes}", soft_wrap=True)

    yield print_line


def _headline(evolution: Evolution) -> str:
    progress = evolution.progress
    work = f"{amount(progress.steps)} {evolution.config.world.unit}"
    rate = amount(progress.steps / max(progress.seconds, 1e-9))
    return f"Generation {progress.generations:,}: {work} in {progress.seconds:.1f} s ({rate}/s)"


def _notes(evolution: Evolution, row: dict[str, float]) -> list[str]:
    notes = [f"won {row[f'won_against_{name}']:.0%} against {name}" for name in evolution.config.yardsticks]
    if "stage" in evolution.config.course_columns:
        notes.append(f"stage {evolution.stages.current + 1} of {evolution.stages.count}")
    if evolution.attempt > 1:
        notes.append(f"attempt {evolution.attempt}")
    if evolution.search.population not in (1, evolution.config.search.population):
        notes.append(f"population {evolution.search.population:,}")
    return notes


def _panel(evolution: Evolution, row: dict[str, float]) -> Group:
    config = evolution.config
    progress = evolution.progress
    table = Table("", box=None, pad_edge=False)
    for summary in ("mean", "median", "fittest"):
        table.add_column(summary, justify="right", min_width=10)
    for column in config.world.score_columns().ranked:
        table.add_row(column, *(number(row[name]) for name in (f"{column}_mean", f"{column}_median", column)))
    notes = _notes(evolution, row)
    if progress.invalid:
        notes.append(f"{progress.invalid:,} invalid")
    if (merit := evolution.champions.merit) and merit[0] > -math.inf:
        notes.append(f"best validated {config.scoring.metric} {number(evolution.validator.signed(merit[0]))}")
    if config.stop.target is not None:
        notes.append(f"stops at {config.scoring.metric} {number(config.stop.target)}")
    bar = ProgressBar(total=1, completed=evolution.budget.share_used, width=_WIDTH)
    return Group(Text(_headline(evolution), "bold"), bar, Text(), table, Text(", ".join(notes), "dim"))
