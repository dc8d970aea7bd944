"""How the arena looks."""

from typing import Any

import numpy as np

from evolarium.core.colours import YELLOW, blend
from evolarium.core.scene import Moment, Scene
from evolarium.core.types import Array, Record
from evolarium.worlds.view import Controls, Key

_FLOOR = (34, 40, 56)
_WALL = (120, 130, 158)
_FALLEN = (66, 70, 86)
_QUIET = (52, 60, 82)
_BLUE = (70, 160, 255)
_RED = (255, 95, 85)
_STEEL = (185, 192, 208)
_FLASH = (255, 255, 255)
_EYE = (15, 15, 20)
_FELT = np.array([(255, 225, 90), (255, 70, 200), (90, 215, 215)])  # enemy, danger, wall
_RIM = 0.4
PACE = 60


def places(state: Record) -> Array:
    return (state.bodies.x + 1j * state.bodies.y)[: len(state.fighters)]


def _ending(state: Record, over: bool) -> str:
    alive = state.fighters["alive"]
    return "Killed" if not alive[0] else "You won" if alive.sum() == 1 else "Survived" if over else ""


CONTROLS = Controls(
    {
        "arrowleft": Key("Turn left", 0, -1),
        "arrowright": Key("Turn right", 0),
        "arrowup": Key("Forward", 1),
        "arrowdown": Key("Backward", 1, -1),
        "space": Key("Swing", 2),
    },
    "You are the yellow fighter. Hold the arrows to turn and walk, and press space to swing.",
    pace=40,
    preset="classic",
    ending=_ending,
)


def draw(moment: Moment, level: Any) -> Scene:
    fighters = moment.state.fighters
    count = len(moment.state.fighters)
    scene = Scene(level.size + 2 * _RIM, level.size + 2 * _RIM, ground=np.array([[_FLOOR]], np.uint8))
    corners = (level.size + _RIM) / 2 * np.array([1 + 1j, 1 - 1j, -1 - 1j, -1 + 1j])
    scene.lines(corners, np.roll(corners, 1), _RIM, _WALL, z=0.1)

    alive = fighters["alive"]
    second_half = np.arange(count) >= count // 2
    spots = places(moment.state)
    headings = fighters["east"] + 1j * fighters["south"]
    colours = blend(_BLUE, _RED, second_half & moment.in_teams)
    if moment.steered:
        colours[0] = YELLOW
    for slant in (1 + 1j, 1 - 1j):
        arm = 0.6 * level.radius * slant
        scene.lines(spots[~alive] - arm, spots[~alive] + arm, 0.16, blend(_FALLEN, colours[~alive], 0.3), z=0.02)

    at = spots[alive]
    facing = headings[alive]
    width = 2 * level.radius
    felt = moment.senses[alive].reshape(-1, 3)
    strength = felt.max(axis=1, initial=0)
    ways = np.outer(facing, [1, 1j] @ level.whisker_ways).ravel()
    roots = at.repeat(level.whiskers)
    lengths = level.reach * np.where(strength > 0, 1 - strength, 0.3)
    glow = blend(_QUIET, _FELT[felt.argmax(axis=1)], np.where(strength > 0, 0.15 + 0.85 * strength, 0))
    scene.lines(roots, roots + lengths * ways, 0.06, glow, z=0.04 + 0.02 * strength)

    swinging = fighters["swinging"][alive]
    rest = level.blade_path[0] @ [1.1, 1.1j]
    tips = np.where(swinging, (fighters["blade_x"] + 1j * fighters["blade_y"])[alive] - at, rest * facing)
    way = np.exp(1j * np.angle(tips))
    ready = swinging | (fighters["swing"][alive] == 0)
    steel = np.where(swinging[:, None], _FLASH, blend(_FALLEN, _STEEL, 0.3 + 0.7 * ready))
    scene.lines(at, at + tips + swinging * level.blade_radius * way, 0.16, steel, z=0.12)
    hilt = at + 1.3 * level.radius * way
    scene.lines(hilt - 0.2j * way, hilt + 0.2j * way, 0.1, steel, z=0.13)
    scene.add("ball", at, (width, width, 0.2), colours[alive], z=0.2)
    for side in (0.5 + 0.35j, 0.5 - 0.35j):
        scene.add("ball", at + level.radius * side * facing, (width / 5, width / 5, 0.1), _EYE, z=0.32)

    if moment.watched is not None and alive[moment.watched]:
        scene.add("ball", spots[moment.watched], (1.45 * width, 1.45 * width, 0.02), YELLOW, z=0.11)

    kills = fighters["kills"]
    if moment.in_teams:
        scene.notes = {"all blue kills": f"{kills[~second_half].sum()}", "all red kills": f"{kills[second_half].sum()}"}
    else:
        scene.notes = {"your kills": f"{kills[0]}"} if moment.steered else {}
        scene.notes["most kills"] = f"{kills.max()}"
    seconds = (level.ticks - moment.state.tick) / (CONTROLS.pace if moment.steered else PACE)
    scene.notes |= {"alive": f"{alive.sum()}", "seconds left": f"{seconds:.1f}"}
    return scene
