"""An environment whose mask, time limit and normalising wrapper release 0.2.0 overlooked."""

import gymnasium
import numpy as np
from gymnasium import spaces, wrappers


class Lock(gymnasium.Env):
    observation_space = spaces.Dict({"action_mask": spaces.MultiBinary(3), "dial": spaces.Box(0, 1)})
    action_space = spaces.Discrete(3)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe(), {}

    def step(self, action):
        self.steps += 1
        return self.observe(), float(action), self.steps == 5, False, {}

    def observe(self):
        return {"action_mask": np.int8([1, 1, 0]), "dial": self.np_random.random(1, np.float32)}


def make():
    return wrappers.NormalizeReward(wrappers.TimeLimit(Lock(), 3000))
