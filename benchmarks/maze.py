"""Mazes beside DEAP. Set CONTEST_MAZES to a folder of maze files to use those, and not generated 16 x 16 ones."""

import os
import statistics
import tempfile
from pathlib import Path

import evolarium as evo
from benchmarks.measure import heading, rate, row, seconds_for, trained
from benchmarks.peers import maze_deap
from evolarium.worlds.maze import Maze
from evolarium.worlds.maze.generator import generate


def generated(folder, side, seed, loops):
    file = Path(folder, f"{side}-{seed}.txt")
    file.write_text(generate(side, side, seed, loops).to_text(), "utf-8")
    return file


def textbook(preset, generations, long_run):
    heading(f"Maze {preset}, generations a second")
    with trained("maze", preset=preset, generations=long_run) as run:
        stored, maze = run.generations / run.seconds, run.config.world
    file = "garden" if preset == "classic" else "corner"
    solutions = [
        evo.solve(file, preset=preset, seed=seed, settings={"stop.generations": generations}) for seed in range(100)
    ]
    short = 100 * generations / sum(solution.seconds for solution in solutions)
    row(f"Evolarium, solve, {generations} generations", f"{short:,.0f}")
    row(f"Evolarium, train, {long_run:,} with storage", f"{stored:,.0f}")
    for label, tuned in (("DEAP", False), ("tuned DEAP", True)):
        theirs = rate(lambda _, tuned=tuned: getattr(maze_deap, preset)(maze.level(), generations, tuned))
        row(label, f"{theirs:,.0f}", f"ours is {short / theirs:.1f}x and {stored / theirs:.1f}x")


def contests(files):
    files = [file for file in files if evo.solve(file).shortest]
    heading(f"Maze default on {len(files)} contest-sized mazes, from reading the file to stopping; medians")
    ours = statistics.median(seconds_for(evo.solve, file) for file in files)
    row("Evolarium", f"{ours * 1e3:.1f} ms")
    for moves in (35, 256):
        theirs = statistics.median(
            seconds_for(maze_deap.stock, Maze(file=file).level(), moves, 10) for file in files[:9]
        )
        row(f"10 generations of stock DEAP, {moves} moves", f"{theirs * 1e3:.1f} ms", f"ours is {theirs / ours:.1f}x")


def main():
    textbook("classic", 100, 30_000)
    textbook("chip", 256, 100_000)
    with tempfile.TemporaryDirectory() as folder:
        given = os.environ.get("CONTEST_MAZES")
        contests(sorted(Path(given).iterdir()) if given else [generated(folder, 16, seed, 0.05) for seed in range(40)])
        heading("Maze default on generated mazes with loops")
        for side in (128, 512):
            solution = evo.solve(generated(folder, side, 0, 0.05))
            row(
                f"{side} x {side}",
                f"{solution.seconds:.2f} s",
                f"{solution.moves:,} moves; shortest {solution.shortest:,}",
            )
