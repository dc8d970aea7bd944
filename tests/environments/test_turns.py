"""Turns, legal moves and branches through Gymnasium and PettingZoo."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import api_test, parallel_api_test, parallel_seed_test, seed_test

import evolarium as evo
from evolarium.core.body import Body, Branch
from evolarium.gym import AECEnv, Env, ParallelEnv
from evolarium.gym.actions import action_space
from games import Nim, Relay, Stairs, Tank

ADVICE = [f"ignore:{start}" for start in ("Observation", "The observation contains", "Action space for each")]


@pytest.mark.parametrize("world", [Stairs, Tank])
def test_gymnasiums_checker_passes(world):
    check_env(Env(world), skip_render_check=True)


@pytest.mark.filterwarnings(*ADVICE, "ignore:Action mask numpy array is all zeros")
@pytest.mark.parametrize(
    ("world", "settings"),
    [(Nim, {}), (Stairs, {}), (Tank, {}), (Relay, {}), (Relay, {"turns": False}), ("forage", {"pandas": 4})],
)
def test_pettingzoos_checkers_pass(world, settings):
    api_test(AECEnv(world, **settings), num_cycles=100)
    seed_test(lambda: AECEnv(world, **settings), num_cycles=20)
    parallel_api_test(ParallelEnv(world, **settings), num_cycles=100)
    parallel_seed_test(lambda: ParallelEnv(world, **settings), num_cycles=20)


def test_waiting_ticks_pass_by_themselves_and_an_illegal_action_changes_nothing():
    env = Env(Stairs)
    _, info = env.reset(seed=0)
    assert (info["action_mask"].tolist(), info["action_mask"].dtype) == ([0, 1], np.int8)
    assert env.action_masks().tolist() == [False, True]
    steps = [env.step(action) for action in (0, 1, 0, 0, 1, 1)]
    assert [senses[0] for senses, *_ in steps] == [0, 1, 0, 0, 1, 2]
    assert [info["illegal_action"] for *_, info in steps] == [True, False, False, True, False, False]
    assert sum(step[1] for step in steps) == 212
    assert [step[1] for step in steps[2:]] == [-97, 0, 103, 101]
    assert [step[2:4] for step in steps] == [(False, False)] * 5 + [(False, True)]


@pytest.mark.parametrize(("limit", "steps"), [(12, 12), (10**9, 1000)])
def test_an_agent_that_only_tries_illegal_actions_is_truncated(limit, steps):
    env = Env(Stairs, max_steps=limit)
    env.reset(seed=0)
    truncations = [env.step(0)[3] for _ in range(steps)]
    assert truncations[-1] and not any(truncations[:-1])
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(1)


def test_branches_are_taken_by_name_or_in_order_and_as_a_champion_gives_them():
    env = Env(Tank)
    assert list(env.action_space) == ["steer", "fire", "gear"]
    for action in ({"steer": np.array([0.5]), "fire": True, "gear": 1}, (0.5, 1, 1), np.array([0.5, 1, 1], np.float32)):
        env.reset(seed=0)
        assert env.step(action)[0].tolist() == [0.5, 1, 1]
    assert env.step((0, 1, 0))[4]["illegal_action"]
    assert env.step((1, 0, 0))[0].tolist() == [0.5, 1, 0]  # a number that is not allowed counts as 0
    for wrong in ((0, 0), (0, 2, 0), (0, 0.5, 0), (np.nan, 0, 0), {"steer": 0}, "fire", None):
        with pytest.raises(evo.InputError, match="a number for steer, then a whole number from 0 to 1 for fire"):
            env.step(wrong)
    evaluator = evo.Evaluator(Tank)
    player, (senses, info), ended = evaluator.player(np.cos(np.arange(evaluator.length))), env.reset(), False
    while not ended:
        senses, _, _, ended, info = env.step(player.act(senses, info["action_mask"]))
        assert not info["illegal_action"]


def test_a_space_of_options_samples_with_a_flat_mask():
    space = action_space(Body(("x",), tuple("abcde"), branches=(Branch("p", 2), Branch("q", 3)), masked=True))
    assert space == spaces.MultiDiscrete([2, 3])
    assert {tuple(space.sample(np.array([0, 1, 0, 0, 1], np.int8))) for _ in range(20)} == {(1, 2)}


def test_turns_are_asked_for_in_order_and_the_loser_hears_the_end():
    env, heard = AECEnv(Nim), []
    env.reset(seed=0)
    assert env.observe("agent_0")["observation"].tolist() == [[5, 0], [4, 1], [3, 0]]
    moves = iter([2, 0, 1])
    for agent in env.agent_iter():
        observation, reward, ended, _, _ = env.last()
        heard.append((agent[-1], observation["action_mask"].sum(), reward, ended))
        if len(heard) == 3:
            with pytest.raises(evo.InputError, match=r"agent_0: 2 \(three\) is not legal now. These are: \[0, 1\]"):
                env.step(2)
        env.step(None if ended else next(moves))
    assert heard == [("0", 3, 0, False), ("1", 3, 0, False), ("0", 2, 0, False), ("0", 0, 1, True), ("1", 0, 0, True)]


def test_a_waiting_agent_stays_and_needs_no_action():
    env = ParallelEnv(Nim)
    env.reset(seed=0)
    observations, *_ = env.step({"agent_0": 2})
    assert [observations[name]["action_mask"].sum() for name in env.agents] == [0, 3]
    with pytest.raises(evo.InputError, match="agent_1 has none"):
        env.step({"agent_0": 0})
    assert env.step({"agent_0": "ignored", "agent_1": 2})[1] == {"agent_0": 0, "agent_1": 1}


@pytest.mark.parametrize(("turns", "crowds", "runs"), [(True, [3] * 6, [2, 2, 2]), (False, [3, 3, 2, 1], [2, 3, 4])])
def test_alive_may_mean_a_turn_or_a_life(turns, crowds, runs):
    env, seen = ParallelEnv(Relay, turns=turns), []
    env.reset(seed=0)
    while env.agents:
        seen.append(len(env.agents))
        _, _, terminated, truncated, _ = env.step(dict.fromkeys(env.agents, 1))
    assert (seen, all(truncated.values()), all(terminated.values())) == (crowds, turns, not turns)
    env, totals = AECEnv(Relay, turns=turns), [0, 0, 0]
    env.reset(seed=0)
    for agent in env.agent_iter():
        _, reward, *ended, _ = env.last()
        totals[int(agent[-1])] += reward
        env.step(None if any(ended) else 1)
    assert totals == runs
