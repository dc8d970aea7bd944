"""A miner with momentum must bring three loads from a seam to a depot. The seam moves after each, and each is paid."""

import math

from evolarium import between

SENSES = ("seam_east", "seam_south", "depot_east", "depot_south", "speed_east", "speed_south", "laden")
ACTIONS = ("east", "south")
CONTINUOUS = True
STATE = {"place": (float, 2), "speed": (float, 2), "seam": (float, 2), "depot": (float, 2), "laden": bool, "loads": int}
METRICS = ("done",)
MAX_STEPS = 400

REACH = 4


def somewhere(place, rng):
    place[0] = between(rng, -50, 50)
    place[1] = between(rng, -50, 50)


def reset(state, level, rng):
    somewhere(state.seam, rng)
    somewhere(state.depot, rng)


def sense(state, level, agent, senses):
    senses[0:2] = state.seam - state.place
    senses[2:4] = state.depot - state.place
    senses[4:6] = state.speed
    senses[6] = state.laden


def is_at(state, target):
    return math.hypot(target[0] - state.place[0], target[1] - state.place[1]) < REACH


def step(state, level, actions, rng):
    for axis in range(2):
        state.speed[axis] += 0.3 * actions[0, axis] - 0.1 * state.speed[axis]
        state.place[axis] += state.speed[axis]
    if not state.laden and is_at(state, state.seam):
        state.laden = True
        somewhere(state.seam, rng)
    elif state.laden and is_at(state, state.depot):
        state.laden = False
        state.loads += 1
    return state.loads == 3


def score(state, level, agent, result):
    result.done = state.loads == 3
    result.fitness = state.loads
