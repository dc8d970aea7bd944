"""Flap through the gaps in a row of pipes. Touching a pipe, the ground or the sky ends the game.

evolarium train examples/flappy.py --watch
"""

from evolarium import Scene, between

SENSES = ("climb", "pipe_ahead", "gap_above", "next_gap_above")
ACTIONS = ("glide", "flap")
STATE = {"height": float, "climb": float, "pipe_x": float, "gaps": (float, 3), "pipes": int, "ticks": int}
SETTINGS = {"gravity": 0.004, "flap": 0.045, "speed": 0.025, "gap": 0.5}
METRICS = ("pipes",)
MAX_STEPS = 3000
CONFIG = {"scoring.metric": "pipes", "stop.target": 57}  # all the pipes that MAX_STEPS has time for

BIRD = 0.05  # the bird's radius
PIPE = 0.12  # half a pipe's width
SPACING = 1.3  # from one pipe to the next


def reset(state, level, rng):
    state.pipe_x = SPACING
    for pipe in range(3):
        state.gaps[pipe] = between(rng, -0.55, 0.55)


def sense(state, level, agent, senses):
    senses[0] = state.climb / level.flap
    senses[1] = state.pipe_x
    senses[2] = 4 * (state.gaps[0] - state.height)
    senses[3] = state.gaps[1] - state.height


def step(state, level, actions, rng):
    state.climb = level.flap if actions[0] == 1 else state.climb - level.gravity
    state.height += state.climb
    state.pipe_x -= level.speed
    state.ticks += 1
    if state.pipe_x < -PIPE - BIRD:
        state.pipes += 1
        state.pipe_x += SPACING
        state.gaps[0] = state.gaps[1]
        state.gaps[1] = state.gaps[2]
        state.gaps[2] = between(rng, -0.55, 0.55)
    in_a_pipe = abs(state.pipe_x) < PIPE + BIRD and abs(state.height - state.gaps[0]) > level.gap / 2 - BIRD
    return in_a_pipe or abs(state.height) > 1 - BIRD


def score(state, level, agent, result):
    result.pipes = state.pipes
    result.fitness = state.ticks * level.speed - abs(state.height - state.gaps[0])


def scene(state, level):
    picture = Scene(3.2, 2, centre=1.1, notes={"pipes": state.pipes})
    picture.add("box", 1.1, (3.2, 2, 0.01), (110, 190, 235))
    for pipe, gap in enumerate(state.gaps):
        x = state.pipe_x + pipe * SPACING
        for edge, end in ((gap + level.gap / 2, 1), (gap - level.gap / 2, -1)):
            if x < 2.7 - PIPE:
                picture.add(
                    "box", complex(x, -(edge + end) / 2), (2 * PIPE, abs(end - edge), 0.1), (60, 170, 70), z=0.1
                )
    picture.add(
        "ball", -1j * state.height, (2.6 * BIRD, 2 * BIRD, 0.1), (255, 205, 0), z=0.2, heading=1 - 10j * state.climb
    )
    return picture
