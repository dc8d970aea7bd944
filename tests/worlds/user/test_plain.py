"""Worlds that run as plain Python: those with no STATE, and those that do not compile."""

import pickle
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import cloudpickle
import numpy as np
import pytest
from PIL import Image

import evolarium as evo
from evolarium.jit.checked import loops, source
from evolarium.runs.config.sources import build_config
from helpers import SMALL, game, outcome

QUICK = SMALL | {"scoring.validation_episodes": 4, "scoring.test_episodes": 20, "scoring.episodes": 1}
STICKS_STATE = 'STATE = {"sticks": int, "turn": int, "started": int}\n'


def test_a_world_of_objects_learns_and_leaves_the_global_generators_alone():
    random.seed(1)
    np.random.seed(1)
    run = evo.train(game("rain.py"), generations=25, workers=1)
    assert run.metrics["caught"].mean > 3.3
    assert (random.random(), np.random.random()) == (random.Random(1).random(), np.random.RandomState(1).random())


def test_one_seed_gives_one_result_on_any_number_of_workers_and_after_a_resume():
    alone = evo.train(game("rain.py"), settings=QUICK, generations=6, workers=1)
    halfway = evo.train("rain.py", settings=QUICK, generations=3, workers=2)
    assert outcome(evo.resume(halfway.path, world="rain.py", generations=6, workers=1)) == outcome(alone)


def test_a_contest_with_turns_goes_as_it_does_compiled():
    settings = QUICK | {"scoring.episodes": 2, "scoring.yardstick_matches": 2}
    compiled = evo.train(game("sticks.py"), settings=settings, generations=3)
    objects = game("sticks.py", STICKS_STATE, "", "    state.started =", "    state.turn = 0\n    state.started =")
    plain = evo.train(objects, settings=settings, generations=3, workers=1)
    assert not plain.config.world.compilable
    assert plain.history.tolist() == compiled.history.tolist()


def test_a_pygame_surface_is_shown_alone_and_for_a_whole_generation():
    run = evo.train(game("rain.py"), settings=QUICK, generations=1, workers=1)
    for show in ("best", "generation"):
        evo.export(run, f"{show}.gif", show=show)
        with Image.open(f"{show}.gif") as film:
            assert film.n_frames > 5
            red, green, blue = np.median(np.asarray(film.convert("RGB")), axis=(0, 1))
        assert blue > 100 > red + green


def test_a_game_in_a_global_trains_but_is_shown_only_one_episode_at_a_time():
    shared = game("rain.py", "state.drops", "GAME.drops", "def reset", "GAME = Drop()\n\n\ndef reset")
    assert any("one of its episodes" in advice for advice in evo.check(shared))
    run = evo.train(shared, settings=QUICK, generations=1, workers=1)
    with pytest.raises(evo.InputError, match="Only one episode"):
        evo.export(run, "all.gif", show="generation")


def test_a_world_that_does_not_compile_says_so_once_and_gets_a_budget_to_suit(caplog):
    file = game("sticks.py", "    state.turn = 1 - state.turn\n", "    state.turn = int(eval(f'1 - {state.turn}'))\n")
    run = evo.train(file, settings=QUICK, callback=lambda step: True, workers=1)
    assert caplog.text.count("runs as plain Python") == 1
    assert "sticks.py, line 37" in caplog.text
    assert run.config.stop.steps == 5_000_000


@pytest.mark.parametrize("command", [evo.train, evo.check])
def test_an_endless_loop_is_named(command, monkeypatch):
    monkeypatch.setattr(loops, "ENDLESS", 0.2)
    file = game("rain.py", "    for drop in state.drops:\n", "    while drop := state.drops[0]:\n")
    with pytest.raises(evo.InputError, match=r"rain.py, line 32: this does not seem to end"):
        command(file)


def test_an_endless_loop_is_named_in_the_replay_of_a_generation(monkeypatch):
    run = evo.train(game("rain.py"), settings=QUICK, generations=1, workers=1)
    monkeypatch.setattr(loops, "ENDLESS", 0.2)
    monkeypatch.setattr("evolarium.render.generation._PROBE_TICKS", [0])  # so that nothing else plays first
    monkeypatch.setattr("evolarium.render.replay.shares_things_between_episodes", lambda world: False)
    file = game("rain.py", "    for drop in state.drops:\n", "    while drop := state.drops[0]:\n")
    with pytest.raises(evo.InputError, match=r"rain.py, line 32: this does not seem to end"):
        evo.export(evo.load(run.path, world=file), "all.gif", show="ghosts")


OBSTACLES = """
import json, time
SENSES, ACTIONS, MAX_STEPS = ["x"], ["a", "b"], 5
STATE = {"x": float}
def parsed(x):
    return json.loads(f"[{x}]")
def reset(state, level, rng):
    state.x = len(dir(level))
def sense(state, level, agent, senses):
    values = parsed(state.x)
    count = len(values)
    senses[0] = values[0] + count
def step(state, level, actions, rng):
    if time.sleep(0.002) or actions[0]:
        state.x += id(state) * 0 + 1
def score(state, level, agent, result):
    result.fitness = state.x
"""


def test_check_lists_every_line_that_does_not_compile_and_the_dearest_first(caplog):
    Path("slow.py").write_text(OBSTACLES, "utf-8")
    found = re.findall(r"(\d+)% of the rules' time: slow.py, line (\d+)", "\n".join(evo.check("slow.py")))
    shares, lines = np.array(found, int).T
    assert sorted(lines) == [6, 8, 14, 15]
    assert lines[0] == 14
    assert shares.tolist() == sorted(shares, reverse=True)
    assert "runs as plain Python" not in caplog.text


def test_check_says_how_to_declare_a_state_of_objects():
    _, drops, *_, numbers = evo.check(game("rain.py"))
    assert 'state.drops holds a list. Declare it in STATE as "drops": ({"x": float, "y": float}, 1)' in drops
    assert numbers == 'Add STATE = {"bucket": float, "caught": int}.'


def test_threads_that_load_a_world_at_once_never_parse_it_at_once(monkeypatch):
    inside = []
    most_inside = 0
    find = source.find

    def slowly(function):
        nonlocal most_inside
        inside.append(function)
        time.sleep(0.005)
        most_inside = max(most_inside, len(inside))
        inside.pop()
        return find(function)

    sent = cloudpickle.dumps(build_config(game("sticks.py"), None, {}).world)
    monkeypatch.setattr(source, "find", slowly)
    with ThreadPoolExecutor(4) as pool:
        assert all(world.compilable for world in pool.map(pickle.loads, [sent] * 4))
    assert most_inside == 1
