"""Rules mean the same wherever they come from, and their senses must be finite."""

import importlib
import io
import pickle
import sys
from contextlib import redirect_stdout
from pathlib import Path
from types import ModuleType
from unittest.mock import patch

import pytest

import evolarium as evo
from evolarium.core.ownership import is_ours
from evolarium.engine.stepper import Stepper
from evolarium.runs.config.sources import build_config
from evolarium.worlds.user.importing import run_file
from evolarium.worlds.user.modules import SourceFile
from helpers import SMALL

HELPERS = """
def share(count):
    return 10 // count
"""
WORLD = """
import math, numpy as np
SENSES, ACTIONS, MAX_STEPS = ["steady", "gap"], ["a", "b"], 300
STATE = {"t": int, "far": float, "pos": (float, 2), "last": (float, 2), "grid": (int, 2)}
SETTINGS, START = {"zero_at": -1, "odd_at": -1, "odd": 0.0}, np.array([3, 4])
def reset(state, level, rng):
    state.grid = START
def gap(state, level):
    return level.odd * level.odd * 2 - level.odd * level.odd if state.t == level.odd_at else 1.0
def sense(state, level, agent, senses):
    senses[1] = gap(state, level)
    senses[0] = 1
def step(state, level, actions, rng):
    state.t += 1
    share(state.t - level.zero_at)
    old = state.pos
    state.pos = state.pos + state.grid
    state.far += np.linalg.norm(state.pos - old)
    state.grid[0] *= -1
def score(state, level, agent, result):
    result.fitness = state.far
"""
QUICK = {"search.population": 4, "scoring.episodes": 1, "scoring.validation_episodes": 2, "scoring.test_episodes": 2}
GAP_LINE = r"line 11: the sense gap is {}.*\n    senses\[1\] = gap"


def trained(world, backend="cpu", **settings):
    settings = QUICK | {f"world.{name}": value for name, value in settings.items()}
    return evo.train(world, settings=settings, generations=1, backend=backend)


def from_text(text):
    exec(text, vars(module := ModuleType("typed")))
    return module


@pytest.fixture
def installed(monkeypatch):
    """A package with a world, whose helper is in another package."""
    folder = Path("lib", "site-packages").absolute()
    (folder / "fields").mkdir(parents=True)
    (folder / "fields" / "__init__.py").write_text(f"{WORLD}from sharing import share\n", "utf-8")
    (folder / "sharing.py").write_text(HELPERS, "utf-8")
    monkeypatch.syspath_prepend(folder)
    yield importlib.import_module("fields")
    del sys.modules["fields"], sys.modules["sharing"]


def test_an_installed_world_is_checked_like_any_other(installed):
    assert trained(installed).metrics["fitness"].mean == 1500
    for world in (installed, installed.__file__):
        with pytest.raises(evo.InputError, match=r"^sharing\.py, line 3: ZeroDivisionError"):
            trained(world, zero_at=250)


def test_an_upgrade_of_an_installed_helper_is_noticed(installed):
    before = build_config(installed, None, {}).world.outline()
    Path(sys.modules["sharing"].__file__).write_text(HELPERS.replace("10", "100"), "utf-8")
    importlib.reload(sys.modules["sharing"])
    after = build_config(importlib.reload(installed), None, {}).world.outline()
    assert before.edits(after, "fields") == "sharing, which fields uses,"


def test_an_example_counts_as_the_users_where_it_lies():
    assert not is_ours(str(Path(evo.__file__).with_name("examples") / "catch.py"))


@pytest.mark.parametrize(("odd", "shown"), [(1e30, "inf"), (1e200, "nan")])
def test_a_sense_that_is_not_finite_stops_with_its_name_and_line(installed, odd, shown):
    for backend in ("cpu", "python"):
        with pytest.raises(evo.InputError, match=GAP_LINE.format(shown)):
            trained(installed, backend, odd_at=250, odd=odd)


def test_so_does_one_of_sense_action():
    rated = WORLD.replace("def sense(state, level, agent, ", "def sense_action(state, level, agent, action, ")
    Path("rated.py").write_text(rated + HELPERS, "utf-8")
    with pytest.raises(evo.InputError, match=GAP_LINE.format("inf")):
        trained("rated.py", "python", odd_at=2, odd=1e30)


def test_rules_with_no_text_give_pythons_answers(caplog):
    world = from_text(WORLD + HELPERS)
    world.MAX_STEPS = 3
    run = evo.train(world, settings=SMALL, generations=1)
    assert run.metrics["fitness"].mean == 15
    assert world.START.tolist() == [3, 4]
    assert "This world runs as plain Python" in caplog.text
    evo.export(run, "replay.html")
    assert Path("replay.html").exists()
    flat, _, obstacle = evo.check(world)
    assert flat == "Every random genome had fitness 15. The search will explore until some do better."
    assert obstacle == "Python has no text of reset in <string>."
    with pytest.raises(evo.InputError, match=r"^<string>, line 24: ZeroDivisionError"):
        trained(world, zero_at=2)


def test_with_no_text_two_fields_share_an_array_from_tick_to_tick_also_in_a_worker():
    sharing = WORLD.replace("state.grid = START", "state.last = state.pos").replace("old = state.pos", "return 0")
    sharing = sharing.replace("state.t += 1", "state.pos += 1; state.far = state.last[0]")
    stepper = Stepper(pickle.loads(pickle.dumps(build_config(from_text(sharing + HELPERS), None, {}).world)))
    stepper.reset(0)
    stepper.step()
    stepper.step()
    assert stepper.results["fitness"][0] == 2


def test_so_does_a_world_whose_helper_was_edited_after_its_import(installed):
    Path(sys.modules["sharing"].__file__).write_text(HELPERS.replace("10 // count", "count + 1000"), "utf-8")
    with pytest.raises(evo.InputError, match=r"^sharing\.py, line 3: ZeroDivisionError"):
        trained(installed, zero_at=2)


def test_a_library_installed_into_any_folder_is_not_loaded_again_but_a_module_beside_it_is(monkeypatch):
    for name in ("pulleys", "pulleys-1.0.dist-info"):
        Path("libraries", name).mkdir(parents=True)
    Path("libraries/pulleys-1.0.dist-info/RECORD").write_text("pulleys/__init__.py,,\n", "utf-8")
    for name in ("pulleys/__init__.py", "my_ropes.py"):
        Path("libraries", name).write_text("print('loading', __name__)\n", "utf-8")
    Path("crane.py").write_text("import pulleys, my_ropes\n", "utf-8")
    monkeypatch.syspath_prepend(Path("libraries").resolve())
    with patch.dict(sys.modules), redirect_stdout(io.StringIO()) as printed:
        for _ in range(2):
            run_file(SourceFile.read(Path("crane.py").resolve()), {})
    assert printed.getvalue().split()[1::2] == ["pulleys", "my_ropes", "my_ropes"]
