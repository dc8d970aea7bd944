"""A courier fetches a parcel, delivers it and goes home. Each leg is paid, and two flags say which is next."""

from evolarium import between

SENSES = (
    *("parcel_east", "parcel_south", "customer_east", "customer_south", "home_east", "home_south"),
    *("carrying", "delivered"),
)
ACTIONS = ("north", "east", "south", "west")
STATE = {"x": float, "y": float, "places": (float, (3, 2)), "legs": int}
SETTINGS = {"pay_each_leg": True}
METRICS = ("done", "legs")
MAX_STEPS = 200

STRIDE = 0.05
REACH = 0.08


def reset(state, level, rng):
    for place in state.places:
        place[0] = between(rng, -1, 1)
        place[1] = between(rng, -1, 1)
    state.x, state.y = state.places[2]


def sense(state, level, agent, senses):
    for leg in range(3):
        senses[2 * leg] = state.places[leg, 0] - state.x
        senses[2 * leg + 1] = state.places[leg, 1] - state.y
    senses[6] = state.legs == 1
    senses[7] = state.legs == 2


def step(state, level, actions, rng):
    state.x = min(max(state.x + STRIDE * ((actions[0] == 1) - (actions[0] == 3)), -1), 1)
    state.y = min(max(state.y + STRIDE * ((actions[0] == 2) - (actions[0] == 0)), -1), 1)
    x, y = state.places[state.legs]
    if (x - state.x) ** 2 + (y - state.y) ** 2 < REACH**2:
        state.legs += 1
    return state.legs == 3


def score(state, level, agent, result):
    result.done = state.legs == 3
    result.legs = state.legs
    result.fitness = state.legs if level.pay_each_leg else state.legs == 3
