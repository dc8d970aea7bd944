"""A hawk chases a flock of boids."""

import numpy as np

import evolarium as evo

BOIDS, SIGHT, SIZE = 12, 3.0, 20.0
STATE = {"pos": (float, (BOIDS, 2)), "vel": (float, (BOIDS, 2)), "hawk": (float, 2), "caught": int}
SENSES = [f"{what}{rank}" for rank in range(3) for what in ("dx", "dy")] + ["flock_x", "flock_y"]
ACTIONS = ["east", "south"]
CONTINUOUS = True
MAX_STEPS = 200


def limited(vector, most):
    speed = np.linalg.norm(vector)
    if speed > most:
        return vector / speed * most
    return vector


def reset(state, level, rng):
    state.pos = np.array([[evo.between(rng, 0, SIZE), evo.between(rng, 0, SIZE)] for _ in range(BOIDS)])
    state.vel = np.zeros_like(state.pos)
    state.hawk = np.full(2, SIZE / 2)


def sense(state, level, agent, senses):
    offsets = state.pos - state.hawk
    nearest = np.argsort(np.linalg.norm(offsets, axis=1))[:3]
    senses[:] = np.append(offsets[nearest].ravel(), offsets.mean(axis=0)) / SIZE


def step(state, level, actions, rng):
    steering = []
    for i, here in enumerate(state.pos):
        offsets = state.pos - here
        distances = np.sqrt((offsets**2).sum(axis=1))
        near = (distances < SIGHT) & (distances > 0)
        force = np.zeros(2)
        if near.any():
            force += 0.05 * offsets[near].mean(axis=0)
            force += 0.1 * (state.vel[near].mean(axis=0) - state.vel[i])
            force -= 0.2 * (offsets[near] / distances[near, None] ** 2).sum(axis=0)
        away = here - state.hawk
        if np.linalg.norm(away) < SIGHT:
            force += limited(away, 0.2)
        steering.append(limited(state.vel[i] + force, 0.4))
    state.vel = np.array(steering)
    state.pos = (state.pos + state.vel) % SIZE
    state.hawk = (state.hawk + limited(np.array([actions[0, 0], actions[0, 1]]), 0.5)) % SIZE
    for i in np.where(np.linalg.norm(state.pos - state.hawk, axis=1) < 0.6)[0]:
        state.caught += 1
        state.pos[i] = [evo.between(rng, 0, SIZE), 0]
    return False


def score(state, level, agent, result):
    result.fitness = state.caught
