"""Bayesian optimisation, and its Gaussian process against answers worked out directly."""

import numpy as np
import pytest
from scipy import integrate, optimize, stats

import evolarium as evo
from evolarium.search.bayesian.acquisition import log_expected_improvement
from evolarium.search.bayesian.process import GaussianProcess, Kernel, misfit

RNG = np.random.default_rng(0)
GENE_OF = np.array([0, 1, 1, 2])
POINTS = RNG.uniform(-0.5, 0.5, (20, 4))
VALUES = np.sin(3 * POINTS).sum(axis=1)
HYPERPARAMETERS = np.array([-0.5, 0.2, 0.6, -1, -2, -6])
CUBE = evo.Reals(4, 0, 1)


def bowl(x):
    return ((x - 0.3) ** 2).sum()


def test_the_gradient_of_the_likelihood_is_its_slope():
    slope = optimize.approx_fprime(HYPERPARAMETERS, lambda each: misfit(each, GENE_OF, POINTS, VALUES)[0], 1e-6)
    assert misfit(HYPERPARAMETERS, GENE_OF, POINTS, VALUES)[1] == pytest.approx(slope, abs=1e-3)


def test_a_prediction_is_the_textbooks_and_pending_points_change_only_its_doubt():
    kernel = Kernel(HYPERPARAMETERS, GENE_OF)
    model = GaussianProcess(kernel, POINTS[:12], VALUES[:12])
    asked = POINTS[16:]
    means, _ = model.predict(asked)
    model.believe(POINTS[12:14])
    model.believe(POINTS[14:16])
    shared = kernel(asked, POINTS[:16])
    explained = shared @ np.linalg.solve(kernel(POINTS[:16], POINTS[:16]) + kernel.noise * np.eye(16), shared.T)
    ratios = model.predict(asked)[1] ** 2 / (kernel(asked, asked) - explained).diagonal()
    assert ratios == pytest.approx(ratios[0])
    assert model.predict(asked)[0] == pytest.approx(means)
    assert model.predict(POINTS[:12])[0] == pytest.approx(model.scaled(VALUES[:12]), abs=0.1)
    mean, gradient = model.tangent(asked[0])
    assert mean == pytest.approx(means[0])
    assert gradient == pytest.approx(optimize.approx_fprime(asked[0], lambda x: model.predict(x[None])[0][0]), abs=1e-4)


@pytest.mark.parametrize("gain", [-8.0, -1.0, 0.0, 3.0, 90.0])
def test_the_expected_improvement_is_its_integral(gain):
    expected, _ = integrate.quad(lambda x: x * stats.norm.pdf(x, gain, 2), max(0, gain - 20), max(0, gain) + 20)
    assert np.exp(log_expected_improvement(np.array([gain]), np.array([2.0]))) == pytest.approx(expected)


@pytest.mark.parametrize("evaluations", [60, 600])
def test_a_warm_start_with_the_wrong_choice_finds_the_right_one_and_its_numbers(evaluations):
    centres = {"near": 0.2, "far": 0.8, "poor": 0.5}
    space = {"x": evo.Reals(3, 0, 1), "kind": evo.Choice([*centres])}

    def cost(design):
        return ((design["x"] - centres[design["kind"]]) ** 2).sum() + 0.3 * (design["kind"] != "far")

    result = evo.minimize(cost, space, initial={"x": [0.2] * 3, "kind": "near"}, evaluations=evaluations)
    assert result.trials["fitness"][0] == 0.3
    assert result.fitness < 0.01
    assert ("bayesian" in result.search) == (evaluations == 60)


@pytest.mark.parametrize("failure", [None, np.inf, 1e9])
def test_it_learns_to_stay_out_of_the_half_where_calls_fail(failure):
    result = evo.minimize(lambda x: bowl(x) if x[0] < 0.5 else failure, CUBE, evaluations=60, noisy=False)
    assert np.count_nonzero(~(result.trials["fitness"][20:] < 9)) <= 6
    assert result.fitness < 1e-3


def test_with_calls_in_flight_it_meets_a_constraint_and_an_equation_and_repeats_nothing():
    def simulate(x):
        return {"fitness": bowl(x), "constraints": 0.6 - x[0], "equalities": x[1:].sum() - 1.5}

    result = evo.minimize(simulate, CUBE, evaluations=60, in_flight=4, noisy=False)
    assert result.feasible and result.fitness == pytest.approx(0.09 + 0.12, abs=0.005)
    assert len(np.unique(result.trials["genome"], axis=0)) == 60


def test_more_equations_than_variables_are_met():
    assert evo.minimize(bowl, CUBE, equalities=lambda x: np.arange(1, 7) * (x.sum() - 1), evaluations=28).feasible


@pytest.mark.parametrize("scale", [2.0**-900, 2.0**900])
def test_the_units_of_the_fitness_make_no_difference(scale):
    assert evo.minimize(lambda x: scale * bowl(x), CUBE, evaluations=40).fitness < 1e-3 * scale
