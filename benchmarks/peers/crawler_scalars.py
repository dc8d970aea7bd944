"""The rules of `drafts/crawler.py` in single numbers, so that they need no memory."""

import math

import numpy as np

MASSES, TICK, SUBSTEPS = 6, 0.008, 4
SPRINGS = [(mass, (mass + gap) % MASSES) for gap in (1, 2) for mass in range(MASSES)]
GRAVITY = -10.0
STATE = {"pos": (float, (MASSES, 2)), "vel": (float, (MASSES, 2)), "rest": (float, len(SPRINGS)), "time": float}
SENSES = ["beat", *(f"height{mass}" for mass in range(MASSES)), *(f"span{spring}" for spring in range(len(SPRINGS)))]
ACTIONS = [f"pull{spring}" for spring in range(len(SPRINGS))]
CONTINUOUS = True
MAX_STEPS = 200


def offset(state, a, b):
    dx = state.pos[b, 0] - state.pos[a, 0]
    dy = state.pos[b, 1] - state.pos[a, 1]
    return dx, dy, math.sqrt(dx * dx + dy * dy)


def reset(state, level, rng):
    angles = np.arange(MASSES) * math.tau / MASSES
    state.pos[:, 0] = np.cos(angles)
    state.pos[:, 1] = np.sin(angles) + 1
    for spring, (a, b) in enumerate(SPRINGS):
        state.rest[spring] = offset(state, a, b)[2]


def sense(state, level, agent, senses):
    senses[0] = math.sin(5 * state.time)
    for mass in range(MASSES):
        senses[1 + mass] = state.pos[mass, 1]
    for spring, (a, b) in enumerate(SPRINGS):
        senses[1 + MASSES + spring] = offset(state, a, b)[2]


def step(state, level, actions, rng):
    for _ in range(SUBSTEPS):
        for spring, (a, b) in enumerate(SPRINGS):
            dx, dy, span = offset(state, a, b)
            span += 1e-9
            dx, dy = dx / span, dy / span
            stretch = span - state.rest[spring] * (1 - 0.25 * actions[0, spring])
            parting = (state.vel[b, 0] - state.vel[a, 0]) * dx + (state.vel[b, 1] - state.vel[a, 1]) * dy
            force = 120 * stretch + 2 * parting
            state.vel[a, 0] += dx * force * TICK
            state.vel[a, 1] += dy * force * TICK
            state.vel[b, 0] -= dx * force * TICK
            state.vel[b, 1] -= dy * force * TICK
        for mass in range(MASSES):
            state.vel[mass, 1] += GRAVITY * TICK
            state.pos[mass, 0] += state.vel[mass, 0] * TICK
            state.pos[mass, 1] += state.vel[mass, 1] * TICK
            if state.pos[mass, 1] < 0:
                state.pos[mass, 1] = 0
                state.vel[mass, 0] *= 0.3
                state.vel[mass, 1] = 0
        state.time += TICK


def score(state, level, agent, result):
    result.fitness = state.pos[:, 0].mean()
