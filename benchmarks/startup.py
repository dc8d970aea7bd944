"""How soon the command line is at work, and how much memory it holds."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import evolarium as evo
from benchmarks.measure import heading, row

EDITS = {"catch": "state.y -= 0.04", "car": "state.farthest + 1e-9"}
"""For each example, code in its `step` that ends in a number."""
NEVER = b"\0"
"""Text that no command prints, with which all of it is timed."""


def seconds_until(text, arguments, folder):
    """How long Python, given these arguments, takes to print `text` on standard error, or else to finish."""
    environment = os.environ | {"EVOLARIUM_CACHE": f"{folder}/cache"}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    start = time.perf_counter()
    command = [sys.executable, *arguments]
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as process:
        any(text in line for line in process.stderr)
        elapsed = time.perf_counter() - start
        process.communicate()
    return elapsed


def seconds_after_edits(example, folder):
    """How long one generation and its report take, after each of five edits to a rule."""
    world = evo.new(Path(folder, example), like=example)
    source = world.read_text("utf-8")
    assert EDITS[example] in source
    train = ("-m", "evolarium", "train", world.name, "--generations=1")
    seconds_until(NEVER, train, folder)
    for edit in range(1, 6):
        world.write_text(source.replace(EDITS[example], f"{EDITS[example]} * 1.0{edit}"), "utf-8")
        yield seconds_until(NEVER, train, folder)


def resident_megabytes(folder, seconds):
    """Memory at each quarter of a run of short generations. It is read from /proc, so on Linux only."""
    train = ["train", "snake", "--preset=classic", "--set=search.population=20", f"--seconds={seconds + 5}"]
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-m", "evolarium", *train], cwd=folder, **quiet) as process:
        for _ in range(4):
            time.sleep(seconds / 4)
            yield (
                int(Path(f"/proc/{process.pid}/statm").read_text("ascii").split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6
            )


def main():
    heading("Start-up, median of 5")
    with tempfile.TemporaryDirectory() as folder:

        def median(*arguments):
            return statistics.median(seconds_until(b"Generation 1:", arguments, folder) for _ in range(5))

        numba = median("-c", "import numba")
        row("import numba", f"{numba:.2f} s")
        row("evolarium --help", f"{median('-m', 'evolarium', '--help'):.2f} s")
        for preset in ("default", "classic"):
            train = ("-m", "evolarium", "train", "snake", f"--preset={preset}", "--generations=1")
            row(f"first generation of {preset}, cold (once)", f"{seconds_until(b'Generation 1:', train, folder):.2f} s")
            warm = median(*train)
            row(f"first generation of {preset}, warm", f"{warm:.2f} s", f"{warm / numba:.1f}x import numba")
        for example in EDITS:
            seconds = statistics.median(seconds_after_edits(example, folder))
            row(f"one generation of {example}, after an edit", f"{seconds:.2f} s")
        if sys.platform == "linux":
            row(
                "MB in use after 10, 20, 30 and 40 s",
                ", ".join(f"{size:.0f}" for size in resident_megabytes(folder, 40)),
            )
