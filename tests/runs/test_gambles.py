"""A genome that often has no score does not beat one that always has."""

import math
from pathlib import Path

import numpy as np
import pytest

import evolarium as evo
from evolarium.core.scores import Columns, Metric, Scores
from evolarium.runs.matchmaking.sides import verdicts
from helpers import outcome

GAMBLE = """
import math
from evolarium import between
SENSES, ACTIONS, STATE = ("one",), ("safe", "gamble"), {"prize": float, "tip": float}
METRICS, SETTINGS = ("prize", "tip"), {"luck": 0.2, "safety": 1.0, "on_purpose": False}
def reset(state, level, rng): pass
def sense(state, level, agent, senses): senses[0] = 1
def step(state, level, actions, rng):
    gambles = actions[0] == 1
    scored = between(rng, 0, 1) < (level.luck if gambles else level.safety)
    state.prize = 1.0 + gambles if scored else math.nan
    state.tip = 3.0 if between(rng, 0, 1) < 0.5 else math.nan
    return True
def score(state, level, agent, result):
    result.prize, result.tip = state.prize, state.tip
    result.fitness = 1.0 if level.on_purpose else state.prize
"""


@pytest.fixture
def gamble():
    Path("gamble.py").write_text(GAMBLE, "utf-8")
    return "gamble.py"


@pytest.mark.parametrize("luck", [0.2, 0.7])
@pytest.mark.parametrize("search", ["adaptive", "ga"])
def test_no_champion_gambles_nor_does_a_gambler_reach_the_target(gamble, search, luck):
    settings = {"world.luck": luck, "search.name": search, "stop.target": 1.5}
    for seed in range(10):
        run = evo.train(gamble, settings=settings, generations=30, seed=seed, workers=1)
        assert (run.champion.act([1]), run.generations) == (0, 30)
    assert run.metrics["tip"].mean == 3 and 400 < run.metrics["tip"].samples < 600


def test_nor_where_only_the_chosen_metric_is_missing(gamble):
    settings = {"world.on_purpose": True, "scoring.metric": "prize", "search.name": "ga"}
    assert evo.train(gamble, settings=settings, generations=30).champion.act([1]) == 0


def test_rechecks_resume_exactly(gamble):
    whole, part = (evo.train(gamble, settings={"world.luck": 0.7}, generations=count) for count in (30, 3))
    assert outcome(evo.resume(part.path, world=gamble, generations=30)) == outcome(whole)


def test_failures_that_strike_all_alike_stop_nothing_and_are_reported(gamble, caplog):
    settings = {"world.luck": 0.8, "world.safety": 0.8, "search.name": "ga", "search.population": 200}
    run = evo.train(gamble, settings=settings, generations=30)
    assert run.metrics["prize"].mean == 2 and 750 < run.metrics["fitness"].samples < 850
    assert "The champion had no fitness in " in caplog.text
    (row,) = evo.sweep(gamble, settings=settings, seeds=2, generations=5, workers=1).rows
    assert row.metrics["no_fitness"].mean == pytest.approx(0.2, abs=0.04)


@pytest.mark.parametrize("space", [evo.Reals(3, -1, 1), evo.Bits(8)], ids=["reals", "bits"])
def test_the_best_of_a_noisy_function_always_has_a_score(space):
    for seed in range(10):
        rng = np.random.default_rng(seed)

        def prize(genome, rng=rng):
            return 1 if genome[0] <= 0 else 2 if rng.random() < 0.4 else None

        assert evo.maximize(prize, space, noisy=True, evaluations=3000, seed=seed).best[0] <= 0


@pytest.mark.parametrize("gambler", [False, True])
def test_a_front_has_no_gamblers_and_outlives_crashes(gambler):
    rng = np.random.default_rng(0)

    def costs(x):
        gambles = gambler and x[1] > 0.5
        return None if rng.random() < (0.5 * gambles if gambler else 0.1) else (x[0] - gambles, 1 - x[0] - gambles)

    front = evo.pareto(costs, evo.Reals(2, 0, 1), ["min", "min"], noisy=True, evaluations=8000)
    assert front.feasible and len(front) > 10
    assert front.scores.sum(axis=1) == pytest.approx(1)


def test_a_side_with_no_score_loses():
    columns = Columns({"fitness": Metric()}, {"goals": Metric()})
    gambler, steady = [math.nan, 5], [-1, 2]
    matches = np.array([[[gambler, steady], [steady, gambler], [gambler, gambler]]])
    scores = verdicts(Scores(matches, columns), "goals")
    np.testing.assert_equal(scores["won"], [[0, 1, 0.5]])
    np.testing.assert_equal(scores["fitness"], [[math.nan, 0, math.nan]])
