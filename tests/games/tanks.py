"""Two tanks on a line steer, change gear and fire at once. Each rests in every third tick."""

from evolarium import between

SENSES = ("gap", "shells")
ACTIONS = {"steer": float, "fire": bool, "gear": ("low", "middle", "high")}
STATE = {"x": (float, 2), "hits": (int, 2), "shells": (int, 2), "tick": int}
SETTINGS = {"speeds": [0.01, 0.03, 0.1]}
AGENTS = 2
METRICS = ("hits",)
CONTEST = "hits"
MAX_STEPS = 60


def reset(state, level, rng):
    for tank in range(2):
        state.x[tank], state.shells[tank] = between(rng, -1, 1), 5


def legal(state, level, agent, allowed):
    if state.tick % 3 != agent:
        allowed.steer = True
        allowed.fire = state.shells[agent] > 0
        for gear in range(2 + state.tick % 2):
            allowed.gear[gear] = True


def sense(state, level, agent, senses):
    senses[0], senses[1] = state.x[1 - agent] - state.x[agent], state.shells[agent] / 5


def step(state, level, actions, rng):
    for tank in range(2):
        action = actions[tank]
        if state.tick % 3 == tank:
            assert action.steer == 0 and not action.fire and action.gear == -1
            continue
        assert abs(action.steer) <= 1 and 0 <= action.gear < 2 + state.tick % 2 and action.fire <= state.shells[tank]
        state.x[tank] += action.steer * level.speeds[action.gear]
        state.shells[tank] -= action.fire
        state.hits[tank] += action.fire and abs(state.x[0] - state.x[1]) < 0.3
    state.tick += 1


def score(state, level, agent, result):
    result.fitness = result.hits = state.hits[agent]


def wasteful(state, level, agent, rng):
    return 3.0, state.shells[agent] > 0, 1


OPPONENTS = {"wasteful": wasteful}
