"""How Snake looks."""

import numpy as np

from evolarium.core.colours import blend
from evolarium.core.scene import Moment, Scene
from evolarium.core.types import Record
from evolarium.worlds.snake.rules import WALL, Level, blocked
from evolarium.worlds.snake.senses import EAST, SOUTH, neighbour
from evolarium.worlds.view import Controls, Key

_SQUARES = np.array([(34, 40, 56), (40, 47, 65)], np.uint8)
_RIM = (92, 102, 130)
_HEAD = (130, 235, 110)
_TAIL = (20, 130, 130)
_APPLE = (235, 55, 60)
_LEAF = (90, 200, 80)
_SAFE = (200, 225, 255)
_DEADLY = (255, 140, 40)
_WHITE = (255, 255, 255)
_BLACK = (15, 15, 20)


def controls(level: Level) -> Controls:
    def ending(state: Record, over: bool) -> str:
        won = state.length == level.width * level.height
        return "" if not over else "You won" if won else "Crashed" if state.moves_left else "Starved"

    return Controls(
        {"arrowleft": Key("Turn left", 0), "arrowup": Key("Straight on", 1), "arrowright": Key("Turn right", 2)},
        "The left and right arrows turn the snake to its own left and right; up goes straight on.",
        pace=5,
        idle=(1,),
        ending=ending,
    )


def draw(moment: Moment, level: Level) -> Scene:
    state = moment.state
    cells = len(level.empty_board)
    places = level.columns + 1j * level.rows
    board = _SQUARES[(level.rows + level.columns) % 2]
    board[level.empty_board == WALL] = _RIM
    scene = Scene(level.width + 2, level.height + 2, complex(level.width - 1, level.height - 1) / 2)
    scene.ground = board.reshape(level.height + 2, level.width + 2, 3)

    entered = np.where(level.empty_board == WALL, -WALL, state.entered[:cells])
    body = places[np.argsort(entered)[-state.length :]]
    head = body[-1]
    ahead = complex(EAST[state.heading], SOUTH[state.heading])
    age = np.linspace(0, 1, len(body))[1:]
    scene.lines(body[:-1], body[1:], 0.7, blend(_TAIL, _HEAD, age), z=0.05 + 0.05 * age)
    scene.add("ball", head, (1, 0.92, 0.2), _HEAD, z=0.15, heading=ahead)

    won = state.length == level.width * level.height
    if not won:
        scene.add("ball", places[state.apple], (0.72, 0.72, 0.2), _APPLE, z=0.1)
    scene.notes = {"apples": f"{state.length - level.start_length}", "steps": f"{state.time:,}"}
    scene.notes |= {"board": "full!"} if won else {"moves left": f"{state.moves_left}"}
    if moment.tiny:
        return scene

    eyes = head + ahead * np.array([0.15 - 0.22j, 0.15 + 0.22j])
    scene.add("ball", eyes, (0.28, 0.28, 0.1), _WHITE, z=0.27)
    scene.add("ball", eyes + 0.05 * ahead, (0.14, 0.14, 0.1), _BLACK, z=0.32)
    if not won:
        scene.add("ball", places[state.apple] + 0.12 - 0.34j, (0.32, 0.16, 0.1), _LEAF, z=0.2, heading=1 - 1j)
    if not moment.over:
        felt = blend(_SAFE, _DEADLY, np.array([blocked(state, neighbour(state, level, side)) for side in range(3)]))
        scene.add("ball", head + 0.8 * ahead * np.array([-1j, 1, 1j]), (0.2, 0.2, 0.05), felt, z=0.3)
    return scene
