"""A metric that is only ever true or false is a share, and no interval claims more than is known."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evolarium as evo
from evolarium.runs import wording
from evolarium.runs.statistics import estimate
from evolarium.worlds.user.quantities import quantities

RACE = """
from evolarium import between
SENSES, ACTIONS, STATE = ("one",), ("go", "wait"), {"laps": int, "rain": float}
METRICS = ("finished", "crashed", "wet", "laps")
def reset(state, level, rng): state.rain = between(rng, 0, 1)
def sense(state, level, agent, senses): senses[0] = 1
def step(state, level, actions, rng):
    state.laps += 1
    return True
def score(state, level, agent, result):
    result.finished, result.laps = state.laps >= 1, state.laps
    result.wet = 1.0 if state.rain < 0.3 else 0.0
    result.fitness = state.rain
"""


def test_a_worlds_flags_are_shares_and_its_counts_are_not():
    Path("race.py").write_text(RACE, "utf-8")
    run = evo.load(evo.train("race.py", generations=1).path)
    finished, crashed, wet, laps = wording.scores(run.report, run.config)
    assert finished == ("finished", "100.0%", "(99.6% to 100.0%)")
    assert crashed == ("crashed", "0.0%", "(0.0% to 0.4%)")
    assert wet[1].endswith("%")
    assert laps == ("laps", "1", "(the same each time)")
    many = evo.load(run.path, world="race.py").evaluate(episodes=20_000)
    assert wording.scores(many, run.config)[0][2] == "(99.98% to 100.0%)"
    _, cells = evo.sweep("race.py", seeds=2, generations=1, workers=1).cells()
    assert (cells[0], cells[3]) == ("100.0% (34.2% to 100.0%)", "1")


def test_so_is_the_return_of_an_environment():
    run = evo.train("gym:FrozenLake-v1", generations=1, workers=1)
    assert run.metrics["return"].share and not run.metrics["steps"].share
    assert 0 <= run.metrics["return"].low < run.metrics["return"].high


def test_and_a_noisy_function_that_says_yes_or_no():
    result = evo.maximize(lambda bits: bool(bits[0]), evo.Bits(3), noisy=True, evaluations=1000)
    assert (result.fitness, *result.interval) == pytest.approx((1, 0.963, 1), abs=0.001)


@pytest.mark.parametrize(
    ("value", "is_quantity"),
    {
        "state.hits > 0": False,
        "float(state.hits == 2)": False,
        "has_won(state)": False,
        "1 - state.dead[agent]": False,
        "state.hits": True,
        "min(state.hits, 3)": True,
        "state.goals[agent]": True,
        "state.dead.sum()": True,
        "state.x / 7": True,
        "0.5 if state.drawn else 1": True,
    }.items(),
)
@pytest.mark.parametrize("indent", ["", "    "])
def test_counts_are_told_from_flags(value, is_quantity, indent):
    lines = [
        "def step(state, level, actions, rng):",
        "    state.hits += 1",
        "    state.goals[0], state.dead[0] = state.goals[0] + 1, 1",
        "def score(state, level, agent, out):",
        f"    out.it = {value}",
    ]
    assert quantities("".join(f"{indent}{line}\n" for line in lines)) == ({"it"} if is_quantity else set())


@given(st.lists(st.sampled_from([0, 0.5, 1]), min_size=1, max_size=30))
def test_the_interval_of_a_share_always_has_a_width(values):
    mean, low, high = estimate(np.array(values, float), share=True)
    assert 0 <= low <= mean <= high <= 1 and high - low > 0.1
