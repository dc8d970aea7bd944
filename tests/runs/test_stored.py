"""Run folders as released versions wrote them. Every later release must open these; never make them anew."""

import csv
import json
import shutil

import numpy as np
import pytest

import evolarium as evo
from helpers import ROOT

STORED = ROOT / "tests" / "stored"
CHAMPIONS = json.loads((STORED / "champions.json").read_text("utf-8"))
WORLDS = {
    "format-1/script": STORED / "catch.py",
    "format-1/bids-alone": STORED / "bids.py",
    "format-1/bids-shared": STORED / "bids.py",
    "format-1/ladder-explore": STORED / "ladder.py",
    "format-1/ladder-map": STORED / "ladder.py",
    "format-1/function": sum,
    "format-1/reals-cma": sum,
    "format-1/reals-es-noisy": sum,
    "format-1/permutation": np.argmax,
    "format-1/integers-batch": lambda rows: rows.sum(axis=1),
}


@pytest.mark.parametrize("name", CHAMPIONS)
def test_a_stored_run_opens_whole_and_goes_on(name):
    run = evo.load(shutil.copytree(STORED / name, "run"))
    with (STORED / name / "history.csv").open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert list(run.history.dtype.names) == header
    assert run.history.tolist() == [pytest.approx(tuple(map(float, row))) for row in rows]
    assert (run.champion.sha256, run.finished) == (CHAMPIONS[name], True)
    assert all(len(run.best(generation).genome) for generation in range(1, run.generations + 1))

    replayed = evo.load("run", world=WORLDS.get(name), workers=1).evaluate()
    for metric, (mean, low, high) in run.metrics.items():  # another processor may round otherwise
        assert replayed.metrics[metric].mean == pytest.approx(mean, abs=2 * (high - low) + 1e-9)
    resumed = evo.resume("run", world=WORLDS.get(name), generations=run.generations + 2, workers=1)
    assert resumed.history[:-2].tolist() == run.history.tolist()


def test_a_stored_run_that_was_interrupted_reaches_its_own_limit():
    run = evo.load(shutil.copytree(STORED / "format-1/interrupted", "run"))
    assert (run.generations, run.finished, len(run.champion.genome)) == (4, False, 51)
    resumed = evo.resume("run", workers=1)
    assert (resumed.generations, resumed.history[:4].tolist()) == (9, run.history.tolist())


def test_a_stored_sweep_of_a_users_world_keeps_its_varied_limits():
    folder = shutil.copytree(STORED / "format-1/sweep-of-limits", "sweep")
    sweep = evo.resume_sweep(folder, world=STORED / "ladder.py", workers=1)
    assert [row.metrics["generations"].mean for row in sweep.rows] == [2, 3]


def test_a_stored_sweep_goes_on():
    sweep = evo.resume_sweep(shutil.copytree(STORED / "format-1/sweep", "sweep"), generations=3, workers=1)
    assert [(row.settings, row.metrics["generations"].mean) for row in sweep.rows] == [({"search.population": 4}, 3)]


@pytest.mark.parametrize(("name", "mutation"), [("permutation", "reverse"), ("integers-batch", "flip")])
def test_a_stored_functions_ga_keeps_the_mutation_that_auto_stood_for(name, mutation):
    shutil.copytree(STORED / "format-1" / name, "run")
    resumed = evo.resume("run", world=WORLDS[f"format-1/{name}"], generations=99)
    assert evo.load("run").config.search.mutation == resumed.config.search.mutation == mutation
