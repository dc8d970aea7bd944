"""What the viewer costs a run. The visitor only takes in the page's messages, since a browser's own cost is apart."""

import json
import re
import statistics
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress

import viser
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from benchmarks.measure import heading, row, seconds_for, trained


def visit(url):
    address, protocols = url.replace("http", "ws"), [f"viser-v{viser.__version__}"]
    with suppress(ConnectionClosed), connect(address, subprotocols=protocols, max_size=None, proxy=None) as socket:
        for _ in socket:
            pass


def steps_a_second(world, watched):
    command = [sys.executable, "-m", "evolarium", "train", world, "--seconds=8", "--json"]
    command += ["--watch", "--port=0", "--no-browser"] * watched
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(command, cwd=folder, **pipes) as process:
        if watched:
            url = next(match[0] for line in process.stderr if (match := re.search(r"http://\S+", line)))
            threading.Thread(target=visit, args=[url], daemon=True).start()
        result = json.loads(process.stdout.readline())
        process.kill()
    return result["steps"] / result["seconds"]


def main():
    heading("Training with a visitor in the viewer, median of 3 pairs of 8 s")
    for world in ("snake", "forage", "arena"):
        kept = statistics.median(steps_a_second(world, True) / steps_a_second(world, False) for _ in range(3))
        row(world, f"{1 - kept:.1%}", "slower")
    with trained("maze", preset="chip", generations=100_000) as run:
        row(
            "reading the curves of 100,000 generations",
            f"{seconds_for(lambda: run.reloaded().sampled_history(300)) * 1e3:.1f} ms",
        )
