"""The recurrent brain, and memory in the engine."""

import numpy as np
import pytest

import evolarium as evo
from evolarium.core.body import Body
from evolarium.engine.player import Player
from evolarium.render.replay import Replayer
from evolarium.viewer import markup
from helpers import ROOT
from reference import network

CORRIDOR = ROOT / "examples" / "corridor.py"


@pytest.mark.parametrize(
    ("senses", "cells", "hidden", "biases", "feedback"),
    [(3, 8, (16,), True, False), (1, 1, (), False, False), (5, 37, (3, 2), True, True)],
)
def test_any_shape_matches_matrix_products(senses, cells, hidden, biases, feedback):
    body, dice = Body(("sense",) * senses, ("x", "y"), continuous=True), np.random.default_rng(0)
    policy = evo.Recurrent(cells=cells, hidden=hidden, biases=biases, feedback=feedback).policy(body)
    genome = dice.uniform(-1, 1, policy.space.length).astype(np.float32) * (0.3 if feedback else 1)
    heard = senses + cells * feedback
    gating, writing, rest = np.split(genome, [(heard + biases) * cells, 2 * (heard + biases) * cells])
    player, memory = Player(genome, policy, body), np.zeros(cells)
    for observation in dice.uniform(-2, 2, (30, senses)):
        inputs = [*observation, *memory][:heard]
        gate = (1 + network.outputs(gating, (heard, cells), inputs, biases)).clip(-1, 1)
        memory = gate * memory + (1 - gate**2) * np.tanh(network.outputs(writing, (heard, cells), inputs, biases))
        expected = network.outputs(rest, (senses + cells, *hidden, 2), [*observation, *memory], biases)
        assert player.act(observation) == pytest.approx(np.tanh(expected), abs=1e-4)


def test_a_player_remembers_until_reset_and_a_clone_remembers_for_itself():
    body = Body(("sense",) * 3, ("x", "y"), continuous=True)
    policy = evo.Recurrent().policy(body)
    player = Player(np.random.default_rng(0).uniform(-1, 1, policy.space.length).astype(np.float32), policy, body)
    first = player.act([1, 0, 1]).tolist()
    assert player.clone().act([1, 0, 1]).tolist() == first
    second = player.act([1, 0, 1]).tolist()
    assert second != first
    player.reset()
    assert [player.act([1, 0, 1]).tolist() for _ in range(2)] == [first, second]


def test_the_corridor_is_solved_with_memory_and_not_without():
    run = evo.train(CORRIDOR, workers=1)
    assert run.metrics["correct"].mean > 0.99
    assert evo.train(CORRIDOR, settings={"brain.name": "mlp"}, workers=1).metrics["correct"].mean < 0.56

    diagram = Replayer(run.config).replay(run.champion.genome[None]).diagram()
    senses, cells, hidden, _ = diagram.activations
    biases = run.champion.genome[2 * 4 * 8 + 11 * 16 :][:16]
    assert hidden == pytest.approx(
        np.tanh(senses @ diagram.weights[0, 2] + cells @ diagram.weights[1, 2] + biases), abs=1e-4
    )
    assert markup.brain(diagram).count("<circle") == 3 + 8 + 16 + 2


def test_memory_is_blank_in_each_episode():
    """Among many episodes a lane is used again and again; played one at a time, each has a new one."""
    run = evo.train(CORRIDOR, generations=1, workers=1)
    matchmaker, key = Replayer(run.config).matchmaker, np.uint64(5)
    genomes = np.random.default_rng(0).uniform(-1, 1, (8, matchmaker.space.length)).astype(np.float32)
    genomes[:, : 3 * 8], genomes[:, 3 * 8 : 4 * 8] = 0, -0.01  # gates that hardly forget
    together = matchmaker.alone.play(genomes, matchmaker.schedule(key, range(30))).values
    singly = [
        [matchmaker.alone.play(genome[None], matchmaker.schedule(key, range(n, n + 1))).values[0, 0] for n in range(30)]
        for genome in genomes
    ]
    assert np.array_equal(together, singly)
