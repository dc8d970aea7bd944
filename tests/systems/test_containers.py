"""Containers and batch jobs: no home folder, no file locks, and a quota of the processor."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import pytest

import evolarium as evo
from evolarium.engine.backend import Backend
from helpers import SMALL, outcome, python

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="imitates what happens on Linux")

WITHOUT_A_HOME = """
import os, pwd, sys
for name in ("HOME", "EVOLARIUM_CACHE", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", "MPLCONFIGDIR"):
    os.environ.pop(name, None)
pwd.getpwuid = lambda user: {}[user]
if home := sys.argv[1]:
    os.environ["HOME"] = home
    os.access = lambda path, mode, access=os.access: access(path, mode) and not (path == home and mode == os.W_OK)

from evolarium.jit import cache
import matplotlib, platformdirs

print(cache.read("trial"))
cache.write("trial", b"kept")
print(cache.folder(), matplotlib.get_cachedir(), platformdirs.user_cache_dir("YoWASP"), sep="\\n")
"""


def without_a_home(home=""):
    """What the cache held, and the folders of our cache and our libraries'."""
    result = python("-c", WITHOUT_A_HOME, home, TMPDIR=str(Path.cwd()))
    assert result.stderr == ""
    held, *folders = result.stdout.splitlines()
    return held, [*map(Path, folders)]


def test_with_no_home_the_caches_last_in_a_private_folder():
    private = Path(f"evolarium-{os.geteuid()}").absolute()
    held, folders = without_a_home()
    assert held == "None"
    assert all(folder.is_relative_to(private) for folder in folders)
    assert private.stat().st_mode & 0o077 == 0
    Path("read-only").mkdir()
    for home in ("nonexistent", "read-only"):
        assert without_a_home(Path(home).absolute()) == ("b'kept'", folders)

    private.chmod(0o777)
    held, folders = without_a_home()
    assert held == "None"
    assert not any(folder.is_relative_to(private) for folder in folders)


def test_a_quota_limits_the_cores(monkeypatch):
    monkeypatch.setattr("os.cpu_count", lambda: 64)
    monkeypatch.setattr("os.sched_getaffinity", lambda _: set(range(64)))
    monkeypatch.setattr("loky.backend.context._cpu_count_cgroup", lambda _: 3)
    assert Backend().cores == 3


WRITER_ON_ANOTHER_MACHINE = """
import errno, fcntl, socket, sys, time
from pathlib import Path

def refuse(*_):
    raise OSError(errno.ENOSYS, "Function not implemented")

fcntl.flock = refuse
socket.gethostname = lambda: "another-machine"
from evolarium.runs.store import locks, places
locks.LEASE_SECONDS = 1.0
with places.locked(Path(sys.argv[1])):
    print("writing", flush=True)
    time.sleep(300)
"""


def take_away_flock(monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", refuse)


def test_with_no_flock_a_live_writer_keeps_its_run_and_a_killed_one_does_not(finished, monkeypatch):
    uninterrupted = evo.train("snake", preset="classic", settings=SMALL, generations=14)
    take_away_flock(monkeypatch, errno.ENOSYS)
    monkeypatch.setattr("evolarium.runs.store.locks.LEASE_SECONDS", 1.0)
    command = [sys.executable, "-c", WRITER_ON_ANOTHER_MACHINE, finished]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as writer:
        try:
            assert writer.stdout.readline()
            with pytest.raises(evo.InputError, match="being written by another process"):
                evo.resume(finished, generations=14)
        finally:
            writer.kill()
    assert outcome(evo.resume(finished, generations=14)) == outcome(uninterrupted)


@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_with_no_flock_a_run_and_a_sweep_go_on_and_leave_no_lease(code, finished, monkeypatch):
    take_away_flock(monkeypatch, code)
    assert evo.resume(finished, generations=13).generations == 13
    assert evo.sweep("snake", preset="classic", settings=SMALL, generations=1, seeds=1, workers=1).rows
    assert [*Path().rglob("*.lease")] == []
