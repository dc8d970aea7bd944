"""`maximize` and `minimize`, and the faults that users of such libraries report."""

import itertools
import math
import random
import runpy
import threading
from pathlib import Path

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evolarium as evo
from helpers import ROOT, cli_here, python

SMALL = evo.GA(population=20)
SPHERE = evo.Reals(4, -3, 5)
SEARCHES = [
    SMALL,
    evo.GA(population=20, elites=0, selection="roulette"),
    evo.ES(population=20),
    evo.CMA(population=20),
    evo.DE(population=20),
]


def sphere(x):
    return float(((x - 1) ** 2).sum())


def test_plain_batch_and_compiled_functions_give_one_run():
    weights = np.arange(40) - 13

    def plain(bits):
        return (bits * weights).sum()

    runs = [
        evo.maximize(function, evo.Bits(40), generations=30, seed=3, batch=batch, workers=workers)
        for function, batch, workers in [
            (plain, False, None),
            (lambda rows: rows @ weights, True, None),
            (numba.njit(plain), False, 1),
            (numba.njit(plain), False, 8),
            (numba.njit("float64(int64[:])")(plain), False, None),
        ]
    ]
    assert len({(run.best.tobytes(), run.history.tobytes()) for run in runs}) == 1
    assert runs[0].fitness == weights.clip(0).sum()


def test_a_small_tour_is_the_shortest_by_brute_force():
    cities = np.random.default_rng(1).random(7) + 1j * np.random.default_rng(2).random(7)

    def length(tour):
        return abs(np.diff(cities[[*tour, tour[0]]])).sum()

    shortest = min(length((0, *rest)) for rest in itertools.permutations(range(1, 7)))
    assert evo.minimize(length, evo.Permutation(7), generations=30).fitness == pytest.approx(shortest)


def test_cma_homes_in_on_a_tilted_valley_and_on_a_bound():
    def rosenbrock(x):
        return (100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2).sum()

    assert (
        evo.minimize(rosenbrock, evo.Reals(5, -5, 5), search=evo.CMA(), target=1e-12, generations=999).fitness < 1e-12
    )
    corner = evo.maximize(np.sum, evo.Reals(3, [0, 2, 7], [1, 2, 9]), search=evo.CMA(diagonal_above=2), generations=150)
    assert corner.best == pytest.approx([1, 2, 9], abs=1e-6)


@pytest.mark.parametrize("search", SEARCHES, ids=repr)
@pytest.mark.parametrize("optimise", [evo.maximize, evo.minimize])
def test_the_best_is_the_best_ever_scored_even_if_the_function_spoils_its_argument(search, optimise):
    scores = []

    def spoiling(x):
        assert ((x >= -3) & (x <= 5)).all()
        scores.append(sphere(x))
        x[:] = 99
        return scores[-1]

    steps, pick = [], max if optimise is evo.maximize else min
    result = optimise(spoiling, SPHERE, search=search, generations=15, callback=steps.append, noisy=False)
    assert result.fitness == pick(scores) == sphere(result.best) == pick(result.history["fitness_best"])
    assert len(scores) == result.evaluations == len({tuple(x) for step in steps for x in step.genomes})
    assert result.history["fitness_median"][3] == np.median([*map(sphere, steps[3].genomes)])


@pytest.mark.parametrize("search", SEARCHES, ids=repr)
@pytest.mark.parametrize("optimise", [evo.maximize, evo.minimize])
@pytest.mark.parametrize("invalid", [None, math.nan])
def test_invalid_fitness_ranks_last_is_counted_and_stays_out_of_means(search, optimise, invalid):
    scores = []

    def patchy(x):
        scores.append(invalid if x[0] * 100 % 1 < 0.3 else sphere(x))
        return scores[-1]

    steps = []
    result = optimise(patchy, SPHERE, search=search, generations=5, callback=steps.append)
    assert result.invalid == np.isnan(np.array(scores, float)).sum() > 0
    scored = np.array([[*map(patchy, step.genomes)] for step in steps], float)
    assert result.fitness == patchy(result.best)
    assert result.history["fitness_mean"] == pytest.approx(np.nanmean(scored, axis=1))
    assert result.history["fitness_median"] == pytest.approx(np.nanmedian(scored, axis=1))


@pytest.mark.parametrize("penalty", [math.inf, 1e308])
def test_an_infinite_penalty_is_a_score(penalty):
    result = evo.minimize(lambda x: penalty if x[0] < 0 else sphere(x), SPHERE, search=SMALL, generations=5)
    assert (result.invalid, result.fitness) == (0, sphere(result.best))


@pytest.mark.parametrize("compile_", [lambda function: function, numba.njit])
def test_an_exception_names_the_genome_and_what_was_finished_is_kept(compile_):
    def fragile(x):
        if x.sum() == 12:
            raise ValueError("too many")
        return x.sum()

    with pytest.raises(evo.FitnessError, match=r"(?s)ValueError: too many.*\[1, 1, 1") as caught:
        evo.maximize(compile_(fragile), evo.Bits(12), search=SMALL, out="run")
    assert caught.value.genome.tolist() == [1] * 12
    assert evo.load("run").generations > 1


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        (lambda x: None, {}, "Every fitness in generation \\d+ is NaN or None"),
        (lambda x: x, {}, "should return one number"),
        (lambda x: "3", {}, "should return one number, but returned '3'"),
        (lambda rows: rows.sum(), {"batch": True}, r"shape \(\d+,\), but returned shape \(\)"),
        (lambda rows: rows.sum(axis=0), {"batch": True}, r"but returned shape \(4,\)"),
        (lambda rows: None, {"batch": True}, "but returned None"),
        (numba.njit(lambda x: x * 2), {}, "return one number"),
        (numba.njit("float64(int64[:])")(lambda x: 0.0), {}, "cannot hold genes of float64"),
        (3, {}, "should be the fitness function"),
        (sphere, {"population": 5}, r"search=evo.GA\(population="),
        (sphere, {"generation": 5}, "Did you mean generations"),
        (sphere, {"generations": 0}, "generations should be greater"),
        (sphere, {"search": "ga"}, r"evo.GA\(\)"),
        (sphere, {"search": evo.MapElites()}, "needs a world with traits"),
        (sphere, {"initial": [[0, 0, 0, 6]]}, "gene 3 of row 0 is 6, but should be a number from -3 to 5"),
        (sphere, {"initial": [0, 0]}, "rows of 4 numbers"),
        (sphere, {"initial": np.zeros((21, 4)), "search": SMALL}, "21 initial genomes"),
        (sphere, {"resume": True}, "needs the run's folder"),
        (sphere, {"backend": "cuda"}, "Only compiled worlds"),
        (lambda x, lock=threading.Lock(): 0, {"workers": 2}, "cannot be sent to other processes"),  # noqa: B008
    ],
)
def test_bad_input_names_its_cause(function, options, cause):
    with pytest.raises(evo.InputError, match=cause):
        evo.maximize(function, SPHERE, **options)


def test_numbers_neither_wrap_nor_lose_precision():
    ones = {"initial": np.ones(1000), "generations": 1, "search": evo.GA(population=3)}
    assert evo.maximize(sum, evo.Bits(1000), **ones).fitness == 1000
    assert evo.maximize(lambda rows: [sum(row) for row in rows], evo.Bits(1000), batch=True, **ones).fitness == 1000
    assert evo.maximize(lambda x: (1e15 + x.sum(),), evo.Bits(1000), **ones).fitness == 1e15 + 1000
    assert evo.minimize(lambda x: x.sum() - 13, evo.Bits(5), generations=9).fitness == -13


@given(st.sampled_from([1, 2, 3, 7, 25]), st.integers(1, 4), st.integers(-3, 3), st.integers(0, 3), st.integers(0, 99))
def test_any_size_is_exact_and_every_genome_is_valid(population, length, low, span, seed):
    def look(rows):
        assert rows.shape == (population, length) and rows.dtype == np.int64
        assert low <= rows.min() <= rows.max() <= low + span
        return rows.sum(axis=1)

    search = evo.GA(population=population, mutation="gaussian", mutation_step=1e9)
    space = evo.Integers(length, low, low + span)
    result = evo.maximize(look, space, batch=True, noisy=False, search=search, generations=4, seed=seed)
    assert result.evaluations == 4 * population


def test_each_limit_stops_the_run():
    reached = evo.minimize(sphere, SPHERE, target=0.05)
    assert reached.history["fitness_best"][-1] == reached.fitness <= 0.05 < reached.history["fitness_best"][-2]
    assert evo.minimize(sphere, SPHERE, search=SMALL, evaluations=90).evaluations == 90
    assert evo.minimize(sphere, SPHERE, seconds=1e-9).generations == 1


def test_a_callback_sees_each_generation_may_stop_the_run_and_cannot_disturb_it():
    steps = []
    before = random.getstate(), np.random.get_state()[1].tobytes()
    plain = evo.minimize(sphere, SPHERE, search=SMALL, generations=6)
    assert (random.getstate(), np.random.get_state()[1].tobytes()) == before

    def watch(step):
        steps.append(step)
        evo.maximize(sum, evo.Bits(3), generations=1, seed=random.getrandbits(9))
        return step.generation == 6

    assert evo.minimize(sphere, SPHERE, search=SMALL, callback=watch).history.tolist() == plain.history.tolist()
    assert [step.fitness for step in steps] == np.minimum.accumulate(plain.history["fitness_best"]).tolist()
    assert [*map(sphere, steps[2].genomes)] == steps[2].scores.tolist()


@pytest.mark.parametrize("search", SEARCHES, ids=repr)
def test_an_initial_genome_is_never_lost(search):
    result = evo.minimize(sphere, SPHERE, search=search, initial=[[2, 2, 2, 2], [1, 1, 1, 1]], generations=3)
    assert (result.fitness, result.best.tolist()) == (0, [1, 1, 1, 1])


def test_pure_noise_is_not_reported_as_progress():
    rng = np.random.default_rng(0)
    options = {"batch": True, "noisy": True, "search": SMALL, "generations": 20}
    results = [
        evo.maximize(lambda rows: rng.normal(size=len(rows)), SPHERE, seed=seed, **options) for seed in range(40)
    ]
    assert sum(low < 0 < high for low, high in (result.interval for result in results)) >= 35


@pytest.mark.parametrize("out", [None, "run"])
def test_a_noisy_optimum_is_found(out):
    rng = np.random.default_rng(0)
    result = evo.minimize(lambda x: sphere(x) + rng.normal(), SPHERE, search=SMALL, noisy=True, generations=99, out=out)
    assert sphere(result.best) < 0.5
    assert result.fitness == pytest.approx(sphere(result.best), abs=0.35)


@pytest.mark.parametrize("search", [*SEARCHES, evo.CMA(population=8, diagonal_above=1)], ids=repr)
def test_a_stored_run_resumes_exactly(search):
    whole = evo.minimize(sphere, SPHERE, search=search, generations=10, initial=[0, 0, 0, 0])
    evo.minimize(sphere, SPHERE, search=search, generations=5, initial=[0, 0, 0, 0], out="run")
    resumed = evo.minimize(sphere, SPHERE, search=search, generations=10, out="run", resume=True)
    assert (resumed.history.tolist(), resumed.fitness) == (whole.history.tolist(), whole.fitness)
    assert evo.load("run").champion.genome.tolist() == whole.best.tolist()


def test_a_stored_run_is_data_and_guards_itself(caplog):
    evo.minimize(sphere, SPHERE, generations=2, out="run")
    with pytest.raises(evo.InputError, match="add resume=True"):
        evo.minimize(sphere, SPHERE, out="run")
    with pytest.raises(evo.InputError, match=r"world\.minimize = True"):
        evo.maximize(sphere, SPHERE, out="run", resume=True)
    assert "does not hold its fitness function" in cli_here("resume", "run", "--generations=3").stderr
    assert evo.resume("run", world=sphere, generations=3).generations == 3
    assert not caplog.text
    changed = evo.minimize(lambda x: 9 + sphere(x), SPHERE, generations=4, out="run", resume=True)
    assert changed.fitness == 9 + sphere(changed.best)
    assert "function has changed" in caplog.text
    evo.plot("run", "curves.png")
    evo.export("run", "genes.gif")


def test_slow_functions_spread_over_processes_with_no_main_guard_and_the_same_result():
    Path("script.py").write_text(
        """
import os, time, pathlib, evolarium as evo
def slow(x):
    time.sleep(0.03)
    pathlib.Path(f"pid-{os.getpid()}").touch()
    return x.sum()
options = dict(search=evo.GA(population=40), generations=2)
spread = evo.maximize(lambda x: slow(x), evo.Bits(30), workers=2, **options)
print(spread.history.tolist() == evo.maximize(sum, evo.Bits(30), **options).history.tolist())
try:
    evo.maximize(lambda x: x[99], evo.Bits(30), workers=2, **options)
except evo.FitnessError as error:
    print(error)
""",
        "utf-8",
    )
    result = python("script.py")
    assert result.stdout.startswith("True\nThe fitness function failed. IndexError"), result.stderr
    assert "The genome" in result.stdout
    assert len([*Path().glob("pid-*")]) > 1


def test_a_quick_function_comes_back_to_this_process(monkeypatch):
    monkeypatch.setattr("evolarium.engine.function.dispatch._SENDING_SECONDS", 1)  # however busy the machine is
    calls = []
    options = {"search": SMALL, "evaluations": 3000}
    result = evo.maximize(lambda x: calls.append(x) or sum(x), evo.Bits(300), workers=2, **options)
    assert 1900 < len(calls) <= 2000
    assert result.history.tolist() == evo.maximize(sum, evo.Bits(300), **options).history.tolist()


@pytest.mark.parametrize(
    ("name", "says"), [("knapsack", "of 600"), ("salesman", "to 6."), ("gymnasium_run", "Return 500")]
)
def test_the_examples_run(name, says, capsys):
    runpy.run_path(str(ROOT / "examples" / f"{name}.py"))
    assert says in capsys.readouterr().out
