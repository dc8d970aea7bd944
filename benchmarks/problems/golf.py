"""Roll a ball to a flag against the wind, and stop it there. The senses are in a game's own units, such as pixels."""

import math

from evolarium import between

SENSES = ("x", "y", "x_speed", "y_speed", "flag_x", "flag_y", "wind", "frames_left")
ACTIONS = ("coast", "left", "right", "up", "down")
STATE = dict.fromkeys(("x", "y", "x_speed", "y_speed", "flag_x", "flag_y", "wind"), float) | {"frames": int}
METRICS = ("holed",)
MAX_STEPS = 300


def reset(state, level, rng):
    state.x, state.y = between(rng, 100, 700), between(rng, 100, 500)
    state.flag_x, state.flag_y = between(rng, 100, 700), between(rng, 100, 500)
    state.wind = between(rng, -0.03, 0.03)


def sense(state, level, agent, senses):
    senses[:7] = state.x, state.y, state.x_speed, state.y_speed, state.flag_x, state.flag_y, state.wind
    senses[7] = MAX_STEPS - state.frames


def distance(state):
    return math.hypot(state.x - state.flag_x, state.y - state.flag_y)


def holed(state):
    return distance(state) < 15 and math.hypot(state.x_speed, state.y_speed) < 1


def step(state, level, actions, rng):
    state.x_speed += state.wind + 0.15 * (int(actions[0] == 2) - int(actions[0] == 1))
    state.y_speed += 0.15 * (int(actions[0] == 4) - int(actions[0] == 3))
    state.x, state.y, state.frames = state.x + state.x_speed, state.y + state.y_speed, state.frames + 1
    return holed(state) or not (0 < state.x < 800 and 0 < state.y < 600)


def score(state, level, agent, result):
    result.holed = holed(state)
    result.fitness = 1000 * result.holed - distance(state) - 0.1 * state.frames
