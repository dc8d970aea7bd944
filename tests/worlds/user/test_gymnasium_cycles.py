"""Episodes that only go round a cycle are not played to their end, where that changes no score."""

from functools import partial

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

import evolarium as evo
from evolarium.runs.config.sources import build_config

QUICK = {"scoring.test_episodes": 8, "scoring.validation_episodes": 4}


class Corridor(gymnasium.Env):
    """It has a time limit of its own. Waiting for 20 steps in the cell `paid_for_waiting` earns a prize."""

    observation_space = spaces.Discrete(8)
    action_space = spaces.Discrete(3)

    def __init__(self, paid_for_waiting=None):
        self.paid_for_waiting = paid_for_waiting

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cell = 0
        self.steps = 0
        self.waited = 0
        return self.cell, {}

    def step(self, action):
        self.cell = int(np.clip(self.cell + (action - 1) * (-1) ** self.cell, 0, 7))
        self.steps += 1
        self.waited += self.cell == self.paid_for_waiting
        return self.cell, 0.1 * self.cell + (self.waited == 20), False, self.steps == 70, {}


def test_skipping_cycles_changes_nothing_but_the_steps():
    skipped, played = (
        evo.train(Corridor, settings=QUICK | more, generations=4, workers=1) for more in ({}, {"world.cycles_until": 0})
    )
    assert skipped.config.world.cycles_until == 70
    assert skipped.steps < played.steps / 3
    for column in ("return_best", "return_mean", "steps_mean"):
        assert skipped.history[column].tolist() == played.history[column].tolist()


@pytest.mark.parametrize("source", [partial(Corridor, 0), "gym:FrozenLake-v1", "gym:CartPole-v1"])
def test_a_hidden_clock_or_luck_has_episodes_played_in_full(source):
    assert build_config(source, None, {}).world.cycles_until == 0


def test_a_hidden_clock_that_only_good_brains_reach_is_noticed(caplog):
    run = evo.train(partial(Corridor, 7), settings=QUICK, generations=60, workers=1)
    assert run.config.world.cycles_until == 70
    assert "did not last, so episodes are now played in full" in caplog.text
    assert run.history["return_best"][-1] == pytest.approx(run.metrics["return"].mean)


def test_cliff_walking_is_learned():
    assert evo.train("gym:CliffWalking-v1", settings=QUICK, target=-17, steps=500_000).metrics["return"].mean >= -17
