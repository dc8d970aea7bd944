"""Genes that are not the brain's: the rules get what the champion says, and no design can spoil a run."""

import logging
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import evolarium as evo
from evolarium.core.variables import Variables
from evolarium.gym import Env
from evolarium.search.relaxation import Relaxation
from helpers import SMALL, game, outcome

QUICK = SMALL | {"scoring.validation_episodes": 4, "scoring.test_episodes": 8}
AS_OBJECTS = ('STATE = {"target": float, "miss": float, "extra": float}\n', "")
STEP = "    return True\n"
both_ways = pytest.mark.parametrize("changes", [(), AS_OBJECTS], ids=["compiled", "objects"])


def assert_it_played_its_design(run):
    design = run.champion.design
    wood = ["pine", "oak", "ash"].index(design["wood"])
    said = [design["arm"], design["springs"], wood, design["shape"][1], design["order"][0]]
    assert [run.metrics[name].mean for name in ("arm", "springs", "wood", "slant", "first")] == pytest.approx(said)


def test_a_design_evolves_with_its_brain_and_is_known_without_the_world():
    run = evo.train(game("catapult.py"), generations=300)
    assert_it_played_its_design(run)
    assert (run.champion.design["wood"], run.champion.design["springs"]) == ("ash", 6)
    assert run.metrics["miss"].mean < 2  # a brain that ignores the target misses by 2.5
    assert repr(evo.load(run.path).champion.design) == repr(run.champion.design)


def test_objects_workers_and_a_resume_give_the_compiled_result():
    compiled = evo.train(game("catapult.py"), settings=QUICK, generations=6)
    halfway = evo.train(game("catapult.py", *AS_OBJECTS), settings=QUICK, generations=3, workers=2)
    plain = evo.resume(halfway.path, world="catapult.py", generations=6, workers=1)
    assert plain.champion.sha256 == compiled.champion.sha256
    assert plain.history["fitness_mean"] == pytest.approx(compiled.history["fitness_mean"], rel=1e-5)


@pytest.mark.parametrize("search", ["ga", "es", "cma", "de"])
def test_any_search_of_numbers_evolves_it_and_a_callback_sees_it(search):
    arms = []
    run = evo.train(
        game("catapult.py"),
        settings=QUICK | {"search.name": search},
        generations=5,
        callback=lambda step: arms.append(step.best.design["arm"]),
    )
    assert_it_played_its_design(run)
    assert len(set(arms)) > 1


@both_ways
def test_a_design_that_blows_up_ranks_last_and_is_counted(changes, caplog):
    """One number of springs raises, one spoils the fitness, and one spoils a sense."""
    blowing_up = """    if design.springs == 6:
        state.extra = math.inf - math.inf
        state.miss = int(state.extra)
    if design.springs == 5:
        state.miss = -math.inf
    return True
"""
    sense = "senses[0] = state.target if state.design[0].springs != 4 else math.nan"
    file = game("catapult.py", *changes, STEP, blowing_up, "senses[0] = state.target", sense)
    run = evo.train(file, settings=QUICK, generations=20, workers=1)
    assert run.champion.design["springs"] <= 3
    assert f"{run.snapshot.progress.invalid:,} genomes blew up the physics" in caplog.text


@both_ways
def test_any_other_error_still_stops_the_run_with_its_line(changes):
    file = game("catapult.py", *changes, STEP, f"    state.miss += SPRINGINESS[design.springs - 1]\n{STEP}")
    with pytest.raises(evo.InputError, match=r"IndexError.*\n    state.miss \+= SPRINGINESS"):
        evo.train(file, settings=QUICK, generations=20, workers=1)


def test_an_episode_that_blows_up_counts_towards_no_metric():
    now_and_then = "    if state.target > 15:\n        state.extra = math.inf\n        state.miss = int(state.extra)\n"
    run = evo.train(game("catapult.py", STEP, now_and_then + STEP), settings=QUICK, generations=2)
    assert run.config.world.compilable
    assert run.metrics["springs"].samples < 8
    assert_it_played_its_design(run)


def test_an_endless_loop_is_not_taken_for_a_blow_up(monkeypatch):
    monkeypatch.setattr("evolarium.jit.checked.loops.ENDLESS", 0.3)
    endless = "    while design.springs == 6 and state.target > 19.9:\n        state.extra = math.inf\n"
    with pytest.raises(evo.InputError, match="this loop does not seem to end"):
        evo.train(game("catapult.py", STEP, endless + STEP))


@pytest.mark.parametrize("line", ["design.arm *= 2", "design.shape[0] = 1", "state.design = ()"])
@both_ways
def test_a_rule_that_writes_to_it_is_named(changes, line):
    with pytest.raises(evo.InputError, match=r"catapult.py, line 3\d") as error:
        evo.train(game("catapult.py", *changes, STEP, f"    {line}\n{STEP}"), generations=1, backend="python")
    assert line in str(error.value)


def test_a_write_in_compiled_rules_cannot_go_unnoticed():
    file = game("catapult.py", STEP, f"    if design.springs == 1:\n        design.arm = 1.0\n{STEP}")
    with pytest.raises(evo.InputError, match="cannot change the design"):
        evo.train(file, generations=20)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("DESIGN = {", "DESING = {", "DESING is never used. Did you mean DESIGN"),
        ("DESIGN = {", "DESIGN = {}\nOTHER = {", "DESIGN is {}. Name its genes"),
        ("Integer(1, 6)", "(1, 6)", "The variable springs: it should be Real"),
        ('"arm": Real', '"long arm": Real', "cannot follow a dot"),
        ('"extra": float', '"design": float', "STATE has 'design'"),
        ("SPRINGINESS = (", 'CONFIG = {"search.name": "neat"}\nSPRINGINESS = (', "'mlp' or 'recurrent'"),
    ],
)
def test_a_mistake_in_it_gets_one_message(old, new, message):
    with pytest.raises(evo.InputError, match=message):
        evo.train(game("catapult.py", old, new), generations=1)


def test_a_run_does_not_go_on_with_another_design():
    run = evo.train(game("catapult.py"), settings=QUICK, generations=1)
    with pytest.raises(evo.InputError, match="does not have the DESIGN that the run was made with"):
        evo.resume(run.path, world=game("catapult.py", "Integer(1, 6)", "Integer(1, 7)"), generations=2)


BOX = """
from evolarium import Choice, Integer, Real
DESIGN = {"width": Real(0, 10), "walls": Integer(1, 9), "lid": Choice([None, "flat", "domed"])}
DETERMINISTIC = True
def reset(state, level, rng):
    pass
def step(state, level, actions, rng):
    return True
def score(state, level, agent, result):
    box = state.design[agent]
    result.fitness = (box.lid == 1) - (box.width - 3) ** 2 - abs(box.walls - 4)
"""


@pytest.mark.parametrize("luck", ["", "DETERMINISTIC = False\n"])
def test_with_no_brain_the_design_evolves_alone(luck):
    Path("box.py").write_text(BOX + luck, "utf-8")
    advice = " ".join(evo.check("box.py"))
    assert "sense" not in advice
    assert ("set DETERMINISTIC = True" in advice) == bool(luck)
    run = evo.train("box.py", settings={"scoring.validation_episodes": 2}, generations=60, workers=1)
    assert run.champion.design == {"width": pytest.approx(3, abs=0.1), "walls": 4, "lid": "flat"}
    halfway = evo.train("box.py", settings={"scoring.validation_episodes": 2}, generations=30, workers=1)
    assert evo.load(halfway.path).champion.design.keys() == {"width", "walls", "lid"}
    assert outcome(evo.resume(halfway.path, world="box.py", generations=60, workers=1)) == outcome(run)


def test_with_no_luck_no_design_is_played_twice_and_the_run_ends_when_none_is_left():
    Path("box.py").write_text(BOX.replace("Real(0, 10)", "Integer(0, 10)"), "utf-8")
    run = evo.train("box.py", workers=1)
    assert run.snapshot.progress.steps == 11 * 9 * 3
    assert run.champion.design == {"width": 3, "walls": 4, "lid": "flat"}


@pytest.mark.parametrize("in_the_file", [False, True])
def test_with_no_brain_several_objectives_bring_their_search(in_the_file):
    settings = {"scoring.objectives": "max fitness, min width"}
    lines = f'    result.width = box.width\nMETRICS = ("width",)\nCONFIG = {settings if in_the_file else {}}'
    Path("box.py").write_text(BOX + lines, "utf-8")
    front = evo.train("box.py", settings={} if in_the_file else settings, generations=20, workers=1).front
    widths = [design["width"] for design in front.designs]
    assert (min(widths), max(widths)) == pytest.approx((0, 3), abs=0.1)


def test_what_needs_a_brain_says_that_there_is_none():
    Path("box.py").write_text(BOX, "utf-8")
    with pytest.raises(evo.InputError, match="has only a DESIGN"):
        Env("box.py")
    with pytest.raises(evo.InputError, match="has only a DESIGN"):
        evo.train("box.py", settings={"search.name": "neat"})


DUEL = """
from evolarium import Real
DESIGN = {"reach": Real(0, 1)}
SENSES, ACTIONS, STATE = ["one"], ["wait", "strike"], {"struck": (bool, 2)}
AGENTS, METRICS, CONTEST = 2, ("blow", "reach"), "blow"
OPPONENTS = {"eager": lambda state, level, agent, rng: 1}
def reset(state, level, rng):
    pass
def sense(state, level, agent, senses):
    senses[0] = 1
def step(state, level, actions, rng):
    state.struck[:] = actions == 1
    return True
def score(state, level, agent, result):
    result.reach = state.design[agent].reach
    result.fitness = result.blow = state.struck[agent] * state.design[agent].reach
"""


def test_in_a_contest_each_side_has_its_own_design(caplog):
    caplog.set_level(logging.WARNING)
    Path("duel.py").write_text(DUEL, "utf-8")
    run = evo.train("duel.py", generations=40)
    assert not caplog.text
    assert run.champion.design["reach"] > 0.7
    report = run.evaluate(against="eager")  # whose reach is a half
    assert report.metrics["won"].mean == 1
    assert report.metrics["reach"].mean == pytest.approx(run.champion.design["reach"])


@given(st.lists(st.floats(-1e6, 1e6), min_size=6, max_size=6))
def test_any_place_is_a_valid_design_whose_bits_are_its_record(places):
    space = Variables({"a": evo.Real(0.1, 10, log=True), "b": evo.Integer(-3, 2), "c": evo.Permutation(4)})
    rows = Relaxation(space).at(np.array([places]))
    design = space.decode(rows[0])
    assert np.array_equal(space.checked(design, "it"), rows)
    record = space.as_words(rows).view(np.dtype([*space.fields.items()]))[0, 0]
    assert all(np.array_equal(record[name], value) for name, value in design.items())
