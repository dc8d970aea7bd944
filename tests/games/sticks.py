"""Take one to three sticks in turn; whoever takes the last wins. The heaps to start from are read from a file."""

from pathlib import Path

from evolarium import below

SENSES = ("none over", "one over", "two over", "three over")
ACTIONS = ("one", "two", "three")
STATE = {"sticks": int, "turn": int, "started": int}
SETTINGS = {"heaps": "heaps.txt"}
AGENTS = 2
METRICS = ("last", "moved_first", "heap")
CONTEST = "last"


def load(settings):
    return {"heaps": [int(word) for word in Path(settings.heaps).read_text("utf-8").split()]}


def reset(state, level, rng):
    state.started = state.sticks = level.heaps[below(rng, len(level.heaps))]


def legal(state, level, agent, allowed):
    for action in range(min(state.sticks, 3)):
        allowed[action] = agent == state.turn


def sense(state, level, agent, senses):
    senses[state.sticks % 4] = 1


def step(state, level, actions, rng):
    assert actions[1 - state.turn] == -1
    assert 0 <= actions[state.turn] < state.sticks
    state.sticks -= 1 + actions[state.turn]
    state.turn = 1 - state.turn
    return state.sticks == 0


def score(state, level, agent, result):
    result.fitness = result.last = agent != state.turn
    result.moved_first, result.heap = agent == 0, state.started


def perfect(state, level, agent, rng):
    return max(state.sticks % 4 - 1, 0)


OPPONENTS = {"perfect": perfect, "timid": lambda state, level, agent, rng: 0}
