"""The run folder. `run.sqlite` is the truth; `config.toml` and `history.csv` are written from it, for people."""

import itertools
import logging
import sys
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.outputs import write_output
from evolarium.core.types import Array
from evolarium.runs.closing import Outcome, candidate_count
from evolarium.runs.config.layers import naming, read_tables
from evolarium.runs.config.model import Config
from evolarium.runs.config.tables import Stop
from evolarium.runs.evolution import Evolution
from evolarium.runs.front import Members
from evolarium.runs.state import Progress, Record, RunState, Snapshot
from evolarium.runs.statistics import Evaluation, as_history
from evolarium.runs.store.base import HistoryRow, Sample
from evolarium.runs.store.database import Database, Transaction
from evolarium.runs.store.history_file import HistoryFile, Summaries
from evolarium.runs.store.migrations import upgraded, upgraded_arrays
from evolarium.runs.store.places import locked, refuse_if_taken, write_errors_explained
from evolarium.runs.store.trial_files import TrialFiles, read_trials
from evolarium.runs.trials import Tabulator
from evolarium.worlds.lookup import Code, find_world, stored_world
from evolarium.worlds.outline import Outline
from evolarium.worlds.user.base import UserProblem

log = logging.getLogger(__name__)

GENOME_BYTES_KEPT = 256 * 2**20
"""Each generation's best genome is stored up to this; then every 2nd, from twice this every 4th, and so on."""
SWEEP_FILE = "sweep.json"
_FRONT = "front.genomes", "front.points"
_HELD = "Another program holds %s. To bring it up to date, resume the run."


class Contents(NamedTuple):
    snapshot: Snapshot
    generations: int
    """In the history, whose last row may be of a generation that a budget cut short."""
    outcome: Outcome | None


class Glance(NamedTuple):
    """What can be read in a moment, however large the run."""

    config: Config
    progress: Progress
    generations: int
    report: Evaluation | None
    records: Sequence[Record]


class RunFolder:
    """`edits` names any code of the user's that has changed since the run began."""

    keeps_history = True

    def __init__(self, path: Path, config: Config, facts: Mapping[str, Any], code: Code | None = None) -> None:
        self.path = path
        self.config = config
        self.edits = ""
        self._identity = facts.get("identity")
        self._code = code
        left_out = () if facts.get("course") else config.newer_columns  # format 1 did not record them
        self._columns = [name for name in config.history_columns if name not in left_out]
        self.database = Database(path / "run.sqlite")
        self.outcome: Outcome | None = None
        self.sample_bytes: int | None = None
        self._history_file = HistoryFile(path / "history.csv", self._columns, self._summaries)
        self.space = config.space()
        self._last_stored = b""
        self._genome_bytes = 0
        self.has_started_over = False
        self._has_a_snapshot = False
        self.trial_files: TrialFiles | None = None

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
            tables = upgraded(facts["config"])
            outline = Outline(**facts["outline"]) if "outline" in facts else None
            name = tables["world"]["name"]
        with naming(database.path):
            config = Config.from_tables(
                tables, stored_world(tables["world"], outline, code, path) if outline else find_world(name, code)
            )
        folder = cls(path, _with_edited_limits(config, path / "config.toml"), facts, code)
        if outline and (now := config.world.outline()):
            outline.check_fits(now, name)
            folder.edits = outline.edits(now, name)
        return folder

    @classmethod
    @contextmanager
    def create(cls, path: Path, config: Config) -> Iterator["RunFolder"]:
        """A new run, locked for writing."""
        refuse_if_taken(path)
        with locked(path):
            refuse_if_taken(path)
            yield cls.made(path, config)

    @classmethod
    def made(cls, path: Path, config: Config) -> "RunFolder":
        """A new run, for the holder of the folder's lock."""
        facts = _first_facts(config)
        folder = cls(path, config, facts)
        with write_errors_explained(path):
            folder.database.create(facts)
        return folder

    @contextmanager
    def resume(self, evolution: Evolution) -> Iterator["RunFolder"]:
        """Lock it for writing, and have `evolution`, which must have its settings, go on from where it stands."""
        self.require(evolution.config)
        with locked(self.path):
            self.restore(evolution)
            yield self

    def restore(self, evolution: Evolution) -> None:
        snapshot, _, outcome = self.read()
        self.outcome = None if self.edits and not evolution.scorer.log else outcome  # a function is checked by calls
        self._has_a_snapshot = bool(snapshot.arrays)
        if evolution.scorer.log:
            evolution.scorer.log.blocks += read_trials(self.path, self.space)
        try:
            if snapshot.arrays:
                evolution.restore(snapshot)
                if self.edits:
                    evolution.scorer.note_an_edit()
        except (ValueError, KeyError) as error:
            raise self.database.damaged(error) from None

    def started_over(self, evolution: Evolution) -> "RunFolder":
        """Another run takes the place of this one, with its trials and its lock."""
        snapshot = evolution.snapshot()
        facts = _first_facts(evolution.config) | {"progress": snapshot.state.to_json()}
        self.save_trials()
        with self.database.transaction(write=True) as transaction:
            (self.path / "config.toml").unlink(missing_ok=True)  # or after a kill it would seem to have been edited
            transaction.clear()
            transaction.put(facts, snapshot.arrays)
        folder = RunFolder(self.path, evolution.config, facts, self._code)
        folder.trial_files = self.trial_files
        folder.has_started_over = True
        return folder

    def reopened(self) -> "RunFolder":
        """Itself or, if another run has taken its place, that one."""
        with self.database.transaction() as transaction:
            same = transaction.fact("identity") == self._identity
        return self if same else RunFolder.open(self.path, self._code).announcing_edits()

    def announcing_edits(self) -> "RunFolder":
        if self.edits:
            log.warning("%s has changed since the run began. Its old and new scores may not compare.", self.edits)
        return self

    def require(self, config: Config) -> None:
        """Refuse to go on under other settings than the run's own, limits apart."""
        if difference := self.config.difference(config):
            raise InputError(f"{self.path} holds a run with {difference}. Give the same settings, or another folder.")

    def begin(self, evolution: Evolution) -> None:
        """Store the limits that now hold, and write the text files afresh, in case a kill cut them short."""
        self.config = evolution.config
        whole = evolution.progress.generations
        with self.database.transaction(write=True) as transaction:
            transaction.upgrade()
            transaction.put({"config": self.config.to_tables()}, {})
            transaction.truncate(whole)  # the row of a generation that was cut short is written again
            newest = transaction.genomes(whole, 1, np.dtype(np.uint8))
            self._last_stored = b"".join(map(bytes, newest.values()))
            self._genome_bytes = transaction.genome_bytes()
            self.sample_bytes = transaction.sample_bytes() if self.config.world.plays_side_by_side else None
        write_output(self.path / "config.toml", self.config.to_toml().encode())
        self._history_file.append(())
        if trials := evolution.scorer.log:
            self.trial_files = self.trial_files or TrialFiles(self.path, trials.blocks)
            self.trial_files.begin(Tabulator.of(self.config, evolution.state.scorer))
            trials.save = self.trial_files.add
            if not self._has_a_snapshot:  # no config holds what the run was given to begin with
                self.commit(evolution.snapshot(), [])

    def save_trials(self, *, tidy: bool = False) -> None:
        if self.trial_files:
            self.trial_files.flush()
            if tidy and not self.trial_files.tidy():
                log.warning(_HELD, self.trial_files.table_path)

    def commit(self, snapshot: Snapshot, rows: Sequence[HistoryRow], samples: Sequence[Sample] = ()) -> None:
        self.save_trials()
        stored = [
            (number, summary[: len(self._columns)], self._to_store(number, best)) for number, summary, best in rows
        ]
        with self.database.transaction(write=True) as transaction:
            transaction.append(stored)
            transaction.put_samples(samples)
            transaction.put({"progress": snapshot.state.to_json(), "report": None}, snapshot.arrays)
        self._history_file.append(row[:2] for row in stored)

    def close(self, snapshot: Snapshot, outcome: Outcome) -> None:
        facts = {"progress": snapshot.state.to_json(), "report": outcome.report.to_json()}
        self.save_trials()
        with self.database.transaction(write=True) as transaction:
            front = dict(zip(_FRONT, outcome.front or (), strict=False))
            transaction.put(facts, snapshot.arrays | {"champion": outcome.champion} | front)
        self.database.merge_overflow()
        self._history_file.append(())
        if not self._history_file.up_to_date:
            log.warning(_HELD, self._history_file.path)

    def read(self) -> Contents:
        """The last commit."""
        with self._reading() as transaction:
            facts = transaction.facts()
            arrays = transaction.arrays()
            snapshot = Snapshot(RunState.from_json(facts["progress"]), upgraded_arrays(arrays))
            count = transaction.count(len(self._columns))
            if not 0 <= count - snapshot.progress.generations <= bool(len(arrays.get("partial", ()))):
                raise self.database.damaged("generations are missing")
            report = facts["report"] and Evaluation.from_json(facts["report"])
            front = Members(*(arrays[name] for name in _FRONT)) if report and self.config.trade_offs else None
            return Contents(snapshot, count, report and Outcome(arrays["champion"], report, front))

    def glance(self) -> Glance:
        with self._reading() as transaction:
            state = RunState.from_json(transaction.fact("progress"))
            stored_report = transaction.fact("report")
            report = stored_report and Evaluation.from_json(stored_report)
            config = replace(self.config, stop=Stop(**transaction.fact("config")["stop"]))  # a resume may change them
            return Glance(config, state.progress, transaction.last_generation(), report, state.champions.records)

    def history(self, last: int = sys.maxsize, most_rows: int = 0) -> Array:
        """With `most_rows`, evenly spaced ones."""
        only = np.linspace(1, last, most_rows, dtype=int).tolist()
        with self._reading() as transaction:
            return as_history(itertools.islice(transaction.summaries(only), last), self._columns)

    def sample(self, generation: int) -> tuple[int, Array] | None:
        with self._reading() as transaction:
            found = transaction.sample(generation)
            return found and (found[0], np.array([*map(self.checked, found[1])]))

    def first_with(self, genome: Array) -> int | None:
        with self._reading() as transaction:
            return transaction.first_with(genome)

    def latest_bests(self, last: int = sys.maxsize, count: int | None = None) -> list[Array]:
        space = self.space
        with self._reading() as transaction:
            genomes = transaction.genomes(last, count or candidate_count(space.length), space.dtype)
        return [*map(self.checked, genomes.values())]

    def bests(self, generations: Sequence[int], part: Callable[[Array], Array]) -> Array:
        """That part of the best genome of each generation, or of the last one kept before it. They must rise."""
        parts: list[Array] = []
        with self._reading() as transaction:
            for after, last in itertools.pairwise([0, *generations]):
                genome = transaction.genome_between(after, last, self.space.dtype)
                parts.append(parts[-1] if genome is None and parts else part(self.checked(genome)))
        return np.array(parts)

    def checked(self, genome: Array | None) -> Array:
        if genome is None or not self.space.holds(genome):
            raise self.database.damaged("a genome does not fit the brain")
        return genome

    def last_kept(self, generation: int) -> int:
        """This generation or, if a long run has thinned its genome out, the last before it that has one."""
        with self._reading() as transaction:
            return transaction.last_kept(generation)

    @contextmanager
    def _reading(self) -> Iterator[Transaction]:
        with self.database.transaction() as transaction:
            if transaction.fact("identity") != self._identity:
                raise InputError(f"Another run has taken the place of the one in {self.path}. Open it again.")
            yield transaction

    @contextmanager
    def _summaries(self) -> Iterator[Summaries]:
        with self._reading() as transaction:
            yield transaction.summaries()

    def _to_store(self, generation: int, genome: Array) -> bytes | None:
        content = genome.tobytes()
        if content == self._last_stored:
            return b""
        if generation % (1 << (self._genome_bytes // GENOME_BYTES_KEPT).bit_length()):
            return None
        self._last_stored = content
        self._genome_bytes = self._genome_bytes + len(content)
        return content


def _first_facts(config: Config) -> dict[str, Any]:
    facts: dict[str, Any] = {"identity": uuid.uuid4().hex, "config": config.to_tables(), "course": True}
    facts |= {"progress": RunState().to_json(), "report": None}
    if outline := config.world.outline():
        facts["outline"] = outline.model_dump(mode="json")
    return facts


def _with_edited_limits(stored: Config, file: Path) -> Config:
    """The limits in `config.toml` are the user's to edit. Any other edit would make the history a lie."""
    if not file.exists():
        return stored
    tables = upgraded(read_tables(file))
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
