"""Selection as plain Python, against the chances worked out on paper."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evolarium.jit.random import stream
from evolarium.search.base import ranking
from evolarium.search.operators.selection import SELECTIONS, MatingPool, fill_wheel

EVEN, FIRST, ROULETTE = [0.25] * 4, [1, 0, 0, 0], [0.6, 0.2, 0.1, 0.1]


def wheel_for(fitness):
    fitness, wheel = np.array(fitness, float), np.zeros(len(fitness))
    fill_wheel(wheel, fitness, ranking(fitness))
    return wheel


def chances(fitness):
    wheel = wheel_for(fitness)
    return np.diff(wheel, prepend=0) / wheel[-1]


@pytest.mark.parametrize(
    ("name", "mother", "father"),
    [
        ("random", EVEN, EVEN),
        ("roulette", ROULETTE, ROULETTE),
        ("fittest_and_random", FIRST, EVEN),
        ("fittest_and_roulette", FIRST, ROULETTE),
        ("random_of_survivors", [0.5, 0.5, 0, 0], [0.5, 0.5, 0, 0]),
        ("roulette_of_survivors", [0.75, 0.25, 0, 0], [0.75, 0.25, 0, 0]),
        ("fittest_two", FIRST, [0, 1, 0, 0]),
        ("tournament", np.array([7, 5, 3, 1]) / 16, np.array([7, 5, 3, 1]) / 16),
        ("rank", [0.4, 0.3, 0.2, 0.1], [0.4, 0.3, 0.2, 0.1]),
    ],
)
def test_each_rank_is_chosen_as_often_as_it_should_be(name, mother, father):
    pool, rng = MatingPool(wheel_for([1, 6, 1, 2]), survivors=2, tournament=2), stream(3)
    couples = np.array([SELECTIONS[name](pool, couple, rng) for couple in range(8000)])
    for parents, expected in zip(couples.T, (mother, father), strict=True):
        assert np.bincount(parents, minlength=4) / 8000 == pytest.approx(expected, abs=0.02)


def test_survivors_in_order_pair_by_rank_and_the_odd_one_takes_the_first():
    pool = MatingPool(np.ones(30), survivors=15, tournament=1)
    couples = [SELECTIONS["survivors_in_order"](pool, couple, stream(0)) for couple in (0, 1, 6, 7)]
    assert couples == [(0, 1), (2, 3), (12, 13), (14, 0)]


@pytest.mark.parametrize(
    ("fitness", "expected"),
    [
        ([0, 0, 0, 0], EVEN),
        ([-3, -3, -3, -3], EVEN),
        ([np.nan] * 4, EVEN),
        ([-1, -3, -4], [0.75, 0.25, 0]),
        ([2, 0, -1], [0.75, 0.25, 0]),
        ([3e300, 1e300], [0.75, 0.25]),
        ([1e308, 0, -1e308], [2 / 3, 1 / 3, 0]),
        ([3e-300, 1e-300], [0.75, 0.25]),
        ([np.nan, 1, 3], [0.75, 0.25, 0]),
        ([0, np.nan, 0], [0.5, 0.5, 0]),
        ([np.inf, 1, np.inf], [0.5, 0.5, 0]),
        ([3, -np.inf, 1], [0.75, 0.25, 0]),
    ],
)
def test_roulette_on_awkward_fitness(fitness, expected):
    assert chances(fitness) == pytest.approx(expected)


@given(st.lists(st.floats(), min_size=1, max_size=20))
def test_on_the_wheel_better_is_never_less_likely(fitness):
    by_rank = chances(fitness)
    assert by_rank.sum() == pytest.approx(1)
    assert (np.diff(by_rank) <= 1e-12).all()
