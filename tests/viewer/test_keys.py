"""From a world's KEYS, and a person's presses, to legal actions."""

import ast
import re

import numpy as np
import pytest

import evolarium as evo
from evolarium.viewer.aiming import Aim
from evolarium.viewer.steering import Steering
from evolarium.worlds.arena import Arena
from evolarium.worlds.snake import Snake
from evolarium.worlds.user import keys
from evolarium.worlds.user.declarations import Declarations
from games import Nim, Stairs, Tank, write
from helpers import blank

MOVES = ("left", "stay", "right")
ORDERS = {"piece": ("pawn", "king"), "way": ("north", "south"), "shout": bool}


def declare(actions, **names):
    return Declarations(SENSES=["x"], STATE={"x": int}, ACTIONS=actions, **names)


def steer(actions, **names):
    """Gives a function from presses (`a`), holds (`+a`) and releases (`-a`) to the action of the next tick."""
    declared = declare(actions, **names)
    steering = Steering(body := declared.body(), keys.controls(declared, "game.py"))

    def tick(events="", illegal=()):
        for event in events.split():
            if event[0] != "-":
                steering.press(event.lstrip("+"))
            if event[0] != "+":
                steering.release(event.lstrip("-"))
        action = steering.action(~np.isin(body.actions, illegal))
        return action if action is None else action.tolist()

    return tick


def test_a_turn_waits_for_a_legal_key_and_uses_each_press_once():
    tick = steer(MOVES, KEYS={"A": "left", "Right": "right"})
    assert [tick(), tick("+a"), tick(), tick("arrowright a"), tick(), tick()] == [None, [0], None, [2], [0], None]
    assert [tick("a", ["left"]), tick()] == [None, None]
    assert tick("", ["left", "right"]) == [1]  # it is forced, and has no key


def test_with_idle_a_held_key_repeats_and_the_latest_wins():
    tick = steer(MOVES, KEYS={"a": "left", "d": 2}, IDLE="stay")
    assert [tick(x)[0] for x in ("", "+a", "", "+d", "", "-d", "-a", "d", "")] == [1, 0, 0, 2, 2, 0, 1, 2, 1]
    assert [tick("+a", ["left"]), tick("", ["left", "stay"])] == [[1], None]


def test_of_two_actions_the_one_with_no_key_is_idle():
    tick = steer(["glide", "flap"], KEYS={"space": "flap"})
    assert [tick(), tick("space"), tick()] == [[0], [1], [0]]


def test_numbers_and_switches_spring_back_and_an_option_stays_unless_it_is_idle():
    tick = steer(Tank.ACTIONS, KEYS=Tank.KEYS | {"e": ("steer", 0.5)})
    assert [tick(), tick("+a space 2"), tick("+d"), tick("-a e")] == [[0, 0, 0], [-1, 1, 1], [0, 0, 1], [1, 0, 1]]
    assert tick("space", ["steer", "fire: yes", "gear: high"]) == [0, 0, 0]
    tick = steer(Tank.ACTIONS, KEYS=Tank.KEYS, IDLE={"gear": "high"})
    assert [tick()[2], tick("1")[2], tick()[2]] == [1, 0, 1]


def test_a_turn_of_several_choices_waits_for_them_all():
    tick = steer(ORDERS, KEYS={"k": ("piece", "king"), "n": ("way", "north"), "!": "shout"})
    assert [tick("k"), tick("!"), tick("n"), tick("n k"), tick()] == [None, None, [1, 0, 1], [1, 0, 0], None]


@pytest.mark.parametrize(
    ("actions", "names", "message"),
    [
        (MOVES, {"KEYS": {"a": "lefft"}}, "KEYS has 'a': 'lefft', which is not one of ACTIONS. Did you mean left?"),
        (MOVES, {"KEYS": {"a": 3}}, "Choose from: left, stay, right."),
        (MOVES, {"KEYS": {"rigth": "left"}}, "KEYS has 'rigth', which is no key. Did you mean right?"),
        (MOVES, {"KEYS": {"f1": "left"}}, "or one letter, digit or punctuation mark."),
        (MOVES, {"KEYS": {"Enter": "left"}}, "Enter sets up a new game"),
        (MOVES, {"KEYS": {"a": "left", "A": "right"}}, "'A' twice"),
        (MOVES, {"KEYS": {"a": "left"}, "AGENT_NAMES": ["me", "you"]}, "a name for each of its 1 agents"),
        (MOVES, {"KEYS": ["a", "d"]}, "KEYS should be a dict"),
        (
            MOVES,
            {"KEYS": {"a": "left"}, "IDLE": "sty"},
            "IDLE is 'sty', which is not one of ACTIONS. Did you mean stay?",
        ),
        (range(1, 4), {"KEYS": {"a": 0}}, "Choose from: 1, 2, 3."),
        (Tank.ACTIONS, {"KEYS": {"a": ("stear", 1)}}, "'stear' is not one of ACTIONS. Did you mean steer?"),
        (Tank.ACTIONS, {"KEYS": {"a": ("steer", 2)}}, "steer is a number from -1 to 1"),
        (Tank.ACTIONS, {"KEYS": {"a": ("fire", "now")}}, "fire is True or False"),
        (Tank.ACTIONS, {"KEYS": {"a": "gear"}}, "needs an option, as in ('gear', 'low')"),
        (Tank.ACTIONS, {"KEYS": {"a": ("gear", "hihg")}}, "not an option of gear. Did you mean high?"),
        (Tank.ACTIONS, {"KEYS": Tank.KEYS, "IDLE": "steer"}, "always 0"),
    ],
)
def test_a_mistake_names_the_key_and_the_nearest_action(actions, names, message):
    with pytest.raises(evo.InputError, match=f"^game.py: .*{re.escape(message)}"):
        keys.controls(declare(actions, **names), "game.py")


@pytest.mark.parametrize(
    ("actions", "names"), [(MOVES, {}), (MOVES, {"CONTINUOUS": True}), (range(40), {}), (Tank.ACTIONS, {})]
)
def test_a_world_without_keys_is_shown_some_that_work(actions, names):
    with pytest.raises(evo.InputError, match="KEYS = ") as raised:
        keys.controls(declare(actions, **names), "game.py")
    offered = ast.literal_eval(re.search("KEYS = (.*)", str(raised.value))[1])
    assert len(keys.controls(declare(actions, KEYS=offered, **names), "game.py").keys) >= 3


def test_what_cannot_be_played_is_refused_before_anything_listens():
    for world, against, message in (
        (write(Stairs), None, r"stairs\.py: To play it, name its keys"),
        (Tank, "random", "no other agents"),
        (Nim, "carefull", "careful"),
        (Nim, "self", "give random"),
        ("maze", None, "snake"),
    ):
        with pytest.raises(evo.InputError, match=message):
            evo.play(world, against=against, port=0, browser=False)


def test_a_click_plays_the_cell_that_it_is_in_and_arrows_walk_among_the_free_ones():
    def cell(place):
        drawing = evo.Scene(1, 1)
        drawing.add("box", complex(place), 1)
        return drawing

    aim = Aim({action: cell(place) for action, place in enumerate([0, 2, 1 + 1j, 2j, 2 + 2j])})
    assert [aim.click(place) for place in (0.4j, 1, 1.3 + 0.6j, 2.4 + 2.4j, 9)] == [0, None, 2, 4, None]
    presses = ["space", "space", "arrowup", "arrowright", "arrowright", "arrowdown", "arrowdown", "space"]
    assert [action for key in presses if (action := aim.press(key)) is not None] == [2, 3]


@pytest.mark.parametrize(("length", "moves_left", "word"), [(5, 9, "Crashed"), (5, 0, "Starved"), (100, 9, "You won")])
def test_a_game_of_snake_says_how_it_ended(length, moves_left, word):
    state, ending = blank(world := Snake()), world.make_view().controls.ending
    state.length, state.moves_left = length, moves_left
    assert (ending(state, False), ending(state, True)) == ("", word)


@pytest.mark.parametrize(
    ("alive", "words"),
    [((0, 1, 1), ("Killed", "Killed")), ((1, 0, 0), ("You won", "You won")), ((1, 1, 0), ("", "Survived"))],
)
def test_a_fight_says_how_it_ended_as_soon_as_that_is_known(alive, words):
    state, ending = blank(world := Arena(fighters=4)), world.make_view().controls.ending
    state.fighters["alive"][:3] = alive
    assert (ending(state, False), ending(state, True)) == words
