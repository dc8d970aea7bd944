"""The three examples: steps a second beside plain Numba loops of the same rules."""

import tempfile
from pathlib import Path

import numpy as np

import evolarium as evo
from benchmarks.measure import heading, rate, report, row, trained
from benchmarks.peers import games_numba
from evolarium.engine.backend import Backend
from evolarium.runs.matchmaking import Matchmaker

STEPS_AND_EPISODES = {"car": (10_000_000, 4000), "blocks": (5_000_000, 128), "four": (10_000_000, 20_000)}


def compare(file, steps, episodes):
    heading(f"The example {file.stem}, steps a second")
    with trained(file, steps=steps) as run:
        genome, matchmaker = run.champion.genome, Matchmaker(run.config, Backend())
        peer = games_numba.loop(file, run.config.world, sum(run.config.brain.hidden))

        def play(call):
            return matchmaker.alone.play(genome[None], matchmaker.schedule(np.uint64(call), range(episodes)))

        theirs = rate(lambda _: peer(genome, episodes)[0])
        report("plain Numba loop, playing the champion", theirs)
        report("Evolarium, playing the champion", rate(lambda call: play(call).steps), peer=theirs)
        report("Evolarium, whole training", run.steps / run.seconds, peer=theirs)
        ours, (their_steps, _) = play(0), peer(genome, episodes)
        row("steps an episode: ours, in the Numba loop", f"{ours.steps / episodes:.0f}, {their_steps / episodes:.0f}")


def main():
    with tempfile.TemporaryDirectory() as folder:
        for name, sizes in STEPS_AND_EPISODES.items():
            compare(evo.new(Path(folder, name), like=name), *sizes)
