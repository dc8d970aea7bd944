"""The rules and the scene see what `load` assigns to globals and attributes."""

import pickle
import runpy
from pathlib import Path

import pytest

import evolarium as evo
from evolarium.core.scene import Moment
from evolarium.engine.stepper import Stepper
from evolarium.runs.config.sources import build_config
from helpers import SMALL

HEAD = """
import numpy as np, evolarium as evo
class Purse:
    def __init__(self, coins): self.coins = coins
"""
RULES = """
SENSES, ACTIONS, STATE, SETTINGS = ["none"], ["a", "b"], {"x": float}, {"prize": 1, "unused": 0}
def reset(state, level, rng): pass
def sense(state, level, agent, senses): pass
def step(state, level, actions, rng): return True
"""
AS_A_FILE = f"""{HEAD}{RULES}
PRIZE, TABLE, PRIZES = 0, np.zeros(2), []
def load(settings):
    global PRIZE, PURSE
    PRIZE = settings.prize
    TABLE[1] = settings.prize
    PRIZES[:] = [settings.prize] * settings.prize
    PURSE = Purse(settings.prize)
    print("loading")
def total(): return PRIZE + 10 * TABLE[1] + 100 * len(PRIZES) + 1000 * PURSE.coins
def score(state, level, agent, result): result.fitness = total()
def scene(state, level): return evo.Scene(1, 1, notes={{"prize": PRIZE}})
"""
AS_A_CLASS = f"""{HEAD}
class Prize:{RULES.replace(chr(10), chr(10) + "    ")}
    def __init__(self): self.prize = 0
    def load(self, settings):
        self.prize = settings.prize
        return {{}}
    def score(self, state, level, agent, result): result.fitness = self.prize
"""


def saved(text):
    Path("prize.py").write_text(text, "utf-8")
    return "prize.py"


def fitness(world):
    stepper = Stepper(world)
    stepper.reset(0)
    stepper.step()
    return stepper.results["fitness"][0]


def test_one_instance_is_trained_with_each_value():
    instance = runpy.run_path(saved(AS_A_CLASS))["Prize"]()
    runs = [
        evo.train(instance, settings=SMALL | {"world.prize": prize}, generations=1, backend="python")
        for prize in (5, 7, 9)
    ]
    assert [run.metrics["fitness"].mean for run in runs] == [5, 7, 9]


def test_each_world_keeps_its_own_values_here_and_in_a_worker(capsys):
    first = build_config(saved(AS_A_FILE), None, {"world.prize": 5}).world
    second = type(first)(prize=7)
    travelled = pickle.loads(pickle.dumps(first))
    assert [fitness(world) for world in (second, first, travelled, type(travelled)(prize=7))] == [
        7777,
        5555,
        5555,
        7777,
    ]
    stepper = Stepper(first, compiled=False)
    moment = Moment(stepper.states[0], stepper.senses)
    assert [int(world.make_view().draw(moment).notes["prize"]) for world in (first, second)] == [5, 7]
    assert capsys.readouterr().out == "loading\n" * 2


def test_a_module_that_load_imports_is_the_one_that_the_rules_use():
    Path("bank.py").write_text("RATE = 0\ndef rate(): return RATE\n", "utf-8")
    load = "def load(settings):\n    import bank\n    bank.RATE = settings.prize\n"
    score = "from bank import rate\ndef score(state, level, agent, result): result.fitness = rate()\n"
    assert fitness(build_config(saved(RULES + load + score), None, {"world.prize": 5}).world) == 5


def test_a_stage_may_not_change_what_is_compiled_in():
    build_config(saved(AS_A_FILE), None, {"world.unused": 9, "curriculum.stages": [{"unused": 5}]})
    with pytest.raises(evo.InputError, match=r"would have load change (PRIZE|TABLE)"):
        build_config("prize.py", None, {"world.prize": 9, "curriculum.stages": [{"prize": 5}]})


@pytest.mark.parametrize(
    ("statement", "message"),
    [("SENSES.append('more')", "load changed SENSES"), ("settings.prize = 3", "load cannot change the settings")],
)
def test_what_load_cannot_change_is_refused(statement, message):
    with pytest.raises(evo.InputError, match=rf"prize\.py, line \d+: .*{message}"):
        build_config(saved(AS_A_FILE.replace('print("loading")', statement)), None, {})
