"""A world that is a class or a module, and the callback of `train`."""

import importlib
import linecache
import pickle
import sys
from pathlib import Path

import pytest

import evolarium as evo
from evolarium.runs.config.sources import build_config
from helpers import SMALL, game, outcome, python

CELL = """
GAIN = 2

class Hill:
    SENSES, ACTIONS, STATE, MAX_STEPS = ("x",), ("left", "right"), {"x": float, "seen": (int, 2)}, 5

    def __init__(self, cell=0):
        self.cell = cell

    def reset(state, level, rng):
        state.x = 1

    @staticmethod
    def sense(state, level, agent, senses):
        senses[0] = state.x

    def step(self, state, level, actions, rng):
        state.x += GAIN * (actions[0] - 0.5)
        state.seen[0] += 10 // (1 - self.cell)

    def score(self, state, level, agent, result):
        result.fitness = state.x
"""
QUICK = {"settings": SMALL | {"scoring.test_episodes": 20}, "generations": 3, "backend": "python"}


@pytest.fixture
def hill(monkeypatch):
    """As a notebook defines it: its text is only in the cache of lines."""
    monkeypatch.setitem(linecache.cache, "<cell>", (len(CELL), None, CELL.splitlines(True), "<cell>"))
    exec(compile(CELL, "<cell>", "exec"), names := {"__name__": "__main__"})
    return names["Hill"]


def test_a_class_trains_and_its_run_needs_it_again(hill):
    run = evo.train(hill, **QUICK)
    assert (run.path, run.metrics["fitness"].mean) == (Path("runs/Hill-1"), 6)
    with pytest.raises(evo.InputError, match="add world=Hill"):
        evo.resume(run.path)
    longer = evo.resume(run.path, world=hill, generations=5, backend="python")
    assert outcome(longer) == outcome(evo.train(hill(), **QUICK | {"generations": 5}))


def test_a_class_is_checked_in_another_process_as_it_is_here(hill):
    Path("world").write_bytes(pickle.dumps(build_config(hill(cell=1), None, {}).world))
    done = python(
        "-c",
        "import pickle; from evolarium.engine.stepper import Stepper; Stepper(pickle.load(open('world', 'rb'))).step()",
    )
    assert "line 19: ZeroDivisionError" in done.stderr


def test_a_module_is_used_as_it_is_in_memory_and_travels_without_its_file(monkeypatch):
    game("sticks.py")
    monkeypatch.syspath_prepend(Path.cwd())
    module = importlib.import_module("sticks")
    try:
        from_file = evo.train("sticks.py", generations=3, settings=SMALL)
        assert outcome(evo.train(module, generations=3, settings=SMALL)) == outcome(from_file)
        module.MAX_STEPS = 77
        packed = pickle.dumps(build_config(module, None, {}).world)
    finally:
        del sys.modules["sticks"]
    for name in ("sticks.py", "heaps.txt"):
        Path(name).unlink()
    level = pickle.loads(packed).level().own
    assert (level.max_steps, level.heaps.tolist()) == (77, [9, 10, 11, 12])


@pytest.mark.parametrize(
    ("given", "message"), [(sum, "use evo.maximize"), (dict, "dict: SENSES is missing"), (range, "as an instance")]
)
def test_what_is_no_world_is_refused(given, message):
    with pytest.raises(evo.InputError, match=message):
        evo.train(given)


def test_a_callback_sees_each_generation_and_ends_the_run():
    steps = []
    run = evo.train(game("sticks.py"), settings=SMALL, callback=lambda step: steps.append(step) or step.generation == 4)
    assert (run.finished, [step.generation for step in steps], steps[-1].steps) == (
        True,
        [1, 2, 3, 4],
        run.snapshot.progress.steps,
    )
    for step, row in zip(steps, run.history, strict=True):
        assert (step.best.sha256, len(step.genomes)) == (run.best(step.generation).sha256, 20)
        assert (step.fitness, step.scores.mean()) == (row["fitness_best"], pytest.approx(row["fitness_mean"]))
        assert (step.metrics["last"].max(), step.against["timid"]) == (row["last_best"], row["won_against_timid"])
    assert outcome(run) == outcome(evo.train("sticks.py", settings=SMALL, generations=4))
    with pytest.raises(evo.InputError, match="callback should be a function"):
        evo.train("sticks.py", callback=3, out="never")
    assert not Path("never").exists()
