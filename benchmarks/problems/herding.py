"""A dog must drive three sheep into a pen. It is paid only once all are in."""

import math

from evolarium import between

SENSES = ("flock_east", "flock_south", "pen_east", "pen_south", "stray_east", "stray_south")
ACTIONS = ("east", "south")
CONTINUOUS = True
STATE = {"dog": (float, 2), "pen": (float, 2), "sheep": (float, (3, 2)), "penned": bool}
METRICS = ("done",)
MAX_STEPS = 200

DOG_SPEED = 0.05
SHEEP_SPEED = 0.025
FRIGHT = 0.35  # sheep run from a dog that is nearer than this
FLOCKING = 0.04
PEN = 0.15
FIELD = 1.5


def reset(state, level, rng):
    bearing = between(rng, 0, math.tau)
    for axis in range(2):
        centre = between(rng, -0.3, 0.3)
        state.dog[axis] = between(rng, -1, 1)
        state.pen[axis] = centre + 0.8 * math.cos(bearing - axis * math.pi / 2)
        for sheep in state.sheep:
            sheep[axis] = centre + between(rng, -0.15, 0.15)


def centre_of(state, axis):
    return (state.sheep[0, axis] + state.sheep[1, axis] + state.sheep[2, axis]) / 3


def distance(one, other):
    return math.sqrt((one[0] - other[0]) ** 2 + (one[1] - other[1]) ** 2)


def furthest_from_the_pen(state):
    furthest = 0
    for sheep in (1, 2):
        if distance(state.sheep[sheep], state.pen) > distance(state.sheep[furthest], state.pen):
            furthest = sheep
    return furthest


def sense(state, level, agent, senses):
    stray = furthest_from_the_pen(state)
    for axis in range(2):
        senses[axis] = centre_of(state, axis) - state.dog[axis]
        senses[2 + axis] = state.pen[axis] - centre_of(state, axis)
        senses[4 + axis] = state.sheep[stray, axis] - state.dog[axis]


def step(state, level, actions, rng):
    for axis in range(2):
        state.dog[axis] = min(max(state.dog[axis] + DOG_SPEED * actions[0, axis], -FIELD), FIELD)
    for sheep in state.sheep:
        gap = distance(sheep, state.dog) + 1e-6
        if gap < FRIGHT:
            for axis in range(2):
                away = (sheep[axis] - state.dog[axis]) / gap
                sheep[axis] += SHEEP_SPEED * away + FLOCKING * (centre_of(state, axis) - sheep[axis])
                sheep[axis] = min(max(sheep[axis], -FIELD), FIELD)
    state.penned = distance(state.sheep[furthest_from_the_pen(state)], state.pen) < PEN
    return state.penned


def score(state, level, agent, result):
    result.done = state.penned
    result.fitness = state.penned
