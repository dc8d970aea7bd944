import io
import logging
import os
import signal
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import numpy as np

from evolarium.cli import main

ROOT = Path(__file__).parents[1]
SMALL = {
    "search.population": 20,
    "scoring.validate_every": 3,
    "scoring.validation_episodes": 40,
    "scoring.validation_share": 1,
}
SMALL_OPTIONS = [f"--set={key}={value}" for key, value in SMALL.items()]
EVOLARIUM = [sys.executable, "-m", "evolarium"]


def python(*arguments, **environment):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, encoding="utf-8", env=os.environ | environment, timeout=300)


def cli(*arguments, **environment):
    return python("-m", "evolarium", *arguments, **environment)


def cli_here(*arguments):
    """Like `cli`, but in this process, which saves a second or two of imports."""
    command = ["evolarium", *map(str, arguments)]
    with (
        patch.object(sys, "argv", command),
        patch.object(logging.getLogger("evolarium"), "handlers", []),
        redirect_stdout(io.StringIO()) as stdout,
        redirect_stderr(io.StringIO()) as stderr,
    ):
        try:
            main()
        except SystemExit as ending:
            return subprocess.CompletedProcess(command, ending.code, stdout.getvalue(), stderr.getvalue())


def hear_ctrl_c():
    """Runs in a new process, which a background shell would leave deaf to it."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)


def contents(folder):
    return {file.relative_to(folder): file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def outcome(run):
    """All that two runs share if they are the same run."""
    history = (run.path / "history.csv").read_text("utf-8")
    return run.generations, run.steps, run.champion.sha256, run.report, run.history.tobytes(), history


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def blank(world):
    """A state for the world's rules to run on as plain Python."""
    return np.zeros(1, (np.record, world.state_type()))[0]


def game(name, *changes):
    """A copy, in this folder, of one of the worlds in `games`. The changes are pairs of old and new text."""
    source = (ROOT / "tests" / "games" / name).read_text("utf-8")
    for old, new in zip(changes[::2], changes[1::2], strict=True):
        assert old in source
        source = source.replace(old, new)
    Path(name).write_text(source, "utf-8")
    Path("heaps.txt").write_text("9 10 11 12", "utf-8")
    return name
