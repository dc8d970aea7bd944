"""A robot that steers fetches a key, opens a vault and takes the gold to an exit. It is paid only at the exit."""

import math

from evolarium import between

SENSES = (
    *("has_key", "has_gold", "speed"),
    *("key_ahead", "key_right", "vault_ahead", "vault_right", "exit_ahead", "exit_right"),
)
ACTIONS = ("throttle", "turn")
CONTINUOUS = True
STATE = {"x": float, "y": float, "heading": float, "speed": float, "places": (float, (3, 2)), "legs": int}
METRICS = ("done", "legs")
MAX_STEPS = 300

ROOM = 10.0
REACH = 0.6


def reset(state, level, rng):
    state.heading = between(rng, 0, math.tau)
    for place in state.places:
        place[0] = between(rng, -8, 8)
        place[1] = between(rng, -8, 8)


def sense(state, level, agent, senses):
    cosine, sine = math.cos(state.heading), math.sin(state.heading)
    senses[0] = state.legs >= 1
    senses[1] = state.legs >= 2
    senses[2] = state.speed
    for leg in range(3):
        east, south = state.places[leg, 0] - state.x, state.places[leg, 1] - state.y
        senses[3 + 2 * leg] = east * cosine + south * sine
        senses[4 + 2 * leg] = south * cosine - east * sine


def step(state, level, actions, rng):
    state.speed += 0.2 * (0.35 * actions[0, 0] - state.speed)
    state.heading += 0.25 * actions[0, 1]
    state.x = min(max(state.x + state.speed * math.cos(state.heading), -ROOM), ROOM)
    state.y = min(max(state.y + state.speed * math.sin(state.heading), -ROOM), ROOM)
    x, y = state.places[state.legs]
    if (x - state.x) ** 2 + (y - state.y) ** 2 < REACH**2:
        state.legs += 1
    return state.legs == 3


def score(state, level, agent, result):
    result.done = state.legs == 3
    result.legs = state.legs
    result.fitness = state.legs == 3
