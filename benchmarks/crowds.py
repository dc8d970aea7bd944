"""Forage and the arena: live steps a second beside plain Numba loops, and what ten times the crowd costs."""

import numpy as np

from benchmarks.measure import heading, rate, report, row, trained
from benchmarks.peers import arena_numba, forage_numba
from evolarium.engine.backend import Backend
from evolarium.runs.config.layers import nest, overlay
from evolarium.runs.config.model import Config
from evolarium.runs.matchmaking import Matchmaker

WIDER = 10**0.5


def playing(run, rounds, settings=None):
    """Steps a second for copies of the champion, and their mean of the first metric."""
    matchmaker = Matchmaker(
        Config.from_tables(
            overlay(
                run.config.to_tables(), nest({"scoring.seating": "alone"} | (settings or {})), type(run.config.world)
            )
        ),
        Backend(),
    )

    def play(call):
        return matchmaker.alone.play(run.champion.genome[None], matchmaker.schedule(np.uint64(call), range(rounds)))

    return rate(lambda call: play(call).steps), play(0).values[..., 1].mean()


def crowded(label, usual, tenfold):
    row(label, f"{tenfold / 1e6:.1f} M/s", f"a step costs {usual / tenfold:.2f}x as much")


def forage():
    heading("Forage default, 14-12-6-2 network")
    like_the_peer = {"world.senses": "distance", "brain.hidden": [12, 6], "curriculum.stages": []}
    with trained("forage", settings=like_the_peer, steps=60_000_000) as run:
        ours, carrots = playing(run, 512)
        genomes, ring = np.tile(run.champion.genome, (512, 1)), run.config.world.level().ring
        theirs = rate(lambda _: forage_numba.play(genomes, ring)[0])
        report("plain Numba loop, playing the champion", theirs)
        report("Evolarium, playing the champion", ours, peer=theirs)
        report("Evolarium, whole training", run.steps / run.seconds, peer=theirs)
        row("carrots: ours, in the Numba loop", f"{carrots:.1f}, {forage_numba.play(genomes, ring)[1] / 512:.1f}")
        sizes = {
            f"world.{name}": getattr(run.config.world, name) * WIDER for name in ("size", "spread", "spike_spread")
        }
        tenfold = sizes | {"world.carrots": 160, "world.spikes": 80}
        crowded("10x the carrots and spikes", ours, playing(run, 512, tenfold)[0])
        shared = playing(run, 64, {"world.pandas": 8})[0]
        crowded("and 80 pandas, against 8", shared, playing(run, 8, tenfold | {"world.pandas": 80})[0])


def arena():
    heading("Arena reflex")
    with trained("arena", preset="reflex", steps=100_000_000) as run:
        ours, kills = playing(run, 200)
        genomes = np.tile(run.champion.genome, (30, 1))
        theirs = rate(lambda _: arena_numba.play(genomes, 200)[0])
        report("plain Numba loop, playing the champion", theirs)
        report("Evolarium, playing the champion", ours, peer=theirs)
        report("Evolarium, whole training", run.steps / run.seconds, peer=theirs)
        row("kills: ours, in the Numba loop", f"{kills:.2f}, {arena_numba.play(genomes, 200)[1] / 6000:.2f}")
        crowded("10x the fighters", ours, playing(run, 20, {"world.fighters": 300, "world.size": 28 * WIDER})[0])
    with trained("arena", preset="classic") as run:
        report("Evolarium, whole classic training", run.steps / run.seconds, peer=theirs)


def main():
    forage()
    arena()
