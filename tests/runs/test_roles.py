"""Agents with unlike roles: what a run finds them to be, says of that, and reports."""

from pathlib import Path

import pytest

import evolarium as evo
from evolarium.runs import wording

MEADOW = """
from evolarium import between
AGENTS, FOXES, MAX_STEPS = 6, 2, 10
SENSES, ACTIONS, CONTINUOUS = ("fox",), ("hunt", "graze"), True
STATE = {"meals": (int, AGENTS), "met": (int, AGENTS)}
SETTINGS = {"meal": 1.0, "harm": 0.2, "chance": 0.05, "rarity": 0.3}
def reset(state, level, rng): pass
def sense(state, level, agent, senses): senses[0] = agent < FOXES
def step(state, level, actions, rng):
    for rabbit in range(FOXES, AGENTS):
        state.meals[rabbit] += between(rng, -1, 1) < actions[rabbit, 1] - actions[rabbit, 0] - level.rarity
        for fox in range(FOXES):
            if between(rng, 0, 1) < level.chance * (actions[fox, 0] - actions[fox, 1]):
                state.meals[fox] += 1
                state.met[rabbit] += 1
def score(state, level, agent, result):
    result.fitness = state.meals[agent] * (level.meal if agent < FOXES else 10) - level.harm * state.met[agent]
"""


@pytest.fixture
def meadow():
    Path("meadow.py").write_text(MEADOW, "utf-8")
    return "meadow.py"


@pytest.mark.parametrize("seed", range(3))
def test_foxes_and_rabbits_are_rivals_who_learn_both_roles(meadow, seed):
    run = evo.train(meadow, settings={"world.harm": 5}, generations=80, seed=seed)
    assert (run.relation, run.report.against) == ("rivals", "random")
    (foxes, as_fox), (rabbits, as_rabbit) = run.report.roles
    assert (foxes, rabbits) == ([0, 1], [2, 3, 4, 5])
    assert as_fox.metrics["fitness"].mean > 3.5  # of 4
    assert as_rabbit.metrics["fitness"].mean > 90  # of 100
    assert wording.scores(run.report, run.config)[-1][-1].endswith("as agents 2 to 5")
    assert evo.load(run.path).report == run.report == run.evaluate()


@pytest.mark.parametrize(
    ("harm", "relation", "advice"), [(5, "rivals", False), (-10, "partners", True), (0, "independent", True)]
)
def test_a_run_says_what_it_found_and_how_to_overrule_that(meadow, capsys, harm, relation, advice):
    run = evo.train(meadow, settings={"world.harm": harm}, generations=3, progress=True)
    assert evo.load(run.path).relation == relation
    for shown in (capsys.readouterr().err, evo.load(run.path)._repr_html_()):
        assert f"found to be {relation}" in shown and f"COMPETITIVE = {advice}" in shown
