"""Steer a boat with one engine and a rudder across a current to a berth. The senses are in metres and degrees."""

import math

from evolarium import between, wrap_angle

SENSES = ("range", "bearing", "speed", "drift", "turning")
ACTIONS = {"engine": float, "rudder": float}
STATE = dict.fromkeys(("x", "y", "heading", "speed", "turning", "current", "fuel"), float)
METRICS = ("docked",)
MAX_STEPS = 400


def reset(state, level, rng):
    state.x, state.y = between(rng, -200, 200), between(rng, 100, 300)
    state.heading, state.current = between(rng, -math.pi, math.pi), between(rng, -0.2, 0.2)


def sense(state, level, agent, senses):
    bearing = math.degrees(wrap_angle(math.atan2(-state.y, -state.x) - state.heading))
    drift = -state.current * math.sin(state.heading)
    senses[:] = math.hypot(state.x, state.y), bearing, state.speed, drift, math.degrees(state.turning)


def docked(state):
    return math.hypot(state.x, state.y) < 6 and abs(state.speed) < 0.5


def step(state, level, actions, rng):
    state.speed += 0.06 * actions[0].engine - 0.02 * state.speed
    state.turning += 0.004 * actions[0].rudder * state.speed - 0.15 * state.turning
    state.heading += state.turning
    state.x += state.speed * math.cos(state.heading) + state.current
    state.y += state.speed * math.sin(state.heading)
    state.fuel += abs(actions[0].engine)
    return docked(state)


def score(state, level, agent, result):
    result.docked = docked(state)
    result.fitness = 200 * result.docked - math.hypot(state.x, state.y) - 0.1 * state.fuel
