"""A search that the first release stored goes on as that release would have."""

import shutil

import pytest

import evolarium as evo
from helpers import ROOT


@pytest.mark.parametrize(
    ("name", "world", "genes"),
    [
        ("reals-cma", sum, [-4.749519041226473, -4.495664645336098]),
        ("snake-feedback", None, [-0.6040855646133423, -0.7892836332321167]),
        ("snake-es", None, [-0.16816480457782745, -0.15692295134067535]),
        ("reals-es-noisy", sum, [3.0063190725006796, 5.767083901973732]),
    ],
)
def test_three_more_generations_reach_the_genes_that_the_release_reached(name, world, genes):
    run = evo.load(shutil.copytree(ROOT / "tests" / "stored" / "format-1" / name, "run"))
    resumed = evo.resume("run", world=world, generations=run.generations + 3, workers=1)
    assert resumed.best(resumed.generations).genome[:2] == pytest.approx(genes, rel=1e-6)
