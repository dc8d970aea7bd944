"""Where few genomes are feasible, or there are few at all: equations, rules on many bits, and small spaces."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import evolarium as evo
from evolarium.core.scores import VIOLATION, Columns, Metric, Scores
from evolarium.search.enumeration import Enumeration
from evolarium.search.repair import Repair

COSTS = np.random.default_rng(0).random((2, 120))
LEAST = COSTS.reshape(2, 24, 5).min(axis=2).sum(axis=1)  # 4, where chance gives 12
BITS = evo.Bits(120)
COLUMNS = Columns({"fitness": Metric()}, {VIOLATION: Metric()}, constrained=True)


def bins_too_many(bits):
    return bits.reshape(24, 5).sum(axis=1) - 1


@pytest.mark.parametrize("in_flight", [1, 4])
def test_twelve_weights_that_sum_to_one_reach_the_optimum(in_flight):
    risks = np.arange(1.0, 13)
    options = {"equalities": lambda w: w.sum() - 1, "evaluations": 1500, "in_flight": in_flight}
    result = evo.minimize(lambda w: risks @ w**2, evo.Reals(12, 0, 1), **options)
    assert result.feasible and result.fitness == pytest.approx((1 - 1e-4) ** 2 / (1 / risks).sum(), abs=1e-5)


def test_a_parabola_is_followed_to_its_nearest_point():
    """The problem g11 of CEC 2006, whose optimum is 0.7499 within the tolerance."""
    options = {"equalities": lambda x: x[1] - x[0] ** 2, "evaluations": 300}
    result = evo.minimize(lambda x: x[0] ** 2 + (x[1] - 1) ** 2, evo.Reals(2, -1, 1), **options)
    assert result.feasible and result.fitness == pytest.approx(0.7499, abs=1e-5)


def test_curved_equations_are_followed_to_the_best_of_several_optima():
    """The problem g13 of CEC 2006."""

    def equations(x):
        return x @ x - 10, x[1] * x[2] - 5 * x[3] * x[4], x[0] ** 3 + x[1] ** 3 + 1

    high = np.array([2.3, 2.3, 3.2, 3.2, 3.2])
    options = {"equalities": equations, "evaluations": 20_000, "target": 0.05395}
    result = evo.minimize(lambda x: np.exp(x.prod()), evo.Reals(5, -high, high), **options)
    assert result.feasible and result.fitness <= 0.05395


@pytest.mark.parametrize(
    "rule",
    [{"equalities": bins_too_many}, {"constraints": lambda bits: abs(bins_too_many(bits))}],
    ids=["equalities", "abs"],
)
def test_each_item_goes_to_its_cheapest_bin(rule):
    result = evo.minimize(COSTS[0].dot, BITS, evaluations=3000, target=LEAST[0] + 1e-9, **rule)
    assert result.fitness == pytest.approx(LEAST[0])


def test_a_front_of_items_in_bins_comes_near_both_bounds():
    front = evo.pareto(COSTS.dot, BITS, ["min", "min"], equalities=bins_too_many, evaluations=6000)
    assert (front.scores.min(axis=0) < LEAST + 1).all()


def test_only_a_true_line_is_mended_to():
    def scores_of(genomes):
        constraints = np.column_stack([genomes[:, :60].sum(axis=1) - 3, genomes[:, 60:].max(axis=1) - 1.5])
        return Scores(np.column_stack([genomes[:, 0], constraints.clip(0).sum(axis=1), constraints]), COLUMNS)

    genomes = np.random.default_rng(0).integers(2, size=(200, 120), dtype=np.int8)
    repair = Repair(BITS)
    repair.learn(genomes, scores_of(genomes))
    for key in range(3):  # the probes, a trial of the lines, and their use
        mended = repair.applied(genomes, BITS.none(), key)
        repair.learn(mended, scores_of(mended))
    assert np.mean(mended[:, :60].sum(axis=1) == 3) > 0.9
    assert (mended[:, 60:] == genomes[:, 60:]).all()


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(1, 4), st.integers(-3, 2), st.integers(0, 99))
def test_an_enumeration_has_each_genome_once(items, low, seed):
    space = evo.Variables({"n": evo.Integer(low, 2), "order": evo.Permutation(items), "bits": evo.Bits(2)})
    rng = np.random.default_rng(seed)
    first = space.checked({"n": rng.integers(low, 3), "order": rng.permutation(items), "bits": [0, 1]}, "first")[0]
    genomes = Enumeration(space, int(space.size), first).propose()
    assert len(np.unique(space.checked(space.decode_each(genomes), "genomes"), axis=0)) == space.size
    assert (genomes[0] == first).all()


def test_a_small_space_is_finished_with_few_repeats():
    proposed = []
    result = evo.maximize(sum, evo.Bits(11), noisy=False, callback=lambda step: proposed.append(len(step.genomes)))
    assert result.evaluations == 2048 and sum(proposed) < 2 * 2048
