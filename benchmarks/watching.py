"""What the viewer costs a run. The visitor only takes in the page's messages, since a browser's own cost is apart."""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from unittest.mock import patch

import msgspec
import viser
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from benchmarks.measure import heading, row, seconds_for, trained
from evolarium.runs.store.database import Transaction
from evolarium.search.base import Search

CAMERA = {"type": "ViewerCameraMessage", "wxyz": [1, 0, 0, 0], "position": [0, 0, 9], "look_at": [0, 0, 0]}
CAMERA |= {"up_direction": [0, 0, 1], "fov": 1, "near": 1, "far": 99, "image_width": 700, "image_height": 700}
"""viser counts a connection as a visitor only once it has said where its camera is."""


def visit(url, received):
    address, protocols = url.replace("http", "ws"), [f"viser-v{viser.__version__}"]
    with suppress(ConnectionClosed), connect(address, subprotocols=protocols, max_size=None, proxy=None) as socket:
        socket.send(msgspec.msgpack.encode(CAMERA))
        for message in socket:
            received.append(len(message))


def start_visiting(process, received):
    url = next(match[0] for line in process.stderr if (match := re.search(r"http://\S+", line)))
    threading.Thread(target=visit, args=[url, received], daemon=True).start()


def steps_a_second(world, watched):
    command = [sys.executable, "-m", "evolarium", "train", world, "--seconds=8", "--json"]
    command += ["--watch", "--port=0", "--no-browser"] * watched
    received = []
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    with tempfile.TemporaryDirectory() as folder, subprocess.Popen(command, cwd=folder, **pipes) as process:
        if watched:
            start_visiting(process, received)
        result = json.loads(process.stdout.readline())
        process.kill()
    if watched and len(received) < 20:
        raise RuntimeError("The visitor was shown next to nothing, so this would measure an idle viewer.")
    return result["steps"] / result["seconds"], len(received) / result["seconds"]


def cost_of_samples(world, **limit):
    """The share of a run's time that goes on keeping whole generations."""
    spent = []

    def timed(function):
        def wrapper(*arguments):
            began, result = time.perf_counter(), function(*arguments)
            spent.append(time.perf_counter() - began)
            return result

        return wrapper

    with (
        patch.object(Search, "sample", timed(Search.sample)),
        patch.object(Transaction, "put_samples", timed(Transaction.put_samples)),
        trained(world, **limit) as run,
    ):
        return sum(spent) / run.seconds, (run.path / "run.sqlite").stat().st_size


def seconds_to_play(run, cache):
    """From the command `watch` until the visitor has had its tenth update."""
    command = [sys.executable, "-m", "evolarium", "watch", run.path, "--port=0", "--no-browser"]
    began, received, environment = time.perf_counter(), [], os.environ | {"EVOLARIUM_CACHE": cache}
    with subprocess.Popen(command, stderr=subprocess.PIPE, encoding="utf-8", env=environment) as process:
        start_visiting(process, received)
        while len(received) < 10:
            time.sleep(0.01)
        process.kill()
    return time.perf_counter() - began


def main():
    heading("Training with a visitor in the viewer, median of 3 pairs of 8 s")
    for world in ("snake", "forage", "arena"):
        pairs = [(*steps_a_second(world, True), steps_a_second(world, False)[0]) for _ in range(3)]
        kept = statistics.median(watched / alone for watched, _, alone in pairs)
        row(world, f"{1 - kept:.1%}", f"slower, with {pairs[0][1]:.0f} updates a second")
    with trained("maze", preset="chip", generations=100_000) as run:
        row(
            "reading the curves of 100,000 generations",
            f"{seconds_for(lambda: run.reloaded().sampled_history(300)) * 1e3:.1f} ms",
        )
    heading("Keeping whole generations, as a share of the run's time")
    for world, preset in (("snake", "default"), ("snake", "classic"), ("forage", "default"), ("maze", "chip")):
        share, size = cost_of_samples(world, preset=preset, seconds=3)
        row(f"{world} {preset}", f"{share:.1%}", f"run.sqlite has {size / 1e6:.1f} MB")
    heading("Seconds from `watch` to a replay that plays: warm (cold)")
    for label, side in (("a 10 x 10 Snake", 10), ("a 32 x 32 Snake", 32)):
        settings = {"world.width": side, "world.height": side}
        with trained("snake", settings=settings, seconds=1) as run, tempfile.TemporaryDirectory() as cache:
            cold, warm = (seconds_to_play(run, cache) for _ in range(2))
            row(label, f"{warm:.1f} ({cold:.1f})")
