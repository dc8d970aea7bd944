"""Fly a drone with two rotors to one waypoint after another, in gusts. Diving at the first one is a trap."""

import math

from evolarium import between

SENSES = ("across", "up", "drift", "climb", "tilt", "spin", "height")
ACTIONS = {"left": float, "right": float}
STATE = dict.fromkeys(("x", "y", "drift", "climb", "tilt", "spin", "goal_x", "goal_y", "wind"), float) | {"goals": int}
METRICS = ("waypoints",)
MAX_STEPS = 600
TICK = 0.04


def new_goal(state, rng):
    state.goal_x, state.goal_y = between(rng, -10, 10), between(rng, 2, 18)


def distance(state):
    return math.hypot(state.goal_x - state.x, state.goal_y - state.y)


def lost(state):
    return not (0 <= state.y <= 40 and abs(state.x) <= 30)


def reset(state, level, rng):
    state.y = 10.0
    new_goal(state, rng)


def sense(state, level, agent, senses):
    across, up = state.goal_x - state.x, state.goal_y - state.y
    senses[:] = across, up, state.drift, state.climb, state.tilt, state.spin, state.y


def step(state, level, actions, rng):
    left, right = 4 * (actions[0].left + 1), 4 * (actions[0].right + 1)
    state.wind = 0.98 * state.wind + between(rng, -0.4, 0.4)
    state.spin += 4 * (left - right) * TICK
    state.tilt += state.spin * TICK
    state.drift += ((left + right) * math.sin(state.tilt) + state.wind - 0.1 * state.drift) * TICK
    state.climb += ((left + right) * math.cos(state.tilt) - 9.8 - 0.1 * state.climb) * TICK
    state.x += state.drift * TICK
    state.y += state.climb * TICK
    if distance(state) < 1:
        state.goals += 1
        new_goal(state, rng)
    return lost(state)


def score(state, level, agent, result):
    result.waypoints = state.goals
    result.fitness = state.goals + 1 / (1 + distance(state)) - 0.5 * lost(state)
