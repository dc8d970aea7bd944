"""A run that release 0.2.0 stored, of an environment that would be refused or masked today."""

import shutil

import pytest

import evolarium as evo
from helpers import ROOT
from stored import lock


def test_it_opens_and_goes_on_as_it_began():
    folder = shutil.copytree(ROOT / "tests/stored/format-2/gym-unchecked", "run")
    run = evo.load(folder)
    assert run.champion.act([1, 1, 0, 0.5]) == 2  # which the mask forbids
    resumed = evo.resume(folder, world=lock.make, generations=4, workers=1)
    world = resumed.config.world
    assert (world.masked, world.time_limit, world.copies) == (False, 1000, "unchecked")
    assert resumed.history[:2].tolist() == run.history.tolist()
    assert resumed.history["return_mean"][2:].tolist() == pytest.approx([3.5608, 3.4216], rel=1e-3)  # as 0.2.0 went on
