"""Live steps a second on Snake. Ours is whole training, with breeding and storage; the peers only play."""

from itertools import product
from unittest.mock import patch

import numpy as np

from benchmarks.measure import heading, rate, report, row, trained
from benchmarks.peers import snake_jax, snake_numba
from evolarium.core.body import Body
from evolarium.worlds import WORLDS
from evolarium.worlds.snake import Snake
from evolarium.worlds.snake.rules import blocked, turned
from evolarium.worlds.snake.senses import FULL, sense_full

FARTHER = snake_numba.FARTHER


def sense_32(state, level, agent, senses):
    sense_full(state, level, agent, senses)
    ahead, right = level.offsets[state.heading], level.offsets[turned(state.heading, 1)]
    for index in range(len(FARTHER)):
        on, aside = FARTHER[index]
        cell = state.head + on * ahead + aside * right
        senses[19 + index] = blocked(state, min(max(cell, 0), len(level.empty_board) - 1))


class FarSightedSnake(Snake):
    """Snake with 32 senses, for the 32-64-64-3 network."""

    def body(self):
        return Body((*FULL, *map(str, FARTHER)), super().body().actions)

    def rules(self):
        return super().rules()._replace(sense=sense_32)


def against_numba(run):
    """The peer plays copies of the champion: long games of equal length, which suit it best."""
    ours, config = run.steps / run.seconds, run.config
    genomes = np.tile(run.champion.genome, (config.search.population, 1))
    hunger_cap = config.world.level().hunger_cap
    play = snake_numba.player(run.champion.senses, config.brain.hidden, config.scoring.episodes, hunger_cap)
    report("Evolarium", ours)
    report("plain Numba loop", rate(lambda _: play(genomes)[0]), ours=ours)
    apples = play(genomes)[1] / (len(genomes) * config.scoring.episodes)
    row("the champion's apples: ours, in the Numba loop", f"{run.metrics['apples'].mean:.1f}, {apples:.1f}")
    return ours, genomes


def main():
    heading("Snake classic, 4-6-3 network, 1,099 generations")
    with trained("snake", preset="classic") as run:
        ours, genomes = against_numba(run)
    shapes = product((1, 10), (False, True))
    players = [snake_jax.player(genomes, games, 5000, 500, our_tricks=tricks) for games, tricks in shapes]
    rates = [rate(lambda seed, play=play: play(seed)[0], 1) for play in players]
    report(f"tuned JAX, the best of {len(rates)} shapes", max(rates), ours=ours)
    with trained("snake", preset="classic", workers=1) as run:
        report("Evolarium on one core", run.steps / run.seconds, ours=ours)

    heading("Snake default, 19-16-3 network, 200 million steps")
    with trained("snake", steps=200_000_000) as run:
        ours, _ = against_numba(run)
    with trained("snake", steps=200_000_000, workers=1) as run:
        report("Evolarium on one core", run.steps / run.seconds, ours=ours)

    heading("Snake default with a 32-64-64-3 network, 30 million steps")
    with (
        patch.dict(WORLDS, snake=FarSightedSnake),
        trained("snake", settings={"brain.hidden": [64, 64]}, steps=30_000_000) as run,
    ):
        against_numba(run)
