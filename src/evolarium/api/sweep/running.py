"""Does a sweep's runs, one on each core. Each is an ordinary run, so one that was cut short resumes."""

import functools
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from evolarium.core.outputs import write_output
from evolarium.engine.backend import Backend
from evolarium.engine.parallel import shipping
from evolarium.runs.config.model import Config
from evolarium.runs.evolution import Evolution
from evolarium.runs.panel import live_panel
from evolarium.runs.run import StoredRun
from evolarium.runs.statistics import Evaluation
from evolarium.runs.store.database import Database
from evolarium.runs.store.places import locked
from evolarium.runs.training import evolve_into, new_or_resumed

_FILES = ("run.sqlite", "history.csv", "config.toml")


class Tally(NamedTuple):
    """What a sweep keeps of a run."""

    generations: int
    steps: int
    seconds: float
    against: str
    report: Evaluation

    @classmethod
    def of(cls, run: StoredRun, against: str | None = None) -> "Tally":
        report = run.evaluate(against=against) if against else run.report
        return cls(run.generations, run.steps, run.seconds, report.against, report)


def run_all(runs: Sequence[tuple[Config, Path]], backend: Backend, progress: bool) -> list[Tally]:
    tallies = {index: tally for index, run in enumerate(runs) if (tally := _finished(*run))}
    waiting = [index for index in range(len(runs)) if index not in tallies]
    with _counter(len(runs), enabled=progress) as count:
        count(len(tallies))
        for place, tally in _work_through([runs[index] for index in waiting], backend):
            tallies[waiting[place]] = tally
            count(len(tallies))
    against = max(tally.against for tally in tallies.values())  # if one had an opponent, all get that one
    for index, (config, path) in enumerate(runs):
        if tallies[index].against != against:
            tallies[index] = Tally.of(StoredRun.open(path, type(config.world)), against)
    return [tallies[index] for index in range(len(runs))]


@contextmanager
def _counter(runs: int, *, enabled: bool) -> Iterator[Callable[[int], None]]:
    if not enabled:
        yield lambda done: None
        return
    bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn())
    task = bar.add_task("Runs", total=runs)
    with live_panel(Console(stderr=True)) as show:

        def count(done: int) -> None:
            bar.update(task, completed=done)
            show(bar.get_renderable())

        yield count


def _finished(config: Config, path: Path) -> Tally | None:
    if not (path / "run.sqlite").exists():
        return None
    run = StoredRun.open(path, type(config.world))
    return Tally.of(run) if run.finished and run.config.stop == config.stop else None


def _work_through(runs: Sequence[tuple[Config, Path]], backend: Backend) -> Iterator[tuple[int, Tally]]:
    configs = {path.parent: config for config, path in runs}  # a variant's runs differ only in their seed

    @functools.cache
    def packed(variant: Path) -> bytes:
        return shipping.pack(configs[variant], backend.pool)

    if backend.backend == "dask" and runs:
        tasks = [(packed(path.parent), config.seed, _stored(path)) for config, path in runs]
        for index, (tally, files) in backend.pool.map(_train_elsewhere, tasks, lambda: None):
            with locked(runs[index][1]):
                for name, content in files.items():
                    write_output(_current(runs[index][1] / name), content)
            yield index, tally
    elif backend.backend == "cpu" and 1 < backend.cores <= len(runs) and all(map(_can_leave, configs.values())):
        yield from backend.pool.map(
            _train_alone, [(packed(path.parent), config.seed, path.absolute()) for config, path in runs], lambda: None
        )
    else:
        yield from enumerate(_train(config, path, backend) for config, path in runs)


def _can_leave(config: Config) -> bool:
    with suppress(shipping.UnsendableError):
        return not config.world.plays_in_one_call and bool(shipping.pickled(config))
    return False


def _train(config: Config, path: Path, backend: Backend) -> Tally:
    evolution = Evolution(config, backend)
    with new_or_resumed(evolution, path) as folder:
        evolve_into(folder, evolution)
        return Tally.of(StoredRun(folder, backend))


def _train_alone(config: bytes, seed: int, path: Path) -> Tally:
    with Backend(workers=1) as backend:
        return _train(replace(shipping.unpack(config), seed=seed), path, backend)


def _current(file: Path) -> Path:
    return Database(file).current if file.suffix == ".sqlite" else file


def _stored(path: Path) -> bytes:
    return file.read_bytes() if (file := _current(path / "run.sqlite")).exists() else b""


def _train_elsewhere(config: bytes, seed: int, database: bytes) -> tuple[Tally, dict[str, bytes]]:
    """A worker may not share our files, so the run travels there and back."""
    with tempfile.TemporaryDirectory() as folder:
        if database:
            Path(folder, "run.sqlite").write_bytes(database)
        return _train_alone(config, seed, Path(folder)), {name: Path(folder, name).read_bytes() for name in _FILES}
