"""Two poles on one cart, whose speeds are hidden (Wieland, 1991; Gruau, Whitley and Pyeatt, 1996).

The fitness is only the time until a pole falls, or the cart leaves the track.
"""

import math

SENSES = ("position", "long_angle", "short_angle")
ACTIONS = ("force",)
CONTINUOUS = DETERMINISTIC = True
STATE = dict.fromkeys(("now", "trial", "slope", "total"), (float, 6)) | {"steps": int}
MAX_STEPS = 1000
CONFIG = {"brain.name": "recurrent", "stop.target": MAX_STEPS}

MASSES, HALF_LENGTHS, GRAVITY, FRICTION, TICK = (0.1, 0.01), (0.5, 0.05), -9.8, 2e-6, 0.01
TRACK, MOST_LEAN = 2.4, math.radians(36)
WEIGHTS, REACHES = (1.0, 2.0, 2.0, 1.0), (0.5, 0.5, 1.0, 0.0)  # of the four stages of Runge-Kutta


def reset(state, level, rng):
    """`now` has the cart's place and speed, and then each pole's angle and spin."""
    state.now[2] = math.radians(4.5)


def sense(state, level, agent, senses):
    senses[0] = state.now[0] / TRACK
    senses[1] = state.now[2] / MOST_LEAN
    senses[2] = state.now[4] / MOST_LEAN


def derive(at, force, slope):
    mass = 1.0
    for pole in range(2):
        angle, spin, moment = at[2 + 2 * pole], at[3 + 2 * pole], MASSES[pole] * HALF_LENGTHS[pole]
        sine, cosine = math.sin(angle), math.cos(angle)
        pull = FRICTION * spin / moment + GRAVITY * sine
        force += moment * spin**2 * sine + 0.75 * MASSES[pole] * cosine * pull
        mass += MASSES[pole] * (1 - 0.75 * cosine**2)
        slope[2 + 2 * pole], slope[3 + 2 * pole] = cosine, pull
    slope[0], slope[1] = at[1], force / mass
    for pole in range(2):
        cosine, pull = slope[2 + 2 * pole], slope[3 + 2 * pole]
        slope[2 + 2 * pole] = at[3 + 2 * pole]
        slope[3 + 2 * pole] = -0.75 * (slope[1] * cosine + pull) / HALF_LENGTHS[pole]


def step(state, level, actions, rng):
    for _ in range(2):
        state.trial[:], state.total[:] = state.now, 0.0
        for stage in range(4):
            derive(state.trial, 10 * actions[0, 0], state.slope)
            state.total += WEIGHTS[stage] * state.slope
            state.trial[:] = state.now + REACHES[stage] * TICK * state.slope
        state.now += TICK / 6 * state.total
    state.steps += 1
    return abs(state.now[0]) > TRACK or max(abs(state.now[2]), abs(state.now[4])) > MOST_LEAN


def score(state, level, agent, result):
    result.fitness = state.steps
