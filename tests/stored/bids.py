"""Two agents bid once, and each gains its lead over the other."""

from rounding import to_cents

SENSES, ACTIONS, CONTINUOUS, AGENTS = ("seat",), ("bid",), True, 2
STATE, METRICS = {"bids": (float, 2)}, ("bid",)


def reset(state, level, rng):
    pass


def sense(state, level, agent, senses):
    senses[0] = agent


def step(state, level, actions, rng):
    for agent in range(2):
        state.bids[agent] = to_cents(actions[agent, 0])
    return True


def score(state, level, agent, result):
    result.bid = state.bids[agent]
    result.fitness = state.bids[agent] - state.bids[1 - agent]
