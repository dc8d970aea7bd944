"""Exclusive or, which no network can learn until it has grown a hidden unit.

evolarium train examples/xor.py

An episode asks the four questions in turn. Fitness is 4 less the squared errors, and 3.9 counts as solved.
"""

SENSES = ("a", "b")
ACTIONS = ("a_xor_b",)
CONTINUOUS = True
DETERMINISTIC = True
STATE = {"question": int, "error": float, "correct": int}
METRICS = ("correct",)
CONFIG = {"search.name": "neat", "stop.target": 3.9, "stop.generations": 300}


def reset(state, level, rng):
    state.question = 0


def sense(state, level, agent, senses):
    senses[0] = state.question & 1
    senses[1] = state.question >> 1


def step(state, level, actions, rng):
    answer = (actions[0, 0] + 1) / 2
    miss = answer - ((state.question & 1) ^ (state.question >> 1))
    state.error += miss**2
    state.correct += abs(miss) < 0.5
    state.question += 1
    return state.question == 4


def score(state, level, agent, result):
    result.fitness = 4 - state.error
    result.correct = state.correct
