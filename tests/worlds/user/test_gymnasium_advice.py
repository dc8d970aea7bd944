"""What is nearly an environment either runs, or gets the line that does."""

import re
import sys
from pathlib import Path

import gymnasium
import pytest
from gymnasium import spaces

import evolarium as evo
from evolarium.gym import ParallelEnv
from evolarium.runs.config.sources import build_config

REGISTERS = 'import gymnasium\ngymnasium.register("{}", "gymnasium.envs.classic_control:CartPoleEnv")\n'
DEFINES = "from gymnasium.envs import classic_control\nclass Pole(classic_control.CartPoleEnv): pass\n"


@pytest.fixture(autouse=True)
def with_imports_put_back(monkeypatch):
    """As for the `evolarium` command, the current folder is not where modules are looked for."""
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry not in ("", ".")])
    ids = {*gymnasium.registry}
    yield
    for added in gymnasium.registry.keys() - ids:
        del gymnasium.registry[added]
    for module in ("ale_py", "birds", "poles"):
        sys.modules.pop(module, None)


def advice(world):
    with pytest.raises(evo.InputError) as refusal:
        build_config(world, None, {})
    return str(refusal.value)


def senses(world, settings=None):
    return len(build_config(world, None, settings or {}).body().senses)


def test_a_well_known_package_is_imported_for_its_ids(monkeypatch):
    Path("site").mkdir()
    Path("site/ale_py.py").write_text(REGISTERS.format("ALE/Pong-v5"), "utf-8")
    monkeypatch.syspath_prepend("site")
    assert senses("gym:ALE/Pong-v5") == 4


def test_a_well_known_package_that_is_missing_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "ale_py", None)
    assert advice("gym:ALE/Pong-v5").endswith("pip install ale-py")


@pytest.mark.parametrize("installed", [False, True])
def test_another_module_that_registers_the_id_is_named_and_not_run(installed, monkeypatch):
    folder = Path("site" if installed else ".")
    if installed:
        (record := folder / "birds-1.dist-info").mkdir(parents=True)
        (record / "METADATA").write_text("Name: birds\nVersion: 1\nRequires-Dist: gymnasium>=1\n", "utf-8")
        (record / "RECORD").write_text("birds.py,,\n", "utf-8")
        monkeypatch.syspath_prepend(folder)
    (folder / "birds.py").write_text(REGISTERS.format("Aviary/Flap-v0"), "utf-8")
    line = advice("gym:Aviary/Flap-v0").split()[-1]
    assert "birds" not in sys.modules
    assert (line, senses(line)) == ("gym:birds:Aviary/Flap-v0", 4)


def test_a_file_with_an_environment_is_given_by_its_module_and_class():
    Path("poles.py").write_text(DEFINES, "utf-8")
    assert "give it as gym:poles:Pole," in advice("poles.py")
    assert senses("gym:poles:Pole") == 4


@pytest.mark.parametrize("mode", ["sync", "vector_entry_point"])
@pytest.mark.parametrize("as_a_function", [False, True])
def test_a_vector_environment_gets_the_line_that_works(mode, as_a_function):
    env = gymnasium.make_vec("CartPole-v1", 2, mode)
    (line,) = re.findall(
        r"is a vector environment.*evo\.train\((.*)\)\.", advice((lambda: env) if as_a_function else env)
    )
    assert senses(eval(line)) == 4


def test_other_things_that_are_nearly_an_environment_are_named():
    assert "give only one of these functions" in advice([Screen, Screen])
    assert "is a PettingZoo environment" in advice(ParallelEnv("arena"))


class Screen(gymnasium.Env):
    action_space = spaces.Discrete(2)
    observation_space = spaces.Box(0, 255, (210, 160, 3))


class Atari(Screen):
    ale = "the emulator"


def test_too_many_pixels_come_with_a_way_out():
    assert """--set "world.arguments={obs_type = 'ram'}\"""" in advice(Atari)
    assert "ResizeObservation(env, (64, 64))" in advice(Screen)
