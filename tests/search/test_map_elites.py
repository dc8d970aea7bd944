from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evolarium as evo
from evolarium.core.scores import Columns, Metric, ProblemSpec, Scores, Trait
from helpers import outcome

TRAITS = {"first": Trait(0, 1, 4), "second": Trait(0, 1, 3)}


def scores(fitness, traits):
    return Scores(np.column_stack([fitness, traits]), Columns({"fitness": Metric()}, traits=TRAITS))


@given(st.sampled_from([1, 2, 7, 25]), st.integers(0, 99))
def test_each_cell_holds_the_best_that_ever_fell_in_it(population, seed):
    method, expected = evo.MapElites(population=population), np.full((4, 3), np.nan)
    search = method.start(evo.Reals(3, -0.2, 1.2), seed=seed, spec=ProblemSpec(traits=TRAITS))
    for _ in range(12):
        genomes = search.ask()
        fitness = np.where(genomes[:, 2] < 0, np.nan, genomes[:, 2])
        for (first, second, _), score in zip(genomes, fitness, strict=True):
            cell = min(max(int(first * 4), 0), 3), min(max(int(second * 3), 0), 2)
            expected[cell] = np.fmax(expected[cell], score)
        search.tell(scores(fitness, genomes[:, :2]))
    elites = method.elites(TRAITS, search.state)
    np.testing.assert_array_equal(elites.fitness, expected)
    assert (elites.genomes[..., 2] == expected)[~np.isnan(expected)].all()


def test_luck_does_not_stay_in_the_archive():
    rng, method = np.random.default_rng(0), evo.MapElites(population=48)
    search = method.start(evo.Reals(2, 0, 1), spec=ProblemSpec(traits=TRAITS, noisy=True))
    best_scores = []
    for _ in range(300):
        search.tell(scores(rng.normal(size=48), search.ask()))
        best_scores += search.state["fitness"][search.state["replays"] == 1].tolist()
    assert abs(np.mean(best_scores)) < 0.8  # the best of so many draws would be near 3


@pytest.mark.parametrize("world", ["forage", "snake", "maze"])
def test_a_run_resumes_exactly_and_its_archive_is_drawn(world):
    options = {"search": evo.MapElites(population=30), "preset": "classic", "settings": {"scoring.test_episodes": 9}}
    whole, half = (evo.train(world, generations=generations, **options) for generations in (8, 4))
    resumed = evo.resume(half.path, generations=8)
    assert outcome(resumed) == outcome(whole)
    assert np.isfinite(resumed.elites.fitness).sum() > 3
    evo.plot(resumed, "map.svg")
    assert "elites in" in Path("map.svg").read_text("utf-8")


def test_a_problem_with_no_traits_is_refused():
    with pytest.raises(evo.InputError, match="needs a world with traits"):
        evo.maximize(sum, evo.Reals(3, 0, 1), search=evo.MapElites())
