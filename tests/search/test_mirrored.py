"""The decay and the average that both evolution strategies share."""

import numpy as np
import pytest

import evolarium as evo
from evolarium.core.body import Body
from evolarium.core.scores import ProblemSpec
from evolarium.jit.device import Device
from evolarium.search.normalisation import Normalised


def test_on_a_plateau_the_centre_only_decays_and_its_average_trails_it():
    search = evo.ES(population=4, sigma=0.1, learning_rate=0.1, decay=0.01, half_life=40).start(evo.Reals(1, -9, 9))
    search.restart(np.array([8.0]))
    centre = 8.0
    average = 8.0
    for age in range(1, 61):
        search.tell(np.zeros(4))
        centre *= 1 - 0.01 * 0.5 ** (age / 40)
        average += (centre - average) / np.clip(age / 10, 1, 4)
        assert (search.ask().mean(), search.best[0]) == pytest.approx((centre, average))


@pytest.mark.parametrize("settings", [evo.ES(population=4, half_life=1000), evo.Adaptive(population=4)], ids=repr)
def test_new_scales_for_the_senses_leave_the_average_of_a_warm_start_as_it_plays(settings):
    policy = evo.MLP().policy(Body(("a", "b", "c"), ("x", "y"), continuous=True))
    search = Normalised(settings.start(policy.space, spec=ProblemSpec(prior=policy.prior)), policy.prior(), Device())
    genome = search.ask()[0].copy()
    search.restart(genome)
    for _ in range(30):
        search.tell(np.zeros(search.population))
    search.observe_senses(np.random.default_rng(0).normal(3, 2, (50, 3)))
    search.tell(np.zeros(search.population))
    assert search.best == pytest.approx(genome, abs=1e-4)
