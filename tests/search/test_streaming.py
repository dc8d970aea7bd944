"""The searches that suggest genomes while earlier ones are still being scored."""

import copy

import numpy as np
import pytest

import evolarium as evo
from evolarium.core.scores import VIOLATION, Columns, Metric, ProblemSpec, Scores

WEIGHTS = np.random.default_rng(0).random(30)
ONE = {"fitness": Metric(lower_is_better=True)}
TWO = ONE | {"other": Metric()}
MIXED = evo.Variables({"x": evo.Reals(2, -1, 2), "n": evo.Integer(0, 5), "kind": evo.Choice(["a", "b", "c"])})


def scores_of(genomes, objectives, has_an_equation):
    """Some calls fail."""
    costs = (genomes - 0.7) ** 2 @ WEIGHTS[: genomes.shape[1]]
    excess = genomes.sum(axis=1, keepdims=True) - 3.0
    constraints = np.hstack([excess - 1e-4, -excess - 1e-4]) if has_an_equation else excess
    values = np.column_stack([*[costs] * len(objectives), constraints.clip(0).sum(axis=1), constraints])
    failed = costs * 1e4 % 1 < 0.03
    values[failed] = np.nan
    values[failed, len(objectives)] = 0
    return Scores(values, Columns(objectives, {VIOLATION: Metric()}, constrained=True))


@pytest.mark.parametrize(
    ("settings", "space", "has_an_equation", "rounds"),
    [
        (evo.Portfolio(budget=100), MIXED, False, 6),
        (evo.Portfolio(budget=900), MIXED, False, 150),
        (evo.Portfolio(budget=900), evo.Reals(3, -1, 2), True, 100),
        (evo.Portfolio(budget=9000), evo.Bits(30), True, 60),
        (evo.Portfolio(budget=900), evo.Permutation(5), False, 30),
        (evo.NSGA(population=12), evo.Bits(30), True, 40),
    ],
)
def test_a_restored_search_suggests_the_same_in_whatever_order_scores_come(settings, space, has_an_equation, rounds):
    objectives = TWO if settings.trades_off else ONE
    spec = ProblemSpec(trade_offs=TWO if settings.trades_off else {}, in_flight=4)
    whole, restored = (settings.start(space, seed=1, spec=spec) for _ in range(2))
    rng = np.random.default_rng(0)
    pending = whole.suggest(6, space.none())
    restored.suggest(6, space.none())
    for _ in range(rounds):
        back, pending = np.vsplit(rng.permutation(pending), [4])
        for search in (whole, restored):
            search.observe(back, scores_of(back, objectives, has_an_equation))
        state = copy.deepcopy(restored.state)
        restored = settings.start(space, seed=1, spec=spec)
        restored.restore(state, whole.recommended, generation=0)
        genomes = whole.suggest(4, pending)
        assert restored.suggest(4, pending).tolist() == genomes.tolist()
        space.checked(space.decode_each(genomes), "genomes")
        pending = np.concatenate([pending, genomes])


def test_calls_in_flight_cost_cma_es_few_evaluations():
    def needed(in_flight):
        options = {"evaluations": 9000, "target": 1e-5, "in_flight": in_flight}
        return evo.minimize(lambda x: abs(x - 1).sum(), evo.Reals(6, -5, 5), **options).evaluations

    assert needed(8) < 2 * needed(1) < 9000
