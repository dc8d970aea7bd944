"""An arm of two joints must hold its tip on a small target for ten ticks. It is paid only for that."""

import math

from evolarium import between

SENSES = ("target_out", "target_across", "elbow", "shoulder_speed", "elbow_speed")
ACTIONS = ("shoulder", "elbow")
CONTINUOUS = True
STATE = {"angles": (float, 2), "speeds": (float, 2), "x": float, "y": float, "held": int}
METRICS = ("done",)
MAX_STEPS = 150

NEAR_ENOUGH = 0.06
TICKS_TO_HOLD = 10


def reset(state, level, rng):
    bearing = between(rng, 0, math.tau)
    distance = between(rng, 0.6, 1.8)
    state.x = distance * math.cos(bearing)
    state.y = distance * math.sin(bearing)
    state.angles[1] = between(rng, 0.5, 2.5)


def to_the_target(state):
    """From the tip, along the line from the shoulder to the tip and across it."""
    bearing = state.angles[0] + state.angles[1] / 2
    cosine, sine = math.cos(bearing), math.sin(bearing)
    return state.x * cosine + state.y * sine - 2 * math.cos(state.angles[1] / 2), state.y * cosine - state.x * sine


def sense(state, level, agent, senses):
    senses[0:2] = to_the_target(state)
    senses[2] = state.angles[1]
    senses[3:5] = state.speeds


def step(state, level, actions, rng):
    for joint in range(2):
        state.speeds[joint] += 0.02 * actions[0, joint] - 0.1 * state.speeds[joint]
        state.angles[joint] += state.speeds[joint]
    state.angles[1] = min(max(state.angles[1], 0), 3)
    out, across = to_the_target(state)
    state.held = state.held + 1 if math.hypot(out, across) < NEAR_ENOUGH else 0
    return state.held == TICKS_TO_HOLD


def score(state, level, agent, result):
    result.done = state.held == TICKS_TO_HOLD
    result.fitness = result.done
