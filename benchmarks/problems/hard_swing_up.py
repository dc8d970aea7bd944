"""A cart starts anywhere and at speed, and must swing its pole up: the harder cart-pole of Tang, Tian and Ha (2022)."""

import math

from evolarium import between

SENSES = ("position", "speed", "cosine", "sine", "spin")
ACTIONS = ("force",)
CONTINUOUS = True
STATE = dict.fromkeys(("x", "speed", "angle", "spin", "reward"), float)
MAX_STEPS = 1000

CART, POLE, LENGTH, GRAVITY, FRICTION, TICK, TRACK = 0.5, 0.5, 0.6, 9.82, 0.1, 0.01, 2.4


def reset(state, level, rng):
    state.x = between(rng, -TRACK, TRACK)
    state.speed = between(rng, -10, 10)
    state.angle = between(rng, math.pi / 2, 3 * math.pi / 2)
    state.spin = between(rng, -10, 10)


def sense(state, level, agent, senses):
    senses[:] = state.x, state.speed, math.cos(state.angle), math.sin(state.angle), state.spin


def step(state, level, actions, rng):
    sine, cosine = math.sin(state.angle), math.cos(state.angle)
    force, whirl = 10 * actions[0, 0] - FRICTION * state.speed, POLE * LENGTH * state.spin**2 * sine
    mass = 4 * (CART + POLE) - 3 * POLE * cosine**2
    state.x += TICK * state.speed
    state.angle += TICK * state.spin
    state.speed += TICK * (4 * force - 2 * whirl + 3 * POLE * GRAVITY * sine * cosine) / mass
    state.spin += TICK * (6 * (CART + POLE) * GRAVITY * sine + (6 * force - 3 * whirl) * cosine) / (LENGTH * mass)
    state.reward += (1 + math.cos(state.angle)) / 2 * math.cos(state.x / TRACK * math.pi / 2)
    return abs(state.x) > TRACK


def score(state, level, agent, result):
    result.fitness = state.reward
