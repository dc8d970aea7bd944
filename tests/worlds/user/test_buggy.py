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


def test_without_pymunk_the_message_names_the_extra(buggy, monkeypatch):
    monkeypatch.setitem(sys.modules, "pymunk", None)
    with pytest.raises(evo.InputError, match=r'buggy.py, line \d+: This needs pymunk. Run pip install ".\[physics\]"'):
        evo.train(buggy)
