"""Legal moves, branches and rated moves, against a network in float64."""

import numpy as np
import pytest

import evolarium as evo
from evolarium.core.body import Body, Branch
from evolarium.engine.player import Player
from reference import network

SENSES, ACTIONS = ("a", "b", "c"), tuple("uvwxyz")


def player_for(body, brain=None):
    policy = (brain or evo.MLP(hidden=5)).policy(body)
    return Player(np.random.default_rng(0).uniform(-1, 1, policy.space.length).astype(np.float32), policy, body)


def situations(*shape):
    dice = np.random.default_rng(1)
    return [(dice.uniform(-2, 2, shape), dice.random(6) < chance) for chance in np.linspace(0, 1, 200)]


def best(values, flags):
    return max(np.flatnonzero(flags), key=values.__getitem__, default=-1)


def test_the_largest_legal_output_is_taken():
    player = player_for(Body(SENSES, ACTIONS, masked=True))
    for senses, flags in situations(3):
        outputs = network.outputs(player.genome, (3, 5, 6), senses)
        assert player.act(senses, flags) == best(outputs, flags)
        assert player.act({"observation": senses, "action_mask": flags.astype(np.int8)}) == best(outputs, flags)


def test_a_number_that_is_not_allowed_is_zero():
    player = player_for(Body(SENSES, ACTIONS, continuous=True, masked=True))
    for senses, flags in situations(3):
        expected = np.tanh(network.outputs(player.genome, (3, 5, 6), senses)) * flags
        assert player.act(senses, flags) == pytest.approx(expected, abs=1e-5)


def test_each_branch_chooses_for_itself():
    player = player_for(Body(SENSES, ACTIONS, branches=(Branch("u", 2), Branch("w", 0), Branch("x", 3)), masked=True))
    for senses, flags in situations(3):
        outputs = network.outputs(player.genome, (3, 5, 6), senses)
        expected = [best(outputs[:2], flags[:2]), np.tanh(outputs[2]) * flags[2], best(outputs[3:], flags[3:])]
        assert player.act(senses, flags) == pytest.approx(expected, abs=1e-5)


def test_each_move_is_rated_from_the_same_memory_and_only_the_chosen_one_is_remembered():
    player = player_for(Body(SENSES, ACTIONS, masked=True, rated=True), evo.Recurrent(cells=2, hidden=5))
    gating, writing, rest = np.split(player.genome, [8, 16])
    memory = np.zeros(2)
    for rows, flags in situations(6, 3):
        gates = [(1 + network.outputs(gating, (3, 2), row)).clip(-1, 1) for row in rows]
        cells = [
            k * memory + (1 - k**2) * np.tanh(network.outputs(writing, (3, 2), row))
            for k, row in zip(gates, rows, strict=True)
        ]
        chosen = best(
            [network.outputs(rest, (5, 5, 1), [*row, *cell])[0] for row, cell in zip(rows, cells, strict=True)], flags
        )
        assert player.act([row if flag else None for row, flag in zip(rows, flags, strict=True)], flags) == chosen
        memory = cells[chosen] if flags.any() else memory


@pytest.mark.parametrize(
    ("body", "arguments", "message"),
    [
        (Body(SENSES, ACTIONS), ([0, 0, 0], [1] * 6), "has no `legal`"),
        (Body(SENSES, ACTIONS, masked=True), ([0, 0, 0], [1, 4]), "allowed is 6 flags"),
        (Body(SENSES, ACTIONS, masked=True), ([0, 0, 0], range(6)), "allowed is 6 flags"),
        (Body(SENSES, ACTIONS, masked=True), ([0, 0, 0], [*ACTIONS]), "allowed is 6 flags"),
        (
            Body(SENSES, ACTIONS, masked=True, rated=True),
            ([0, 0, 0], [1] * 6),
            "6 rows, one for each action, of 3 numbers",
        ),
        (Body(SENSES, ACTIONS, masked=True), ([0, 0, 0],), r"Call act\(observation, allowed\)"),
        (Body(SENSES, ACTIONS, masked=True), ({"observation": [0, 0, 0]},), r"Call act\(observation, allowed\)"),
        (Body(SENSES, ACTIONS), ([0, np.inf, 0],), "b is inf"),
        (Body(SENSES, ACTIONS), ("abc",), "3 numbers, but got 'abc'"),
    ],
)
def test_act_says_what_it_takes(body, arguments, message):
    with pytest.raises(evo.InputError, match=message):
        player_for(body).act(*arguments)
