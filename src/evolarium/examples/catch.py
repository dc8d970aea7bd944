"""Catch the falling balls with a paddle. A miss ends the game.

evolarium check NAME.py                     tests this file
evolarium train NAME.py --watch             evolves a player while you watch
evolarium play NAME.py                      lets you try it
evolarium train NAME.py --backend python    runs it uncompiled, for print() and breakpoint()

Keep all that changes in `state`. The rules are compiled if they can be, and `check` says what stands in the way.
"""

from evolarium import Scene, between

SENSES = ("ball_offset", "ball_height", "ball_drift", "paddle")  # in any units
ACTIONS = ("left", "stay", "right")  # one is taken; with CONTINUOUS = True, each is a number from -1 to 1
STATE = {"paddle": float, "x": float, "y": float, "drift": float, "caught": int}  # an array is (float, 8)
SETTINGS = {"paddle_speed": 0.06, "paddle_reach": 0.12}  # read from `level`; change with --set world.NAME=VALUE
METRICS = ("caught",)  # reported besides fitness
MAX_STEPS = 1000
KEYS = {"left": "left", "right": "right"}  # a key for each action
IDLE = "stay"  # the action with no key down


def drop_ball(state, rng):
    state.x = between(rng, -1, 1)
    state.y = 1.0
    state.drift = between(rng, -0.04, 0.04)


def reset(state, level, rng):
    """Start an episode. The state arrives all zero. Take every random number from `rng`."""
    drop_ball(state, rng)


def sense(state, level, agent, senses):
    senses[0] = state.x - state.paddle
    senses[1] = state.y
    senses[2] = state.drift / 0.04
    senses[3] = state.paddle


def step(state, level, actions, rng):
    """Move on by one tick, and return True to end the episode."""
    state.paddle = min(max(state.paddle + (actions[0] - 1) * level.paddle_speed, -1), 1)
    state.x += state.drift
    state.y -= 0.04
    if abs(state.x) > 1:
        state.drift = -state.drift
    if state.y <= -1:
        if abs(state.x - state.paddle) > level.paddle_reach:
            return True
        state.caught += 1
        drop_ball(state, rng)
    return False


def score(state, level, agent, result):
    """Greater fitness is better. A near miss counts for a little, which shows evolution the way."""
    result.caught = state.caught
    result.fitness = state.caught - abs(state.x - state.paddle) / 4


def scene(state, level):
    """Ordinary Python. A place is a complex number: 1 is to the right, and 1j is down."""
    picture = Scene(2.4, 2.4, notes={"caught": state.caught})
    picture.add("box", 0, (2.3, 2.3, 0.01), (34, 40, 56))
    picture.add("ball", complex(state.x, -state.y), 0.1, (255, 205, 0), z=0.1)
    picture.add("box", complex(state.paddle, 1.08), (2 * level.paddle_reach, 0.06, 0.06), (90, 200, 255), z=0.1)
    return picture
