"""Run folders as released versions wrote them. Every later release must open these; never make them anew."""

import csv
import json
import shutil

import numpy as np
import pytest

import evolarium as evo
from helpers import ROOT
from stored import functions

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
    "format-2/adaptive": STORED / "catch.py",
    "format-2/contest": STORED / "race.py",
    "format-2/de": functions.valley,
    "format-2/portfolio": functions.valley,
    "format-2/nsga": functions.tin,
}
WITH_CONSTRAINTS = "format-2/variables"  # only `minimize` takes those


@pytest.mark.parametrize("name", CHAMPIONS)
def test_a_stored_run_opens_whole(name):
    run = evo.load(shutil.copytree(STORED / name, "run"))
    with (STORED / name / "history.csv").open(encoding="utf-8") as file:
        header, *rows = csv.reader(file)
    assert list(run.history.dtype.names) == header
    assert run.history.tolist() == [pytest.approx(tuple(map(float, row)), nan_ok=True) for row in rows]
    assert (run.champion.sha256, run.finished) == (CHAMPIONS[name], True)
    assert all(len(run.best(generation).genome) for generation in range(1, run.generations + 1))


@pytest.mark.parametrize("name", [name for name in CHAMPIONS if name != WITH_CONSTRAINTS])
def test_a_stored_run_scores_as_it_did_and_goes_on(name):
    run = evo.load(shutil.copytree(STORED / name, "run"))
    replayed = evo.load("run", world=WORLDS.get(name), workers=1).evaluate()
    for metric, (mean, low, high) in run.metrics.items():  # another processor may round otherwise
        assert replayed.metrics[metric].mean == pytest.approx(mean, abs=2 * (high - low) + 1e-9)
    resumed = evo.resume("run", world=WORLDS.get(name), generations=run.generations + 2, workers=1)
    assert resumed.history[:-2].tobytes() == run.history.tobytes()


def test_stored_named_variables_keep_their_values_and_their_constraints():
    run = evo.load(shutil.copytree(STORED / WITH_CONSTRAINTS, "run"))
    assert run.champion.genome == {"width": 9.255702765227475, "count": 3, "material": "oak"}
    result = evo.minimize(
        functions.price, functions.BEAMS, constraints=functions.stress, evaluations=120, out="run", resume=True
    )
    assert result.history[:11].tolist() == [pytest.approx(row, nan_ok=True) for row in run.history[:11].tolist()]
    assert result.evaluations == 120
    assert functions.stress(result.best)["stress"] <= 0
    assert result.fitness <= 317.0041010347186


def test_a_stored_front_keeps_its_members():
    front = evo.load(shutil.copytree(STORED / "format-2/nsga", "run")).front
    assert len(front.scores) == 8
    assert front.scores[[0, -1]].ravel() == pytest.approx([31.65905473, 12.70718419, 831.06860019, 1636.89061019])
    assert front.scores.tolist() == [pytest.approx([*functions.tin(genome).values()]) for genome in front.genomes]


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


def test_a_stored_sweep_of_the_adaptive_search_keeps_its_scores_and_goes_on():
    folder = shutil.copytree(STORED / "format-2/sweep", "sweep")
    sweep = evo.resume_sweep(folder, world=STORED / "catch.py", workers=1)
    scores = [(row.settings["world.paddle_speed"], row.metrics["caught"].mean) for row in sweep.rows]
    assert scores == [(0.03, 0.75), (0.06, 1.125)]
    sweep = evo.resume_sweep(folder, world=STORED / "catch.py", generations=3, workers=1)
    assert [row.metrics["generations"].mean for row in sweep.rows] == [3, 3]


def test_a_stored_run_of_cma_goes_on_without_scaling_its_senses():
    shutil.copytree(STORED / "format-1/script", "run")
    resumed = evo.resume("run", world=STORED / "catch.py", generations=6)
    assert resumed.config.search.scale_senses == "never"
    assert "senses" not in resumed.snapshot.search_state


@pytest.mark.parametrize(("name", "mutation"), [("permutation", "reverse"), ("integers-batch", "flip")])
def test_a_stored_functions_ga_keeps_the_mutation_that_auto_stood_for(name, mutation):
    shutil.copytree(STORED / "format-1" / name, "run")
    resumed = evo.resume("run", world=WORLDS[f"format-1/{name}"], generations=99)
    assert evo.load("run").config.search.mutation == resumed.config.search.mutation == mutation
