from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evolarium as evo
from evolarium.engine.base import Batch
from evolarium.engine.cpu import CpuEngine
from evolarium.jit.random import derive, stream
from evolarium.worlds.snake import Snake
from helpers import blank
from reference.snake import Game


def started(world, seed):
    state, rng = blank(world), stream(seed)
    world.rules().reset(state, world.level(), rng)
    return state, rng


@given(
    width=st.integers(4, 9),
    height=st.integers(4, 9),
    length=st.integers(1, 3),
    cap=st.integers(1, 200),
    senses=st.sampled_from(["full", "minimal", "window"]),
    seed=st.integers(0, 2**64 - 1),
)
def test_uncompiled_rules_match_the_reference_at_every_step(width, height, length, cap, senses, seed):
    world = Snake(width=width, height=height, start_length=length, hunger_cap=cap, senses=senses)
    rules, level, (state, rng) = world.rules(), world.level(), started(world, seed)
    game, dice = Game(width, height, cap, stream(seed), length), np.random.default_rng(seed)
    seen = np.zeros(len(world.body().senses), np.float32)
    while not game.end:
        rules.sense(state, level, 0, seen)
        assert seen == pytest.approx(np.array(game.senses(senses), float), abs=1e-6)
        action = dice.choice([side for side in range(3) if not game.senses("minimal")[side]] or [1])
        game.move(action)
        assert rules.step(state, level, [action], rng) == bool(game.end)
    assert (state.time, state.length) == (game.steps, len(game.body))


@pytest.mark.parametrize(
    ("preset", "side", "ends"),
    [("classic", 10, {"crashed", "starved"}), ("default", 4, {"crashed", "won"}), ("quick", 4, {"crashed", "won"})],
)
def test_compiled_games_match_the_reference(preset, side, ends):
    run = evo.train("snake", preset=preset, settings={"world.width": side, "world.height": side}, generations=150)
    world, players = run.config.world, [*map(run.best, (1, 2, 3, 5, 8)), run.champion]
    engine = CpuEngine(world, [run.config.brain.policy(world.body())])
    genomes, lineups = np.array([player.genome for player in players]), np.arange(len(players))[:, None, None]
    scores = engine.play(Batch(world.level(), [genomes], lineups, np.uint64(9), range(3, 23)))
    results, steps = scores.values, scores.steps
    games = []
    for player, rounds in zip(players, results, strict=True):
        for number, (result,) in enumerate(rounds, start=3):
            games.append(game := Game(side, side, 500 if preset == "classic" else 16, stream(derive(9, number))))
            moves = []
            while not game.end:
                moves.append(player.act(game.senses(world.senses)))
                game.move(moves[-1])
            turns = [moves.count(0) / len(moves), moves.count(2) / len(moves)]
            fitness = game.fitness(world.fitness)
            assert result.tolist() == [fitness, game.apples, game.end == "won", game.steps, *turns]
    assert steps == sum(game.steps for game in games)
    assert ends <= {game.end for game in games}


def test_a_snake_of_four_can_chase_its_tail_until_it_starves():
    world = Snake(start_length=4)
    state, rng = started(world, 1)
    state.apple = 0  # in the wall, out of the way
    ended = [world.rules().step(state, world.level(), [0], rng) for _ in range(100)]
    assert ended == [False] * 99 + [True]


def test_apples_fall_evenly_on_free_cells():
    states = [started(Snake(width=4, height=4), seed)[0] for seed in range(5200)]
    counts = Counter(int(state.apple) for state in states if state.heading == 0)
    assert len(counts) == 13
    assert 65 < min(counts.values()) <= max(counts.values()) < 135


def test_classic_is_the_textbook_network_and_learns():
    run = evo.train("snake", preset="classic", generations=100)
    assert (run.champion.senses, len(run.champion.genome)) == (4, 51)
    assert abs(run.champion.genome).max() <= 1
    assert run.history["apples_mean"][0] < 1
    assert run.metrics["apples"].low > 12


def test_default_stops_by_itself_and_fills_the_board():
    run = evo.train("snake")
    assert run.steps < 1_000_000_000
    assert run.metrics["won"].mean >= 0.98


def test_quick_fills_a_small_board_sooner_than_a_tour():
    run = evo.train("snake", preset="quick", settings={"world.width": 6, "world.height": 6}, steps=40_000_000)
    tour = sum((free + 1) / 2 for free in range(1, 34))
    assert run.metrics["won"].mean > 0.9
    assert run.metrics["steps"].mean < 0.9 * tour


@pytest.mark.parametrize(("width", "height"), [(4, 4), (5, 31), (64, 64), (128, 128)])
def test_any_board_trains(width, height):
    run = evo.train("snake", settings={"world.width": width, "world.height": height}, generations=3)
    assert run.metrics["steps"].mean > 0
    assert run.metrics["apples"].mean <= width * height - 3
