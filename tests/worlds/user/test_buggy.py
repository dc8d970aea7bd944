"""The example of a design with no brain, whose physics is pymunk's."""

import sys

import pytest

import evolarium as evo
from helpers import outcome


@pytest.fixture
def buggy():
    return evo.new("buggy", like="buggy")


def test_it_evolves_alike_on_any_number_of_workers(buggy):
    alone, shared = (evo.train(buggy, steps=40_000, workers=workers) for workers in (1, 2))
    assert outcome(alone) == outcome(shared)
    assert alone.metrics["metres"].mean > 40  # half of all designs do not go a metre


@pytest.mark.parametrize(
    ("old", "new"),
    [("Reals(MOST_WHEELS, 0.15, 0.8)", "Reals(MOST_WHEELS, 0, 0.8)"), ("Real(100, 3000,", "Real(100, 1e30,")],
    ids=["a wheel of no size", "springs too stiff"],
)
def test_a_design_that_pymunk_cannot_simulate_ranks_last_and_is_counted(buggy, old, new):
    buggy.write_text(buggy.read_text("utf-8").replace(old, new), "utf-8")
    run = evo.train(buggy, generations=10, workers=1)
    assert run.snapshot.progress.invalid
    assert run.metrics["metres"].mean < 1e12


def test_without_pymunk_the_message_names_the_extra(buggy, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymunk", None)
    with pytest.raises(evo.InputError, match=r'buggy.py, line \d+: This needs pymunk. Run pip install ".\[physics\]"'):
        evo.train(buggy)
