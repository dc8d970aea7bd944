"""A corridor that needs memory. A sign at its start says which way to turn at its end.

evolarium train examples/corridor.py                        remembers
evolarium train examples/corridor.py --set brain.name=mlp   can only guess

The walker is carried along, so it cannot keep a note in its own position. A flickering lamp distracts it.
"""

from evolarium import Scene, below, between

SENSES = ("sign", "at_the_end", "lamp")
ACTIONS = ("left", "right")
STATE = {"side": int, "length": int, "place": int, "lamp": float, "correct": bool}
SETTINGS = {"shortest": 10, "longest": 30}
METRICS = ("correct",)
PACE = 10
CONFIG = {"brain.name": "recurrent", "stop.generations": 300}


def reset(state, level, rng):
    state.side = below(rng, 2)
    state.length = level.shortest + below(rng, level.longest - level.shortest + 1)


def sense(state, level, agent, senses):
    senses[0] = 2 * state.side - 1 if state.place == 0 else 0
    senses[1] = state.place == state.length
    senses[2] = state.lamp


def step(state, level, actions, rng):
    if state.place == state.length:
        state.correct = actions[0] == state.side
        return True
    state.place += 1
    state.lamp = between(rng, -1, 1)
    return False


def score(state, level, agent, result):
    result.fitness = result.correct = state.correct


def scene(state, level):
    picture = Scene(state.length + 3, 7, notes={"sign": ACTIONS[state.side], "to go": state.length - state.place})
    start = -state.length / 2
    end = state.length / 2
    picture.add("box", 0, (state.length + 1, 1, 0.1), (90, 100, 130))
    picture.add("box", end, (1, 5, 0.1), (90, 100, 130))
    picture.add("cone", complex(start, 2 * state.side - 1), 0.8, (255, 205, 0))
    picture.add("ball", start + state.place, 0.8, (90, 200, 255))
    return picture
