"""A ring of masses that are joined by springs, and crawls by changing their lengths."""

import math

import numpy as np

MASSES, TICK, SUBSTEPS = 6, 0.008, 4
SPRINGS = [(mass, (mass + gap) % MASSES) for gap in (1, 2) for mass in range(MASSES)]
GRAVITY = np.array([0.0, -10.0])
STATE = {"pos": (float, (MASSES, 2)), "vel": (float, (MASSES, 2)), "rest": (float, len(SPRINGS)), "time": float}
SENSES = ["beat", *(f"height{mass}" for mass in range(MASSES)), *(f"span{spring}" for spring in range(len(SPRINGS)))]
ACTIONS = [f"pull{spring}" for spring in range(len(SPRINGS))]
CONTINUOUS = True
MAX_STEPS = 200


def spans(state):
    return [np.linalg.norm(state.pos[b] - state.pos[a]) for a, b in SPRINGS]


def reset(state, level, rng):
    angles = np.arange(MASSES) * math.tau / MASSES
    state.pos[:, 0] = np.cos(angles)
    state.pos[:, 1] = np.sin(angles) + 1
    state.rest[:] = spans(state)


def sense(state, level, agent, senses):
    senses[:] = np.concatenate([[math.sin(5 * state.time)], state.pos[:, 1], spans(state)])


def step(state, level, actions, rng):
    for _ in range(SUBSTEPS):
        for spring, (a, b) in enumerate(SPRINGS):
            offset = state.pos[b] - state.pos[a]
            span = np.linalg.norm(offset) + 1e-9
            along = offset / span
            stretch = span - state.rest[spring] * (1 - 0.25 * actions[0, spring])
            push = along * (120 * stretch + 2 * np.dot(state.vel[b] - state.vel[a], along)) * TICK
            state.vel[a] += push
            state.vel[b] -= push
        state.vel += GRAVITY * TICK
        state.pos += state.vel * TICK
        grounded = state.pos[:, 1] < 0
        state.pos[grounded, 1] = 0
        state.vel[grounded] *= (0.3, 0)
        state.time += TICK


def score(state, level, agent, result):
    result.fitness = state.pos[:, 0].mean()
