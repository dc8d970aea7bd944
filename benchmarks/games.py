"""The three examples: steps a second beside plain Numba loops of the same rules."""

import tempfile
from pathlib import Path

import numpy as np

import evolarium as evo
from benchmarks.measure import heading, rate, report, row, trained
from benchmarks.peers import games_numba
from evolarium.engine.backend import Backend
from evolarium.runs.matchmaking import Matchmaker

SIZES = {"car": (10_000_000, 4000, 0), "blocks": (5_000_000, 256, 0), "four": (10_000_000, 20_000, 0.3)}
"""Steps of training, episodes to time, and noise on the champion, which would otherwise play one game over and over."""


def compare(file, steps, episodes, noise):
    heading(f"The example {file.stem}, steps a second")
    with trained(file, steps=steps) as run:
        champion, matchmaker = run.champion.genome, Matchmaker(run.config, Backend())
        count = episodes if noise else 1
        genomes = champion + np.random.default_rng(0).normal(0, noise, (count, len(champion))).astype(np.float32)
        peer = games_numba.loop(file, run.config.world, sum(run.config.brain.hidden))

        def play(call):
            return matchmaker.alone.play(genomes, matchmaker.schedule(np.uint64(call), range(episodes // count)))

        theirs = rate(lambda _: peer(genomes, episodes)[0])
        report("plain Numba loop, playing the champion", theirs)
        report("Evolarium, playing the champion", rate(lambda call: play(call).steps), peer=theirs)
        report("Evolarium, whole training", run.steps / run.seconds, peer=theirs)
        ours, (their_steps, _) = play(0), peer(genomes, episodes)
        row("steps an episode: ours, in the Numba loop", f"{ours.steps / episodes:.0f}, {their_steps / episodes:.0f}")


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name, sizes in SIZES.items():
            compare(evo.new(Path(folder, name), like=name), *sizes)
