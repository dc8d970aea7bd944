"""Small worlds with turns, legal moves and branches, which also work as files: see `write`."""

# ruff: noqa: N805

import inspect
import textwrap
from pathlib import Path

from evolarium import Scene, below


class Nim:
    """Take up to three sticks. Whoever takes the last wins."""

    SENSES, ACTIONS, AGENTS = ("left", "fours"), ("one", "two", "three"), 2
    STATE = {"sticks": int, "turn": int}
    METRICS, CONTEST = ("points",), "points"
    KEYS = {"1": "one", "W": "two", "?": "three"}

    def careful(state, level, agent, rng):
        return 0

    OPPONENTS = {"careful": careful}

    def reset(state, level, rng):
        state.sticks = 6

    def legal(state, level, agent, allowed):
        for action in range(min(state.sticks, 3)):
            allowed[action] = agent == state.turn

    def sense_action(state, level, agent, action, senses):
        senses[0] = state.sticks - action - 1
        senses[1] = senses[0] % 4 == 0

    def step(state, level, actions, rng):
        assert actions[1 - state.turn] == -1 and 0 <= actions[state.turn] < state.sticks
        state.sticks -= actions[state.turn] + 1
        state.turn = 1 - state.turn
        return state.sticks == 0

    def score(state, level, agent, result):
        result.fitness = result.points = state.sticks == 0 and agent != state.turn

    def scene(state, level):
        picture = Scene(8, 8, notes={"sticks": state.sticks})
        picture.add("box", [x - 2.5 + 0j for x in range(state.sticks)], (0.3, 4, 0.1), (255, 205, 0))
        return picture


class Stairs:
    """Each tick scores 1. The agent may move in every third, and cannot go down from the bottom."""

    SENSES, ACTIONS, STATE = ("height",), ("down", "up"), {"height": int, "tick": int}
    MAX_STEPS = 12

    def reset(state, level, rng):
        pass

    def legal(state, level, agent, allowed):
        allowed[1] = state.tick % 3 == 2
        allowed[0] = allowed[1] and state.height > 0

    def sense(state, level, agent, senses):
        senses[0] = state.height

    def step(state, level, actions, rng):
        state.tick += 1
        if actions[0] >= 0:
            state.height += 2 * actions[0] - 1
        assert state.height >= 0

    def score(state, level, agent, result):
        result.fitness = state.tick + 100 * state.height


class Tank:
    """It cannot fire twice running, and has no high gear or steering in odd ticks."""

    SENSES = ("steer", "shots", "gear")
    ACTIONS = {"steer": float, "fire": bool, "gear": ("low", "high")}
    STATE = {"x": float, "shots": int, "gear": int, "tick": int, "hot": bool, "luck": int}
    MAX_STEPS = 20
    KEYS = {"a": ("steer", -1), "d": "steer", "space": "fire", "1": ("gear", "low"), "2": ("gear", "high")}

    def reset(state, level, rng):
        state.luck = below(rng, 9)

    def legal(state, level, agent, allowed):
        allowed.fire, allowed.gear[0] = not state.hot, True
        allowed.steer = allowed.gear[1] = state.tick % 2 == 0

    def sense(state, level, agent, senses):
        senses[0], senses[1], senses[2] = state.x, state.shots, state.gear

    def step(state, level, actions, rng):
        action = actions[0]
        assert not (action.fire and state.hot) and not (state.tick % 2 and (action.gear or action.steer))
        state.x += action.steer
        state.shots += action.fire
        state.hot, state.gear, state.tick = action.fire, action.gear, state.tick + 1

    def score(state, level, agent, result):
        result.fitness = state.shots + state.x * state.luck


class Relay:
    """With `turns`, one agent is alive at a time. Without, one dies in each tick but the first."""

    SENSES, ACTIONS, STATE, AGENTS = ("tick",), ("rest", "run"), {"tick": int, "runs": (int, 3), "turns": bool}, 3
    SETTINGS, MAX_STEPS = {"turns": True}, 6

    def reset(state, level, rng):
        state.turns = level.turns

    def alive(state, agent):
        return state.tick % 3 == agent if state.turns else state.tick <= agent + 1

    def sense(state, level, agent, senses):
        senses[0] = state.tick

    def step(state, level, actions, rng):
        for agent in range(3):
            if state.tick % 3 == agent if state.turns else state.tick <= agent + 1:
                state.runs[agent] += actions[agent]
        state.tick += 1

    def score(state, level, agent, result):
        result.fitness = state.runs[agent]


def write(game, more=""):
    file, body = Path(f"{game.__name__.lower()}.py"), inspect.getsource(game).partition("\n")[2]
    file.write_text(f"from evolarium import Scene, below\n{textwrap.dedent(body)}\n{more}\n", "utf-8")
    return file
