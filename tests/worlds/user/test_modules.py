"""A run uses the user's files as they are, knows them by hash, and has the same code in every worker."""

import importlib
import sys
from pathlib import Path

import numpy as np
import pytest

import evolarium as evo
from helpers import contents

WORLD = """
from physics import gravity
SENSES, ACTIONS, STATE, DETERMINISTIC = ["one"], ["wait"], {"x": float}, True
CONFIG = {"search.population": 4}
def reset(state, level, rng): pass
def sense(state, level, agent, senses): pass
def step(state, level, actions, rng): return True
def score(state, level, agent, result): result.fitness = gravity()
"""
PHYSICS = "from tables.constants import G\ndef gravity(): return G"
MODEL = """
import functools, os, pathlib, time
import numpy as np
OFFSET, SCRATCH = {offset}, pathlib.Path(f"scratch-{{os.getpid()}}")
offset = functools.cache(lambda: eval("OFFSET"))
def score(genome):
    time.sleep(0.02)
    SCRATCH.touch()
    return offset() + genome.sum()
def noise(genome, rng=np.random.default_rng(1)):  # which no variable of the module holds
    time.sleep(0.02)
    return rng.spawn(1)[0].random()
"""
SLOW_ENOUGH_TO_SEND = {"search": evo.GA(population=60), "generations": 1, "workers": 2}


def planet(name, gravity):
    Path(name, "tables").mkdir(parents=True, exist_ok=True)
    for file, text in {"world.py": WORLD, "physics.py": PHYSICS, "tables/constants.py": f"G = {gravity}"}.items():
        Path(name, file).write_text(text, "utf-8")
    return f"{name}/world.py"


def weight(world, **more):
    return evo.train(world, generations=1, **more).metrics["fitness"].mean


@pytest.fixture
def model(monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("model.py").write_text(MODEL.format(offset=1000), "utf-8")
    yield importlib.import_module("model")
    del sys.modules["model"]


def test_each_world_gets_its_own_helpers_as_they_are_now(monkeypatch):
    earth, moon = planet("earth", 9.8), planet("moon", 1.6)
    monkeypatch.syspath_prepend(Path("earth").absolute())
    assert [weight(earth), weight(moon), weight(planet("moon", 1.7))] == [9.8, 1.6, 1.7]
    assert "physics" not in sys.modules


def test_an_edited_helper_is_announced(caplog):
    path = evo.train(planet("earth", 9.8), generations=1).path
    evo.load(path, world="earth/world.py")
    assert not caplog.text
    assert evo.resume(path, world=planet("earth", 3.7), generations=2).metrics["fitness"].mean == 3.7
    assert "tables.constants, which world.py uses, has changed" in caplog.text


def test_a_sweep_refuses_an_edited_helper_and_its_workers_get_the_helpers_of_now():
    options = {"seeds": 2, "generations": 1, "workers": 2}
    evo.sweep(planet("earth", 9.8), vary={"search.sigma": [0.1]}, out="sweep", **options)
    before = contents(Path("sweep"))
    with pytest.raises(evo.InputError, match=r"tables\.constants, which world\.py uses, has changed"):
        evo.sweep(planet("earth", 3.7), vary={"search.sigma": [0.2]}, out="sweep", **options)
    with pytest.raises(evo.InputError, match="has changed"):
        evo.resume_sweep("sweep", world="earth/world.py")
    assert contents(Path("sweep")) == before
    assert evo.sweep("earth/world.py", **options).rows[0].metrics["fitness"].mean == 3.7


def test_workers_score_by_the_function_as_this_process_has_it(model):
    def scores_agree():
        model.offset.cache_clear()
        result = evo.maximize(model.score, evo.Bits(16), **SLOW_ENOUGH_TO_SEND)
        return result.fitness == model.score(result.best) and abs(result.history["fitness_mean"] - model.OFFSET) < 16

    assert scores_agree()
    Path("model.py").write_text(MODEL.format(offset=-20), "utf-8")
    importlib.reload(model)
    assert scores_agree()
    model.OFFSET = -500  # which no file knows
    assert scores_agree()
    assert len([*Path().glob("scratch-*")]) > 3
    Path("model.py").write_text(MODEL.format(offset=7).replace("genome.sum()", "99"), "utf-8")  # and is not reloaded
    assert scores_agree()


def test_an_edit_to_a_module_that_a_function_may_use_is_announced(model, caplog):
    options = {"search": evo.GA(population=2), "out": "run", "resume": True}
    evo.maximize(model.score, evo.Bits(4), generations=1, **options)
    Path("model.py").write_text(MODEL.format(offset=-20), "utf-8")
    assert evo.maximize(importlib.reload(model).score, evo.Bits(4), generations=2, **options).fitness < 0
    assert "model, which function uses, has changed" in caplog.text


def test_workers_do_not_repeat_each_others_noise(model):
    draws, brief = [], {"scoring.test_episodes": 2}
    options = SLOW_ENOUGH_TO_SEND | {"generations": 2, "callback": lambda step: draws.extend(step.scores)}
    evo.maximize(model.noise, evo.Bits(4), noisy=True, settings=brief, **options)
    assert len(np.unique(draws)) == len(draws) == 120


def test_a_data_file_that_a_world_reads_is_known_too(caplog):
    world = planet("earth", "float(__import__('numpy').loadtxt('earth/g.txt'))")
    Path("earth/g.txt").write_text("9.8", "utf-8")
    path = evo.train(world, generations=1).path
    Path("earth/g.txt").write_text("9.7", "utf-8")
    evo.load(path, world=world)
    assert "g.txt, which world.py uses, has changed" in caplog.text


def test_a_sweep_refuses_a_data_file_that_has_joined_those_that_a_world_reads():
    world = planet("earth", "sum(float(file.read_text()) for file in __import__('pathlib').Path('data').glob('*'))")
    Path("data").mkdir()
    Path("data/first").write_text("1", "utf-8")
    evo.sweep(world, seeds=1, generations=1, out="sweep")
    Path("data/second").write_text("2", "utf-8")
    with pytest.raises(evo.InputError, match="the set of files"):
        evo.sweep(world, seeds=2, generations=1, out="sweep")


def test_a_sweep_goes_on_if_a_file_that_it_read_has_come_to_count_as_the_systems(monkeypatch):
    world = planet("earth", "sum(float(file.read_text()) for file in __import__('pathlib').Path().glob('*/*.g'))")
    for name in ("fonts/one.g", "data/two.g"):
        Path(name).parent.mkdir()
        Path(name).write_text("1", "utf-8")
    evo.sweep(world, seeds=1, generations=1, out="sweep")
    monkeypatch.setenv("XDG_CACHE_HOME", str(Path("fonts").absolute()))
    assert evo.sweep(world, seeds=2, generations=1, out="sweep").rows[0].metrics["fitness"].mean == 2
    Path("data/two.g").unlink()
    with pytest.raises(evo.InputError, match="the set of files"):
        evo.sweep(world, seeds=3, generations=1, out="sweep")


def test_a_noisy_function_is_tested_again_when_a_finished_run_is_resumed():
    data, options = [0], {"noisy": True, "generations": 1, "out": "run", "resume": True}
    for data[0] in (1, -32):
        assert evo.maximize(lambda bits: data[0], evo.Bits(2), **options).fitness == data[0]


def test_an_environments_own_module_is_imported_as_it_is_now(model, monkeypatch):
    gymnasium = pytest.importorskip("gymnasium")
    monkeypatch.setitem(gymnasium.registry, "Own-v0", gymnasium.spec("CartPole-v1"))  # so that it is removed
    source = """
import gymnasium
class Own(gymnasium.Env):
    observation_space = action_space = gymnasium.spaces.Discrete(2)
    def reset(self, seed=None, options=None): return 0, {{}}
    def step(self, action): return 0, {reward}, True, False, {{}}
gymnasium.register("Own-v0", "own_environment:Own")
"""
    for reward in (1, 7):
        Path("own_environment.py").write_text(source.format(reward=reward), "utf-8")
        importlib.invalidate_caches()
        assert evo.train("gym:own_environment:Own-v0", generations=1, workers=1).metrics["return"].mean == reward
    del sys.modules["own_environment"]
