"""Senses that are far from zero, beside how much they vary."""

import shutil
from pathlib import Path

import numpy as np
import pytest

import evolarium as evo
from evolarium.runs.centring import centred
from evolarium.runs.config.sources import build_config
from helpers import outcome
from runtimes import RUNTIMES

VALVE = """
from evolarium import between
SENSES, ACTIONS, CONTINUOUS = ("pressure", "clock", "bias"), ("valve",), True
STATE = {"excess": float, "time": float, "ticks": int, "right": bool}
SETTINGS = {"usual": 101_325.0, "swing": 1.0, "epoch": 0.0, "calm": 0, "unset": 0}
def reset(state, level, rng):
    state.excess, state.time = between(rng, -1, 1), between(rng, 0, 3600)
def sense(state, level, agent, senses):
    senses[0] = level.usual + level.swing * state.excess * (state.ticks == level.calm)
    senses[0] *= state.ticks >= level.unset
    senses[1], senses[2] = level.epoch + state.time, 1
def step(state, level, actions, rng):
    state.ticks += 1
    state.right = (actions[0, 0] > 0) == (state.excess > 0)
    return state.ticks > level.calm
def score(state, level, agent, result):
    result.fitness = state.right
"""


@pytest.fixture
def valve():
    Path("valve.py").write_text(VALVE, "utf-8")
    return "valve.py"


def settings(**world):
    return {f"world.{name}": value for name, value in world.items()}


@pytest.mark.parametrize(
    ("brain", "world"),
    [(None, {}), (None, {"calm": 20}), (None, {"calm": 1, "unset": 1}), (evo.Recurrent(cells=2, biases=False), {})],
)
def test_a_pressure_is_learned_and_its_exports_agree(valve, brain, world):
    run = evo.train(valve, brain=brain, settings=settings(**world), generations=150)
    assert run.metrics["fitness"].mean > 0.95
    rows = np.float32([[101_325 + excess, 1800, 1] for excess in np.linspace(-1, 1, 41)])
    actions = [run.champion.act(row) for row in rows]
    assert actions[0] < 0 < actions[-1]
    starting = np.column_stack([np.arange(len(rows)) == 0, rows])
    for to in ("onnx", "javascript")[: 1 + bool(shutil.which("node"))]:
        file, runtime = RUNTIMES[to]
        evo.export(run, file, to=to)
        assert runtime(file, starting, run.champion.body) == pytest.approx(np.array(actions), abs=1e-4)


def test_centres_last_through_a_resume_and_a_longer_sweep(valve):
    whole, half = (evo.train(valve, generations=count) for count in (60, 30))
    assert outcome(evo.resume(half.path, world=valve, generations=60)) == outcome(whole)
    for seeds in (1, 2):
        sweep = evo.sweep(valve, seeds=seeds, generations=60, out="sweep", workers=1)
    assert sweep.rows[0].metrics["fitness"].mean > 0.9


@pytest.mark.parametrize(
    ("world", "centres", "advice"),
    [
        ({"usual": 20}, None, ""),
        ({"usual": -1e6, "epoch": 1.7e9, "swing": 3}, (-1e6, 1_700_002_000, 0), ""),
        ({"usual": 1, "swing": 1e-5}, (1, 0, 0), ""),
        ({"usual": 1e9, "swing": 0}, (1e9, 0, 0), ""),
        ({"usual": 1e9}, (1e9, 0, 0), "Subtract 1_000_000_000 from"),
        ({"usual": -1e7}, (-1e7, 0, 0), "Subtract -10_000_000 from"),
        ({"usual": 2, "swing": 1e-9}, None, "Subtract 2 from"),
    ],
)
def test_far_senses_get_centres_and_lost_differences_a_warning(valve, caplog, world, centres, advice):
    assert centred(build_config(valve, None, settings(**world))).brain.sense_centres == centres
    assert advice in caplog.text and ("The sense pressure varies" in caplog.text) == bool(advice)


def test_given_centres_must_fit_the_senses(valve):
    with pytest.raises(evo.InputError, match=r"brain\.sense_centres should have 3 numbers"):
        evo.train(valve, settings={"brain.sense_centres": [5]})
