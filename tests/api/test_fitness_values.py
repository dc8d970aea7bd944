"""One function gives one answer in every mode, and no value is dropped in silence."""

import inspect
import json
from pathlib import Path

import numba
import numpy as np
import pytest

import evolarium as evo
from helpers import cli_here

VALUES = (20_000, 12_000, 9_000, 3_000, 2_000, 1_000)
RARELY = """
from evolarium import uniform
SENSES, ACTIONS, STATE, METRICS = ["one"], ["wait"], {"hits": float}, ["accuracy"]
def reset(state, level, rng): state.hits = 1.0 if uniform(rng) < 0.05 else 0.0
def sense(state, level, agent, senses): pass
def step(state, level, actions, rng): return True
def score(state, level, agent, result): result.accuracy = state.hits / state.hits
"""


def knapsack(bits):
    return sum(bits[..., index] * value for index, value in enumerate(VALUES))


def as_binary(bits):
    number = 0
    for index in range(bits.shape[-1]):
        number = 2 * number + bits[..., index]
    return number


@numba.njit
def running_total(bits):
    totals = np.zeros_like(bits)
    for index in range(len(bits)):
        totals[index] = totals[index - 1] + 50 * bits[index]
    return totals[-1]


@numba.njit
def in_place(bits):
    for index in range(len(bits)):
        bits[index] *= 200
    return bits.sum() / 200


@numba.njit
def in_a_helper(bits):
    return running_total(bits)


@numba.njit
def in_a_list(bits):
    totals = [bits[0]]
    totals[0] += 200 * bits[1]
    return totals[0]


@numba.njit
def one_at_a_time(bits):
    number = bits[0]
    for bit in bits[1:]:
        number = number + number + bit
    return number


@pytest.mark.parametrize(
    ("function", "length", "batch", "best"),
    [
        (knapsack, 6, True, 47_000),
        (as_binary, 20, True, 2**20 - 1),
        (running_total, 4, False, 200),
        (in_place, 4, False, 4),
        (in_a_helper, 4, False, 200),
        (in_a_list, 2, False, 201),
        (one_at_a_time, 12, False, 4095),
    ],
)
def test_arithmetic_on_bits_does_not_wrap_around(function, length, batch, best):
    steps = []
    result = evo.maximize(function, evo.Bits(length), batch=batch, generations=40, callback=steps.append, out="run")
    assert result.fitness == function(result.best.copy()) == function(evo.load("run").champion.genome) == best
    assert [*map(function, steps[0].genomes)] == steps[0].scores.tolist()


def test_nor_on_what_ask_returns():
    search = evo.GA().start(evo.Bits(6))
    search.tell(fitness := knapsack(search.ask()))
    assert fitness.max() == knapsack(search.best) == 47_000


@pytest.mark.parametrize("batch", [False, True])
def test_a_masked_fitness_ranks_last(batch):
    result = evo.minimize(lambda x: 1 + np.ma.sqrt(x[..., 0]), evo.Reals(1, -1, 1), batch=batch, generations=5)
    assert (result.fitness >= 1, result.best[0] >= 0, result.invalid > 0) == (True, True, True)


@pytest.mark.parametrize("sign", [1, -1])
def test_an_infinite_penalty_leaves_usable_curves(sign):
    optimize = evo.minimize if sign > 0 else evo.maximize
    result = optimize(lambda x: sign * (np.inf if x[0] > -0.5 else x[1] ** 2), evo.Reals(2, -1, 1), generations=9)
    assert np.isfinite(result.history.tolist()).all()


@pytest.mark.parametrize("seed", range(4))
def test_a_small_generation_that_is_all_invalid_by_bad_luck_does_not_end_the_run(seed):
    def mostly_invalid(x):
        return (x**2).sum() if x[0] > 0.8 else None

    assert evo.minimize(mostly_invalid, evo.Reals(3, -1, 1), search=evo.CMA(population=8), seed=seed).fitness < 0.7


def test_each_metric_says_how_many_episodes_counted():
    Path("rarely.py").write_text(RARELY, "utf-8")
    run = evo.train("rarely.py", settings={"scoring.episodes": 200}, generations=1)
    assert run.history["accuracy_mean"].tolist() == [1]
    assert 25 < (counted := run.metrics["accuracy"].samples) < 80
    assert evo.load(run.path).metrics["accuracy"].samples == counted
    assert f"from {counted} episodes" in cli_here("eval", run.path, "--world=rarely.py").stdout
    printed = json.loads(cli_here("eval", run.path, "--world=rarely.py", "--json").stdout)
    assert printed["metrics"]["accuracy"]["samples"] == counted


def test_a_genome_that_mostly_fails_does_not_win_by_its_few_good_scores():
    rng = np.random.default_rng(0)

    def risky(bits):
        return (10.0 if rng.random() < 0.2 else None) if bits[0] else 5 + 4 * rng.normal()

    assert evo.maximize(risky, evo.Bits(1), search=evo.GA(population=4), noisy=True, generations=400).best == [0]


@pytest.mark.parametrize("function", ["maximize", "minimize", "train", "resume", "sweep", "resume_sweep"])
def test_help_shows_every_option(function):
    parameters = inspect.signature(getattr(evo, function)).parameters
    assert (parameters["backend"].default, parameters["seconds"].default) == ("cpu", None)
    assert not any(each.kind is each.VAR_KEYWORD for each in parameters.values())
