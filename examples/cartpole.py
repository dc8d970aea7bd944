"""Balance a pole on a cart (Barto, Sutton and Anderson, 1983), as a compiled world.

evolarium train examples/cartpole.py --watch
"""

import cmath
import math

from evolarium import Scene, between

SENSES = ("position", "speed", "angle", "spin")
ACTIONS = ("left", "right")
STATE = {"x": float, "speed": float, "angle": float, "spin": float, "steps": int}
SETTINGS = {"gravity": 9.8, "force": 10.0}
METRICS = ("steps",)
MAX_STEPS = 500
PACE = 50
CONFIG = {"stop.target": 500, "stop.generations": 200}

CART_MASS = 1.0
POLE_MASS = 0.1
HALF_POLE = 0.5
TICK = 0.02
MASS = CART_MASS + POLE_MASS
TRACK = 2.4
MOST_LEAN = math.radians(12)


def reset(state, level, rng):
    state.x = between(rng, -0.05, 0.05)
    state.speed = between(rng, -0.05, 0.05)
    state.angle = between(rng, -0.05, 0.05)
    state.spin = between(rng, -0.05, 0.05)


def sense(state, level, agent, senses):
    senses[0] = state.x
    senses[1] = state.speed
    senses[2] = state.angle
    senses[3] = state.spin


def step(state, level, actions, rng):
    force = level.force if actions[0] == 1 else -level.force
    sine, cosine = math.sin(state.angle), math.cos(state.angle)
    push = (force + POLE_MASS * HALF_POLE * state.spin**2 * sine) / MASS
    turning = (level.gravity * sine - cosine * push) / (HALF_POLE * (4 / 3 - POLE_MASS * cosine**2 / MASS))
    state.x += TICK * state.speed
    state.speed += TICK * (push - POLE_MASS * HALF_POLE * turning * cosine / MASS)
    state.angle += TICK * state.spin
    state.spin += TICK * turning
    state.steps += 1
    return abs(state.x) > TRACK or abs(state.angle) > MOST_LEAN


def score(state, level, agent, result):
    result.fitness = result.steps = state.steps


def scene(state, level):
    picture = Scene(2 * TRACK + 1, 3, centre=-0.4j, notes={"steps": state.steps})
    picture.lines(-TRACK + 0.17j, TRACK + 0.17j, 0.03, (120, 128, 150))
    picture.add("box", state.x, (0.5, 0.3, 0.1), (90, 200, 255))
    tip = state.x - 2j * HALF_POLE * cmath.exp(1j * state.angle)
    picture.lines(state.x, tip, 0.07, (255, 205, 0), z=0.2)
    return picture
