"""A mallet must knock a resting puck into a narrow goal at the far end. It is paid only for a goal."""

import math

from evolarium import between

SENSES = ("puck_east", "puck_south", "goal_east", "goal_south", "puck_speed_east", "puck_speed_south")
ACTIONS = ("east", "south")
CONTINUOUS = True
STATE = dict.fromkeys(("x", "y", "puck_x", "puck_y", "east", "south", "goal_y"), float) | {"scored": bool}
METRICS = ("done",)
MAX_STEPS = 250

LENGTH = 600  # in pixels, as all lengths are
WIDTH = 300
MALLET_SPEED = 6
TOUCHING = 25
HALF_GOAL = 20


def reset(state, level, rng):
    state.x = between(rng, 0, LENGTH)
    state.y = between(rng, 0, WIDTH)
    state.puck_x = between(rng, 100, 250)
    state.puck_y = between(rng, 60, WIDTH - 60)
    state.goal_y = between(rng, 60, WIDTH - 60)


def sense(state, level, agent, senses):
    senses[0:2] = state.puck_x - state.x, state.puck_y - state.y
    senses[2:4] = LENGTH - state.puck_x, state.goal_y - state.puck_y
    senses[4:6] = state.east, state.south


def step(state, level, actions, rng):
    state.x = min(max(state.x + MALLET_SPEED * actions[0, 0], 0), LENGTH)
    state.y = min(max(state.y + MALLET_SPEED * actions[0, 1], 0), WIDTH)
    gap = math.hypot(state.puck_x - state.x, state.puck_y - state.y) + 1e-9
    if gap < TOUCHING:
        state.east += 0.5 * (TOUCHING - gap) * (state.puck_x - state.x) / gap
        state.south += 0.5 * (TOUCHING - gap) * (state.puck_y - state.y) / gap
    state.east *= 0.95
    state.south *= 0.95
    state.puck_x += state.east
    state.puck_y += state.south
    state.scored = state.puck_x >= LENGTH and abs(state.puck_y - state.goal_y) < HALF_GOAL
    return not (0 < state.puck_x < LENGTH and 0 < state.puck_y < WIDTH)


def score(state, level, agent, result):
    result.done = state.scored
    result.fitness = state.scored
