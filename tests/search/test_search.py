"""The compiled searches, through ask and tell."""

import numpy as np
import pytest

import evolarium as evo
from evolarium.search.operators.selection import SELECTIONS

REALS = evo.Reals(8, -5, 5)


def run(search, fitness, generations):
    for _ in range(generations):
        search.tell(fitness(search.ask()))
    return search.best


def bowl(genomes):
    return -((genomes - 2.0) ** 2).sum(axis=1)


def rows(genomes):
    return [tuple(genome) for genome in genomes.tolist()]


def chosen_by_tournament_size(size, selection, otherwise):
    def select(pool, couple, rng):
        return selection(pool, couple, rng) if pool.tournament == size else otherwise(pool, couple, rng)

    return select


@pytest.fixture
def uniform_ga(monkeypatch):
    """Makes GAs whose selections all share one kernel, which tells them apart by the size of the tournament."""
    sizes = {name: size for size, name in enumerate(SELECTIONS, 3)}
    any_selection = SELECTIONS["tournament"]
    for name in list(SELECTIONS)[1:]:
        any_selection = chosen_by_tournament_size(sizes[name], SELECTIONS[name], any_selection)

    def make(selection, **settings):
        monkeypatch.setitem(SELECTIONS, selection, any_selection)
        return evo.GA(selection=selection, tournament=sizes[selection], crossover="uniform", **settings)

    return make


@pytest.mark.parametrize(
    ("method", "space", "goal"),
    [
        (evo.GA(crossover="one_point"), evo.Bits(100), np.arange(100) % 2),
        (evo.GA(crossover="two_point", mutation="creep"), evo.Integers(12, -20, 20), np.arange(12) - 6),
        (evo.GA(crossover="even_odd", mutation="swap"), evo.Permutation(15), np.arange(15)[::-1]),
        (evo.GA(), evo.Permutation(15), np.arange(15)),
        (evo.GA(), REALS, np.linspace(-5, 5, 8)),
        (evo.ES(), REALS, np.linspace(-5, 5, 8)),
    ],
)
def test_a_search_finds_the_goal_and_proposes_only_valid_genomes(method, space, goal):
    def nearness(genomes):
        assert ((space.genes.low <= genomes) & (genomes <= space.genes.high)).all()
        assert not isinstance(space, evo.Permutation) or (np.sort(genomes) == np.arange(15)).all()
        return -((genomes - goal) ** 2).sum(axis=1)

    assert run(method.start(space, seed=1), nearness, 400) == pytest.approx(goal, abs=0.1)


@pytest.mark.parametrize("selection", SELECTIONS)
def test_every_selection_improves_with_an_elite(selection, uniform_ga):
    search = uniform_ga(selection, population=30).start(REALS)
    bests = [bowl(run(search, bowl, 1)[None])[0] for _ in range(100)]
    assert bests == sorted(bests)
    assert bests[-1] > bests[0] / 2


@pytest.mark.parametrize("population", [1, 2, 3, 7, 25])
@pytest.mark.parametrize("space", [evo.Reals(1, 3, 3), evo.Reals(1, 0, 1), evo.Permutation(1), REALS])
def test_any_population_keeps_its_size(population, space):
    methods = [evo.GA(population=population)]
    if population > 1 and not isinstance(space, evo.Permutation):
        methods.append(evo.ES(population=population, sigma=1e30))
    for method in methods:
        search = method.start(space)
        run(search, bowl, 5)
        assert search.ask().shape == (population, space.length)
        assert ((space.genes.low <= search.ask()) & (search.ask() <= space.genes.high)).all()


def test_a_generation_is_elites_then_complementary_children_then_immigrants(uniform_ga):
    method = uniform_ga("fittest_two", population=11, elites=2, immigrants=3, crossover_rate=1, mutation_rate=0)
    search = method.start(REALS)
    old = search.ask()
    search.tell(np.arange(11))
    young = search.ask()
    assert rows(young[:2]) == rows(old[[10, 9]])
    for couple in young[2:8].reshape(3, 2, 8):
        assert (np.sort(couple, axis=0) == np.sort(old[9:], axis=0)).all()
    assert len(set(rows(young[:8]))) > 2
    assert not np.isin(young[8:], old).any()


@pytest.mark.parametrize(
    ("reproduction", "fewest", "most"), [("parents_by_epoch", 1, 2), ("parents_by_child", 50, 200)]
)
def test_reproduction_decides_how_many_parents_there_are(reproduction, fewest, most):
    search = evo.GA(reproduction=reproduction, elites=0, mutation_rate=0).start(REALS)
    old = search.ask()
    search.tell(bowl(old))
    assert fewest <= np.isin(old, search.ask()).any(axis=1).sum() <= most


@pytest.mark.parametrize(("before", "after", "spread"), [(False, True, 1), (True, False, 1), (True, True, 2**0.5)])
def test_survivors_can_be_mutated_before_and_after_breeding(before, after, spread):
    settings = {"population": 2000, "elites": 1000, "survivors": 0.5, "mutation_rate": 1, "mutation_step": 0.001}
    search = evo.GA(**settings, mutate_survivors=before, mutate_elites=after).start(REALS)
    old = search.ask()
    search.tell(-np.arange(2000))
    assert (search.ask()[:1000] - old[:1000]).std() == pytest.approx(spread / 1000, rel=0.05)
    assert (search.best == old[0]).all()


@pytest.mark.parametrize("fitness", [0.0, np.nan])
def test_ties_draw_evenly(fitness):
    search = evo.GA(population=4000, elites=0, crossover_rate=0, mutation_rate=0).start(REALS)
    place = {genome: index for index, genome in enumerate(rows(search.ask()))}
    search.tell(np.full(4000, fitness))
    assert np.mean([place[genome] for genome in rows(search.ask())]) == pytest.approx(2000, abs=100)


@pytest.mark.parametrize("method", [evo.GA(), evo.ES()])
def test_nan_ranks_last(method):
    best = run(method.start(evo.Reals(1, -5, 5), seed=2), lambda x: np.where(x[:, 0] > 4, np.nan, x[:, 0] - 100), 200)
    assert 3.5 < best[0] <= 4


def test_the_strategy_stays_put_on_a_flat_landscape():
    search = evo.ES(population=7).start(REALS)
    centre = search.ask()[-1]
    assert (run(search, lambda genomes: np.ones(7), 5) == centre).all()


@pytest.mark.parametrize("method", [evo.GA(), evo.ES()])
def test_interleaved_searches_do_not_disturb_each_other_or_global_state(method):
    global_state = np.random.get_state()[1].tolist()
    alone = run(method.start(REALS, seed=1), bowl, 5)
    same, other = method.start(REALS, seed=1), method.start(REALS, seed=2)
    for _ in range(5):
        same.ask()
        run(same, bowl, 1), run(other, bowl, 1)
    assert same.best.tolist() == alone.tolist() != other.best.tolist()
    assert np.random.get_state()[1].tolist() == global_state


@pytest.mark.parametrize("method", [evo.GA(population=7), evo.ES(population=7)])
def test_a_search_can_start_over_from_a_genome(method):
    search = method.start(REALS)
    run(search, bowl, 3)
    search.restart(np.full(8, -4.0))
    assert search.ask().mean(axis=0) == pytest.approx([-4] * 8)


def test_the_strategys_steps_halve_with_each_half_life():
    search = evo.ES(half_life=10, learning_rate=0.01).start(evo.Reals(1, -5, 5))
    moves = np.diff([run(search, lambda genomes: genomes[:, 0], 1)[0] for _ in range(22)])
    assert moves[[10, 20]] / moves[0] == pytest.approx([0.5, 0.25], rel=0.05)


def test_genomes_cannot_be_changed_behind_the_searchs_back():
    with pytest.raises(ValueError, match="read-only"):
        evo.GA().start(REALS).ask()[0, 0] = 99


@pytest.mark.parametrize(
    ("attempt", "cause"),
    [
        (lambda: evo.GA(population=3, elites=4), "elites should be from 0 to the population of 3"),
        (lambda: evo.GA(population=3, immigrants=3), "immigrants should be at most the 2 places"),
        (lambda: evo.ES(population=1), "population should be greater than or equal to 2"),
        (lambda: evo.GA(mutation="swap").start(REALS), "Choose from: mixed, gaussian, creep, redraw"),
        (lambda: evo.GA(mutation="gaussian").start(evo.Permutation(3)), "Choose from: mixed, reverse, swap, insert"),
        (lambda: evo.ES().start(evo.Bits(3)), "needs real genes"),
        (lambda: evo.GA(population=10**6).start(evo.Bits(10**4)), "past the limit"),
        (lambda: evo.GA().start(REALS).tell([1, 2]), "needs 200 values"),
        (lambda: evo.GA().start(REALS, seed=-1), "seed should be"),
    ],
)
def test_what_cannot_work_is_refused(attempt, cause):
    with pytest.raises(evo.InputError, match=cause):
        attempt()


def test_an_es_that_goes_by_fitness_avoids_a_rare_disaster_which_ranks_overlook():
    def gene_after_evolving(ranked):
        """A greater gene mostly gains a little, but on average loses much."""
        search = evo.ES(sigma=0.1, learning_rate=0.05, ranked=ranked).start(evo.Reals(1, -1, 1))
        rng = np.random.default_rng(0)
        for _ in range(80):
            genes = search.ask()[:, 0]
            search.tell(genes * np.where(rng.random(len(genes) // 2) < 0.1, -100, 1).repeat(2))
        return search.best[0]

    assert (gene_after_evolving(True), gene_after_evolving(False)) == pytest.approx((1, -1), abs=0.1)


def test_an_es_with_a_half_life_recommends_a_steadier_genome_than_its_centre():
    search = evo.ES(sigma=0.1, learning_rate=0.05, half_life=1000).start(evo.Reals(50, -1, 1))
    rng = np.random.default_rng(0)
    for _ in range(400):
        search.tell(rng.normal(size=search.population) - (search.ask() ** 2).sum(axis=1))
    assert (search.best**2).sum() < 0.5 * (search.ask().mean(axis=0) ** 2).sum()
