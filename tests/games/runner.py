"""A row of beads with no brain, which runs at its design's speed until its fuel is gone. The camera follows it."""

import numpy as np

from evolarium import Integer, Real, Scene

DESIGN = {"beads": Integer(1, 3), "speed": Real(0.01, 0.1), "fuel": Integer(10, 40)}
DETERMINISTIC = True
METRICS = ("metres", "cost")
TRAITS = {"height": (1, 3, 3)}


def reset(state, level, rng):
    state.x = 0.0
    state.ticks = 0


def step(state, level, actions, rng):
    state.x += state.design[0].speed
    state.ticks += 1
    return state.ticks >= state.design[0].fuel


def score(state, level, agent, result):
    design = state.design[0]
    result.fitness = result.metres = state.x
    result.cost = design.fuel
    result.height = design.beads


def scene(state, level):
    picture = Scene(8, 4, centre=state.x, ground="white", notes={"metres": state.x})
    picture.add("box", state.x + 3.3 - 1.5j, 0.5, "gold")  # a sun
    picture.add("box", state.x / 2 + 1j, (20, 0.5), "grey")  # far hills
    for tile in range(round(state.x) - 5, round(state.x) + 6):
        picture.add("box", tile + 1.8j, 0.9, "green")
    picture.add("ball", state.x - 0.3j * np.arange(state.design[0].beads), 0.3, "red")
    return picture
