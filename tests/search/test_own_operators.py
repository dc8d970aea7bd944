"""A user's own crossover and mutation."""

import numpy as np
import pytest

import evolarium as evo
from helpers import SMALL

FIVE_OF_TWENTY = [np.roll(np.arange(20) < 5, shift) for shift in range(20)]


def exchange(genome, rng):
    pair = rng.choice(len(genome), 2)
    genome[pair] = genome[pair[::-1]]


def draw_from_both(mother, father, rng):
    child = np.zeros_like(mother)
    child[rng.choice(np.flatnonzero(mother | father), mother.sum(), replace=False)] = 1
    return child


def test_only_they_change_genomes_and_a_run_resumes_with_them():
    def value(bits):
        assert bits.sum() == 5
        return bits @ (np.arange(20) ** 2 % 23)

    options = {"search": evo.GA(population=20, crossover=draw_from_both, mutation=exchange), "initial": FIVE_OF_TWENTY}
    whole = evo.maximize(value, evo.Bits(20), generations=30, **options)
    evo.maximize(value, evo.Bits(20), generations=4, out="run", **options)
    with pytest.raises(evo.InputError, match="crossover is a function of yours"):
        evo.resume("run", world=value, generations=9)
    resumed = evo.maximize(value, evo.Bits(20), generations=30, out="run", resume=True, **options)
    assert (resumed.history.tolist(), resumed.fitness) == (whole.history.tolist(), whole.fitness)
    assert whole.fitness > whole.history["fitness_best"][0]


def test_they_take_dicts_serve_several_objectives_and_are_kept_in_bounds():
    search = evo.NSGA(
        population=10,
        crossover=lambda mother, father, rng: (father, mother),
        mutation=lambda part, rng: {"n": part["n"] * 2.4},
    )
    front = evo.pareto(
        lambda part: (part["n"],) * 2, {"n": evo.Integer(1, 999)}, ["max", "max"], search=search, generations=9
    )
    assert front.genomes == [{"n": 999}]


def test_a_worlds_brains_may_be_bred_by_them():
    search = evo.GA(population=20, mutation=lambda genome, rng: 0 * genome, elites=0)
    run = evo.train("snake", preset="classic", search=search, settings=SMALL, generations=2)
    assert not evo.resume(run.path, search=search, generations=3).best(3).genome.any()


@pytest.mark.parametrize(
    ("operators", "cause"),
    [
        ({"mutation": lambda genome: genome}, r"should be a function of \(genome, rng\)"),
        ({"mutation": lambda genome, rng: genome[1:]}, "your mutation should be rows of 5 numbers"),
        ({"mutation": lambda genome, rng: 0 * genome}, "should hold each number from 0 to 4 once"),
        ({"crossover": lambda mother, father, rng: mother[9]}, "(?s)The crossover failed.*IndexError"),
    ],
)
def test_a_mistake_names_the_operator(operators, cause):
    with pytest.raises(evo.InputError, match=cause):
        evo.maximize(np.argmax, evo.Permutation(5), search=evo.GA(**operators))
