"""Catch drops in a bucket. It has no STATE, draws on the global generators, and is drawn by pygame."""

import random
from dataclasses import dataclass, field

import numpy as np

SENSES = ("gap", "height")
ACTIONS = ("left", "stay", "right")
METRICS = ("caught",)
MAX_STEPS = 40


@dataclass
class Drop:
    x: float = field(default_factory=lambda: random.uniform(0, 20))
    y: float = 0.0


def reset(state, level, rng):
    state.bucket = np.random.uniform(5, 15)
    state.drops = [Drop()]
    state.caught = 0


def sense(state, level, agent, senses):
    senses[:] = state.drops[0].x - state.bucket, state.drops[0].y


def step(state, level, actions, rng):
    state.bucket += 2 * (actions[0] - 1)
    for drop in state.drops:
        drop.y += 1
    if state.drops[0].y == 10:
        state.caught += abs(state.drops.pop(0).x - state.bucket) < 2
        state.drops.append(Drop(x=rng.uniform(0, 20)))


def score(state, level, agent, result):
    result.fitness = result.caught = state.caught


def scene(state, level):
    import pygame

    screen = pygame.Surface((20, 12))
    screen.fill("navy")
    screen.set_at((int(state.drops[0].x), int(state.drops[0].y)), "white")
    return screen
