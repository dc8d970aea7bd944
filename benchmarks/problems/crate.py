"""A robot must push a round crate across a hall and onto a mark. It is paid only for that."""

import math

from evolarium import between

SENSES = ("crate_east", "crate_south", "mark_east", "mark_south", "east", "south")
ACTIONS = ("north", "east", "south", "west", "wait")
STATE = {"x": float, "y": float, "crate_x": float, "crate_y": float, "mark_x": float, "mark_y": float, "placed": bool}
METRICS = ("done",)
MAX_STEPS = 300

STRIDE = 0.03
TOUCHING = 0.15
NEAR_ENOUGH = 0.08


def reset(state, level, rng):
    bearing = between(rng, 0, math.tau)
    state.x, state.y = between(rng, -1, 1), between(rng, -1, 1)
    state.mark_x, state.mark_y = between(rng, -0.2, 0.2), between(rng, -0.2, 0.2)
    state.crate_x = state.mark_x + 0.6 * math.cos(bearing)
    state.crate_y = state.mark_y + 0.6 * math.sin(bearing)


def sense(state, level, agent, senses):
    senses[0:2] = state.crate_x - state.x, state.crate_y - state.y
    senses[2:4] = state.mark_x - state.crate_x, state.mark_y - state.crate_y
    senses[4:6] = state.x, state.y


def step(state, level, actions, rng):
    state.x = min(max(state.x + STRIDE * ((actions[0] == 1) - (actions[0] == 3)), -1.2), 1.2)
    state.y = min(max(state.y + STRIDE * ((actions[0] == 2) - (actions[0] == 0)), -1.2), 1.2)
    east, south = state.crate_x - state.x, state.crate_y - state.y
    gap = math.sqrt(east**2 + south**2) + 1e-9
    if gap < TOUCHING:
        state.crate_x = state.x + TOUCHING * east / gap
        state.crate_y = state.y + TOUCHING * south / gap
    state.placed = (state.crate_x - state.mark_x) ** 2 + (state.crate_y - state.mark_y) ** 2 < NEAR_ENOUGH**2
    return state.placed


def score(state, level, agent, result):
    result.done = state.placed
    result.fitness = state.placed
