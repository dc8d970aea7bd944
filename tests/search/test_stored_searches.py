"""A search that a release stored goes on as that release would have."""

import shutil

import pytest

import evolarium as evo
from helpers import ROOT
from stored import functions


@pytest.mark.parametrize(
    ("name", "world", "genes"),
    [
        ("format-1/reals-cma", sum, [-4.749519041226473, -4.495664645336098]),
        ("format-1/snake-feedback", None, [-0.6040855646133423, -0.7892836332321167]),
        ("format-1/snake-es", None, [-0.16816480457782745, -0.15692295134067535]),
        ("format-1/reals-es-noisy", sum, [3.0063190725006796, 5.767083901973732]),
        ("format-2/snake-retries", None, [0.061721011996269226, 0.14805258810520172]),
        ("format-2/adaptive", ROOT / "tests/stored/catch.py", [-0.7585129141807556, 0.18919134140014648]),
        ("format-2/de", functions.valley, [0.6349873611982515, 0.07782399482099736]),
        ("format-2/nsga", functions.tin, [1.0, 4.009700648371877]),
    ],
)
def test_three_more_generations_reach_the_genes_that_the_release_reached(name, world, genes):
    run = evo.load(shutil.copytree(ROOT / "tests" / "stored" / name, "run"))
    resumed = evo.resume("run", world=world, generations=run.generations + 3, workers=1)
    assert resumed.best(resumed.generations).genome[:2] == pytest.approx(genes, rel=1e-6)
