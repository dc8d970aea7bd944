"""The compiled check of a user's senses."""

import itertools

import numpy as np

from evolarium.jit import Kernel
from evolarium.worlds.user.senses import Sensing


def copy_the_level(state, level, agent, senses):
    for index in range(3):
        senses[index] = level[index]


def test_senses_pass_if_each_is_finite_whatever_they_add_up_to():
    sense = Kernel(Sensing(copy_the_level, "abc", rated=False, has_design=False).py_func, "a test")
    given = np.rec.array(np.zeros(1, [("own", np.float32, 3)]))[0]
    for values in itertools.product([0, 3e38, -3e38, np.inf, -np.inf, np.nan], repeat=3):
        given.own[:] = values
        try:
            sense(given, given, 0, np.zeros(3, np.float32))
            passed = True
        except FloatingPointError:
            passed = False
        assert passed == np.isfinite(values).all(), values
