from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import evolarium as evo
from evolarium.core.body import Body
from evolarium.engine.player import Player
from evolarium.jit import Kernel
from evolarium.jit.primitives import load, store, tanh
from reference import network


def test_tanh_is_within_a_millionth():
    def squash(values):
        for start in range(0, len(values), 8):
            store(values, start, tanh(load(values, start, 8)))

    exact = np.concatenate([np.linspace(-12, 12, 799_996), [0, 1e-30, 1e30, -np.inf]]).astype(np.float32)
    values = exact.copy()
    Kernel(squash, "a test")(values)
    assert abs(values - np.tanh(exact.astype(float))).max() < 1e-6
    assert abs(values).max() <= 1


@pytest.mark.parametrize(
    ("sizes", "biases", "continuous"),
    [
        ((4, 6, 3), True, False),
        ((1, 1), True, True),
        ((11, 16, 1, 9, 1), True, True),
        ((8, 1, 2), False, True),
        ((14, 12, 6, 2), False, True),
        ((32, 64, 64, 3), True, False),
        ((5, 33, 1, 70, 37), True, True),
    ],
)
def test_any_shape_matches_matrix_products(sizes, biases, continuous):
    body = Body(("sense",) * sizes[0], ("action",) * sizes[-1], continuous)
    policy = evo.MLP(hidden=sizes[1:-1], biases=biases).policy(body)
    dice = np.random.default_rng(0)
    for _ in range(20):
        genome, senses = dice.uniform(-1, 1, policy.space.length).astype(np.float32), dice.uniform(-1, 1, sizes[0])
        expected, action = network.outputs(genome, sizes, senses, biases), Player(genome, policy, body).act(senses)
        assert action == (pytest.approx(np.tanh(expected), abs=1e-4) if continuous else expected.argmax())


@pytest.mark.parametrize(("sizes", "biases"), [((100, 6), False), ((131, 37, 2), True)])
def test_skipping_zeros_changes_no_bit(sizes, biases):
    """The smallest float32 that is not rounded to 0 is not skipped, and adds nothing to any of these sums."""
    body = Body(("sense",) * sizes[0], ("action",) * sizes[-1], continuous=True)
    policy = evo.MLP(hidden=sizes[1:-1], biases=biases).policy(body)
    dice = np.random.default_rng(0)
    genome = dice.uniform(-1, 1, policy.space.length).astype(np.float32)
    player = Player(genome, policy, body)
    for place in range(sizes[0]):
        senses = dice.uniform(-1, 1, sizes[0]) * (dice.random(sizes[0]) < dice.uniform(0, 0.3))
        senses[place] = 1
        action = player.act(senses)
        assert action == pytest.approx(np.tanh(network.outputs(genome, sizes, senses, biases)), abs=1e-4)
        assert np.array_equal(action, player.act(np.where(senses, senses, np.finfo(np.float32).tiny)))


@pytest.mark.parametrize(("observation", "cause"), [([0, 1], "is 4 numbers"), ([0, 0, 0, np.nan], "finite")])
def test_a_wrong_observation_is_refused(finished, observation, cause):
    with pytest.raises(evo.InputError, match=cause):
        evo.load(finished).champion.act(observation)


def test_threads_may_share_a_player():
    body, rng = Body(tuple("abcdefgh"), ("x", "y"), continuous=True), np.random.default_rng(0)
    policy = evo.MLP(hidden=[256, 256]).policy(body)
    player = Player(rng.normal(0, 0.1, policy.space.length).astype(np.float32), policy, body)
    observations = rng.normal(size=(4000, 8))
    expected = [*map(player.act, observations)]
    with ThreadPoolExecutor(4) as threads:
        assert np.array_equal([*threads.map(player.act, observations)], expected)
