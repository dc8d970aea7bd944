"""Records, enums, text, dicts, `match` and the methods of `rng` mean in compiled rules what they mean in Python."""

import contextlib
import enum
import random
import runpy
import textwrap
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import ks_2samp

from evolarium import InputError
from evolarium.jit import Kernel
from evolarium.jit.checked import checked
from evolarium.jit.random import stream
from evolarium.worlds.user.generator import Generator
from evolarium.worlds.user.layout import Layout
from evolarium.worlds.user.records import Field, on_objects, pack
from ordinary import BACKENDS, running

HEAD = """
import dataclasses, enum, random, typing, numpy as np
class Light(enum.Enum):
    RED, AMBER, GREEN = "r", "a", "g"
    def following(self): return {Light.RED: Light.GREEN, Light.GREEN: Light.AMBER, Light.AMBER: Light.RED}[self]
    @property
    def seconds(self): return len(self.name)
    def draw(self): return random.random()
class Heading(enum.Enum):
    NORTH, EAST, SOUTH = (0, -1), (1, 0), (0, 1)
class Cell(enum.IntEnum):
    WALL, FLOOR, GOLD = 5, 0, 2
@dataclasses.dataclass(frozen=True)
class Weapon:
    damage: int
    reach: float = 1.5
class Spot(typing.NamedTuple):
    name: str
    x: int
ACTIONS, LEFT = ["left", "right", "fire"], "left"
MOVES = {"left": (-1, 0), "right": (1, 0)}
PRICES = {0: 1.5, 2: 4, 700: -1}
PRIZES = {(0, 1): 10, (2, 2): 20}
SETUP = {"size": 3, "gravity": 0.5, "title": "game", "start": np.array([1.0, 2.0])}
SHAPES = {"left": np.eye(2), "right": np.ones((1, 3)), "fire": np.zeros((2, 2))}
ROOMS = {"hall": {"exits": {"left": "cave"}, "item": None, "gold": 1},
         "cave": {"exits": {"right": "hall", "fire": "cave"}, "item": "key", "gold": 7}}
WEAPONS = {"left": Weapon(3), "right": Weapon(4, 0.5), "fire": Weapon(9)}
SPOTS = [Spot("hall", 4), Spot("cave", 6), Spot("hall", 9)]
NEXT = {(Light.RED, "left"): Light.GREEN, (Light.GREEN, "fire"): Light.AMBER}
WORTH = {Cell.WALL: -1, Cell.GOLD: 8}
LIMITS, POINTS = (2, 5), np.array([(1, 2.5), (3, 4.5)], [("x", int), ("y", float)])
MAP = ["#.G", ".G", "G"]
ENEMY = {"x": float, "hp": np.int8, "size": int, "pos": (float, 2), "light": Light, "gun": {"heat": float},
         "view": float, "flat": (float, 2)}
STATE = {"k": int, "out": float, "row": (float, 3), "light": Light, "cell": Cell, "phase": str, "lights": (Light, 3),
         "cells": (Cell, (2, 2)), "player": ENEMY, "enemies": [ENEMY] * 3,
         "bag": {"left": int, "right": int, "fire": int}, "done": bool}
def named(k):
    if k: return "right" if k == 1 else "fire"
    return LEFT
def hurt(enemy, amount): enemy.hp -= amount
def weakest(s):
    found = None
    for enemy in s.enemies:
        if enemy.x > s.k - 1 and (found is None or enemy.x < found.x): found = enemy
    return found
def leftwards(word="left"): return MOVES[word][0]
def named_field(record, name): return record[name]
def die(): return random.randint(1, 6)
def dice(count=2): return sum(die() for _ in range(count))
def scored(action):
    match action:
        case "left" | "up": return 1
        case other if other in MOVES: return 2 + MOVES[other][0]
        case _: return 9
"""
TEXT = """
s.out = (ACTIONS[s.k] == "left") + 2 * (named(s.k) != ACTIONS[1])
s.out += 4 * (ACTIONS[s.k] in ("fire", LEFT)) + len(named(s.k))

s.out = MOVES[ACTIONS[s.k]][0] + MOVES[LEFT][0]

dx, dy = MOVES.get(named(s.k), (5, s.k)); s.out = dx + 10 * dy + 100 * (named(s.k) not in MOVES)

s.out = PRICES.get(s.k, s.out) + (s.k in PRICES) + (PRICES.get(s.k) is None) + PRICES[700]

move = MOVES.get(ACTIONS[s.k]); s.out = (move[0] if move else 7) + 10 * (not PRICES.get(s.k)) + leftwards()

s.out = int("47x"[s.k]) + float(("1.5", "2", "3")[s.k]) + ord(LEFT[s.k])

match s.k:
    case 0 | 1:
        match named(s.k):
            case "left": s.out = 1
    case other: s.out = other
match MOVES.get(named(s.k)):
    case None: s.out += 10
    case (1, dy): s.out += 20 + dy

s.out = sum(range(Cell.GOLD)) + (Cell.FLOOR < s.k < Cell.GOLD) + 10 * ((s.k, 5) == (Cell.GOLD, Cell.WALL))

s.out = named_field(POINTS[s.k], "y") + named_field(s.player, "x")

s.out = PRIZES[s.k, s.k] if s.k else PRIZES.get((s.k, 1), 0)

s.out = sum(price * key for key, price in PRICES.items()) + sum(PRICES.values())
s.out += sum(len(key) for key in MOVES) + len(MOVES)

s.out = sum(SETUP["gravity"] for _ in range(SETUP["size"])) + SETUP["start"][s.k] + SHAPES[ACTIONS[s.k]].sum()

s.out = {"left": 1, "right": 5}[named(s.k)] + {0: (1, 2), 1: (3, 4)}[s.k][1]

s.phase = "cave" if s.k else "hall"
room = ROOMS[s.phase]
s.out = room["gold"] + (room["item"] == "key") + 2 * (not room["item"])

s.phase = "hall"; s.phase = ROOMS[s.phase]["exits"].get(ACTIONS[s.k], s.phase)

s.out = (s.phase == "") + 2 * bool(s.phase); s.phase = None if s.k else "won"; s.out += 4 * (s.phase is None)

s.out = WEAPONS[ACTIONS[s.k]].damage * WEAPONS[named(s.k)].reach + SPOTS[s.k].x * (SPOTS[s.k].name == "hall")

s.out = sum(x for y, row in enumerate(MAP) for x, letter in enumerate(row) if letter == "G") + (MAP[1][s.k] in "#.")

s.out = scored(ACTIONS[s.k]) + 10 * ACTIONS[s.k].startswith("f") + 100 * ACTIONS.index(named(s.k))

match s.k, named(s.k):
    case (0, "right"): s.out = 1
    case (1, word): s.out = len(word)
    case (k, _) if k: s.out = -k

s.light = Light.GREEN if s.k else s.light.following().following()
s.out = s.light.seconds + (s.light is Light.GREEN) + 2 * (s.light.value == "a")

s.light = NEXT.get((s.light, ACTIONS[s.k]), Light("r")); s.out = s.light in (Light.RED, Light.AMBER)

for place, each in enumerate(Heading):
    if place == s.k: dx, dy = each.value; s.out = dx + 10 * dy + 100 * len(Heading)

s.cell = Cell(s.k)
s.out = s.cell + Cell.GOLD * 10 + WORTH.get(s.cell, 0) + (s.cell is Cell.GOLD) + s.row[s.cell] + s.cell.value

s.cells[:] = Cell.FLOOR
s.cells[0, s.k] = Cell.GOLD
s.out = (s.cells == Cell.GOLD).sum() + s.cells[0][1] + WORTH[s.cells[0, 0]]

s.lights[:] = Light.AMBER
s.lights[s.k] = Light.GREEN
s.out = sum(at for at, each in enumerate(s.lights) if each == Light.GREEN)

s.light = Light.AMBER if s.k else Light.RED
match s.light:
    case Light.RED: s.out = 1
    case Light.AMBER: s.out = 2
"""
RECORDS = """
s.player.view += 2; s.player.flat[s.k % 2] = s.enemies[s.k].view; s.out = s.player.view + sum(s.player.flat.flat)

for place, enemy in enumerate(s.enemies): enemy.x += place; enemy["size"] = place * s.k; enemy.gun.heat = enemy["x"]

first = s.enemies[s.k]; s.enemies[0].x = 4; first.x += 1; hurt(first, 3); s.out = first.x + s.player.x

s.out = sum(enemy.x for enemy in s.enemies if enemy.light is Light.RED) + len(s.enemies) + s.enemies[-1].pos[1]

min(s.enemies, key=lambda enemy: abs(enemy.x - s.k)).light = Light.GREEN

s.player.pos += s.enemies[s.k].pos * 2; s.enemies[1].pos[:] = s.player.pos; s.enemies[2].pos = (1, s.k)

target = weakest(s)
if target: target.hp -= 2; s.out = target.x

s.out = sum(a.x - 2 * b.x for a in s.enemies for b in s.enemies[1:] if a is not b and b != weakest(s))

hurt(s.player if s.k else s.enemies[1], 100 * s.k)

s.bag[ACTIONS[s.k]] += 2; s.out = s.bag[named(2 - s.k)]

for name, count in s.bag.items(): s.bag["fire"] += count + len(name) + s.k
s.out = sum(s.bag.values()) + sum(name in MOVES for name in s.bag.keys())

s.enemies[s.k + 1].size = 2
"""
DRAWS = """
s.out = rng.random() + rng.uniform(-1, s.k) + rng.uniform(high=3)
s.out += rng.uniform(*LIMITS)
s.out -= rng.normal() + rng.normal(loc=s.k, scale=0.1)

s.out = rng.integers(s.k) + 10 * rng.integers(1, 3, endpoint=True) + 100 * rng.randint(2, 3) + rng.gauss(0, 2)

s.out = rng.choice(4) + rng.choice([0, 0.5]) + rng.choice(s.row, p=[0, 0.25, 0.75]) + rng.choice(range(2, 9, 3))

s.phase = rng.choice(ACTIONS); s.light = rng.choice([Light.RED, Light.GREEN]); rng.choice(s.enemies).x = 7

rng.shuffle(s.row); s.lights[0] = Light.GREEN; rng.shuffle(s.lights)

s.out = dice() + 10 * dice(count=3) + random.uniform(0, 1) + random.choice((2, 5)); random.shuffle(s.row)
"""
NEED_MEMORY = """
s.out = s.row.view(np.int64)[s.k] >> 52

s.row[:] = rng.uniform(-1, 1, size=3); s.player.pos += rng.normal(0, 1, 2); s.cells = 2 * rng.integers(2, size=(2, 2))

s.light = random.choices(list(Light), weights=[1, s.k, 3])[0]; s.row = rng.permutation(s.row)

for enemy in random.sample(list(s.enemies), s.k + 2): enemy.x += rng.choice(9, 2, replace=False).sum()

words = ["left", "won", "hall"]; rng.shuffle(words); s.phase = words[0]

nearest = sorted(s.enemies, key=lambda enemy: abs(enemy.x - s.k)); nearest[0].hp = 5
"""
ON_A_GPU = (TEXT + RECORDS + DRAWS).strip().split("\n\n")
CASES = ON_A_GPU + NEED_MEMORY.strip().split("\n\n")
ERRORS = (ArithmeticError, ValueError, LookupError)
TEXTS = ["left", "right", "fire", "hall", "cave", "won"]


def written(cases):
    parts = [HEAD]
    for number, case in enumerate(cases):
        parts += [f"def case{number}(s, rng):", textwrap.indent(case, "    ")]
    parts.append("def step(s, case, rng):")
    parts += [f"    {'elif' if case else 'if'} case == {case}: case{case}(s, rng)" for case in range(len(cases))]
    Path("values.py").write_text("\n".join([*parts, "    s.done = True\n"]), "utf-8")
    return runpy.run_path("values.py")


class Thing:
    def __getitem__(self, name):
        return getattr(self, name)

    def __setitem__(self, name, value):
        setattr(self, name, value)


def by_hand(world, seed):
    """The state as a Python programmer would make it."""

    def thing(**fields):
        vars(made := Thing()).update(fields)
        return made

    def enemy(x):
        return thing(x=x, hp=0, size=0, pos=np.array([x, 1.0]), light=red, gun=thing(heat=0.0),
                     view=x, flat=np.zeros(2))  # fmt: skip

    red = world["Light"].RED
    wall = world["Cell"].WALL
    return thing(k=seed % 3, out=0.25, row=np.array([1.0, 2.0, 4.0]), light=red, cell=wall, phase="",
                 lights=np.array([red] * 3), cells=np.array([[wall] * 2] * 2, object), player=enemy(-1.0),
                 enemies=[enemy(x) for x in (0.5, 0.0, 1.0)], bag={"left": 0, "right": 0, "fire": 0},
                 done=False)  # fmt: skip


def plain(value):
    if isinstance(value, list | tuple | np.ndarray):
        return [*map(plain, value)]
    if hasattr(value, "__dict__") and not isinstance(value, enum.Enum):
        return {name: plain(part) for name, part in vars(value).items()}
    return value


def as_kernel(world):
    layout = Layout.read(world["STATE"], texts=TEXTS)
    rule = on_objects(checked({"step": world["step"]}, layout.element)["step"], layout)

    def function(case, states):
        rule(states[0].own, case, states[0].rng)

    fields = np.dtype([("own", layout.element), ("rng", np.uint64, 1)], align=True)
    return function, layout, np.dtype((np.record, fields))


@pytest.mark.parametrize("backend", BACKENDS)
def test_rules_give_pythons_answers(backend):
    cases = ON_A_GPU if backend == "cuda" else CASES
    world = written(cases)
    function, layout, state_type = as_kernel(world)
    with running(function, backend, state_type) as run:
        for number, case in enumerate(cases):
            finished = 0
            for seed in range(6):
                states = np.zeros(1, state_type)
                states["rng"] = seed
                pack(layout, right := by_hand(world, seed), states["own"][0], set())
                rng = world["step"].__globals__["random"] = stream(seed).view(Generator)
                with contextlib.suppress(*ERRORS):
                    world["step"](right, number, rng)
                right.done &= right.player.hp >= -128
                with contextlib.suppress(LookupError):
                    run(number, states)
                ours = Field(layout).unpacked(states["own"][0])
                assert plain(ours) == plain(right) if right.done else not ours.done, f"{case}\nwith seed {seed}"
                finished += right.done
            assert finished, case


@pytest.mark.parametrize(
    ("case", "message"),
    [
        ("s.enemies[0], s.enemies[1] = s.enemies[1], s.enemies[0]", "Assign its fields one by one"),
        ("s.player = s.enemies[0]", "Assign its fields one by one"),
        ("rng.shuffle(s.enemies)", "Shuffle a list of them"),
        ("old = s.player.pos; s.player.pos = old + 1; s.out = old[0]", "no longer holds"),
        ("s.enemies[0].pos = s.player.pos", "makes two fields one array"),
        ("s.enemies[0] = {'x': s.out}", "Assign the fields of the one that is there"),
        ("s.enemies[0].hpp = 1", "no field 'hpp'"),
        ("s.out = rng.poisson(3)", "These compile"),
        ("s.out = s.light.draw()", "no seed decides"),
        ("PRICES[0] += 1", "Declare it in STATE"),
        ("s.out = SETUP[('size', 'start')[s.k]]", "different kinds"),
        ("MOVES.popitem()", "changes a constant"),
    ],
)
def test_what_would_differ_from_python_is_not_compiled(case, message):
    with pytest.raises(InputError, match=f"(?s)values.py, line .*{message}"):
        function, _, state_type = as_kernel(written([case]))
        Kernel(function, "a test").prepare(0, np.zeros(1, state_type))


def test_a_rule_with_no_rng_that_draws_is_named():
    with pytest.raises(InputError, match=r"values.py, line \d+: sense draws random numbers, but has no rng"):
        checked({"sense": written(["pass"])["dice"]})


def test_text_and_members_are_printed(capsys):
    function, _, state_type = as_kernel(written(["print(ACTIONS[s.k + 1], s.light, s.cell)"]))
    Kernel(function, "a test")(0, np.zeros(1, state_type))
    assert capsys.readouterr().out == "right Light.RED 5\n"


def test_draws_have_the_distributions_of_the_libraries():
    """The rules above agree with `Generator`, so this is the check of both against NumPy and `random`."""
    count = 2000
    for library, name, arguments, keywords in [
        (np.random.default_rng(0), "uniform", (2, 5), {}),
        (np.random.default_rng(0), "normal", (1, 3), {}),
        (np.random.default_rng(0), "integers", (1, 4), {"endpoint": True}),
        (np.random.default_rng(0), "choice", ([1, 5, 9],), {"p": [0.2, 0, 0.8]}),
        (np.random.default_rng(0), "choice", (4, 3), {"replace": False}),
        (np.random.default_rng(0), "permutation", (3,), {}),
        (random.Random(0), "randint", (1, 3), {}),
        (random.Random(0), "randrange", (1, 3), {}),
        (random.Random(0), "choices", ([1, 5], [3, 1]), {"k": 2}),
        (random.Random(0), "sample", (range(4), 2), {}),
    ]:
        ours, theirs = (
            np.array([getattr(rng, name)(*arguments, **keywords) for _ in range(count)])
            for rng in (stream(1).view(Generator), library)
        )
        assert (ours.shape, ours.dtype) == (theirs.shape, theirs.dtype), name
        assert ks_2samp(ours, theirs).pvalue.min() > 1e-4, name
