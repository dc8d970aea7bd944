"""Two players take turns to add one or two to a count. Whoever brings it to the goal wins."""

from evolarium import below

SENSES = ("none over", "one over", "two over")
ACTIONS = ("one", "two")
STATE = {"left": int, "turn": int}
AGENTS = 2
METRICS = ("arrived",)
CONTEST = "arrived"


def reset(state, level, rng):
    state.left = 5 + below(rng, 6)


def legal(state, level, agent, allowed):
    for action in range(min(state.left, 2)):
        allowed[action] = agent == state.turn


def sense(state, level, agent, senses):
    senses[state.left % 3] = 1


def step(state, level, actions, rng):
    state.left -= 1 + actions[state.turn]
    state.turn = 1 - state.turn
    return state.left == 0


def score(state, level, agent, result):
    result.fitness = result.arrived = agent != state.turn


def timid(state, level, agent, rng):
    return 0


OPPONENTS = {"timid": timid}
