"""Kills runs at random moments, and checks that each ends as if nothing had happened."""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

import evolarium as evo
from benchmarks.measure import heading, row

KILLS_EACH = 40
FLAPPY = Path(__file__).parents[1] / "examples" / "flappy.py"
RUNS = [
    ("snake", "classic", 600),
    ("snake", "neat", 500),
    ("forage", "map", 150),
    ("arena", "default", 500),
    (FLAPPY, "default", 120),
]


def facts(run):
    return run.steps, run.champion.sha256, run.report, (run.path / "history.csv").read_bytes()


def survive(world, preset, generations, folder, dice):
    """Returns how many runs were finished, and how many of those differ from one that was left alone."""
    code = world if world == FLAPPY else None
    expected = facts(evo.train(world, preset=preset, generations=generations, out=folder / "whole"))
    kills, finished, different, committed = 0, 0, 0, 0
    while True:
        path = folder / str(finished)
        words = ["train", world, "--preset", preset, "--generations", generations, "--out", path]
        if (path / "run.sqlite").exists():
            assert evo.load(path).generations >= committed
            words, committed = ["resume", path, *(["--world", code] if code else [])], evo.load(path).generations
        with subprocess.Popen(
            [sys.executable, "-m", "evolarium", *map(str, words)], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        ) as process:
            try:
                assert process.wait(dice.uniform(0.4, 2.2) if kills < KILLS_EACH else None) == 0
            except subprocess.TimeoutExpired:
                process.kill()
                kills += 1
                continue
        finished, different, committed = finished + 1, different + (facts(evo.load(path)) != expected), 0
        if kills == KILLS_EACH:
            return finished, different


def main():
    heading(f"Runs finished through {KILLS_EACH} kills for each preset")
    dice = random.Random(0)
    for world, preset, generations in RUNS:
        with tempfile.TemporaryDirectory() as folder:
            finished, different = survive(world, preset, generations, Path(folder), dice)
        row(f"{Path(world).name} {preset}", finished, f"{different} differ from a run that was left alone")
