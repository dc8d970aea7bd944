"""A lander in a side wind must touch down gently on a small pad. It is paid only for that."""

import math

from evolarium import between

SENSES = ("pad_east", "height", "speed_east", "speed_up", "tilt", "spin")
ACTIONS = ("nothing", "main", "left", "right")
STATE = dict.fromkeys(("x", "height", "east", "up", "tilt", "spin", "wind"), float) | {"landed": bool}
METRICS = ("done",)
MAX_STEPS = 300

TICK = 0.1
GRAVITY = 1.6
THRUST = 4.0


def reset(state, level, rng):
    state.x = between(rng, -20, 20)
    state.height = between(rng, 20, 30)
    state.east = between(rng, -2, 2)
    state.wind = between(rng, -0.1, 0.1)


def sense(state, level, agent, senses):
    senses[:] = -state.x, state.height, state.east, state.up, state.tilt, state.spin


def step(state, level, actions, rng):
    thrust = THRUST * (actions[0] == 1)
    state.spin += TICK * (0.8 * ((actions[0] == 3) - (actions[0] == 2)) - 0.5 * state.spin)
    state.tilt += TICK * state.spin
    state.east += TICK * (thrust * math.sin(state.tilt) + state.wind)
    state.up += TICK * (thrust * math.cos(state.tilt) - GRAVITY)
    state.x += TICK * state.east
    state.height += TICK * state.up
    is_gentle = math.hypot(state.east, state.up) < 1.5 and abs(state.tilt) < 0.3
    state.landed = state.height <= 0 and abs(state.x) < 3 and is_gentle
    return state.height <= 0 or max(abs(state.x), state.height) > 60


def score(state, level, agent, result):
    result.done = state.landed
    result.fitness = state.landed
