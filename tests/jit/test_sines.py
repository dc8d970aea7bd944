import math

import numpy as np
import pytest

from evolarium.jit import Kernel
from evolarium.jit.checked import checked


def waves(angles, results):
    for index in range(len(angles)):
        results[index, 0], results[index, 1] = math.sin(angles[index]), math.cos(angles[index])


def test_they_are_within_two_units_in_the_last_place_and_the_same_compiled():
    dice = np.random.default_rng(0)
    whole_degrees, quarters = np.radians(np.arange(-720, 721)), dice.integers(10**6, size=500) * math.pi / 2
    anywhere = dice.normal(size=3000) * 10.0 ** dice.uniform(-8, 8, 3000)
    angles = np.concatenate([whole_degrees, quarters, anywhere, [1e22, 1e-310, math.nan]])
    rule, (plain, compiled, exact) = checked({"step": waves})["step"], np.zeros((3, len(angles), 2))
    waves(angles, exact)
    rule(angles, plain)
    (kernel := Kernel(rule, "a test"))(angles, compiled)
    np.testing.assert_array_equal(plain, compiled)
    np.testing.assert_array_max_ulp(compiled[:-1], exact[:-1], 2)
    with pytest.raises(ArithmeticError):
        kernel(np.array([math.inf]), compiled)
