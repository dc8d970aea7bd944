"""Climb a ladder with no luck in it."""

SENSES, ACTIONS, STATE = ("rung",), ("down", "up"), {"rung": int}
SETTINGS, METRICS, TRAITS = {"top": 9}, ("rung",), {"height": (0, 9, 3)}
DETERMINISTIC, NICHES, MAX_STEPS = True, 10, 20


def reset(state, level, rng):
    pass


def sense(state, level, agent, senses):
    senses[0] = state.rung / level.top


def step(state, level, actions, rng):
    state.rung = min(max(state.rung + 2 * actions[0] - 1, 0), level.top)


def niche(state, level):
    return state.rung


def score(state, level, agent, result):
    result.fitness = result.rung = result.height = state.rung
