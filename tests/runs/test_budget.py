"""Limits on calls and on time. The clock here is one that only the problem itself moves."""

import time
from types import SimpleNamespace

import gymnasium
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evolarium as evo

SPACE = evo.Reals(3, -5, 5)


class Logged:
    def __init__(self, noise=0.0, each_call=lambda: None):
        self.scores, self.noise, self.each_call, self.rng = [], noise, each_call, np.random.default_rng(0)

    def __call__(self, genomes):
        self.each_call()
        scores = (genomes**2).sum(axis=-1) + self.noise * self.rng.normal(size=genomes.shape[:-1])
        self.scores += np.ravel(scores).tolist()
        return scores


@pytest.fixture
def clock(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    clock.wait = lambda seconds: setattr(clock, "now", clock.now + seconds)
    monkeypatch.setattr(time, "perf_counter", lambda: clock.wait(1e-7) or clock.now)
    return clock


@given(st.integers(1, 700), st.sampled_from([None, evo.GA(population=7), evo.CMA(), evo.ES(), evo.DE()]), st.booleans())
def test_an_exact_function_is_called_just_as_often_as_allowed(evaluations, search, batch):
    function, initial = Logged(), np.ones((2, 3))
    result = evo.minimize(function, SPACE, search=search, evaluations=evaluations, batch=batch, initial=initial)
    assert result.evaluations == len(function.scores) == evaluations
    assert result.fitness == min(function.scores) == (result.best**2).sum()


@given(st.integers(2, 3000), st.sampled_from([None, evo.GA(population=7)]), st.sampled_from([1, 3]))
def test_a_noisy_functions_validations_and_report_come_out_of_its_budget(evaluations, search, episodes):
    function, settings = Logged(noise=1), {"scoring.episodes": episodes}
    result = evo.minimize(function, SPACE, search=search, evaluations=evaluations, noisy=True, settings=settings)
    assert 0.8 * evaluations - 3 <= len(function.scores) == result.evaluations <= evaluations
    assert np.isfinite(result.fitness)


def test_a_generation_that_was_cut_short_is_in_the_history_and_is_finished_on_resuming():
    options = {"search": evo.CMA(population=20), "noisy": False, "out": "run", "resume": True}
    first = evo.minimize(function := Logged(), SPACE, evaluations=50, **options)
    assert (first.generations, first.history["fitness_mean"][-1]) == (3, pytest.approx(np.mean(function.scores[40:])))
    assert evo.load("run").history.tolist() == first.history.tolist()
    assert evo.minimize(function, SPACE, evaluations=50, **options).history.tolist() == first.history.tolist()
    assert len(function.scores) == 50 + 1  # which checks that the function is the same
    resumed = evo.minimize(function, SPACE, generations=6, **options)
    whole = evo.minimize(Logged(), SPACE, search=options["search"], generations=6)
    assert (resumed.history.tolist(), resumed.evaluations) == (whole.history.tolist(), len(function.scores) - 2)
    assert np.loadtxt("run/history.csv", delimiter=",", skiprows=1)[:, 0].tolist() == [1, 2, 3, 4, 5, 6]


def test_a_noisy_budget_holds_across_a_resume():
    function = Logged(noise=1)
    for evaluations in (500, 500, 520, 1000):
        result = evo.minimize(function, SPACE, evaluations=evaluations, noisy=True, out="run", resume=True)
        assert len(function.scores) - 3 <= result.evaluations <= evaluations  # a run at its limit is only checked


@pytest.mark.parametrize("seconds", [0.5, 2.4, 3.9])
def test_a_time_limit_throws_no_score_away_even_in_the_first_generation(clock, seconds):
    function = Logged(each_call=lambda: clock.wait(0.01))
    result = evo.maximize(function, SPACE, seconds=seconds)
    assert (result.fitness, result.evaluations) == (max(function.scores), len(function.scores))
    assert clock.now == pytest.approx(seconds, abs=0.1)


@pytest.mark.parametrize(("seconds", "length", "learns"), [(2, 1000, False), (20, 10, True)])
def test_a_slow_environment_ends_near_the_time_limit(clock, caplog, seconds, length, learns):
    class Slow(gymnasium.Env):
        observation_space = action_space = gymnasium.spaces.Discrete(2)

        def reset(self, *, seed=None, options=None):
            return 0, {}

        def step(self, action):
            clock.wait(0.008)
            return 0, float(action), False, False, {}

    gymnasium.register(name := f"Slow{length}-v0", Slow, max_episode_steps=length)
    run = evo.train(f"gym:{name}", seconds=seconds, workers=1)
    assert seconds <= clock.now < 1.4 * seconds + 5
    assert (run.generations > 0, run.report.episodes > 8, "learned nothing" not in caplog.text) == (learns,) * 3
