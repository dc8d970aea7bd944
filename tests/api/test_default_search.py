"""With no search named: the portfolio, and the memory that spares a plain function."""

import numpy as np
import pytest

import evolarium as evo
from evolarium.engine import memo
from evolarium.search import screening

TILTED = np.linalg.qr(np.random.default_rng(0).normal(size=(8, 8)))[0] * np.logspace(0, 3, 8)
MIXED = {"x": evo.Reals(2, -4, 6), "kind": evo.Choice([0, 1, 2])}
WORDS = np.frombuffer(b"methinks it is like a weasel", np.uint8)


def rastrigin(x):
    return (x * x + 10 - 10 * np.cos(2 * np.pi * x)).sum()


def ring(tour):
    return abs(np.diff(np.exp(2j * np.pi * np.append(tour, tour[0]) / len(tour)))).sum() - 2 * np.pi


PROBLEMS = {
    "a tilted valley": (lambda x: (((x - 1) @ TILTED) ** 2).sum(), evo.Reals(8, -5, 5), 1000, 1e-8),
    "many hollows": (rastrigin, evo.Reals(6, -4, 6), 15_000, 1e-8),
    "letters": (lambda text: (text != WORDS).sum(), evo.Integers(len(WORDS), 32, 122), 30_000, 0),
    "amounts": (lambda x: ((x - 123_456) ** 2).sum(), evo.Integers(5, 0, 10**6), 1000, 0),
    "a tour": (ring, evo.Permutation(40), 20_000, 0),
    "bits": (np.count_nonzero, evo.Bits(300), 5000, 0),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_each_kind_of_problem_is_solved_within_a_modest_budget(name):
    function, space, evaluations, target = PROBLEMS[name]
    assert evo.minimize(function, space, evaluations=evaluations, target=target).fitness <= target


def test_the_result_says_which_search_ran_and_the_history_which_attempt():
    result = evo.minimize(rastrigin, evo.Reals(3, -4, 6), evaluations=4000)
    assert result.search.startswith("portfolio (cma x") and "local search x" in result.search
    assert {*np.diff(result.history["attempt"])} == {0, 1}
    assert evo.minimize(rastrigin, evo.Reals(3, -4, 6), evaluations=99, noisy=True).search == "cma"
    assert evo.minimize(sum, evo.Bits(9), evaluations=99, noisy=True).search == "ga"
    assert evo.minimize(sum, evo.Bits(9), evaluations=99, settings={"search.tournament": 2}).search == "ga"


@pytest.mark.parametrize(
    ("function", "space", "constraints", "rugged"),
    [
        (rastrigin, evo.Reals(2, -4, 6), None, False),
        (rastrigin, evo.Reals(2, -4, 6), lambda x: 1.5 - x.sum(), False),
        (rastrigin, evo.Reals(2, -4, 6), lambda x: 1.5 - x.sum(), True),
        (ring, evo.Permutation(9), None, False),
        (lambda x: rastrigin(x["x"]) + x["kind"], MIXED, None, False),
    ],
)
def test_it_resumes_exactly_from_anywhere_in_any_attempt(function, space, constraints, rugged):
    options = {"constraints": constraints, "search": evo.Portfolio(budget=800, population=6, rugged=rugged)}
    whole = evo.minimize(function, space, generations=350, **options)
    changes = np.flatnonzero(np.diff(whole.history["attempt"]))[:6] + 1
    assert len(changes) >= 3
    for generations in sorted({*changes, *changes + 1, *changes + 12, 350}):
        resumed = evo.minimize(function, space, generations=min(generations, 350), out="run", resume=True, **options)
    assert resumed.history.tobytes() == whole.history.tobytes()
    assert (resumed.fitness, resumed.search) == (whole.fitness, whole.search)


def test_on_rugged_scores_a_model_picks_better_children_than_chance_does(monkeypatch):
    def typical():
        options = {"search": evo.Portfolio(rugged=True), "evaluations": 400}
        return np.median([evo.minimize(rastrigin, evo.Reals(10, -4, 6), seed=s, **options).fitness for s in range(5)])

    with_a_model = typical()
    monkeypatch.setattr(screening, "_CANDIDATES", 1)
    assert with_a_model < 0.8 * typical()


@pytest.mark.parametrize("scale", [2.0**-60, 2.0**60])
def test_the_units_of_the_fitness_make_no_difference(scale):
    scaled, plain = (
        evo.minimize(lambda x, by=by: by * rastrigin(x), evo.Reals(2, -4, 6), evaluations=2000) for by in (scale, 1)
    )
    assert scaled.history["attempt"].tolist() == plain.history["attempt"].tolist()


@pytest.mark.parametrize("search", [None, evo.GA()])
def test_a_plain_function_is_never_asked_twice(search):
    asked = []
    options = {"evaluations": 3000, "search": search, "noisy": False}
    result = evo.maximize(lambda bits: asked.append(bits.tobytes()) or bits.sum(), evo.Bits(20), **options)
    assert len({*asked}) == len(asked) == result.evaluations == 3000


def test_nor_after_a_resume_but_for_its_best():
    asked = []

    def ones(bits):
        asked.append(bits.tobytes())
        return bits.sum()

    for evaluations in (300, 600):
        evo.maximize(ones, evo.Bits(12), evaluations=evaluations, noisy=False, out="run", resume=True)
    assert (len(asked), len({*asked})) == (601, 600)


def test_a_noisy_function_is_asked_again():
    assert evo.maximize(sum, evo.Bits(2), noisy=True, evaluations=500).evaluations > 400


@pytest.mark.parametrize(
    ("space", "search", "most"),
    [
        (evo.Bits(6), None, 64),
        (evo.Permutation(4), None, 24),
        (evo.Reals(2, 1, 1), None, 1),
        (evo.Bits(30), evo.GA(mutation_rate=0), 9999),
    ],
)
def test_a_run_ends_when_nothing_new_is_left_to_try(space, search, most):
    evaluations = evo.maximize(sum, space, search=search, evaluations=10**9, noisy=False).evaluations
    assert evaluations == most or (search and evaluations < most)


def test_a_full_memory_forgets_and_changes_no_result(monkeypatch):
    options = {"search": evo.GA(population=30), "generations": 80}
    remembering = evo.maximize(sum, evo.Bits(12), **options)
    monkeypatch.setattr(memo, "MOST_BYTES", 24 * 100)
    forgetting = evo.maximize(sum, evo.Bits(12), **options)
    assert forgetting.history.tolist() == remembering.history.tolist()
    assert remembering.evaluations < forgetting.evaluations < 30 * 80


def test_an_attempt_that_starts_where_nothing_is_valid_does_not_end_the_run():
    result = evo.minimize(
        lambda x: rastrigin(x) if abs(x).max() < 0.05 else None,
        evo.Reals(3, -5, 5),
        initial=[0.01] * 3,
        evaluations=9000,
    )
    assert result.fitness < 1e-9 and result.invalid > 200
