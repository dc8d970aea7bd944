"""A car must stop in a bay, and face along it. It is paid only for that."""

import math

from evolarium import between, wrap_angle

SENSES = ("bay_ahead", "bay_right", "bay_cosine", "bay_sine", "speed")
ACTIONS = ("throttle", "steering")
CONTINUOUS = True
STATE = {"x": float, "y": float, "heading": float, "speed": float, "parked": bool}
METRICS = ("done",)
MAX_STEPS = 200

TICK = 0.1
TURNING_RADIUS = 3.0  # in metres, as all lengths are
YARD = 20.0


def reset(state, level, rng):
    """The bay is at the origin, and points east."""
    state.x = between(rng, -14, -7)
    state.y = between(rng, -7, 7)
    state.heading = between(rng, -1.5, 1.5)


def sense(state, level, agent, senses):
    cosine, sine = math.cos(state.heading), math.sin(state.heading)
    senses[0] = -state.x * cosine - state.y * sine
    senses[1] = state.x * sine - state.y * cosine
    senses[2] = cosine
    senses[3] = -sine
    senses[4] = state.speed


def step(state, level, actions, rng):
    state.speed += TICK * (3 * actions[0, 0] - 0.8 * state.speed)
    state.heading = wrap_angle(state.heading + TICK * state.speed * actions[0, 1] / TURNING_RADIUS)
    state.x += TICK * state.speed * math.cos(state.heading)
    state.y += TICK * state.speed * math.sin(state.heading)
    in_the_bay = abs(state.x) < 0.5 and abs(state.y) < 0.4
    state.parked = in_the_bay and abs(state.heading) < 0.2 and abs(state.speed) < 0.3
    return state.parked or max(abs(state.x), abs(state.y)) > YARD


def score(state, level, agent, result):
    result.done = state.parked
    result.fitness = state.parked
