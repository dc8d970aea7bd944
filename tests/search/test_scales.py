"""Searches of real genes under their default settings: at any scale, with noise, and beside penalties."""

import numpy as np
import pytest

import evolarium as evo
from evolarium.search.operators.mutation import VALUE_MUTATIONS

ADAPTIVE = pytest.mark.parametrize("search", [evo.ES(), evo.CMA(), evo.CMA(diagonal_above=1)], ids=repr)
LADDER = np.logspace(-9, 9, 5)


def run(search, fitness, generations):
    for _ in range(generations):
        search.tell(fitness(search.ask()))
    return search.best


def test_the_strategy_crosses_wide_bounds():
    assert evo.minimize(lambda x: ((x - 300) ** 2).sum(), evo.Reals(5, -1000, 1000), search=evo.ES()).fitness < 1e-12


@ADAPTIVE
@pytest.mark.parametrize(
    ("low", "high", "goal", "unit"),
    [
        (-1e-9, 1e-9, 3e-10, 1e-9),
        (-1e9, 1e9, 300, 1),
        (-1e18, 1e18, 300, 1),
        (-1e300, 1e300, 3e299, 1e300),
        (0, 1e9, 300, 1),
        (1e9, 1e9 + 1, 1e9 + 0.25, 1),
        (-LADDER, LADDER, LADDER / 3, LADDER),
        ([-1e3, 0, -1e9, -1e15, 300], [1e3, 301, 1e9, 1e12, 300], 300, 1),
    ],
)
def test_the_optimum_is_found_at_any_scale_and_offset(search, low, high, goal, unit):
    def cost(rows):
        return (((rows - goal) / unit) ** 2).sum(axis=1)

    assert (
        evo.minimize(cost, evo.Reals(5, low, high), search=search, batch=True, target=1e-12, generations=500).fitness
        < 1e-12
    )


def each_mutation_on_genes_of_its_own(gaussian, creep, redraw):
    """So that one kernel tries all three."""

    def mutate(genome, gene, genes, rng):
        if gene < 2:
            gaussian(genome, gene, genes, rng)
        elif gene < 4:
            creep(genome, gene, genes, rng)
        else:
            redraw(genome, gene, genes, rng)

    return mutate


@pytest.mark.parametrize(("scale", "offset"), [(1e-200, 0), (1e200, 0), (LADDER, 0), (1, 1e6)])
def test_the_genetic_algorithm_takes_the_same_path_at_any_scale(scale, offset, monkeypatch):
    mutations = (VALUE_MUTATIONS[name] for name in ("gaussian", "creep", "redraw"))
    monkeypatch.setitem(VALUE_MUTATIONS, "gaussian", each_mutation_on_genes_of_its_own(*mutations))

    def best(scale, offset):
        search = evo.GA(mutation="gaussian").start(evo.Reals(5, offset - scale, offset + scale))
        return (run(search, lambda rows: -abs((rows - offset) / scale - 0.3).sum(axis=1), 8) - offset) / scale

    assert best(scale, offset) == pytest.approx(best(1, 0), abs=1e-6)


@ADAPTIVE
@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_noise_does_not_keep_a_search_from_the_optimum(search, scale):
    rng = np.random.default_rng(0)

    def cost(rows):
        return ((rows / scale - 2) ** 2).sum(axis=1) + rng.normal(size=len(rows))

    result = evo.minimize(
        cost, evo.Reals(5, -9 * scale, 9 * scale), search=search, batch=True, noisy=True, generations=150
    )
    assert result.best / scale == pytest.approx([2] * 5, abs=0.4)


@pytest.mark.parametrize("search", [evo.ES(sigma=50), evo.ES(learning_rate=5), evo.ES(population=4)], ids=repr)
def test_what_is_left_to_the_strategy_adapts(search):
    best = run(search.start(evo.Reals(5, -1000, 1000)), lambda rows: -((rows - 300) ** 2).sum(axis=1), 500)
    assert best == pytest.approx([300] * 5, abs=3)


def test_given_steps_are_in_the_genes_own_units():
    search = evo.ES(population=2001, sigma=3, learning_rate=7).start(evo.Reals(2, -1e6, 1e6))
    genomes = search.ask()
    assert genomes.std(axis=0) == pytest.approx([3, 3], rel=0.1)
    assert run(search, lambda rows: rows.sum(axis=1), 1) - genomes[-1] == pytest.approx([7, 7])


def test_a_networks_steps_do_not_depend_on_its_weight_limit():
    def history(search):
        settings = {"brain.weight_limit": 100, "scoring.validation_episodes": 9, "scoring.test_episodes": 9}
        return evo.train("snake", settings=settings, search=search, generations=3, workers=1).history.tolist()

    assert history(evo.ES(population=8)) == history(evo.ES(population=8, sigma=0.1, learning_rate=0.05))


def in_a_far_box(rows, penalty):
    """Valid in 1 part in 3,000 of Reals(5, -5, 5), and least on a wall of that part."""
    return np.where((abs(rows - [3, -3, 3, -3, 3]) <= 1).all(axis=1), (rows**2).sum(axis=1), penalty)


@ADAPTIVE
@pytest.mark.parametrize(("optimise", "sign"), [(evo.minimize, 1), (evo.maximize, -1)])
@pytest.mark.parametrize("initial", [None, [-4, 4, -4, 4, -4]])
def test_an_infinite_penalty_is_escaped(search, optimise, sign, initial):
    space = evo.Reals(5, -5, 5)
    result = optimise(lambda rows: sign * in_a_far_box(rows, np.inf), space, search=search, batch=True, initial=initial)
    assert sign * result.fitness == pytest.approx(20, abs=0.01)


@pytest.mark.parametrize("search", [evo.ES(), evo.ES(sigma=0.1, learning_rate=0.05), evo.CMA()], ids=repr)
@pytest.mark.parametrize("penalty", [np.inf, np.nan])
def test_the_recommended_genome_is_valid(search, penalty):
    best = run(search.start(evo.Reals(5, -5, 5)), lambda rows: -in_a_far_box(rows, penalty), 300)
    assert np.isfinite(in_a_far_box(best[None], penalty)).all()


@ADAPTIVE
def test_a_search_can_be_restored_in_any_generation(search):
    def fitness(rows):
        return np.where(rows.min(axis=1) > 4.7, 7 - ((rows - 4.8) ** 2).sum(axis=1), -np.inf)

    space = evo.Reals(2, -5, 5)
    whole, copy = search.start(space), search.start(space)
    run(whole, fitness, 1)
    for _ in range(120):  # lost, then homing in, and for CMA-ES starting again
        copy.restore({name: array.copy() for name, array in whole.state.items()}, whole.best.copy(), whole.generation)
        assert (copy.ask() == whole.ask()).all()
        assert (run(copy, fitness, 1) == run(whole, fitness, 1)).all()
        run(whole, fitness, 1)
