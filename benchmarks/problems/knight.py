"""A knight must keep away from a dragon until he has a sword, then slay it, and then reach the gate.

Only the gate is paid, and being eaten is fined.
"""

import math

from evolarium import between

SENSES = ("dragon_east", "dragon_south", "sword_east", "sword_south", "armed", "gate_east", "gate_south", "slain")
ACTIONS = ("stay", "north", "east", "south", "west")
STATE = {"knight": (float, 2), "dragon": (float, 2), "sword": (float, 2), "gate": (float, 2)}
STATE |= {"armed": bool, "slain": bool, "eaten": bool, "home": bool}
METRICS = ("done",)
MAX_STEPS = 200

FIELD = 20
DRAGON_SPEED = 0.15


def reset(state, level, rng):
    for axis in range(2):
        state.knight[axis] = between(rng, 0, FIELD)
        state.dragon[axis] = (state.knight[axis] + between(rng, 5, FIELD - 5)) % FIELD
        state.sword[axis] = between(rng, 0, FIELD)
        state.gate[axis] = between(rng, 0, FIELD)


def distance(one, other):
    return math.hypot(one[0] - other[0], one[1] - other[1])


def sense(state, level, agent, senses):
    for axis in range(2):
        senses[axis] = state.dragon[axis] - state.knight[axis]
        senses[2 + axis] = state.sword[axis] - state.knight[axis]
        senses[5 + axis] = state.gate[axis] - state.knight[axis]
    senses[4] = state.armed
    senses[7] = state.slain


def step(state, level, actions, rng):
    moves = (actions[0] == 2) - (actions[0] == 4), (actions[0] == 3) - (actions[0] == 1)
    chase = (
        0 if state.slain else (-1 if state.armed else 1) * DRAGON_SPEED / (distance(state.knight, state.dragon) + 1e-9)
    )
    for axis in range(2):
        state.knight[axis] = min(max(state.knight[axis] + 0.6 * moves[axis], 0), FIELD)
        state.dragon[axis] = min(max(state.dragon[axis] + chase * (state.knight[axis] - state.dragon[axis]), 0), FIELD)
    state.armed |= distance(state.knight, state.sword) < 1
    if distance(state.knight, state.dragon) < 1:
        state.slain = state.armed
        state.eaten = not state.armed
    state.home = state.slain and distance(state.knight, state.gate) < 1
    return state.home or state.eaten


def score(state, level, agent, result):
    result.done = state.home
    result.fitness = 1.0 * state.home - 0.2 * state.eaten
