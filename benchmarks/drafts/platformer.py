"""Run and jump over platforms, and collect the coins."""

import numpy as np

import evolarium as evo

PLATFORMS = [(0, 0, 8), (10, 1, 4), (16, 2, 5), (23, 0, 6), (31, 1, 9)]  # left, top and width
GRAVITY = np.array([0, -0.05])
STATE = {"pos": (float, 2), "vel": (float, 2), "coins": (float, (5, 2)), "taken": (bool, 5), "grounded": bool}
SENSES = ["vx", "vy", "grounded", "coin_x", "coin_y", "left0", "top0", "left1", "top1"]
ACTIONS = ["left", "right", "jump"]
MAX_STEPS = 300


def landings(before, after):
    return [top for left, top, width in PLATFORMS if left <= after[0] <= left + width and after[1] <= top <= before[1]]


def reset(state, level, rng):
    state.pos = np.array([1.0, 0.0])
    state.coins = np.array([(left + width * evo.uniform(rng), top + 1) for left, top, width in PLATFORMS])


def sense(state, level, agent, senses):
    coins = state.coins[~state.taken] - state.pos
    coin = min(coins, key=lambda offset: np.abs(offset).sum()) if len(coins) else np.zeros(2)
    ahead = [(left - state.pos[0], top - state.pos[1]) for left, top, width in PLATFORMS if left + width > state.pos[0]]
    ahead = (sorted(ahead) + [(0.0, 0.0)] * 2)[:2]
    senses[:] = np.hstack([state.vel, [state.grounded], coin / 10, np.ravel(ahead) / 10])


def step(state, level, actions, rng):
    push = [[-0.05, 0], [0.05, 0], [0, 0.6 * state.grounded]][actions[0]]
    state.vel = state.vel * [0.9, 1] + push + GRAVITY
    before = state.pos
    state.pos = state.pos + state.vel
    tops = landings(before, state.pos)
    state.grounded = bool(tops)
    if tops:
        state.pos[1] = max(tops)
        state.vel[1] = 0
    state.taken |= np.linalg.norm(state.coins - state.pos, axis=1) < 1.2
    return state.pos[1] < -5 or state.taken.all()


def score(state, level, agent, result):
    result.fitness = state.pos[0] + 10 * state.taken.sum()
