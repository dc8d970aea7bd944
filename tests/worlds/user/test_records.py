"""Records, enums and text in `STATE`, in whole runs: compiled, uncompiled and as the rules are written."""

import copy

import pytest

import evolarium as evo
from evolarium.gym import Env
from helpers import SMALL, game

QUICK = SMALL | {"scoring.validation_episodes": 2, "scoring.test_episodes": 4, "scoring.episodes": 1}
STEP = "    picker = state.picker\n"
WITH_A_LIST = ("STATE = {", 'STATE = {"log": list[str], ', STEP, STEP + "    state.log.append(picker.facing.name)\n")
NEW_RECORDS = "    state.picker = dict(state.picker)\n    state.trees = [{**tree} for tree in state.trees]\n"


def history(file, **options):
    run = evo.train(file, settings=QUICK, generations=2, workers=1, **options)
    return run.history.tolist(), run.config.world.compilable


def test_a_run_is_the_same_however_the_rules_are_played():
    right, compiles = history(game("orchard.py"))
    assert compiles
    assert history("orchard.py", backend="python")[0] == right
    assert history(game("orchard.py", *WITH_A_LIST, STEP, NEW_RECORDS + STEP)) == (right, False)


@pytest.mark.parametrize("edits", [(), WITH_A_LIST], ids=["compiled", "as written"])
def test_the_scene_gets_members_and_text_and_a_copied_environment_goes_its_own_way(edits):
    env = Env(game("orchard.py", *edits), render_mode="rgb_array")
    env.reset(seed=3)
    twin = copy.deepcopy(env)
    actions = [2, 2, 1, 2, 0, 2, 2, 1]
    assert [env.step(action)[0].tolist() for action in actions] == [twin.step(action)[0].tolist() for action in actions]
    picture = env.render()
    assert (picture == twin.render()).all()
    assert {(255, 0, 0), (255, 255, 0)} & {tuple(pixel) for pixel in picture.reshape(-1, 3).tolist()}


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (("integers(1, 4)", "integers(0, 4)"), r"line 35: ValueError: 0 is not one of Ripeness"),
        (('"pear": int}', '"plum": int}'), r"line 63: KeyError: 'pear'"),
        (('"size": float', '"size": "flaot"'), r"STATE has 'trees.size': 'flaot'. Give its type"),
    ],
)
def test_a_mistake_is_named(edit, message):
    with pytest.raises(evo.InputError, match=message):
        history(game("orchard.py", *edit), backend="python")
