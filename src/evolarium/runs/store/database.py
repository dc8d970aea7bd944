"""`run.sqlite`: everything that a run has committed. It holds numbers and text, and opening it runs no code."""

import io
import json
import re
import sqlite3
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, nullcontext, suppress
from pathlib import Path, PurePath
from typing import Any

import filelock
import numpy as np

from evolarium.core.errors import InputError
from evolarium.core.forks import lock_that_forks_wait_for
from evolarium.core.outputs import move_into_place
from evolarium.core.types import Array
from evolarium.runs.store.locks import has_locks, lease

FORMAT = 3
"""What the earlier ones lack has a default, or comes from `migrations.py`."""
_APPLICATION_ID = int.from_bytes(b"Evol")
_SAMPLES = "CREATE TABLE IF NOT EXISTS samples (generation INTEGER PRIMARY KEY, lasting INTEGER, npy BLOB NOT NULL)"
_SCHEMA = f"""
    {_SAMPLES};
    PRAGMA application_id = {_APPLICATION_ID};
    PRAGMA user_version = {FORMAT};
    CREATE TABLE facts (name TEXT PRIMARY KEY, json TEXT NOT NULL);
    CREATE TABLE arrays (name TEXT PRIMARY KEY, npy BLOB NOT NULL, crc32 INTEGER NOT NULL);
    CREATE TABLE generations (generation INTEGER PRIMARY KEY, summary BLOB NOT NULL, genome BLOB);
    -- A genome of no bytes is the same as the last one stored. NULL is one that was thinned out.
"""
_BUSY_SECONDS = 60
_WRITERS_PATIENCE_SECONDS = 3
_FAULTS_OF_THE_FILE = ("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")
_connected = lock_that_forks_wait_for()
"""A forked process would take its parent's locks on a database for its own, and wait for them for ever."""


class Database:
    """While another program holds the file, a run goes on in a copy of it, the overflow, which all readers prefer.

    SQLite's write-ahead log would do the same, but is not safe on a network drive.
    On a file system with no locks, SQLite takes none, and those who read or write take turns by a lease.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self._overflow = path.with_suffix(".overflow.sqlite")
        self._has_locks = has_locks(path.parent)

    def create(self, facts: Mapping[str, Any]) -> None:
        """Make the file under another name first, so that it is there whole or not at all."""
        draft = Database(self.path.with_suffix(".new"))
        draft.path.write_bytes(b"")
        with draft._connect() as connection:
            connection.executescript(f"BEGIN; {_SCHEMA}")
            Transaction(connection).put(facts, {})
        move_into_place(draft.path, self.path)

    def check(self) -> None:
        """Refuse a file that is foreign, newer or damaged."""
        with self._connect() as connection:
            (application,), (version,) = (
                connection.execute(f"PRAGMA {name}").fetchone() for name in ("application_id", "user_version")
            )
            if application != _APPLICATION_ID:
                raise InputError(f"{self.path} is not an Evolarium run, or has been emptied.")
            if version > FORMAT:
                raise InputError(
                    f"{self.path} has format {version}, and this Evolarium reads up to {FORMAT}. Upgrade it."
                )
            (verdict,) = connection.execute("PRAGMA quick_check(1)").fetchone()
            (page_size,) = connection.execute("PRAGMA page_size").fetchone()
            if verdict != "ok" or self.current.stat().st_size % page_size:
                raise self.damaged("its pages are not all there")

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator["Transaction"]:
        """What is read within is of one moment, and what is written is committed together or not at all."""
        with ExitStack() as stack:
            connection = stack.enter_context(self._connect())
            if write and not self._overflow.exists() and not _locks(connection):
                (draft := self.path.with_suffix(".new")).unlink(missing_ok=True)
                connection.execute(f"PRAGMA busy_timeout = {1000 * _BUSY_SECONDS}")
                connection.execute("PRAGMA schema_version")  # a backup would wait for ever to read
                self._copy(connection, draft)
                move_into_place(draft, self._overflow)
                connection = stack.enter_context(self._connect(self._overflow))
            if not connection.in_transaction:
                connection.execute("BEGIN")
            try:
                yield Transaction(connection)
            except InputError:
                raise
            except (ValueError, TypeError, KeyError, AttributeError, EOFError) as error:
                raise self.damaged(f"{type(error).__name__}: {error}".splitlines()[0]) from None

    def merge_overflow(self) -> None:
        if not self._overflow.exists():
            return
        with self._connect(self.path) as connection:
            if not _locks(connection):
                return
        with self._connect() as connection:
            self._copy(connection, self.path)
        with suppress(OSError):  # while it stays, it is the truth
            self._overflow.unlink()

    def damaged(self, cause: object) -> InputError:
        return InputError(f"{self.path} is damaged or is not an Evolarium run ({cause}).")

    @property
    def current(self) -> Path:
        return self._overflow if self._overflow.exists() else self.path

    @contextmanager
    def _connect(self, path: Path | None = None) -> Iterator[sqlite3.Connection]:
        # "rw" never creates a file. A reader needs it too, to undo what a killed writer left half done.
        turn = nullcontext() if self._has_locks else lease(self.path.with_suffix(".lease"), _BUSY_SECONDS)
        try:
            with _connected, turn, self._open(path or self.current, "rw") as connection, connection:
                connection.execute("PRAGMA trusted_schema = OFF")
                yield connection
        except filelock.Timeout:
            raise InputError(f"Cannot use {self.path}: another process holds it. Stop that one first.") from None
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", "SQLITE_ERROR").startswith(_FAULTS_OF_THE_FILE):
                raise self.damaged(error) from None
            raise InputError(f"Cannot use {self.path}: {error}. What was saved before is intact.") from None

    def _open(self, path: Path, mode: str) -> closing[sqlite3.Connection]:
        address = f"{_uri(path.absolute())}?mode={mode}&nolock={not self._has_locks}"
        return closing(sqlite3.connect(address, uri=True, timeout=_BUSY_SECONDS))

    def _copy(self, source: sqlite3.Connection, target: Path) -> None:
        with self._open(target, "rwc") as copy:
            source.backup(copy)


class Transaction:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def facts(self) -> dict[str, Any]:
        return {name: json.loads(text) for name, text in self._connection.execute("SELECT name, json FROM facts")}

    def fact(self, name: str) -> Any:
        found = self._connection.execute("SELECT json FROM facts WHERE name = ?", (name,)).fetchone()
        return found and json.loads(found[0])

    def arrays(self) -> dict[str, Array]:
        arrays = {}
        for name, npy, crc32 in self._connection.execute("SELECT name, npy, crc32 FROM arrays"):
            if zlib.crc32(npy) != crc32:
                raise ValueError(f"{name} fails its checksum")
            arrays[name] = np.load(io.BytesIO(npy), allow_pickle=False)
        return arrays

    def count(self, columns: int) -> int:
        """How many generations are there whole."""
        query = "SELECT count(*) FROM generations WHERE length(summary) = 8 * ?"
        return self._connection.execute(query, (columns,)).fetchone()[0]

    def summaries(self, only: Sequence[int] = ()) -> Iterator[tuple[int, Array]]:
        where = f"WHERE generation IN ({','.join('?' * len(only))})" if only else ""
        rows = self._connection.execute(
            f"SELECT generation, summary FROM generations {where} ORDER BY generation", only
        )
        return ((generation, np.frombuffer(summary, "<f8")) for generation, summary in rows)

    def genomes(self, last: int, count: int, dtype: np.dtype) -> dict[int, Array]:
        """The newest `count` different genomes up to generation `last`, newest first."""
        query = """SELECT generation, genome FROM generations WHERE generation <= ? AND length(genome) > 0
                   ORDER BY generation DESC LIMIT ?"""
        rows = self._connection.execute(query, (last, count))
        return {generation: np.frombuffer(genome, dtype).copy() for generation, genome in rows}

    def genome_between(self, after: int, last: int, dtype: np.dtype) -> Array | None:
        """The newest that was stored after the one generation and up to the other."""
        query = """SELECT genome FROM generations WHERE generation > ? AND generation <= ? AND length(genome) > 0
                   ORDER BY generation DESC LIMIT 1"""
        found = self._connection.execute(query, (after, last)).fetchone()
        return found and np.frombuffer(found[0], dtype)

    def genome_bytes(self) -> int:
        return int(self._connection.execute("SELECT total(length(genome)) FROM generations").fetchone()[0])

    def last_kept(self, last: int) -> int:
        """The newest generation up to `last` whose genome was not thinned out."""
        query = "SELECT max(generation) FROM generations WHERE generation <= ? AND genome IS NOT NULL"
        return self._connection.execute(query, (last,)).fetchone()[0]

    def last_generation(self) -> int:
        return self._connection.execute("SELECT max(generation) FROM generations").fetchone()[0] or 0

    def first_with(self, genome: Array) -> int | None:
        query = "SELECT min(generation) FROM generations WHERE genome = ?"
        return self._connection.execute(query, (genome.tobytes(),)).fetchone()[0]

    def sample(self, generation: int) -> tuple[int, Array] | None:
        """The last one up to that generation, or else the first."""
        if not self._connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'samples'").fetchone():
            return None
        nearest = "SELECT generation FROM samples ORDER BY generation > ?1, abs(generation - ?1) LIMIT 1"
        query = f"SELECT generation, npy FROM samples WHERE generation = ({nearest})"
        found = self._connection.execute(query, (generation,)).fetchone()
        return found and (found[0], np.load(io.BytesIO(found[1]), allow_pickle=False))

    def sample_bytes(self) -> int:
        return int(self._connection.execute("SELECT total(length(npy)) FROM samples WHERE lasting").fetchone()[0])

    def put_samples(self, samples: Sequence[tuple[int, Array, bool]]) -> None:
        """One that is not lasting gives way to the next."""
        if samples:
            self._connection.execute("DELETE FROM samples WHERE NOT lasting")
        rows = ((generation, lasting, _npy_and_checksum(genomes)[0]) for generation, genomes, lasting in samples)
        self._connection.executemany("INSERT OR IGNORE INTO samples VALUES (?, ?, ?)", rows)

    def put(self, facts: Mapping[str, Any], arrays: Mapping[str, Array]) -> None:
        self._connection.executemany(
            "REPLACE INTO facts VALUES (?, ?)", ((name, json.dumps(fact)) for name, fact in facts.items())
        )
        self._connection.executemany(
            "REPLACE INTO arrays VALUES (?, ?, ?)",
            ((name, *_npy_and_checksum(array)) for name, array in arrays.items()),
        )

    def upgrade(self) -> None:
        self._connection.execute(f"PRAGMA user_version = {FORMAT}")
        self._connection.execute(_SAMPLES)

    def truncate(self, last: int) -> None:
        self._connection.execute("DELETE FROM generations WHERE generation > ?", (last,))
        self._connection.execute("DELETE FROM samples WHERE generation > ?", (last,))

    def clear(self) -> None:
        """All but the facts."""
        self.truncate(0)
        self._connection.execute("DELETE FROM arrays")

    def append(self, generations: Iterable[tuple[int, Array, bytes | None]]) -> None:
        """Add rows of (generation, summary, best genome)."""
        self._connection.executemany("INSERT INTO generations VALUES (?, ?, ?)", generations)


def _locks(connection: sqlite3.Connection) -> bool:
    """Begin to write, unless another program holds the file."""
    connection.execute(f"PRAGMA busy_timeout = {1000 * _WRITERS_PATIENCE_SECONDS}")
    try:
        connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorname != "SQLITE_BUSY":
            raise
    return connection.in_transaction


def _uri(path: PurePath) -> str:
    """SQLite takes no host, so that of a network share goes into the path."""
    return re.sub(r"^file://(?!/)", "file:////", path.as_uri())


def _npy_and_checksum(array: Array) -> tuple[memoryview, int]:
    buffer = io.BytesIO()
    np.save(buffer, array, allow_pickle=False)
    return buffer.getbuffer(), zlib.crc32(buffer.getbuffer())
