"""A user's rules give Python's answer on every back end, or else an error with their line. No loop hangs a run."""

import contextlib
import re
import signal
import subprocess
from pathlib import Path

import pytest

import evolarium as evo
from evolarium.jit.checked import loops
from helpers import EVOLARIUM, cli, hear_ctrl_c
from ordinary import BACKENDS

WORLD = """
import math, numpy as np, evolarium as evo
from evolarium import uniform
WALLS, FENCE = np.array([np.zeros((3, 3)), np.eye(3, k=1)], bool), np.array([[2, -1, 2, 1]], np.float32)
ROWS = [[1], [2, 3]]
SENSES, ACTIONS, CONTINUOUS, MAX_STEPS = ["none"], ["push"], True, 40
STATE = {"a": bool, "b": bool, "k": int, "count": int, "ticks": int, "small": np.int8, "big": np.uint64, "x": float,
         "single": np.float32, "cells": (np.uint8, 3), "seen": (bool, (2, 3))}
SETTINGS, METRICS = {"case": 0, "start": 30}, METRIC_NAMES
CONFIG = {"search.population": 4, "scoring.episodes": 1, "scoring.validation_episodes": 2, "scoring.test_episodes": 2}
def reset(state, level, rng):
    state.a, state.b, state.k, state.small, state.big, state.single = True, True, 1, 100, 2**63 + 1, 0.1
    state.cells[:] = 200
    state.seen[1, state.a] = state.seen[0][2] = True
def sense(state, level, agent, senses): pass
def wander(state):
    while state.k:  # wander
        for _ in range(state.ticks):
            state.x += 1
def step(state, level, actions, rng):
    state.ticks += 1
    if state.ticks < level.start:
        return False
STEP
def score(state, level, agent, result):
    result.fitness = state.x
SCORE
"""
ANSWERS = {
    "state.a + state.b": 2,
    "-state.a": -1,
    "2 ** -state.k": 0.5,
    "state.small * state.small": 10_000,
    "state.cells[0] + state.cells[1]": 400,
    "sum(state.cells) - 601": -1,
    "state.big % 10": 9,
    "(state.k + 2**40) * 0x9E3779B97F4A7C15 & 0xFF": 0x15,
    "state.seen.sum() + state.seen[1, 1]": 3,
    "state.k >> 64": 0,
    "np.clip(state.cells.max(), 0, 150) + sum(x > 0 for x in state.cells) + ROWS[state.k][-1]": 156,
    "state.small.bit_count() + 10 * state.big.bit_length()": 643,
    "evo.raycast_grid(WALLS[state.k], 0.5, 1, 0) + evo.raycast_grid(WALLS[0].T, 1, 1, 0, max_distance=0.25)": 1.75,
    "evo.raycast_segments(FENCE, 0, 0, evo.wrap_angle(math.tau * state.k))": 2,
    "evo.circles_overlap(0, 0, 1, state.k, 1, 0.5) + evo.boxes_overlap(0, 0, 2, 2, state.k, 1, 1, 1)": 2,
    "evo.circle_box_overlap(0, 0, state.k, 2, 2, 2, 2)": 0,
    "state.single * 3": 0.30000000447034836,
    "state.single == 0.1": 0,
    "state.a is True": 1,
    "round(0.15 * state.k, 1)": 0.1,
    "max(state.k, math.nan)": 1,
    "state.cells[math.floor(-0.5 * state.k)]": 200,
}
MISTAKES = {
    "state.count = 10 // (state.k - 1)": "ZeroDivisionError",
    "state.x = 1.5 % (state.k - 1)": "ZeroDivisionError",
    "state.x = max(0.0, math.sqrt(-1))": "math domain error|expected a nonnegative",
    "state.x = math.exp(1000 * state.k)": "OverflowError",
    "state.x = 2 ** 66": "more than 64 bits",
    "state.x = state.k << 70": "more than 64 bits",
    "state.x = 3 ** (state.k - 2)": "negative power",
    "state.x = int(math.nan * state.k)": "NaN to integer",
    "state.count += 0.6": "0.6 cannot be stored in int64",
    "state.x, state.a = 1, 0.5": "0.5 cannot be stored in bool",
    "for state.count in (1.0, 1.5): pass": "1.5 cannot be stored",
    "state.cells[1] += 56": "256 cannot be stored in uint8",
    "state.a = ~state.b": "Use `not`",
    "state.a = state.k is state.count": "Use ==",
    "state.x = later": "UnboundLocalError",
    "state.cells[-4 * state.k] = 1": "IndexError",
}
LOOPS = {
    "while state.k: pass": ("while state.k: pass", "step"),
    "for _ in range(10**18): state.x += uniform(rng)": ("10**18", "step"),
    "for _ in range(10**18 * state.k): state.x += 1": ("10**18 * state.k", "step"),
    "wander(state)": ("# wander", r"wander \(called by step\)"),
}
LONG = "for _ in range(state.ticks * 100_000): state.x += 1"
STATEMENTS = ["later = 1", *MISTAKES, *LOOPS, LONG]


def written(statements=STATEMENTS, answers=ANSWERS):
    """One world, whose `case` chooses a statement, from 1. The answers are its metrics."""
    step = "\n".join(f"    if level.case == {case}:\n        {line}" for case, line in enumerate(statements, 1))
    score = "\n".join(f"    result.m{number} = {text}" for number, text in enumerate(answers))
    source = WORLD.replace("METRIC_NAMES", str([f"m{number}" for number in range(len(answers))]))
    Path("game.py").write_text(source.replace("\nSTEP", "\n" + step).replace("SCORE", score), "utf-8")
    return "game.py"


def place(text):
    lines = Path("game.py").read_text("utf-8").splitlines()
    return f"game.py, line {next(number for number, line in enumerate(lines, 1) if text in line)}: "


def choosing(statement):
    return {"world.case": STATEMENTS.index(statement) + 1}


@pytest.fixture(params=BACKENDS)
def backend(request, monkeypatch):
    with contextlib.ExitStack() as stack:
        if request.param == "cuda":
            pytest.importorskip("numba_cuda")
            from emulated_gpu import EmulatedGpu

            monkeypatch.setattr("evolarium.jit.checked.lowering.clock.GPU_TURNS", 10**5)
            stack.enter_context(EmulatedGpu().plugged_in())
        yield request.param


def test_every_back_end_gives_pythons_answer(backend):
    run = evo.train(written(), generations=1, backend=backend)
    assert {text: run.metrics[f"m{number}"].mean for number, text in enumerate(ANSWERS)} == ANSWERS


def test_every_back_end_names_the_line_of_a_mistake_late_in_an_episode(backend):
    for statement, cause in MISTAKES.items():
        with pytest.raises(evo.InputError, match=f"^{written() and place(statement)}.*({cause})"):
            evo.train("game.py", settings=choosing(statement), generations=1, backend=backend)


def test_so_does_the_gymnasium_environment():
    from evolarium.gym import Env

    for statement, cause in MISTAKES.items():
        env = Env(written(), case=STATEMENTS.index(statement) + 1, start=2)
        env.reset(seed=0)
        assert [*env.step([0.0])[-1].values()] == [*ANSWERS.values()]
        with pytest.raises(evo.InputError, match=f"^{place(statement)}.*({cause})"):
            env.step([0.0])


def test_what_still_differs_is_found_by_playing_both_ways_and_then_python_has_its_way(caplog):
    written(["pass\n    n = 2**53 + state.k if state.a else 0.5\n    state.x = n % 2  # here"], [])
    run = evo.train("game.py", settings={"world.start": 3}, generations=1, workers=1)
    assert re.search(f"{place('# here')}state.x is 0.0 compiled, but 1.0 in Python", caplog.text)
    assert not run.config.world.compilable


@pytest.mark.parametrize("statement", LOOPS)
def test_an_endless_loop_is_stopped_and_named(statement, backend, monkeypatch):
    monkeypatch.setattr("evolarium.jit.checked.loops.ENDLESS", 0.3)
    written()
    line, rule = LOOPS[statement]
    with pytest.raises(evo.InputError, match=f"^{place(line)}in {rule}, this loop does not seem to end"):
        evo.train("game.py", settings=choosing(statement), generations=1, backend=backend, out="run")
    assert Path("run/run.sqlite").exists()


def test_check_finds_an_endless_loop_that_it_was_too_slow_to_judge_uncompiled(monkeypatch):
    monkeypatch.setattr("evolarium.jit.checked.loops.ENDLESS", 0.5)
    monkeypatch.setattr("evolarium.api.check._UNCOMPILED_SECONDS", 0.1)
    written()
    with pytest.raises(evo.InputError, match=f"^{place('# wander')}.*this loop does not seem to end"):
        evo.check("game.py", settings=choosing("wander(state)"))


def test_a_long_loop_is_not_refused():
    run = evo.train(written(), settings=choosing(LONG) | {"world.start": 40}, generations=1)
    assert run.history["fitness_best"].tolist() == [4_000_000]


def test_a_short_trial_names_no_loop_however_long_a_busy_machine_takes_over_it(caplog, monkeypatch):
    monkeypatch.setitem(loops._loops, 1, loops.Loop("game.py", 7, "step", {"step"}))
    for seconds, is_named in [(loops.SLOW / 2, False), (loops.SLOW * 2, True)]:
        with loops.at_most(seconds):
            loops.poll(1, round(3 * loops.SLOW / loops.TICK))
        assert ("game.py, line 7: in step, this loop is taking long" in caplog.text) == is_named


def test_an_endless_loop_yields_to_the_time_limit_and_to_ctrl_c():
    command = ["train", written(), f"--set=world.case={STATEMENTS.index('wander(state)') + 1}"]
    timed = cli(*command, "--seconds=2")
    assert place("# wander") + "in wander (called by step)" in timed.stderr
    assert "does not seem to end" not in timed.stderr
    with subprocess.Popen(
        [*EVOLARIUM, *command, "--out=run"], stderr=subprocess.PIPE, encoding="utf-8", preexec_fn=hear_ctrl_c
    ) as process:
        next(line for line in process.stderr if place("# wander") in line)
        process.send_signal(signal.SIGINT)
        assert "Stopped and saved" in process.stderr.read()
    assert process.returncode == 130
