"""Masks in each place and form that Gymnasium's users give them."""

from functools import partial

import gymnasium
import numpy as np
import onnxruntime
import pytest
from gymnasium import spaces, wrappers

import evolarium as evo
from evolarium.runs.config.sources import build_config

QUICK = {"scoring.test_episodes": 8, "scoring.validation_episodes": 4, "world.sense_scales": [], "brain.hidden": []}


class Strict(gymnasium.Env):
    """Pays for the greatest action, and fails on one that is forbidden. It tells nobody its mask."""

    observation_space = spaces.Box(0, 1, (4,))
    action_space = spaces.Discrete(3, start=1)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.deal()

    def step(self, action):
        assert self.is_legal(action), (action, self.flags)
        self.steps += 1
        observation, info = self.deal()
        return observation, float(np.sum(action)), self.steps == 4, False, info

    def deal(self):
        self.flags = self.np_random.permutation([True, True, False])
        return self.tell(np.zeros(4, np.float32))

    def tell(self, senses):
        return senses, {}

    def is_legal(self, action):
        return self.flags[action - 1]


class WithMethod(Strict):
    def action_masks(self):
        return self.flags.tolist()


class InObservation(Strict):
    observation_space = spaces.Dict({"action_mask": spaces.MultiBinary(3), "observation": spaces.Box(0, 1)})

    def tell(self, senses):
        return {"observation": senses[:1], "action_mask": self.flags.astype(np.int8)}, {}


class FromTheFirstStep(Strict):
    def tell(self, senses):
        self.flags |= self.steps == 0
        return senses, {"action_mask": self.flags} if self.steps else {}


class InOwnPlace(Strict):
    def tell(self, senses):
        return senses, {"legal": self.flags}


class Switches(Strict):
    action_space = spaces.MultiBinary([2, 2])

    def deal(self):
        self.flags = self.np_random.integers(3, size=(2, 2), dtype=np.int8)
        return np.zeros(4, np.float32), {"action_mask": self.flags}

    def is_legal(self, action):
        return ((action == self.flags) | (self.flags == 2)).all()


class Nested(Strict):
    action_space = spaces.MultiDiscrete([[2, 3], [3, 2]], start=[[0, 1], [-1, 0]])

    def deal(self):
        one_off = [np.int8(self.np_random.permutation(count) > 0) for count in self.action_space.nvec.flat]
        self.flags = tuple(one_off[:2]), tuple(one_off[2:])
        return np.zeros(4, np.float32), {"action_mask": self.flags}

    def is_legal(self, action):
        options = action - self.action_space.start
        return all(self.flags[row][column][options[row, column]] for row, column in np.ndindex(2, 2))


@pytest.mark.parametrize(
    ("factory", "settings"),
    [
        (lambda: wrappers.RecordEpisodeStatistics(WithMethod()), {}),
        (InObservation, {}),
        (FromTheFirstStep, {}),
        (InOwnPlace, {"world.mask": "info.legal"}),
        (Switches, {}),
        (Nested, {}),
    ],
)
def test_a_mask_is_obeyed_in_training_in_replays_and_by_the_champion(factory, settings):
    run = evo.train(factory, settings=QUICK | settings, generations=2, workers=1)
    evo.export(run, "replay.gif")
    champion = evo.load(run.path).champion
    env = factory()
    observation, _ = env.reset(seed=0)
    for _ in range(30):
        senses = spaces.flatten(env.observation_space, observation)
        action = champion.act(senses, env.unwrapped.flags)
        observation, *_ = env.step(np.reshape(action, env.action_space.shape))
    with pytest.raises(evo.InputError, match=r"Call act\(observation, allowed\)"):
        champion.act(senses)


def test_a_dict_observation_brings_its_mask_to_the_champion_and_the_export_takes_it():
    run = evo.train(InObservation, settings=QUICK, generations=2, workers=1)
    evo.export(run, "brain.onnx")
    session = onnxruntime.InferenceSession("brain.onnx")
    for option, mask in enumerate(np.eye(3, dtype=np.int8), 1):
        assert run.champion.act({"observation": np.float32([0]), "action_mask": mask}) == option
        assert session.run(None, {"observation": [[*map(float, mask), 0]], "allowed": [mask > 0]})[0] == [option]


class Lenient(InObservation):
    def is_legal(self, action):
        return True


class Asking(Lenient):
    observation_space = Strict.observation_space
    tell = Strict.tell

    def action_masks(self, player):
        return self.flags


class Telling(Strict):
    def __init__(self, mask, actions=Strict.action_space):
        self.mask = mask
        self.action_space = actions

    def tell(self, senses):
        return senses, {"action_mask": self.mask}

    def is_legal(self, action):
        return True


@pytest.mark.parametrize(
    ("factory", "cause"),
    [
        (partial(Telling, [1, 0]), "is 3 flags"),
        (partial(Telling, [0, 1, 2]), "is 3 flags"),
        (partial(Telling, [0, -np.inf, 0]), "is 3 flags"),
        (partial(Telling, {"left": True}), "is 3 flags"),
        (partial(Telling, ([1, 1, 0], [1, 0]), spaces.MultiDiscrete([2, 3])), "is 5 flags"),
        (partial(Telling, [True, False], spaces.MultiBinary(2)), "4 flags.* or 2 integers"),
        (partial(Telling, [1, 0], spaces.Box(0, 1, (2,))), "actions in a Box cannot be forbidden"),
        (Asking, r"env.action_masks\(\) should give a mask"),
        (lambda: wrappers.FlattenObservation(Lenient()), "FlattenObservation hides"),
    ],
)
def test_a_mask_that_cannot_be_understood_is_refused_and_the_advice_works(factory, cause):
    with pytest.raises(evo.InputError, match=f"(?s){cause}.* set world.masked to false"):
        build_config(factory, None, QUICK)
    assert not build_config(factory, None, QUICK | {"world.masked": False}).body().masked


def test_a_mask_that_is_named_must_be_there():
    with pytest.raises(evo.InputError, match=r"world\.mask is info\.legl, but"):
        build_config(partial(Telling, None), None, QUICK | {"world.mask": "info.legl"})
