"""The run folder. `run.sqlite` is the truth; `config.toml` and `history.csv` are written from it, for people."""

import itertools
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

import filelock
import numpy as np
from pydantic import TypeAdapter

from evolarium.core.errors import InputError
from evolarium.core.types import Array
from evolarium.runs.config.layers import naming, read_tables
from evolarium.runs.config.model import Config
from evolarium.runs.evolution import Progress, Snapshot
from evolarium.runs.statistics import Estimate, as_history
from evolarium.runs.store.database import Database
from evolarium.runs.validation import Evaluation
from evolarium.worlds.lookup import Code, find_world, stored_world
from evolarium.worlds.user.base import Outline, UserProblem

GENOME_BYTES_KEPT = 256 * 2**20
"""Each generation's best genome is stored up to this; then every 2nd, from twice this every 4th, and so on."""
SWEEP_FILE = "sweep.json"
_LOCK = ".lock"
_LEFT_BY_A_KILL = {_LOCK, "run.new", "run.new-journal"}


class RunFolder:
    def __init__(self, path: Path, config: Config) -> None:
        self.path = path
        self.config = config
        self.database = Database(path / "run.sqlite")
        self._last_stored, self._genome_bytes = b"", 0

    @classmethod
    def open(cls, path: Path, code: Code | None = None) -> "RunFolder":
        database = Database(path / "run.sqlite")
        if (path / SWEEP_FILE).is_file():
            raise InputError(f"{path} is a sweep, and has its own summary.png. Its runs are {path / '*' / 'seed-*'}.")
        if not database.path.is_file():
            raise InputError(
                f"{path} is not a run folder: {'it has no run.sqlite' if path.exists() else 'it is not there'}."
            )
        database.check()
        with database.transaction() as transaction:
            facts = transaction.facts()
            tables, outline = facts["config"], Outline(**facts["outline"]) if "outline" in facts else None
            name = tables["world"]["name"]
        with naming(database.path):
            config = Config.from_tables(
                tables, stored_world(tables["world"], outline, code) if outline else find_world(name, code)
            )
        if outline and isinstance(config.world, UserProblem):
            outline.compare(config.world)
        return cls(path, _with_edited_limits(config, path / "config.toml"))

    @classmethod
    @contextmanager
    def create(cls, path: Path, config: Config) -> Iterator["RunFolder"]:
        """A new run, locked for writing."""
        refuse_if_taken(path)
        with locked(path):
            refuse_if_taken(path)
            folder = cls(path, config)
            facts = {"config": config.to_tables(), "progress": asdict(Progress()), "report": None}
            if isinstance(config.world, UserProblem):
                facts["outline"] = config.world.outline().model_dump(mode="json")
            with _explained(path):
                folder.database.create(facts)
            yield folder

    def require(self, config: Config) -> None:
        """Refuse to go on under other settings than the run's own, limits apart."""
        if difference := self.config.difference(config):
            raise InputError(f"{self.path} holds a run with {difference}. Give the same settings, or another folder.")

    def begin(self, config: Config) -> None:
        """Store the limits that now hold, and write the text files afresh, in case a kill cut them short."""
        self.config = config
        with self.database.transaction() as transaction:
            transaction.put({"config": config.to_tables()}, {})
            newest = transaction.genomes(sys.maxsize, 1, np.dtype(np.uint8))
            self._last_stored, self._genome_bytes = b"".join(map(bytes, newest.values())), transaction.genome_bytes()
        self._replace("config.toml", [config.to_toml()])
        header = ",".join(["generation", *config.history_columns]) + "\n"
        with self.database.transaction() as transaction:
            self._replace("history.csv", itertools.chain([header], _csv_lines(transaction.summaries())))

    def commit(self, snapshot: Snapshot, summaries: Sequence[Array], genomes: Sequence[Array]) -> None:
        """Store the latest generations together with the state that follows them."""
        last = snapshot.progress.generations
        numbers = range(last - len(genomes) + 1, last + 1)
        kept = list(map(self._to_store, numbers, genomes))
        with self.database.transaction() as transaction:
            transaction.append(zip(numbers, summaries, kept, strict=True))
            transaction.put({"progress": asdict(snapshot.progress), "report": None}, snapshot.arrays)
        with _explained(self.path), (self.path / "history.csv").open("a", encoding="utf-8", newline="") as file:
            file.writelines(_csv_lines(zip(numbers, summaries, strict=True)))

    def close(self, champion: Array, report: Evaluation) -> None:
        """Store the closing verdict. Nothing that evolves reads it, and the next commit withdraws it."""
        with self.database.transaction() as transaction:
            transaction.put({"report": report}, {"champion": champion})

    def read(self) -> tuple[Snapshot, Evaluation | None]:
        """The last commit, and the closing report if the run has one."""
        with self.database.transaction() as transaction:
            facts, arrays = transaction.facts(), transaction.arrays()
            progress = _progress_reader().validate_python(facts["progress"])
            if transaction.count(len(self.config.history_columns)) != progress.generations:
                raise self.database.damaged("generations are missing")
            if facts["report"] is None:
                return Snapshot(progress, arrays), None
            episodes, metrics = facts["report"]
            return Snapshot(progress, arrays), Evaluation(episodes, {name: Estimate(*x) for name, x in metrics.items()})

    def history(self, last: int, only: Sequence[int] = ()) -> Array:
        with self.database.transaction() as transaction:
            return as_history(itertools.islice(transaction.summaries(only), last), self.config.history_columns)

    def _to_store(self, generation: int, genome: Array) -> bytes | None:
        content = genome.tobytes()
        if content == self._last_stored:
            return b""
        if generation % (1 << (self._genome_bytes // GENOME_BYTES_KEPT).bit_length()):
            return None
        self._last_stored, self._genome_bytes = content, self._genome_bytes + len(content)
        return content

    def _replace(self, name: str, lines: Iterable[str]) -> None:
        draft = self.path / f"{name}.new"
        with _explained(self.path):
            with draft.open("w", encoding="utf-8", newline="") as file:
                file.writelines(lines)
            draft.replace(self.path / name)


def numbered_folder(name: str) -> Path:
    """Make `runs/NAME-N`, with the first N that is free."""
    stem = re.sub(r"[^\w-]+", "_", name.removesuffix(".py").rpartition(":")[2])
    with _explained(Path("runs")):
        Path("runs").mkdir(exist_ok=True)
        for number in itertools.count(1):
            with suppress(FileExistsError):
                (path := Path("runs", f"{stem}-{number}")).mkdir()
                break
    return path


def refuse_if_taken(path: Path, go_on: str = "Resume it") -> None:
    with _explained(path):
        if (path / "run.sqlite").exists():
            raise InputError(f"{path} already holds a run. {go_on}, or choose another folder.")
        if path.exists() and (path.is_file() or any(entry.name not in _LEFT_BY_A_KILL for entry in path.iterdir())):
            raise InputError(f"{path} exists and is not an empty folder. Choose another.")


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Be the folder's only writer, making it if need be. The system frees the lock of a process that dies."""
    lock = filelock.FileLock(path / _LOCK, blocking=False)
    with _explained(path):
        path.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except filelock.Timeout:
            raise InputError(f"{path} is being written by another process. Stop that one first.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write to {path}: {error.strerror}. What was saved before is intact.") from None


def _with_edited_limits(stored: Config, file: Path) -> Config:
    """The limits in `config.toml` are the user's to edit. Any other edit would make the history a lie."""
    if not file.exists():
        return stored
    tables = read_tables(file)
    if tables == stored.to_tables():
        return stored
    with naming(file):
        edited = Config.from_tables(tables, type(stored.world) if isinstance(stored.world, UserProblem) else None)
    if difference := stored.difference(edited):
        raise InputError(
            f"{file} was edited: the run has {difference}. Only [stop] may change. "
            "Put that back, or delete the file; to try the change, train a copy of the file as a new run."
        )
    return replace(stored, stop=edited.stop)


@cache
def _progress_reader() -> TypeAdapter[Progress]:
    return TypeAdapter(Progress)


def _csv_lines(rows: Iterable[tuple[int, Array]]) -> Iterator[str]:
    return (f"{generation}{',%.10g' * len(summary) % tuple(summary.tolist())}\n" for generation, summary in rows)
