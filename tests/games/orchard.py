"""Pick ripe fruit in a row of trees. Its state has records, enums and text."""

from enum import Enum, IntEnum

import evolarium as evo


class Ripeness(IntEnum):
    GREEN = 1
    RIPE = 2
    ROTTEN = 3


class Facing(Enum):
    LEFT = -1
    RIGHT = 1


FRUITS = {"apple": {"price": 1, "colour": "red"}, "pear": {"price": 3, "colour": "yellow"}}
NAMES = list(FRUITS)
TURNS = {"left": Facing.LEFT, "right": Facing.RIGHT}

SENSES = ("ripe", "price")
ACTIONS = ("left", "right", "pick")
MAX_STEPS = 30
STATE = {
    "picker": {"place": int, "facing": Facing},
    "trees": [{"fruit": str, "ripeness": Ripeness, "size": float}] * 5,
    "basket": {"apple": int, "pear": int},
}


def plant(tree, rng):
    tree.fruit = rng.choice(NAMES)
    tree.ripeness = rng.integers(1, 4)
    tree.size = rng.uniform(0.5, 1)


def reset(state, level, rng):
    for tree in state.trees:
        plant(tree, rng)


def sense(state, level, agent, senses):
    tree = state.trees[state.picker.place]
    senses[0] = tree.ripeness is Ripeness.RIPE
    senses[1] = FRUITS[tree.fruit]["price"] * tree.size


def step(state, level, actions, rng):
    picker = state.picker
    tree = state.trees[picker.place]
    match ACTIONS[actions[0]]:
        case "pick":
            state.basket[tree.fruit] += tree.ripeness == Ripeness.RIPE
            plant(tree, rng)
        case side:
            picker.facing = TURNS[side]
            picker.place = (picker.place + picker.facing.value) % len(state.trees)


def score(state, level, agent, result):
    result.fitness = sum(state.basket[name] * fruit["price"] for name, fruit in FRUITS.items())


def scene(state, level):
    picture = evo.Scene(5, 1, notes={"facing": state.picker.facing.name, "first": state.trees[0].fruit})
    for place, tree in enumerate(state.trees):
        picture.add("ball", (place + 0.5, 0.5), tree.size, FRUITS[tree["fruit"]]["colour"])
    return picture
