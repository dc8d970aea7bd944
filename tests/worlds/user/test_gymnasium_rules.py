"""Where Gymnasium's own documentation says what must happen."""

import random
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import evolarium as evo
from evolarium.gym import Env, ParallelEnv
from runtimes import RUNTIMES

QUICK = {"scoring.test_episodes": 4, "scoring.episodes": 1, "world.max_steps": 5}
CLOCK = """
SENSES, ACTIONS, STATE, MAX_STEPS, SETTINGS = ["time"], ["wait"], {"time": int}, 3, {"end": 9, "known": 9}
def reset(state, level, rng): pass
def sense(state, level, agent, senses):
    assert state.time < level.known
    senses[0] = state.time
def step(state, level, actions, rng):
    state.time += 1
    return state.time == level.end
def score(state, level, agent, result): pass
"""


class Echo(gymnasium.Env):
    """Observes its last action plus some luck, and rewards actions near 1.6."""

    metadata = {"render_modes": ["rgb_array"]}
    observation_space = spaces.Box(-np.inf, np.inf, (1,))
    made, given = [], []

    def __init__(self, actions, luck=float, render_mode=None):
        self.action_space, self.luck, self.render_mode, self.closed = actions, luck, render_mode, False
        self.made.append(self)

    def reset(self, *, seed=None, options=None):
        self.offset = self.luck()
        return np.float32([self.offset]), {}

    def step(self, action):
        self.given.append(action)
        return np.float32(action + self.offset), -abs(action.item() - 1.6 - self.offset), False, False, {}

    def render(self):
        return np.zeros((8, 8, 3), np.uint8)

    def close(self):
        self.closed = True


@pytest.fixture
def echo(monkeypatch):
    def train(actions=None, luck=float, generations=3):
        spec = gymnasium.envs.registration.EnvSpec("Echo-v0", lambda **more: Echo(actions, luck, **more))
        actions = actions or spaces.Box(-4, 4, (1,))
        monkeypatch.setitem(gymnasium.registry, "Echo-v0", spec)
        return evo.train("gym:Echo-v0", settings=QUICK, generations=generations, workers=1)

    Echo.made.clear()
    return train


@pytest.mark.parametrize(
    ("settings", "last"),
    [
        ({}, (3, False, True)),
        ({"end": 2}, (2, True, False)),
        ({"end": 3}, (3, True, False)),
        ({"known": 3}, (2, False, True)),
    ],
)
def test_a_time_limit_truncates_and_the_last_observation_is_of_the_last_state(settings, last):
    Path("clock.py").write_text(CLOCK, "utf-8")
    env, ended = Env("clock.py", **settings), (False,)
    env.reset(seed=0)
    while not any(ended):
        (time,), _, *ended, _ = env.step(0)
    assert (time, *ended) == last


@pytest.mark.parametrize(("world", "settings"), [("arena", {"ticks": 2}), ("forage", {"frames": 2, "pandas": 2})])
def test_our_own_time_limits_truncate(world, settings):
    env = ParallelEnv(world, **settings)
    env.reset(seed=0)
    for _ in range(2):
        _, _, terminated, truncated, _ = env.step({name: 0 * env.action_space(name).low for name in env.agents})
    assert (any(terminated.values()), all(truncated.values()), env.agents) == (False, True, [])


def test_whole_actions_are_the_same_in_training_in_python_and_in_exports(echo):
    run = echo(space := spaces.Box(-3, 4, (1,), np.int32), generations=1)
    rows = np.column_stack([np.zeros(200), np.linspace(-9, 9, 200)]).astype(np.float32)
    actions = [run.champion.act(row[1:]) for row in rows]
    assert all(map(space.contains, actions))
    assert len(np.unique(actions)) > 1
    assert run.champion.act([0]) == Echo.given[-5]  # the first step of the last test episode
    for to, (file, runtime) in RUNTIMES.items():
        evo.export(run, file, to=to)
        assert runtime(file, rows, run.champion.body).ravel().tolist() == np.ravel(actions).tolist()


def test_the_largest_float_stands_for_no_bound(echo):
    largest = np.finfo(np.float32).max
    ((_, spread),) = echo(spaces.Box(-largest, largest, (1,))).config.world.sense_scales
    assert 0.3 < spread < 1


@pytest.mark.parametrize("luck", [np.random.random, random.random])
def test_one_seed_decides_an_environment_that_draws_on_a_global_generator(echo, luck):
    before = np.random.get_state()[1].tolist(), random.getstate()
    first = echo(luck=luck)
    assert (np.random.get_state()[1].tolist(), random.getstate()) == before
    luck()
    assert echo(luck=luck).champion.sha256 == first.champion.sha256


def test_an_environment_that_no_seed_decides_is_named(echo, caplog):
    echo()
    assert not caplog.text
    echo(luck=np.random.default_rng(0).random)
    assert "cannot be repeated" in caplog.text


def test_every_environment_is_closed(echo):
    run = echo()
    run.evaluate(episodes=2)
    evo.export(run, "echo.gif")
    assert all(env.closed for env in Echo.made)


@pytest.mark.parametrize("limit", [{"world.max_steps": 20}, {"world.arguments": {"max_episode_steps": 20}}])
def test_another_time_limit_drops_the_reward_threshold(limit):
    def interrupt(path):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        evo.train("gym:CartPole-v1", settings=limit, out="run", on_start=interrupt)
    assert evo.load("run").config.stop.target is None
    assert evo.resume("run", generations=3, workers=1).history["steps_best"].max() == 20


def test_an_id_with_no_version_means_the_highest(monkeypatch):
    for version in (10, 2):
        spec = gymnasium.envs.registration.EnvSpec(f"Echo-v{version}", Echo, kwargs={"actions": spaces.Box(0, version)})
        monkeypatch.setitem(gymnasium.registry, spec.id, spec)
    assert evo.train("gym:Echo", settings=QUICK, generations=1, workers=1).champion.body.action_bounds == ((0, 10),)
