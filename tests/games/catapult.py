"""A catapult throws at a target. Its design sets how far it can throw, and its brain how hard it does."""

import math

from evolarium import Choice, Integer, Permutation, Real, Reals, between

DESIGN = {
    "arm": Real(0.1, 10, log=True),
    "springs": Integer(1, 6),
    "wood": Choice(["pine", "oak", "ash"]),
    "shape": Reals(2, -1, 1),
    "order": Permutation(3),
}
SENSES = ("target",)
ACTIONS = ("effort",)
CONTINUOUS = True
STATE = {"target": float, "miss": float, "extra": float}
METRICS = ("miss", "arm", "springs", "wood", "slant", "first")
SPRINGINESS = (0.2, 0.4, 1.0)


def reset(state, level, rng):
    state.target = between(rng, 10, 20)
    state.miss = 0.0


def sense(state, level, agent, senses):
    senses[0] = state.target


def step(state, level, actions, rng):
    design = state.design[0]
    reach = design.arm * design.springs * SPRINGINESS[design.wood] * math.cos(design.shape[1])
    state.miss = abs(reach * (1 + actions[0, 0]) / 2 - state.target)
    return True


def score(state, level, agent, result):
    design = state.design[agent]
    result.miss, result.arm, result.springs, result.wood = state.miss, design.arm, design.springs, design.wood
    result.slant, result.first = design.shape[1], design.order[0]
    result.fitness = -state.miss - design.arm
