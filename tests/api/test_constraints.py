"""Constraints, against optima that are known in closed form."""

import itertools
import math

import numpy as np
import pytest

import evolarium as evo

SQUARE = evo.Reals(2, -5, 5)
SEARCHES = [None, evo.GA(population=40), evo.DE(population=20), evo.CMA(population=12), evo.ES(population=40)]


def total(x):
    return x.sum(axis=-1)


def in_a_far_disc(x):
    """It covers 3 millionths of the square. The least total in it is 7 - 0.01 * sqrt(2)."""
    return ((x - (3, 4)) ** 2).sum(axis=-1) - 0.01**2


@pytest.mark.parametrize("search", SEARCHES, ids=repr)
@pytest.mark.parametrize(("optimise", "sign"), [(evo.minimize, -1), (evo.maximize, 1)])
def test_a_run_with_no_feasible_start_works_towards_the_optimum(search, optimise, sign):
    result = optimise(total, SQUARE, constraints=in_a_far_disc, search=search, evaluations=6000)
    assert result.feasible and in_a_far_disc(result.best) <= 0 and result.fitness == total(result.best)
    assert result.fitness == pytest.approx(7 + sign * 0.01 * math.sqrt(2), abs=5e-3 if search else 1e-7)
    assert np.isnan(result.history["fitness_best"][0]) and result.history["violation_best"][0] > 0


@pytest.mark.parametrize("search", SEARCHES, ids=repr)
def test_a_run_that_finds_no_feasible_genome_says_so_and_gives_the_nearest(search, caplog):
    result = evo.minimize(
        total, SQUARE, constraints=lambda x: (9 - x[0], x[1] - 9), search=search, evaluations=3000, target=99
    )
    assert (result.feasible, result.fitness) == (False, total(result.best))
    assert result.best[0] == pytest.approx(5, abs=0.01)
    assert "No genome met the constraints. The nearest breaks them by 4" in caplog.text


def test_a_knapsack_is_packed_as_by_brute_force():
    weights, values = np.random.default_rng(0).integers(1, 99, (2, 16))
    every = np.array([*itertools.product((0, 1), repeat=16)])
    result = evo.maximize(values.dot, evo.Bits(16), constraints=lambda bits: bits @ weights - 300, evaluations=4000)
    assert result.fitness == (every @ values)[every @ weights <= 300].max()


@pytest.mark.parametrize(
    ("constraints", "batch"),
    [
        (lambda x: (1 - x[0], 2 - x[1]), False),
        (lambda x: {"wide": 1 - x[0], "tall": 2 - x[1]}, False),
        ([lambda x: 1 - x[0], lambda x: 2 - x[1]], False),
        (lambda rows: (1, 2) - rows, True),
        (lambda rows: [1 - rows[:, 0], 2 - rows[:, 1]], True),
        ([lambda rows: 1 - rows[:, 0], lambda rows: 2 - rows[:, 1]], True),
    ],
)
def test_each_way_to_write_them_gives_one_run(constraints, batch):
    options = {"search": evo.GA(population=2), "generations": 60}
    result = evo.minimize(total, SQUARE, constraints=constraints, batch=batch, **options)
    assert (
        result.best.tolist() == evo.minimize(total, SQUARE, constraints=lambda x: (1, 2) - x, **options).best.tolist()
    )
    assert result.best[0] >= 1 and result.best[1] >= 2


def test_a_genome_that_breaks_them_needs_no_fitness():
    result = evo.minimize(
        lambda x: total(x) if in_a_far_disc(x) <= 0 else None, SQUARE, constraints=in_a_far_disc, evaluations=3000
    )
    assert (result.feasible, result.invalid) == (True, 0)


def test_a_noisy_function_ends_on_a_feasible_genome():
    rng = np.random.default_rng(0)
    result = evo.minimize(
        lambda x: total(x) + rng.normal(), SQUARE, constraints=lambda x: x @ x - 2, noisy=True, evaluations=4000
    )
    assert result.feasible and result.best @ result.best <= 2 and total(result.best) < -1.5


def test_a_stored_run_needs_its_constraints_again_and_as_many():
    evo.minimize(total, SQUARE, constraints=in_a_far_disc, evaluations=101, out="run")
    with pytest.raises(evo.InputError, match="does not hold its constraints"):
        evo.resume("run", world=total, steps=200)
    with pytest.raises(evo.InputError, match=r"world\.constrained = True"):
        evo.minimize(total, SQUARE, evaluations=200, out="run", resume=True)
    changed = evo.minimize(total, SQUARE, constraints=lambda x: (1, 2) - x, evaluations=3000, out="run", resume=True)
    assert changed.fitness == pytest.approx(3, abs=1e-3) and changed.feasible


@pytest.mark.parametrize(
    ("constraints", "cause"),
    [
        (lambda part: {"stress": 0, "sag": math.nan}, "Every call has failed.*NaN or None for constraints.sag"),
        (lambda part: [0, None], "Every call has failed.*NaN or None for constraints"),
        (lambda part: part["depth"] < 2, "not True or False"),
        (lambda part: "thin", "should return numbers"),
        (lambda part: [0] * (1 + (part["depth"] > 0.5)), r"returned \d numbers before, and now \d"),
        (lambda part: part["width"], "A constraint failed.*KeyError"),
        ({"type": "ineq"}, "constraints should be a function"),
    ],
)
def test_a_mistake_names_the_constraint(constraints, cause):
    with pytest.raises(evo.InputError, match=cause):
        evo.minimize(len, {"depth": evo.Real(0, 1)}, constraints=constraints)
