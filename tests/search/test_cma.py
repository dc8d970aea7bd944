"""CMA-ES, against the `cmaes` library and on the standard functions."""

import cmaes
import numpy as np
import pytest

import evolarium as evo


def least(method, space, cost, generations, seed=0):
    search, costs = method.start(space, seed=seed), []
    for _ in range(generations):
        costs.append(cost(search.ask()))
        search.tell(-costs[-1])
    return np.min(costs)


def ellipsoid(genomes, rotated=True):
    length = genomes.shape[1]
    axes = np.linalg.qr(np.random.default_rng(0).normal(size=(length, length)))[0] if rotated else np.eye(length)
    return ((genomes - 1) @ axes) ** 2 @ np.logspace(0, 6, length)


def rosenbrock(x):
    return (100 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)


def rastrigin(x):
    return (10 + x**2 - 10 * np.cos(2 * np.pi * x)).sum(axis=1)


@pytest.mark.parametrize(("oracle", "diagonal_above"), [(cmaes.CMA, 150), (cmaes.SepCMA, 1)])
@pytest.mark.parametrize(("length", "population"), [(2, 4), (5, 7), (12, 32), (40, 10)])
@pytest.mark.parametrize("cost", [ellipsoid, lambda genomes: np.round(abs(genomes[:, 0] - 900), 1)])
def test_the_same_samples_and_ranks_give_the_librarys_distribution(oracle, diagonal_above, length, population, cost):
    search = evo.CMA(population=population, sigma=1e-5, diagonal_above=diagonal_above).start(
        evo.Reals(length, -5e4, 5e4)
    )
    search.restart(np.zeros(length))
    theirs = oracle(np.zeros(length), 1.0, population_size=population)
    for _ in range(25):
        genomes = search.ask()
        search.tell(-cost(genomes))
        theirs.tell(list(zip(genomes, cost(genomes), strict=True)))
        assert search.best == pytest.approx(theirs.mean, rel=1e-5, abs=1e-5)
        assert search.state["_sigma"] * 1e5 == pytest.approx(theirs._sigma, rel=1e-5)
        assert search.state["_C"] == pytest.approx(theirs._C, rel=1e-5, abs=1e-5)


@pytest.mark.parametrize(
    ("method", "length", "cost", "generations"),
    [
        (evo.CMA(), 10, ellipsoid, 260),
        (evo.CMA(), 10, rosenbrock, 400),
        (evo.CMA(population=200), 5, rastrigin, 300),
        (evo.CMA(diagonal_above=1), 30, lambda genomes: ellipsoid(genomes, rotated=False), 400),
        (evo.CMA(population=4), 1, ellipsoid, 100),
    ],
)
def test_it_solves_the_standard_functions(method, length, cost, generations):
    assert least(method, evo.Reals(length, -5, 5), cost, generations) < 1e-9


@pytest.mark.parametrize("cost", [lambda x: np.zeros(len(x)), lambda x: (x[:, 0] - 3) ** 2, lambda x: 7 + x[:, 0] ** 2])
def test_once_it_has_converged_it_starts_again(cost):
    search, ages = evo.CMA().start(evo.Reals(1, -5, 5)), []
    for _ in range(80):
        search.tell(-cost(search.ask()))
        ages.append(search.state["_g"])
    assert 0 in ages


def test_bounds_are_mirrors():
    boxed, free = (evo.CMA(sigma=3 / width).start(evo.Reals(1, 2 - width / 2, 2 + width / 2)) for width in (2, 2000))
    boxed.restart(np.array([2.0])), free.restart(np.array([2.0]))
    for folded, value in zip(boxed.ask()[:, 0], free.ask()[:, 0], strict=True):
        while not 1 <= value <= 3:
            value = 2 - value if value < 1 else 6 - value
        assert folded == pytest.approx(value)
