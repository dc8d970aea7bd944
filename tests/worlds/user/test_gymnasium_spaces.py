"""Environments as their users have them: several choices at once, masks, text, wrappers and no display."""

from functools import partial

import gymnasium
import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces

import evolarium as evo
from helpers import outcome

QUICK = {"scoring.test_episodes": 8, "world.max_steps": 3}
BOX = spaces.Box(-1, 1, (2,))


class Greedy(gymnasium.Env):
    """Rewards the greatest action, and insists on one that is valid and allowed."""

    metadata = {"render_modes": ["rgb_array"]}

    def __init__(self, actions, observations=BOX, mask=None, render_mode=None):
        self.action_space, self.observation_space, self.render_mode = actions, observations, render_mode
        self.info = {} if mask is None else {"action_mask": mask}

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed)
        return self.observation_space.sample(), self.info

    def step(self, action):
        assert self.action_space.contains(action), action
        if (mask := self.info.get("action_mask")) is not None:
            assert all(map(np.take, mask, action)) if isinstance(mask, tuple) else mask[action]
        return self.observation_space.sample(), float(np.sum(action)), False, False, self.info

    def render(self):
        raise RuntimeError("X11: The DISPLAY environment variable is missing")


class Mission(spaces.Space):
    def sample(self, mask=None, probability=None):
        return "go to the door"


def trained(*arguments, **more):
    return evo.train(partial(Greedy, *arguments, **more), settings=QUICK, generations=15, workers=1)


@pytest.mark.parametrize(
    ("actions", "best"),
    [
        (spaces.MultiDiscrete([3, 1, 4]), [2, 0, 3]),
        (spaces.MultiDiscrete([[2, 3]], np.int32, start=[[-4, 5]]), [-3, 7]),
        (spaces.MultiBinary(3), [1, 1, 1]),
    ],
)
def test_several_choices_at_once_are_learned_and_exported(actions, best):
    run = trained(actions)
    action = evo.load(run.path).champion.act([0.1, 0.2])
    assert (action.tolist(), action.dtype) == (best, actions.dtype)
    evo.export(run, "brain.onnx")
    session = onnxruntime.InferenceSession("brain.onnx")
    assert session.run(None, {session.get_inputs()[0].name: np.float32([[0.1, 0.2]])})[0].tolist() == [best]


def test_a_masked_action_is_never_taken():
    run = trained(spaces.Discrete(4), mask=(mask := np.int8([1, 0, 1, 0])))
    assert (run.metrics["return"].mean, run.champion.act([0, 0], mask)) == (6, 2)
    assert trained(spaces.MultiDiscrete([3, 2]), mask=(np.int8([1, 1, 0]), np.int8([1, 0]))).metrics["return"].mean == 3


@pytest.mark.parametrize("text", [Mission(), spaces.Text(9)])
def test_a_text_part_is_named_and_left_out(text, caplog):
    run = trained(spaces.Discrete(2), spaces.Dict({"mission": text, "place": BOX}))
    assert (run.champion.senses, run.metrics["return"].mean) == (2, 3) and "does not see mission" in caplog.text
    with pytest.raises(evo.InputError, match="does not flatten"):
        trained(spaces.Discrete(2), Mission())


def test_a_factory_brings_its_wrappers_to_workers_and_is_needed_to_go_on(monkeypatch):
    def doubled():
        return gymnasium.wrappers.TransformReward(gymnasium.make("CartPole-v1", max_episode_steps=30), lambda r: 2 * r)

    monkeypatch.setattr("evolarium.engine.parallel.distributed._WORTH_STARTING", 0)
    monkeypatch.setattr("evolarium.engine.parallel.distributed._WORTH_SENDING", 0)
    whole, half = evo.train(doubled, generations=8, workers=1), evo.train(doubled, generations=3, workers=2)
    assert whole.metrics["return"].mean == 2 * whole.metrics["steps"].mean == 60
    with pytest.raises(evo.InputError, match="add world=doubled"):
        evo.resume(half.path, generations=8)
    assert outcome(evo.resume(half.path, world=doubled, generations=8, workers=1)) == outcome(whole)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        (lambda: 3, "should return a Gymnasium environment"),
        (lambda: 1 / 0, "ZeroDivisionError"),
        (Greedy(BOX), "give a function that makes one"),
        (lambda genome: 3, "evo.maximize"),
    ],
)
def test_what_is_no_factory_is_named(given, cause):
    with pytest.raises(evo.InputError, match=cause):
        evo.train(given)


def test_drawing_with_no_display_says_what_to_set():
    with pytest.raises(evo.InputError, match="MUJOCO_GL=egl"):
        evo.export(trained(spaces.Discrete(2)), "replay.gif")
