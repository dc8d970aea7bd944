"""The run folder under kills, damage and misuse."""

import pickle
import shutil
import signal
import sqlite3
import subprocess
import sys
import time
import zlib
from contextlib import closing
from pathlib import Path

import pytest

import evolarium as evo
from evolarium.runs.store.folder import locked
from helpers import EVOLARIUM, SMALL, SMALL_OPTIONS, contents, hear_ctrl_c, outcome, python, wait_for

ENDLESS = [
    *EVOLARIUM,
    "train",
    "snake",
    "--preset=classic",
    *SMALL_OPTIONS,
    "--generations=100000000",
    "--out=my run é",
]
RUN = Path("my run é")
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")


def assert_resumes_exactly(path):
    generations = evo.load(path).generations + 5
    uninterrupted = evo.train("snake", preset="classic", settings=SMALL, generations=generations)
    assert outcome(evo.resume(path, generations=generations)) == outcome(uninterrupted)


def execute(path, statement, *values):
    with closing(sqlite3.connect(path / "run.sqlite")) as connection, connection:
        connection.execute(statement, values)


@pytest.mark.parametrize("delay", [0, 0.02, 0.51, 0.8])
def test_a_killed_run_resumes_exactly(delay):
    with subprocess.Popen(ENDLESS, stderr=subprocess.DEVNULL) as process:
        wait_for((RUN / "run.sqlite").exists)
        time.sleep(delay)
        process.kill()
    assert_resumes_exactly(RUN)


def test_a_kill_in_the_middle_of_a_commit_loses_only_that_commit(finished):
    half_a_commit = """
import os, sqlite3, sys
connection = sqlite3.connect(sys.argv[1])
connection.execute("PRAGMA cache_size = 1")
connection.executemany("REPLACE INTO generations VALUES (?, zeroblob(9999), NULL)", [[n] for n in range(99)])
os._exit(1)
"""
    python("-c", half_a_commit, finished / "run.sqlite")
    assert (finished / "run.sqlite-journal").exists()
    with (finished / "history.csv").open("a", encoding="utf-8") as file:
        file.write("13,0.5,")
    assert_resumes_exactly(finished)


@posix_only
def test_ctrl_c_saves_and_says_how_to_go_on():
    with subprocess.Popen(ENDLESS, stderr=subprocess.PIPE, encoding="utf-8", preexec_fn=hear_ctrl_c) as process:
        assert any("Generation 1:" in line for line in process.stderr)
        assert evo.load(RUN).evaluate(episodes=3).episodes == 3
        process.send_signal(signal.SIGINT)
        message = process.stderr.read()
    assert process.returncode == 130
    assert "resume 'my run é'" in message
    assert "Traceback" not in message
    assert_resumes_exactly(RUN)


@posix_only
def test_a_full_disk_keeps_what_was_committed(finished):
    import resource

    def allow_small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    command = [*EVOLARIUM, "resume", finished, "--generations=3000"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", preexec_fn=allow_small_files)
    assert result.returncode == 2
    assert "What was saved before is intact" in result.stderr
    assert 12 <= evo.load(finished).generations < 3000
    assert_resumes_exactly(finished)


def test_nothing_that_exists_is_overwritten(finished):
    before = contents(finished)
    for out, cause in [
        (finished, "already holds a run"),
        (".", "not an empty folder"),
        (finished / "config.toml", "not an empty"),
    ]:
        with pytest.raises(evo.InputError, match=cause):
            evo.train("snake", generations=1, out=out)
    with pytest.raises(evo.InputError, match="generations should be greater"):
        evo.resume(finished, generations=0)
    assert contents(finished) == before


def test_a_second_writer_is_refused(finished):
    with locked(finished), pytest.raises(evo.InputError, match="being written by another process"):
        evo.resume(finished, generations=20)
    assert evo.load(finished).generations == 12


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[:50],
        lambda content: content[: len(content) // 2],
        lambda content: content[:-1],
        lambda content: content[:4096] + bytes(len(content) - 4096),
        lambda content: pickle.dumps({"genome": [1]}),
    ],
)
def test_a_damaged_file_is_refused_by_name_and_left_alone(finished, damage):
    file = finished / "run.sqlite"
    file.write_bytes(damage(file.read_bytes()))
    before = contents(finished)
    for command in (evo.load, evo.resume):
        with pytest.raises(evo.InputError, match=r"run\.sqlite is (damaged|not an Evolarium run)"):
            command(finished)
    assert contents(finished) == before


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("PRAGMA user_version = 99", "has format 99"),
        ("PRAGMA application_id = 0", "not an Evolarium run"),
        ("DROP TABLE arrays", "damaged"),
        ("UPDATE facts SET json = '[1]' WHERE name = 'progress'", "damaged"),
        ("UPDATE facts SET json = '[1]' WHERE name = 'config'", "damaged"),
        ("DELETE FROM generations WHERE generation = 5", "damaged"),
        ("UPDATE arrays SET (npy, crc32) = (SELECT npy, crc32 FROM arrays WHERE name = 'latest')", "does not fit"),
        ("UPDATE arrays SET crc32 = crc32 + 1", "fails its checksum"),
    ],
)
def test_a_foreign_or_newer_database_is_refused(finished, statement, cause):
    execute(finished, statement)
    with pytest.raises(evo.InputError, match=cause):
        evo.resume(finished, generations=20)


def test_a_pickle_in_the_database_is_never_run(finished):
    class Trap:
        def __reduce__(self):
            return Path("sprung").touch, ()

    execute(finished, "UPDATE arrays SET npy = ?, crc32 = ?", trap := pickle.dumps(Trap()), zlib.crc32(trap))
    with pytest.raises(evo.InputError, match="damaged"):
        evo.load(finished)
    assert not Path("sprung").exists()


def test_only_the_limits_in_config_toml_may_be_edited(finished):
    file = finished / "config.toml"
    file.write_text(file.read_text("utf-8").replace("generations = 12", "generations = 15"), "utf-8")
    assert evo.resume(finished).generations == 15
    file.write_text(file.read_text("utf-8").replace("width = 10", "width = 12"), "utf-8")
    with pytest.raises(evo.InputError, match=r"was edited: the run has world\.width = 10"):
        evo.resume(finished)
    file.unlink()
    assert evo.resume(finished).config.world.width == 10
    assert file.exists()


@pytest.mark.parametrize("lets_go", [False, True])
def test_a_run_goes_on_while_another_program_holds_a_cursor(finished, lets_go):
    with closing(sqlite3.connect(finished / "run.sqlite")) as other:
        (cursor := other.execute("SELECT * FROM generations")).fetchone()
        resumed = evo.resume(finished, generations=20, on_start=lambda _: lets_go and cursor.close())
        assert outcome(evo.load(finished)) == outcome(resumed)
        cursor.close()
    whole = evo.train("snake", preset="classic", settings=SMALL, generations=20)
    assert outcome(resumed if lets_go else evo.resume(finished)) == outcome(whole)
    assert [file.name for file in finished.glob("*.sqlite")] == ["run.sqlite"]
    with closing(sqlite3.connect(finished / "run.sqlite")) as other:
        assert other.execute("SELECT count(*) FROM generations").fetchone() == (20,)


def test_a_run_goes_on_while_its_history_file_cannot_be_written_and_the_file_catches_up():
    def hold_and_let_go(step):
        file = Path("run/history.csv")
        if step.generation == 1:
            file.unlink()
            file.mkdir()  # which even root cannot write to
        if step.generation == 3:
            file.rmdir()
        time.sleep(0.6 * (step.generation < 3))  # so that a commit falls in between

    evo.maximize(sum, evo.Bits(8), generations=5, out="run", callback=hold_and_let_go)
    lines = Path("run/history.csv").read_text("utf-8").splitlines()
    assert [line.partition(",")[0] for line in lines] == ["generation", *"12345"]


@posix_only
def test_a_run_on_a_network_share_opens(finished, monkeypatch):
    """Windows gives such a path a host in its URI. Here the first folder plays that part."""
    as_uri = Path.as_uri
    monkeypatch.setattr(Path, "as_uri", lambda path: as_uri(path).replace("file:///", "file://"))
    assert evo.resume(finished, generations=13).generations == 13


def test_a_run_that_has_been_replaced_is_opened_afresh(finished):
    old = evo.load(finished)
    shutil.rmtree(finished)
    evo.train("snake", preset="classic", settings=SMALL | {"world.width": 6}, generations=12, out=finished)
    assert old.reloaded().config.world.width == 6
    with pytest.raises(evo.InputError, match="Another run has taken the place"):
        old.best(3)


def test_a_database_that_cannot_even_be_read_stops_the_run_with_a_message(finished, monkeypatch):
    monkeypatch.setattr("evolarium.runs.store.database._BUSY_SECONDS", 0)
    monkeypatch.setattr("evolarium.runs.store.database._WRITERS_PATIENCE_SECONDS", 0)
    with closing(sqlite3.connect(finished / "run.sqlite")) as other, pytest.raises(evo.InputError, match="is locked"):
        evo.resume(finished, generations=20, on_start=lambda _: other.execute("BEGIN EXCLUSIVE"))
    assert evo.load(finished).generations == 12
