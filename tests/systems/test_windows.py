"""What differs on Windows and macOS, imitated so that it is tested on any system."""

import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import evolarium as evo
from evolarium.cli.output import command
from evolarium.core.outputs import write_output
from evolarium.viewer.process import viewer_process
from evolarium.worlds.user.reads import noting_reads
from helpers import SMALL, wait_for

BUSY_WORKER = """
import sys
from evolarium.engine.backend import Backend

work = "import os, pathlib, time; pathlib.Path(f'{os.getpid()}.pid').touch(); time.sleep(300)"
with Backend(backend=sys.argv[1], workers=1) as backend:
    list(backend.pool.map(exec, [(work,)], lambda: None))
"""
NOTES_ITS_INPUT = """
import os, pathlib, stat
pathlib.Path("input.txt").write_text("a pipe" if stat.S_ISFIFO(os.fstat(0).st_mode) else "no pipe", "utf-8")
"""


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.mark.parametrize("backend", ["cpu", "dask"])
def test_a_busy_worker_ends_with_a_killed_run_whose_id_it_keeps_as_its_parents(backend):
    Path("sitecustomize.py").write_text("import os\nos.getppid = lambda parent=os.getppid(): parent", "utf-8")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path.cwd()), *sys.path]), "TMPDIR": str(Path.cwd())}
    with subprocess.Popen([sys.executable, "-c", BUSY_WORKER, backend], env=environment) as run:
        try:
            wait_for(lambda: any(Path().glob("*.pid")))
            worker = psutil.Process(int(next(Path().glob("*.pid")).stem))
        finally:
            run.kill()
    try:
        wait_for(lambda: has_ended(worker))
    finally:
        with suppress(psutil.NoSuchProcess):
            worker.kill()


def test_no_world_is_loaded_while_a_thread_waits_on_the_standard_input(monkeypatch):
    """Windows would hang in loading SciPy. The viewer's processes still end when their pipe is closed."""
    world, note = evo.new("catch"), Path("input.txt")
    world.write_text(world.read_text("utf-8") + NOTES_ITS_INPUT, "utf-8")
    run = evo.train(world, settings=SMALL, generations=1)
    config = run.path / "config.toml"
    config.write_text(config.read_text("utf-8").replace("generations = 1\n", "generations = 1000000\n"), "utf-8")

    note.unlink()
    monkeypatch.setattr("evolarium.viewer.process.UNATTENDED_SECONDS", 0)
    with viewer_process(str(world), "127.0.0.1", 0, browser=False) as show:
        show(run.path)
        assert note.read_text("utf-8") == "no pipe"

    note.unlink()
    training = [sys.executable, "-m", "evolarium.viewer.trainer", run.path, world]
    with subprocess.Popen(training, stdin=subprocess.PIPE) as trainer:
        wait_for(lambda: evo.load(run.path).generations > 1)
    assert (note.read_text("utf-8"), trainer.returncode) == ("no pipe", 1)


def test_system_files_are_not_taken_for_the_users_data(monkeypatch):
    variables = {"SYSTEMROOT": "Windows", "PROGRAMFILES": "Program Files", "LOCALAPPDATA": "AppData/Local"}
    for name, folder in (variables | {"HOME": "me"}).items():
        monkeypatch.setenv(name, str(Path(folder).absolute()))
    monkeypatch.setattr("sys.prefix", str(Path("conda").absolute()))
    monkeypatch.setattr("tempfile.tempdir", str(Path("AppData/Local/Temp").absolute()))
    systems = [
        "Windows/Fonts/arial.ttf",
        "Program Files/Tool/tool.ini",
        "AppData/Local/matplotlib/fontlist.json",
        "conda/share/zoneinfo/UTC",
        *["me/Library/Fonts/Menlo.ttc"] * (sys.platform != "win32"),
    ]
    users = ["Program Files/Game/level.txt", "AppData/Local/Temp/unzipped.txt", "me/Documents/track.png"]
    files = [*map(Path, systems + users)]
    for file in files:
        file.parent.mkdir(parents=True, exist_ok=True)
        file.touch()

    def hashed(world_folder):
        with noting_reads(Path(world_folder).absolute()) as hashes:
            for file in files:
                file.read_bytes()
        return {Path(name).name for name in hashes}

    assert hashed("me/Documents") == {"unzipped.txt", "track.png"}
    assert hashed("Program Files/Game") == {"unzipped.txt", "track.png", "level.txt", "tool.ini"}


def test_a_file_that_a_virus_scanner_holds_for_a_moment_is_written(monkeypatch):
    refusals, replace = [PermissionError(13, "Access is denied")] * 3, Path.replace

    def replace_once_free(draft, path):
        if refusals:
            raise refusals.pop()
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", replace_once_free)
    write_output(Path("config.toml"), b"whole")
    assert Path("config.toml").read_bytes() == b"whole"


@pytest.mark.parametrize(("started", "start"), [("evolarium", "evolarium"), ("__main__.py", "python -m evolarium")])
def test_advice_can_be_pasted_into_powershell(started, start, monkeypatch):
    scripts = Path("Program Files", "Scripts").absolute()
    monkeypatch.setattr("shutil.which", lambda name: str(scripts / f"{name}.EXE"))
    monkeypatch.setattr("sys.executable", str(scripts / "python.exe"))
    monkeypatch.setattr("sys.argv", [str(scripts / started)])
    with monkeypatch.context() as on_windows:
        on_windows.setattr("sys.platform", "win32")
        advice = command("watch", r"runs\été-1", "--world", "d'été&co.py")
    assert advice == start + ' watch runs\\été-1 --world "d\'été&co.py"'


def test_a_folder_that_looks_empty_in_the_finder_or_explorer_takes_a_run():
    Path("run").mkdir()
    for name in (".DS_Store", "._.DS_Store", "._.lock", "desktop.ini"):
        Path("run", name).touch()
    assert evo.train("snake", preset="classic", settings=SMALL, generations=1, out="run").finished
