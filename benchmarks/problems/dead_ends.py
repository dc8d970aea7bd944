"""A robot with rays in a maze. Fitness is nearness to the goal, which leads into dead ends.

The robot is that of Lehman and Stanley (2011), and the walls are our own.
"""

import math

import numpy as np

from evolarium import raycast_segments, wrap_angle

RAYS = (-math.pi / 2, -math.pi / 4, 0.0, math.pi / 4, math.pi / 2, math.pi)
SENSES = (*(f"ray_{ray}" for ray in range(len(RAYS))), "goal_ahead", "goal_right", "goal_behind", "goal_left")
ACTIONS = ("speed", "turn")
CONTINUOUS = True
STATE = {"x": float, "y": float, "heading": float}
DETERMINISTIC = True
METRICS = ("done",)
MAX_STEPS = 400

START = (100.0, 150.0)
GOAL = (100.0, 100.0)
WALLS = np.array(
    [
        *((0, 0, 200, 0), (200, 0, 200, 200), (200, 200, 0, 200), (0, 200, 0, 0)),
        *((75, 120, 125, 120), (75, 120, 75, 75), (125, 120, 125, 75), (75, 75, 92, 75), (125, 75, 112, 75)),
        *((75, 120, 45, 170), (125, 120, 155, 170), (45, 170, 75, 170), (155, 170, 125, 170)),
        *((75, 100, 30, 110), (125, 100, 170, 110), (60, 50, 140, 50), (30, 110, 30, 135), (170, 110, 170, 135)),
    ],
    float,
)
RADIUS = 5.0


def reset(state, level, rng):
    state.x, state.y = START
    state.heading = -math.pi / 2


def to_the_goal(state):
    return math.hypot(GOAL[0] - state.x, GOAL[1] - state.y)


def sense(state, level, agent, senses):
    for ray, angle in enumerate(RAYS):
        senses[ray] = raycast_segments(WALLS, state.x, state.y, state.heading + angle, 100.0)
    bearing = wrap_angle(math.atan2(GOAL[1] - state.y, GOAL[0] - state.x) - state.heading)
    for quarter in range(4):
        senses[6 + quarter] = quarter == round(bearing / (math.pi / 2)) % 4


def step(state, level, actions, rng):
    state.heading += 0.2 * actions[0, 1]
    stride = 3 * actions[0, 0]
    way = state.heading if stride > 0 else state.heading + math.pi
    if raycast_segments(WALLS, state.x, state.y, way, 100.0) > RADIUS + abs(stride):
        state.x += stride * math.cos(state.heading)
        state.y += stride * math.sin(state.heading)
    return to_the_goal(state) < 8


def score(state, level, agent, result):
    result.done = to_the_goal(state) < 8
    result.fitness = -to_the_goal(state)
